// A table that the host has worked out says where each output column and row reads, so that every
// device agrees on it. An entry is a vector with the first position, or -1 for the fill value, and
// then the weights of that position and those after it, four to a vector.
#pragma once

#include "ops/vision/colour.kernel.h"

enum {
    WEIGHT_BITS = 14,  // of a weight in fixed point
    FRACTION_BITS = 8, // that a sum along one axis keeps
};

typedef struct axis_taps {
    int count;
    int first_entry; // in vectors
    int entry_vectors;
} axis_taps;

typedef struct tap_reader {
    colour_coding coding;
    int gives_colour; // red, green and blue, rather than the image's own channels
    axis_taps columns;
    axis_taps rows;
} tap_reader;

enum {
    SCALE_PICKS, // one position, bit for bit
    SCALE_FIXED,
    SCALE_FLOAT,
};

typedef struct scale_params {
    tensor input;
    tensor table;
    tap_reader reader;
    int method;
    int channels;
    int width; // of the input
    int height;
    int transposes;
    int fills;
    int column_shift; // from a sum down a column to FRACTION_BITS
    int half;         // of what the epilogue divides by
    uint fill[4];     // as a result
} scale_params;

typedef struct photo_params {
    tensor input;
    tensor table;
    tap_reader reader;
    int width; // of the output
    int fills;
    int takes_luma;
    int gives_bgr;
    float fill;
    float mean[3];
    float std[3];
    int unused;
} photo_params;
