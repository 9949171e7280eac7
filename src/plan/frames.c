// Frames in flight. They share the plan's memory, since the device runs them one after the other;
// only what passes from or to the host exists once for each.
#include "plan/frames.h"

#include <string.h>

typedef struct submission {
    oc_plan *plan;
    plan_frame *frame;
} submission;

static const oc_interop *interop_of(const oc_plan *plan) {
    return plan->device->backend->interop;
}

// A worker holds the device for as long as it runs a frame, so its caller must stay out.
static oc_status enter(const oc_plan *plan, oc_error *error) {
    return interop_of(plan) ? oc_device_enter(plan->device, error) : OC_OK;
}

static void leave(const oc_plan *plan) {
    if (interop_of(plan))
        oc_device_leave(plan->device);
}

static void add_frames(void *context) {
    oc_plan *plan = context;
    plan->frames = OC_NEW(&plan->scope, plan_frames, 1);
}

oc_status oc_try_in_frames(oc_plan *plan, void (*body)(void *context), void *context,
                           oc_error *error) {
    oc_status status = plan->frames ? OC_OK : oc_try(&plan->scope, add_frames, plan, error);
    return status == OC_OK ? oc_try(&plan->frames->scope, body, context, error) : status;
}

void oc_release_frames(oc_plan *plan) {
    if (!plan->frames)
        return;
    if (plan->frames->worker)
        oc_stop_worker(plan->frames->worker);
    if (oc_device_enter(plan->device, NULL) == OC_OK)
        oc_device_wait(plan->device, NULL);
    oc_scope_release(&plan->frames->scope);
    oc_device_leave(plan->device);
}

// ---- Parcels

static frame_parcel *parcel_for(const oc_plan *plan, plan_frame *frame, const oc_storage *storage,
                                bool is_leaving) {
    frame_parcel **known = &frame->parcels[storage->number];
    if (*known)
        return *known;
    const placement *place = placement_of(plan, storage);
    frame_parcel parcel = {.storage = storage, .bytes = oc_storage_bytes(storage)};
    if (interop_of(plan) && (is_leaving ? place->is_written_on_device : place->memory != NULL))
        parcel.port = oc_port_create(frame->scope, (oc_port){.memory = place->memory,
                                                             .is_output = is_leaving,
                                                             .leads_to_host = true,
                                                             .bytes = parcel.bytes});
    else
        parcel.copy = oc_allocate(frame->scope, parcel.bytes, 1);
    return *known = oc_copy(frame->scope, &parcel, sizeof parcel);
}

oc_status oc_send_input(const oc_plan *plan, plan_frame *frame, const oc_storage *storage,
                        const void *data, size_t bytes, oc_error *error) {
    if (!frame)
        return oc_write_placed(plan, storage, data, bytes, error);
    frame_parcel *parcel = parcel_for(plan, frame, storage, false);
    if (!interop_of(plan)) {
        memcpy(parcel->copy, data, parcel->bytes = bytes);
        OC_PUSH(frame->scope, frame->arriving, parcel);
        return OC_OK;
    }
    // Steps on the CPU are over before a submission returns, so frames can share their memory.
    if (placement_of(plan, storage)->host)
        memcpy(placement_of(plan, storage)->host, data, bytes);
    if (!parcel->port)
        return OC_OK;
    oc_port_carry(parcel->port, bytes);
    OC_PUSH(frame->scope, frame->ports, parcel->port);
    return interop_of(plan)->write_port(parcel->port, data, error);
}

oc_status oc_receive_output(const oc_plan *plan, const plan_frame *frame, const oc_storage *storage,
                            void *data, size_t bytes, oc_error *error) {
    if (!frame || bytes == 0)
        return oc_read_placed(plan, storage, data, bytes, error);
    const frame_parcel *parcel = frame->parcels[storage->number];
    if (parcel->port)
        return interop_of(plan)->read_port(parcel->port, data, bytes, error);
    memcpy(data, parcel->copy, bytes);
    return OC_OK;
}

oc_status oc_fill_parcels(const oc_plan *plan, const plan_frame *frame, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; i < frame->leaving.count && status == OC_OK; i++) {
        const frame_parcel *parcel = frame->leaving.items[i];
        status = oc_read_placed(plan, parcel->storage, parcel->copy, parcel->bytes, error);
    }
    return status;
}

static void expect_on_host(const oc_plan *plan, plan_frame *frame, const oc_storage *storage) {
    if (!storage || oc_storage_bytes(storage) == 0)
        return;
    frame_parcel *parcel = parcel_for(plan, frame, storage, true);
    if (!parcel->port) {
        OC_PUSH(frame->scope, frame->leaving, parcel);
        return;
    }
    // Outputs may share a storage.
    for (int i = 0; i < frame->ports.count; i++)
        if (frame->ports.items[i] == parcel->port)
            return;
    OC_PUSH(frame->scope, frame->ports, parcel->port);
}

