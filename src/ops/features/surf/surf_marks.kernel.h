#pragma once

#include "ops/features/surf/surf_peak.kernel.h"
#include "ops/vision/pixels.kernel.h"

// Of equal neighbours the first wins, so a blob that lies between two samples is found once.
static inline bool is_maximum(const int around[27]) {
    bool wins = true;
    unrolled_for (int i = 0; i < PEAK_CENTRE; i++)
        wins = wins && around[PEAK_CENTRE] > around[i] && around[PEAK_CENTRE] >= around[26 - i];
    return wins;
}

static inline bool is_allowed(const surf_params *p, int4 point) {
    if (p->has_mask == 0)
        return true;
    int x = clamp((point[0] + SURF_SUBPIXELS / 2) / SURF_SUBPIXELS, 0, p->grid.width - 1);
    int y = clamp((point[1] + SURF_SUBPIXELS / 2) / SURF_SUBPIXELS, 0, p->grid.height - 1);
    return load_sample(&p->inputs[1], y, x) != 0u;
}

static inline bool is_above_threshold(const surf_params *p, uint4 responses) {
    return max((int)responses[1], (int)responses[2]) > p->threshold;
}

// For a sample that is above it.
static inline bool gives_keypoint(const surf_params *p, int number) {
    int layer = best_layer(load_bits4(&p->inputs[0], 0, 0, number));
    surf_sample sample;
    locate_sample(&p->grid, number, &sample);
    int margin = 3 * lobe_of(sample.octave, layer + 1) / 2 + (1 << sample.octave);
    if (!has_margin(&p->grid, &sample, margin))
        return false;
    int around[27];
    load_around(&p->inputs[0], &sample, number, layer, around);
    if (!is_maximum(around))
        return false;
    int4 point = fit_peak(&sample, layer, around);
    return point[2] > 0 && is_allowed(p, point);
}
