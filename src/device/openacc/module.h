// What the library and libocellus-openacc.so agree on. The module holds the kernels and every call
// of the OpenACC runtime, so a process that never asks for the device never loads that runtime.
#pragma once

#include "kernel/call.h"

#include "kernel/sources.h"

#include <ocellus/ocellus.h>

enum {
    OPENACC_QUEUE = 1,
    OPENACC_LANES = 32, // threads in a block, each with a 1x1 tile
};

// One dispatch, in the device's memory. The kernel's parameters follow it.
typedef struct openacc_job {
    _Alignas(16) kernel_launch launch;
    int first_block;
    int block_count;
    int bytes; // to the next job
} openacc_job;

// The module exports `oc_kernel_NAME` for each kernel file. It queues the current job.
typedef void openacc_kernel(int block_count);

// What the host knows of a job.
typedef struct openacc_start {
    openacc_kernel *kernel;
    int block_count;
} openacc_start;

// A device of the runtime.
typedef struct openacc_choice {
    int type;
    int number;
} openacc_choice;

// Any of these may end the process unless the probe program has got through them.
typedef struct openacc_module {
    const oc_embedded_sources *sources; // of its kernels
    // Returns how many devices there are. If number `index` is one, chooses and describes it.
    int (*open)(int index, openacc_choice *choice, oc_device_info *info);
    // Makes it the thread's device, as the rest need, and returns the one that the thread had.
    openacc_choice (*select)(openacc_choice choice);
    void *(*allocate)(size_t bytes); // null if it does not fit
    // Queues jobs that lie one after another, and does not wait.
    void (*submit)(const openacc_job *jobs, const openacc_start *starts, int count);
    // These wait for the queue first.
    void (*release)(void *memory);
    void (*write)(void *memory, const void *data, size_t bytes);
    void (*read)(void *memory, void *data, size_t bytes);
    void (*wait)(void);
} openacc_module;

OC_API extern const openacc_module oc_openacc_module;

// The probe program's last words.
#define OPENACC_PROBE_PASSED "the trial passed"
