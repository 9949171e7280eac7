// Runs that are not waited for, and inputs and outputs that stay on the device.
#pragma once

#include "device/interop.h"
#include "plan/plan.h"

// One storage's contents on their way from or to the host, for one frame.
typedef struct frame_parcel {
    const oc_storage *storage;
    oc_port *port; // where the device can copy them by itself
    void *copy;    // else
    size_t bytes;
} frame_parcel;

typedef OC_LIST(frame_parcel *) parcel_list;

struct plan_frame {
    oc_scope *scope;
    oc_fence fence;         // 0 while it is not in flight
    frame_parcel **parcels; // by storage number; made when first needed
    parcel_list arriving;
    parcel_list leaving;
    bool *goes_to_host; // by output
    bool has_host_outputs;
    // On a device with frames of its own:
    oc_frame *on_device;
    oc_commands *commands; // null where the plan waits between its steps
    OC_LIST(oc_port *) ports;
    // On any other, set by the worker:
    bool is_done;
    oc_error outcome;
};

typedef struct plan_frames {
    oc_scope scope; // all that frames and resources need; released with the device entered
    plan_frame at[OC_FRAMES_IN_FLIGHT];
    oc_fence latest;
    oc_fence shown; // whose outputs the plan has
    struct plan_worker *worker;
} plan_frames;

// ---- frames.c

// Calls `body` under oc_try in the scope of the plan's frames, which it makes if need be.
oc_status oc_try_in_frames(oc_plan *plan, void (*body)(void *context), void *context,
                           oc_error *error);
// Copies the leaving parcels that have no port, once the steps have run.
oc_status oc_fill_parcels(const oc_plan *plan, const plan_frame *frame, oc_error *error);

// ---- worker.c: a thread that runs frames on devices whose own calls block

// Throws if it cannot start one.
struct plan_worker *oc_start_worker(oc_scope *scope, const oc_plan *plan);
// It ends after the frames that it was given.
void oc_stop_worker(struct plan_worker *worker);
void oc_give_to_worker(struct plan_worker *worker, plan_frame *frame);
bool oc_worker_has_done(struct plan_worker *worker, const plan_frame *frame, bool waits);
