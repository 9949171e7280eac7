#pragma once

#include "ops/vision/colour.kernel.h"

// As in OpenCV, a position is rounded to 1/32 of a pixel, and an affine one summed in 1/1024.
enum {
    PHASE_BITS = 5,
    AFFINE_BITS = 10,
    FARTHEST = (1 << 30) - 1, // two positions add up to an int
};

// The table has pairs (x, y) from the host, which has doubles. In an affine warp there is one for
// each column and then each row, to be added; otherwise one for each pixel.
typedef struct warp_params {
    tensor input;
    tensor table;
    colour_coding coding;
    int channels;
    int width; // of the input
    int height;
    int output_width;
    int is_affine;
    int taps; // along each axis: 1, 2 or 4
    int is_fixed;
    int fills; // rather than repeating the edge
    uint fill[4];
    int has_matrix; // the table is only its nine doubles, which no gather kernel can take
} warp_params;
