// What follows a user's kernel that has an `output_size`, for the interpreter to ask it.
#pragma once

#include "ops/user/params.kernel.h"

static inline void run_output_size(const kernel_launch *launch, const void *params, int axis,
                                   int thread) {
    const user_params *p = params;
    write_target(0, splat_bits((uint)output_size(params_from(p->arguments_offset), axis)));
}
