// Haar wavelets for a register of samples around one point, as wavelets_at gives them.
#pragma once

#include "ops/features/surf/surf.kernel.h"
#include "ops/vision/rows.micro.h"

typedef struct wavelet_samples {
    wide_ints x; // the offset from the point, and then the response
    wide_ints y;
} wavelet_samples;

// The integral is the second input.
void find_wavelets(const surf_params *p, uint4 point, int reach, wavelet_samples *samples)
    IN_EACH_SET(find_wavelets);

static inline uint4 vector_at(const tensor *words, ptrdiff_t index) {
    return (uint4)load_quad((const char *)words->memory.address + index * QUAD_BYTES);
}

// The list ends with empty points, which cost nothing, so threads take it in short parts.
static inline oc_job *job_over_points(const oc_job_request *request, oc_run_function *run,
                                      int capacity) {
    oc_job *job = job_over_items(request, run, capacity, 2000, 0);
    if (job)
        job->most.rows = 64;
    return job;
}
