// The entry points of a kernel that sums for each vector on its own, and has defined `combine` and
//     uint4 gather_slice(const PARAMS *p, const tile *t, int outer, int group, int inner)
#pragma once

#include "kernel/gather.kernel.h"

static inline void gather(const void *params, const tile *t, tile_values *out) {
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = gather_slice(params, t, t->outer[i], t->group[j], t->inner[i]);
}

#include "kernel/entry_sum.kernel.h"
