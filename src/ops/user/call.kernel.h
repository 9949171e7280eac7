// What follows a user's kernel: its `compute` by the output's row-major index.
#pragma once

#include "ops/user/params.kernel.h"

// The product repeats a float, and leaves a float4 as it is.
static inline float4 compute_at(const user_params *p, int index) {
    place at;
    find_place(p, index, &at);
    return splat(1.0f) * compute(params_from(p->arguments_offset), &at);
}

static inline void run_compute(const kernel_launch *launch, const void *params, int index,
                               int thread) {
    write_target(0, to_bits4(compute_at(params, index)));
}
