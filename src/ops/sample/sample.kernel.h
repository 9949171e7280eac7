#pragma once

#include "kernel/types.kernel.h"

enum {
    OUTSIDE_ZEROS,
    OUTSIDE_BORDER,
    OUTSIDE_REFLECTED,
};

// Input and output are (batch, channels, positions), over three axes of which the leading ones may
// be unused. A coordinate g falls on (g + origin) * scale + shift, counted in samples.
typedef struct grid_sample_params {
    tensor input;
    tensor grid;
    index_map map;   // from an output pixel to its coordinate on the first axis in use
    int axis_stride; // to that on the next
    int axes;
    int size[3];
    float scale[3];
    float origin;
    float shift;
    int positions; // of the output
    int taps;      // along each axis: 1, 2 or 4
    int outside;
    int repeats_edge; // when it reflects
} grid_sample_params;

enum {
    REGION_AVERAGE,
    REGION_LARGEST_TERM, // of the four that a bilinear sample adds, as ONNX defines it
    REGION_LARGEST_PIXEL,
};

// The input is (batch, channels, rows x columns), and the output (regions, channels, bins). Pairs
// are for rows, then columns.
typedef struct regions_params {
    tensor input;
    tensor boxes;
    tensor images;
    index_map boxes_map; // of [regions, 4]
    index_map images_map;
    int size[2];
    int bins[2];
    int most_samples[2];
    int samples; // along each axis of a bin; 0 for about one a pixel
    int mode;
    float scale;
    int half_pixel;
    int first_sample; // a pass may cover part of a bin
    int sample_count;
} regions_params;
