#pragma once

#include "kernel/types.kernel.h"

// One vector of a table. A negative position stands for the fill value.
enum {
    TAP_POSITION,
    TAP_WEIGHT
};

// Input and output are (outer, channels, planes x rows x columns). The table holds taps[0] entries
// for each output row, and then taps[1] for each output column.
typedef struct resample_params {
    tensor input;
    tensor table;
    int input_size[2];
    int output_size[2];
    int taps[2];
    float fill;
    int is_integer; // the input, which is then converted
    int picks;      // each output is one input, bit for bit
    int unused;     // fills the struct to its alignment
} resample_params;
