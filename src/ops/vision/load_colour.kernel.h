// Loads from an image of any format.
#pragma once

#include "ops/vision/colour.kernel.h"
#include "ops/vision/pixels.kernel.h"

// Component 0, 1 or 2 of the pixel (x, y).
static inline int load_yuv(const tensor *image, const colour_coding *coding, int which, int x,
                           int y) {
    const yuv_component *component = &coding->components[which];
    int row = which == 0 ? y : y >> coding->row_shift;
    int column = which == 0 ? x : x >> 1;
    return (int)load_sample(image, 0,
                            component->offset + row * component->stride + column * component->step);
}

static inline uint to_byte(int scaled) {
    return (uint)min(max(scaled + (1 << (YUV_BITS - 1)), 0) >> YUV_BITS, 255);
}

// Red, green, blue and alpha.
static inline uint4 load_colour(const tensor *image, const colour_coding *coding, int x, int y) {
    uint4 colour = splat_bits(coding->opaque);
    if (coding->channels == 0) {
        int luma = max(load_yuv(image, coding, 0, x, y) - coding->black, 0);
        int u = load_yuv(image, coding, 1, x, y) - 128;
        int v = load_yuv(image, coding, 2, x, y) - 128;
        unrolled_for (int i = 0; i < 3; i++)
            colour[i] = to_byte(coding->to_rgb[i][0] * luma + coding->to_rgb[i][1] * u +
                                coding->to_rgb[i][2] * v);
        return colour;
    }
    uint4 pixel = load_pixel(image, coding->channels, x, y);
    unrolled_for (int i = 0; i < 3; i++)
        colour[i] = pixel[coding->channels < 3 ? 0 : coding->is_bgr != 0 ? 2 - i : i];
    if (coding->channels % 2 == 0)
        colour[3] = pixel[coding->channels - 1];
    return colour;
}

// BT.601's weights.
static inline float luma_of(float4 colour) {
    return 0.299f * colour[0] + 0.587f * colour[1] + 0.114f * colour[2];
}