// ---- Submitting

static void prepare_frame(oc_plan *plan, plan_frame *frame) {
    oc_scope *scope = frame->scope = &plan->frames->scope;
    frame->goes_to_host = OC_NEW(scope, bool, plan->output_count);
    if (interop_of(plan)) {
        frame->on_device = oc_frame_create(scope, plan->device);
        if (plan->info.steps > 0 && plan->info.cpu_steps == 0 && !plan->is_serial)
            frame->commands = oc_record_unread(scope, plan);
    } else if (!plan->frames->worker) {
        plan->frames->worker = oc_start_worker(scope, plan);
    }
    frame->parcels = OC_NEW(scope, frame_parcel *, plan->storage_count);
}

static void gather_inputs(const oc_plan *plan, plan_frame *frame) {
    frame->ports.count = frame->arriving.count = 0;
    for (int i = 0; i < plan->input_count; i++) {
        const plan_input *input = &plan->inputs[i];
        if (!input->link.is_bound)
            oc_check(frame->scope, oc_upload_input(plan, frame, input, frame->scope->error));
        else if (input->link.port)
            OC_PUSH(frame->scope, frame->ports, input->link.port);
    }
}

static void gather_outputs(const oc_plan *plan, plan_frame *frame) {
    frame->leaving.count = 0;
    frame->has_host_outputs = false;
    for (int i = 0; i < plan->output_count; i++) {
        const plan_output *output = &plan->outputs[i];
        frame->has_host_outputs |= frame->goes_to_host[i] = !output->link.is_bound;
        if (frame->goes_to_host[i]) {
            expect_on_host(plan, frame, output->storage);
            expect_on_host(plan, frame, output->count);
        } else if (output->link.port) {
            OC_PUSH(frame->scope, frame->ports, output->link.port);
        }
    }
    expect_on_host(plan, frame, plan->guards_verdict);
}

// For a plan that has steps on the CPU, or waits after each step.
static void run_waiting(const oc_plan *plan, const plan_frame *frame) {
    oc_scope *scope = frame->scope;
    for (int i = 0; i < plan->input_count; i++) {
        const oc_storage *storage = plan->inputs[i].storage;
        const placement *place = placement_of(plan, storage);
        if (plan->inputs[i].link.is_bound && place->host)
            oc_check(scope, oc_memory_read(place->memory, place->host, oc_storage_bytes(storage),
                                           scope->error));
    }
    oc_check(scope, oc_run_steps(plan, scope->error));
}

static void start_frame(void *context) {
    oc_plan *plan = ((submission *)context)->plan;
    plan_frame *frame = ((submission *)context)->frame;
    const oc_interop *interop = interop_of(plan);
    if (!frame->parcels)
        prepare_frame(plan, frame);
    oc_scope *scope = frame->scope;
    gather_inputs(plan, frame);
    int inputs = frame->ports.count;
    gather_outputs(plan, frame);
    if (!interop) {
        oc_give_to_worker(plan->frames->worker, frame);
        return;
    }
    oc_port **ports = frame->ports.items;
    oc_check(scope, interop->bring_in(frame->on_device, ports, inputs, scope->error));
    if (frame->commands)
        oc_check(scope, interop->enqueue(frame->commands, scope->error));
    else
        run_waiting(plan, frame);
    oc_check(scope, oc_fill_parcels(plan, frame, scope->error));
    oc_check(scope, interop->send_out(frame->on_device, ports ? ports + inputs : NULL,
                                      frame->ports.count - inputs, scope->error));
}

// Frees the frame, whose parcels stay as they are until the next submission.
static oc_status finish_frame(const oc_plan *plan, plan_frame *frame, oc_error *error) {
    frame->fence = 0;
    if (interop_of(plan))
        return interop_of(plan)->wait(frame->on_device, error);
    oc_worker_has_done(plan->frames->worker, frame, true);
    oc_status status = frame->outcome.status;
    return status == OC_OK ? OC_OK : oc_fail(error, status, "%s", frame->outcome.message);
}

// Makes way for another frame, unless that would lose something.
static oc_status retire(const oc_plan *plan, plan_frame *frame, oc_error *error) {
    if (frame->fence == 0)
        return OC_OK;
    if (frame->has_host_outputs)
        return oc_fail(error, OC_INVALID,
                       "frame %llu is in flight and has outputs for the host; collect them with "
                       "oc_plan_wait first",
                       (unsigned long long)frame->fence);
    oc_status status = finish_frame(plan, frame, error);
    return status == OC_OK ? oc_check_guards(plan, frame, error) : status;
}

