// Loads from 8-bit images of any format, as load_colour.kernel.h does.
#pragma once

#include "ops/vision/colour.kernel.h"
#include "ops/vision/rows.micro.h"

#define PAIRS_FIRST(i) ((i) / 2 * 2)
#define PAIRS_SECOND(i) ((i) / 2 * 2 + 1)
#define EACH_TWICE(i) ((i) / 2)

typedef struct wide_colour {
    wide_ints channels[3];
} wide_colour;

INLINED wide_ints byte_of(wide_ints words, int index) {
    return words >> 8 * index & 255;
}

// Red, green and blue of pixels that load_pixels gave.
INLINED wide_colour split_colour(const colour_coding *coding, int channels, wide_ints pixels) {
    if (channels < 3)
        return (wide_colour){{pixels & 255, pixels & 255, pixels & 255}};
    int red = coding->is_bgr ? 2 : 0;
    return (wide_colour){{byte_of(pixels, red), byte_of(pixels, 1), byte_of(pixels, 2 - red)}};
}

// Of the row's first sample.
static inline ptrdiff_t component_offset(const colour_coding *coding, int which, int y) {
    const yuv_component *component = &coding->components[which];
    return component->offset + (ptrdiff_t)(which ? y >> coding->row_shift : y) * component->stride;
}

// Of U and V, the one that comes first.
static inline int first_chroma(const colour_coding *coding) {
    return coding->components[1].offset < coding->components[2].offset ? 1 : 2;
}
