// What comes before a user's kernel in a shader. For the interpreter, read_input is built in.
#pragma once

#include "ops/user/params.kernel.h"

static inline float4 read_input(int slot, int form, int4 first, int4 rest) {
    return load_clamped(params_from(0), slot, form, first, rest);
}
