// Copies a patch of one group's plane into scratch memory, with its padding, so that the loops
// which read it have no borders and no strides.
#pragma once

#include "ops/micro/micro.h"
#include "ops/window.kernel.h"

// Whether the window slides over rows and columns only.
static inline bool is_flat(const sliding_window *window) {
    return window->input[0] == 1 && window->output[0] == 1 && window->size[0] == 1 &&
           window->pad[0] == 0;
}

static inline oc_reach reach_of(const sliding_window *window) {
    return (oc_reach){.size = (window->size[1] - 1) * window->dilation[1] + 1,
                      .stride = window->stride[1],
                      .pad = window->pad[1],
                      .width = window->input[2]};
}

// `count` positions, `stride` apart. Those from `begin` up to `end` are in the input.
typedef struct patch_axis {
    int first;
    int stride;
    int count;
    int begin;
    int end;
} patch_axis;

static inline patch_axis axis_of(int first, int stride, int count, int length) {
    int begin = first >= 0 ? 0 : (int)oc_min(oc_divide_up(-(int64_t)first, stride), count);
    int64_t end = first >= length ? 0 : ((int64_t)length - first + stride - 1) / stride;
    return (patch_axis){first, stride, count, begin, (int)oc_clamp(end, begin, count)};
}

typedef struct patch {
    patch_axis rows;
    patch_axis columns;
    int width;       // of the input
    ptrdiff_t pitch; // bytes from one row of the copy to the next
} patch;

// Fills what lies outside the input with a word. A pixel of the copy has 4 or 16 bytes.
void pad_patch(const patch *shape, char *copy, ptrdiff_t pixel_bytes, uint word)
    IN_EACH_SET(pad_patch);
// Copies the rest as decoded quads. If the copy is as wide as the input, this spoils the padding.
void decode_patch(const patch *shape, char *copy, const char *plane, decoder from)
    IN_EACH_SET(decode_patch);
// Or as the bytes that they are, with the bits of `flip` turned over in each word.
void copy_byte_patch(const patch *shape, char *copy, const char *plane, uint flip)
    IN_EACH_SET(copy_byte_patch);
