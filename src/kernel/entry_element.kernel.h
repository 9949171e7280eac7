// The entry points of a kernel that computes each element from its row-major index, and so can
// write any layout. It has defined
//     uint gather_element(const PARAMS *p, int index)
#pragma once

#include "kernel/gather.kernel.h"

static inline void gather(const void *params, const tile *t, tile_values *out) {
    int channels = t->layout.channels;
    unrolled_for (int i = 0; i < t->pixels; i++) {
        unrolled_for (int j = 0; j < t->groups; j++) {
            uint4 lanes = splat_bits(0u);
            unrolled_for (int lane = 0; lane < min(channels, 4); lane++) {
                int channel = min(t->group[j] * 4 + lane, channels - 1);
                int index = (t->outer[i] * channels + channel) * t->layout.inner + t->inner[i];
                lanes[lane] = gather_element(params, index);
            }
            out->at[i][j] = lanes;
        }
    }
}

#include "kernel/entry_tile.kernel.h"
