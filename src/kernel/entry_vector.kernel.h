// The entry points of a kernel that computes each vector on its own, and has defined
//     uint4 gather_vector(const PARAMS *p, int outer, int group, int inner)
#pragma once

#include "kernel/gather.kernel.h"

static inline void gather(const void *params, const tile *t, tile_values *out) {
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = gather_vector(params, t->outer[i], t->group[j], t->inner[i]);
}

#include "kernel/entry_tile.kernel.h"
