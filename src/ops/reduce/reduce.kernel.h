#pragma once

#include "kernel/types.kernel.h"

typedef struct reduce_params {
    tensor input;
    int operation;
    uint identity;
    // Along `inner`, output i joins this many positions from i * length on. With 0 it joins the
    // channels instead, and the output has one.
    int length;
    int unused; // fills the struct to its alignment
} reduce_params;
