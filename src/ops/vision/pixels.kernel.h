// Loads from an image in the row layout, where vector (y, group, 0) has the samples from 4 * group
// on of row y. In an 8-bit image that is one word, which load_word(image, y, group, 0) gives as it
// is. Coordinates must be in range.
//
// A kernel that works on a row's samples, whatever their channel, ends with entry_vector; one that
// works on pixels ends with entry_pixel.kernel.h.
#pragma once

#include "kernel/gather.kernel.h"

// Sample number `index` of row y.
static inline uint load_sample(const tensor *image, int y, int index) {
    if (image->format == FORMAT_UNSIGNED_BYTE)
        return load_word(image, y, index >> 2, 0) >> (uint)((index & 3) * 8) & 255u;
    uint4 lanes = load_bits4(image, y, index >> 2, 0);
    return lanes[index & 3];
}

// The four bytes of row y from `index` on. Those past the row's last word are arbitrary.
static inline uint load_unaligned_word(const tensor *image, int y, int index) {
    uint shift = (uint)((index & 3) * 8);
    uint next = load_word(image, y, min((index >> 2) + 1, group_count(image) - 1), 0);
    return load_word(image, y, index >> 2, 0) >> shift | next << 1u << (31u - shift);
}

// The lanes past the last channel are zero.
static inline uint4 load_pixel(const tensor *image, int channels, int x, int y) {
    if (channels == 4)
        return load_bits4(image, y, x, 0);
    if (channels == 3 && image->format == FORMAT_UNSIGNED_BYTE) {
        uint word = load_unaligned_word(image, y, 3 * x);
        return (uint4){word & 255u, word >> 8u & 255u, word >> 16u & 255u, 0u};
    }
    uint4 pixel = splat_bits(0u);
    unrolled_for (int channel = 0; channel < channels; channel++)
        pixel[channel] = load_sample(image, y, x * channels + channel);
    return pixel;
}

// Samples of any depth as floats.
static inline float4 sample_values(uint4 samples, bool is_float) {
    if (is_float)
        return from_bits4(samples);
    return (float4){(float)samples[0], (float)samples[1], (float)samples[2], (float)samples[3]};
}

// Divides signed sums in fixed point by a power of two, to the nearest.
static inline uint4 shift_rounding(uint4 sums, int bits) {
    uint4 shifted = sums;
    unrolled_for (int lane = 0; lane < 4; lane++)
        shifted[lane] = (uint)(((int)sums[lane] + (1 << (bits - 1))) >> bits);
    return shifted;
}
