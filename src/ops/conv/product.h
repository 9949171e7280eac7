// The inner loops of convolution: a few groups of outputs, for a row of pixels. A register holds
// neighbouring pixels, so weights are used in the layout that the GPUs have.
#pragma once

#include "ops/conv/conv.kernel.h"
#include "ops/micro/epilogue.h"

enum {
    TILE_GROUPS = 4,
    TILE_WIDES = WIDE_REGISTERS == 32 ? 4 : 3,
    TILE_PIXELS = TILE_WIDES * WIDE_QUADS
};

// A term is one group of the input at one tap.
typedef struct product {
    const char *input;
    const int *offsets; // of each term's first pixel
    int terms;
    int lanes; // that are in use in the input
    oc_planes weights;
    const char *ahead; // weights that are needed next, to be fetched meanwhile
    ptrdiff_t ahead_bytes;
    // For bytes, a sum starts from its pixel's and its group's share of the zero points.
    const int *pixel_starts;
    int4 group_starts[TILE_GROUPS];
} product;

// With fewer pixels than a register holds, both read and pour a whole one.
void multiply_floats(const product *factors, const sink *into, int groups, int pixels)
    IN_EACH_SET(multiply_floats);
// For an output of one pixel, where a register holds a term's weights instead. The sink must be
// one that overruns.
void multiply_pixel(const product *factors, const sink *into, int groups, int pixels)
    IN_EACH_SET(multiply_pixel);
// A term's weights are four bytes for each output. If DOTS_TAKE_SHORTS, a term is half a group, its
// weights for all TILE_GROUPS lie together, and there are no starts. The input may be read a
// register past its end.
void multiply_bytes(const product *factors, const sink *into, int groups, int pixels)
    IN_EACH_SET(multiply_bytes);

// The size of the next block, where `left` groups are cut into even blocks.
static inline int next_block(int left) {
    int blocks = (left + TILE_GROUPS - 1) / TILE_GROUPS;
    return (left + blocks - 1) / blocks;
}

// Null where the direct method is as fast.
oc_job *prepare_winograd(const oc_job_request *request) IN_EACH_SET(prepare_winograd);
