#pragma once

#include "kernel/vectors.kernel.h"
#include "ops/window.kernel.h"

// Where the first tap of the window at an output position lies in the input.
static inline void window_corner(const sliding_window *window, int position, int corner[3]) {
    int rows = position / window->output[2];
    corner[0] = rows / window->output[1] * window->stride[0] - window->pad[0];
    corner[1] = rows % window->output[1] * window->stride[1] - window->pad[1];
    corner[2] = position % window->output[2] * window->stride[2] - window->pad[2];
}

// Whether a tap is inside the input. Either way `position` is one that may be loaded, since some
// drivers stall on a load out of range even when its value is dropped.
static inline bool locate_tap(const sliding_window *window, const int corner[3], int tap_z,
                              int tap_y, int tap_x, int *position) {
    int z = corner[0] + tap_z * window->dilation[0];
    int y = corner[1] + tap_y * window->dilation[1];
    int x = corner[2] + tap_x * window->dilation[2];
    bool inside = z >= 0 && z < window->input[0] && y >= 0 && y < window->input[1] && x >= 0 &&
                  x < window->input[2];
    *position = inside ? (z * window->input[1] + y) * window->input[2] + x : 0;
    return inside;
}

// The same for a tap by its number in row-major order.
static inline bool locate_numbered_tap(const sliding_window *window, const int corner[3], int tap,
                                       int *position) {
    int row = tap / window->size[2];
    return locate_tap(window, corner, row / window->size[1], row % window->size[1],
                      tap % window->size[2], position);
}
