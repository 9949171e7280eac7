// What the host's build of a user's kernel takes from the library.
#pragma once

#include "kernel/host_types.h"

#include <ocellus/kernel.h>

static inline float4 read_input(int slot, int form, int4 first, int4 rest) {
    float values[4];
    oc_kernel_read(slot, form,
                   (const int[]){first[0], first[1], first[2], first[3], rest[0], rest[1]}, values);
    return (float4){values[0], values[1], values[2], values[3]};
}
