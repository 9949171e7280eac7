// Choosing how a step is dealt out to threads, from the device's limits and its family.
#pragma once

#include "device/device.h"
#include "ops/step.h"

// What a kind of GPU is like. These are starting points: only NVIDIA's has been measured.
typedef struct gpu_family {
    const char *mark;    // in the GPU's name
    int compute_units;   // where the driver does not say
    int wave;            // threads that run in step
    int group_threads;   // the most that is worth trying
    int tile_vectors;    // the most that fit its registers
    bool shares_sums;    // shared memory is fast enough for the cooperative form
    bool likes_textures; // it reads them through a faster cache than buffers
    int64_t job_work;    // multiply-adds that surely finish before a watchdog acts
} gpu_family;

const gpu_family *oc_family_of(const oc_device_info *info);
int oc_compute_units(const oc_device_info *info);

typedef OC_LIST(kernel_variant) oc_variants;

// The variants that fit the device and `thread_limit` (0 for none), by estimated time. Never empty.
// With `all` false the list may end after the first.
oc_variants oc_list_variants(oc_scope *scope, const oc_device *device, const oc_step *step,
                             int thread_limit, bool all);

// Those among them that use the matrix unit, in no order.
oc_variants oc_list_matrix_variants(oc_scope *scope, const oc_device *device, const oc_step *step,
                                    int thread_limit);
double oc_estimate_matrix_cycles(const oc_device_info *info, const oc_step *step,
                                 kernel_variant variant);

// In multiply-adds.
int64_t oc_step_work(const oc_step *step);

enum {
    OC_LAUNCH_CYCLES = 4500
};

// A guess in clock cycles, good only for ranking the variants of one step.
double oc_estimate_cycles(const oc_device_info *info, const oc_step *step, kernel_variant variant);
// The work of one tile of a step with `patch_rows`, in loads.
double oc_patch_cost(const oc_step *step, int rows, int groups);
// As oc_estimate_cycles for a fragment shader, in fetches.
double oc_estimate_fetches(const oc_step *step, kernel_variant variant);