static void choose_and_start(void *context) {
    oc_plan *plan = context;
    plan_frames *frames = plan->frames;
    plan_frame *frame = frames->at;
    for (int i = 1; i < OC_FRAMES_IN_FLIGHT; i++)
        frame = frames->at[i].fence < frame->fence ? &frames->at[i] : frame;
    oc_error *error = frames->scope.error;
    oc_check(&frames->scope, retire(plan, frame, error));
    oc_status status = oc_try(&frames->scope, start_frame, &(submission){plan, frame}, error);
    if (status != OC_OK && interop_of(plan))
        oc_device_wait(plan->device, NULL); // a part of it may be running
    oc_check(&frames->scope, status);
    frame->fence = ++frames->latest;
    // Those of oc_plan_run may lie in the device's memory, which this frame overwrites.
    if (frames->shown == 0)
        oc_forget_outputs(plan);
}

oc_status oc_plan_submit(oc_plan *plan, oc_fence *fence, oc_error *error) {
    oc_status status = enter(plan, error);
    if (status == OC_OK)
        status = oc_try_in_frames(plan, choose_and_start, plan, error);
    leave(plan);
    if (fence)
        *fence = status == OC_OK ? plan->frames->latest : 0;
    return status;
}

// ---- Waiting

static plan_frame *find_frame(const oc_plan *plan, oc_fence fence) {
    for (int i = 0; plan->frames && fence && i < OC_FRAMES_IN_FLIGHT; i++)
        if (plan->frames->at[i].fence == fence)
            return &plan->frames->at[i];
    return NULL;
}

bool oc_plan_is_done(oc_plan *plan, oc_fence fence) {
    plan_frame *frame = find_frame(plan, fence);
    if (!frame)
        return true;
    if (!interop_of(plan))
        return oc_worker_has_done(plan->frames->worker, frame, false);
    bool is_done = enter(plan, NULL) != OC_OK || interop_of(plan)->is_done(frame->on_device);
    leave(plan);
    return is_done;
}

static oc_status explain_missing_frame(const oc_plan *plan, oc_fence fence, oc_error *error) {
    if (!plan->frames || fence == 0 || fence > plan->frames->latest)
        return oc_fail(error, OC_INVALID, "frame %llu has not been submitted",
                       (unsigned long long)fence);
    for (int i = 0; i < plan->output_count && fence != plan->frames->shown; i++)
        if (!plan->outputs[i].link.is_bound)
            return oc_fail(error, OC_INVALID,
                           "frame %llu has been waited for, and its outputs are gone",
                           (unsigned long long)fence);
    return OC_OK;
}

static oc_status collect(oc_plan *plan, plan_frame *frame, oc_error *error) {
    oc_fence fence = frame->fence;
    oc_status status = finish_frame(plan, frame, error);
    if (status == OC_OK)
        status = oc_check_guards(plan, frame, error);
    oc_forget_outputs(plan);
    for (int i = 0; i < plan->output_count && status == OC_OK; i++)
        if (frame->goes_to_host[i])
            status = oc_download_output(plan, frame, &plan->outputs[i], error);
    if (status != OC_OK)
        oc_forget_outputs(plan);
    plan->frames->shown = status == OC_OK ? fence : 0;
    return status;
}

oc_status oc_plan_wait(oc_plan *plan, oc_fence fence, oc_error *error) {
    plan_frame *frame = find_frame(plan, fence);
    if (!frame)
        return explain_missing_frame(plan, fence, error);
    oc_status status = enter(plan, error);
    if (status == OC_OK)
        status = collect(plan, frame, error);
    leave(plan);
    return status;
}

bool oc_needs_frame(oc_plan *plan) {
    bool needs = false;
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT; i++)
        needs |= plan->frames->at[i].fence != 0;
    for (int i = 0; i < plan->input_count; i++)
        needs |= plan->inputs[i].link.is_bound;
    for (int i = 0; i < plan->output_count; i++)
        needs |= plan->outputs[i].link.is_bound;
    plan->frames->shown = 0;
    return needs;
}

oc_status oc_run_as_frame(oc_plan *plan, oc_error *error) {
    oc_status status = enter(plan, error);
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT && status == OC_OK; i++)
        status = retire(plan, &plan->frames->at[i], error);
    oc_fence fence = 0;
    if (status == OC_OK)
        status = oc_plan_submit(plan, &fence, error);
    if (status == OC_OK)
        status = oc_plan_wait(plan, fence, error);
    leave(plan);
    if (status != OC_OK)
        oc_forget_outputs(plan);
    return status;
}
