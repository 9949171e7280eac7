#pragma once

#include "kernel/types.kernel.h"

enum {
    YUV_BITS = 16 // of the coefficients' fractions
};

// Sample (x, y) of a YUV component is byte offset + y * stride + x * step of the image.
typedef struct yuv_component {
    int offset;
    int stride;
    int step;
} yuv_component;

// How an image holds its colours.
typedef struct colour_coding {
    int channels; // 0 for YUV
    int is_bgr;
    int is_float;
    uint opaque; // the bits of a full alpha

    yuv_component components[3];
    int row_shift; // 1 if two rows share their chroma
    int black;     // the Y of black
    // Between (Y - black, U - 128, V - 128) and (R, G, B), in both directions.
    int to_rgb[3][3];
    int from_rgb[3][3];
} colour_coding;

typedef struct convert_params {
    tensor input;
    colour_coding from;
    colour_coding to;
    int width;
    int height;
    int keeps_yuv; // both are YUV, with one matrix and range
    int unused;
} convert_params;
