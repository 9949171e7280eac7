// The entry points of a kernel that computes an image pixel by pixel, and has defined
//     int output_channels(const PARAMS *p)
//     uint4 gather_pixel(const PARAMS *p, const tile *t, int x, int y)
// A large gather_pixel should be `out_of_line`, since it is called from many places.
// It goes on to include entry_tile, or entry_sum if gather_pixel takes only the tile's slice.
#pragma once

#include "ops/vision/pixels.kernel.h"

static inline uint4 gather_samples(const void *params, const tile *t, int y, int group) {
    int channels = output_channels(params);
    if (channels == 4)
        return gather_pixel(params, t, group, y);
    int last = t->layout.channels / channels - 1;
    int first = group * 4 / channels;
    uint4 lanes = splat_bits(0u);
    if (channels == 1) {
        unrolled_for (int lane = 0; lane < 4; lane++) {
            uint4 pixel = gather_pixel(params, t, min(first + lane, last), y);
            lanes[lane] = pixel[0];
        }
        return lanes;
    }
    uint4 left = gather_pixel(params, t, first, y);
    uint4 right = gather_pixel(params, t, min(first + 1, last), y);
    if (channels == 2)
        return (uint4){left[0], left[1], right[0], right[1]};
    int skipped = group * 4 - first * 3;
    const uint both[6] = {left[0], left[1], left[2], right[0], right[1], right[2]};
    unrolled_for (int lane = 0; lane < 4; lane++)
        lanes[lane] = skipped == 0 ? both[lane] : skipped == 1 ? both[lane + 1] : both[lane + 2];
    return lanes;
}

static inline void gather(const void *params, const tile *t, tile_values *out) {
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = gather_samples(params, t, t->outer[i], t->group[j]);
}
