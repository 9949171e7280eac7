// Joining the samples in a window around each one. See window.kernel.h.
#pragma once

#include "ops/filter/filter.h"
#include "ops/filter/window.kernel.h"

typedef struct oc_filter_window {
    int join;
    int reach_x; // it has 2 * reach + 1 taps each way
    int reach_y;
    // The bits of a row's and a column's weights, floats for a float image; 0 leaves a tap out.
    const uint32_t *across;
    const uint32_t *down;
    const uint8_t *element; // for the extremes, in place of those two: a byte for each tap
    uint32_t divisor;
    bool gives_float;
    bool is_box; // its weights are equal, but that the last of each axis may be left out
} oc_filter_window;

oc_view oc_apply_window(oc_builder *builder, oc_view image, const oc_filter_window *window);

// Weights for a reach of the larger of the two, which are `weight` from `before` the centre to
// `after` it.
const uint32_t *oc_flat_weights(oc_builder *builder, int before, int after, uint32_t weight);
