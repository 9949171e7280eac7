// The types that a user's kernel sees. Host builds of users' kernels have them compiled in, so
// their layout is part of the library's binary interface.
#pragma once

#include "kernel/trigonometry.kernel.h"

enum {
    MAX_RANK = 6
};

// A tensor or an image that the kernel reads. An image has the shape [height, width, channels].
typedef struct input {
    int slot;     // among the node's inputs
    int width;    // of a tensor: its last axis
    int height;   // and the one before
    int channels; // 0 for a tensor
    int count;    // of elements
    int rank;
    int shape[MAX_RANK]; // -1 past the rank
} input;

// The part of the output that one call computes.
typedef struct place {
    int x; // in a tensor, x and y are along the last two axes
    int y;
    float u; // the pixel's centre, from 0 at one edge to 1 at the other
    float v;
    int width;
    int height;
    int index; // row-major; of a pixel's first channel
    int rank;
    int coordinate[MAX_RANK]; // 0 past the rank
    int shape[MAX_RANK];      // -1 past the rank
} place;

// How read_input takes its coordinates. From 0 to MAX_RANK, it is given that many.
enum {
    READ_BY_INDEX = MAX_RANK + 1,
    READ_PIXEL,
    READ_FORMS,
};
