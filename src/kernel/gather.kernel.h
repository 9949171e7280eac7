// A kernel includes this first, defines its function, and ends with one of the entry headers.
#pragma once

#include "kernel/access.kernel.h"
#include "kernel/operations.kernel.h"

// The vectors that one thread computes: out[i][j] is (outer[i], group[j], inner[i]). Coordinates
// are always in range; past the tensor's end they repeat, and those results are dropped.
typedef struct tile {
    tensor_layout layout; // the output's
    int pixels;
    int groups;
    int outer[MAX_TILE_PIXELS];
    int inner[MAX_TILE_PIXELS];
    int group[MAX_TILE_GROUPS];
    int slice; // of a sum, the thread takes the terms slice, slice + slices, ...
    int slices;
    int unroll;
} tile;

// The bits of one tile's results.
typedef struct tile_values {
    uint4 at[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
} tile_values;
