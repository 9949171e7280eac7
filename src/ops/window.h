#pragma once

#include "ops/operator.h"
#include "ops/window.kernel.h"

typedef struct oc_window {
    sliding_window slide;
    int pad_after[3];
    int axes; // in use, from 1 to 3
} oc_window;

// From a node's strides, dilations, pads, auto_pad and ceil_mode. `input` is [batch, channels, ...]
// and `sizes` has one entry for each axis after those two.
oc_window oc_read_window(const oc_lowering *op, oc_shape input, oc_ints sizes);
// The same for ConvTranspose, where each input spreads over a window of the output.
oc_window oc_read_transposed_window(const oc_lowering *op, oc_shape input, oc_ints sizes);
// A window of one position, on each of `positions` in a row.
oc_window oc_point_window(int positions);
oc_shape oc_window_output(oc_builder *builder, const oc_window *window, int batch, int channels);
int oc_window_taps(const sliding_window *window);
