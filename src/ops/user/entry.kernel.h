// The entry points of a user's kernel, once `compute_at` is defined. Its tiles are 1x1.
#pragma once

#include "ops/user/params.kernel.h"

// To entry_pixel, the four elements of a vector are one pixel.
static inline int output_channels(const user_params *p) {
    return p->gives_pixels != 0 ? p->channels : 4;
}

static inline uint4 gather_pixel(const user_params *p, const tile *t, int x, int y) {
    if (p->gives_pixels != 0)
        return to_bits4(compute_at(p, (y * p->whole.width + x) * p->channels));
    int channels = t->layout.channels;
    uint4 lanes = splat_bits(0u);
    unrolled_for (int lane = 0; lane < min(channels, 4); lane++) {
        int channel = min(x * 4 + lane, channels - 1);
        lanes[lane] =
            to_bits(compute_at(p, (y * channels + channel) * t->layout.inner + t->inner[0])[0]);
    }
    return lanes;
}

#include "ops/vision/entry_pixel.kernel.h"

#include "kernel/entry_tile.kernel.h"
