// What the filters' micro-kernels share. They take 8-bit images, and are loops over strips of a
// fixed length, which the compiler keeps in registers.
#pragma once

#include "ops/micro/micro.h"

enum {
    STRIP = 4 * WIDE_LANES
};

// A job over `count` independent items, which are its grid's rows.
static inline oc_job *job_over_items(const oc_job_request *request, oc_run_function *run, int count,
                                     int64_t cycles_each, size_t scratch_bytes) {
    if (request->call->launch.stage_count > 0)
        return NULL;
    oc_job *job = OC_NEW(request->scope, oc_job, 1);
    *job = (oc_job){.method = "rows",
                    .run = run,
                    .outers = 1,
                    .grid = {1, count, 1},
                    .cycles = count * cycles_each};
    oc_reserve_scratch(job, scratch_bytes);
    return job;
}

static inline uint8_t *byte_row(const tensor *image, int y) {
    return (uint8_t *)image->memory.address + (ptrdiff_t)y * 4 * groups_of(image);
}

static inline void clear_row_end(const tensor *image, int y) {
    for (int i = image->layout.channels; i % 4; i++)
        byte_row(image, y)[i] = 0;
}
