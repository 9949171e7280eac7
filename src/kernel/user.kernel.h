// How a user's kernel reads its inputs. Every value arrives as a float.
//
// All of it rests on read_input(slot, form, first, rest), which keeps the coordinates in range by
// sizes that the kernel cannot change.
#pragma once

#include "kernel/user_types.kernel.h"

#include <kernel/user_host.h>

// The lanes past the last channel are zero.
static inline float4 pixel(const input *from, int x, int y) {
    return read_input(from->slot, READ_PIXEL, (int4){x, y, 0, 0}, (int4){0, 0, 0, 0});
}

// By row-major index.
static inline float element(const input *from, int index) {
    return read_input(from->slot, READ_BY_INDEX, (int4){index, 0, 0, 0}, (int4){0, 0, 0, 0})[0];
}

static inline float element2(const input *from, int i, int j) {
    return read_input(from->slot, 2, (int4){i, j, 0, 0}, (int4){0, 0, 0, 0})[0];
}

static inline float element3(const input *from, int i, int j, int k) {
    return read_input(from->slot, 3, (int4){i, j, k, 0}, (int4){0, 0, 0, 0})[0];
}

static inline float element4(const input *from, int i, int j, int k, int l) {
    return read_input(from->slot, 4, (int4){i, j, k, l}, (int4){0, 0, 0, 0})[0];
}

// At any rank; the coordinates past it are passed over.
static inline float element_at(const input *from, const int coordinate[MAX_RANK]) {
    return read_input(from->slot, from->rank,
                      (int4){coordinate[0], coordinate[1], coordinate[2], coordinate[3]},
                      (int4){coordinate[4], coordinate[5], 0, 0})[0];
}

// A sampler's mode is one of each group, joined with |. Pixel i covers the coordinates from i to
// i + 1, as in OpenCL and OpenGL. No texture unit takes part, since those differ in their weights.
enum {
    SAMPLE_PIXELS = 0,
    SAMPLE_NORMALISED = 1, // the whole image is 0 to 1

    SAMPLE_NEAREST = 0,
    SAMPLE_LINEAR = 2,

    SAMPLE_CLAMP = 0,  // aaa|abc|ccc
    SAMPLE_BORDER = 4, // 000|abc|000
    SAMPLE_REPEAT = 8, // abc|abc|abc
    SAMPLE_MIRROR = 16 // cba|abc|cba
};

// The two pixels along one axis that a sample mixes.
typedef struct sampler_taps {
    int at[2];
    bool is_border[2];
    float share; // of the second
} sampler_taps;

static inline int sampler_address(int mode, int index, int size) {
    if ((mode & (SAMPLE_REPEAT | SAMPLE_MIRROR)) == 0)
        return clamp(index, 0, size - 1);
    int period = (mode & SAMPLE_MIRROR) != 0 ? 2 * size : size;
    int phase = index % period;
    phase = phase < 0 ? phase + period : phase;
    return min(phase, 2 * size - 1 - phase);
}

static inline void sampler_find_taps(int mode, float coordinate, int size, sampler_taps *taps) {
    float scaled = (mode & SAMPLE_NORMALISED) != 0 ? coordinate * (float)size : coordinate;
    float position = is_nan(scaled) ? 0.0f : min(max(scaled, -16777216.0f), 16777216.0f);
    // Shrinking by a whole factor lands on the edges between pixels, where a device's rounding
    // would pick the side. So the last few floats before an edge count as on it.
    position += (mode & SAMPLE_LINEAR) != 0 ? -0.5f : fabsf(position) * 4.76837e-7f;
    float first = floorf(position);
    taps->share = position - first;
    unrolled_for (int i = 0; i < 2; i++) {
        int index = (int)first + i;
        taps->at[i] = sampler_address(mode, index, size);
        taps->is_border[i] = (mode & SAMPLE_BORDER) != 0 && taps->at[i] != index;
    }
}

// With a negative axis, of an image.
static inline float4 sampler_fetch(const input *from, const int coordinate[MAX_RANK], int y_axis,
                                   int x, int y) {
    if (y_axis < 0)
        return pixel(from, x, y);
    int moved[MAX_RANK];
    unrolled_for (int axis = 0; axis < MAX_RANK; axis++)
        moved[axis] = axis == y_axis ? y : axis == y_axis + 1 ? x : coordinate[axis];
    return splat(element_at(from, moved));
}

static inline float4 sampler_mix(const input *from, int mode, const int coordinate[MAX_RANK],
                                 int y_axis, float x, float y) {
    sampler_taps across;
    sampler_taps down;
    sampler_find_taps(mode, x, y_axis < 0 ? from->width : from->shape[y_axis + 1], &across);
    sampler_find_taps(mode, y, y_axis < 0 ? from->height : from->shape[y_axis], &down);
    float4 corners[2][2];
    unrolled_for (int j = 0; j < 2; j++) {
        unrolled_for (int i = 0; i < 2; i++) {
            float4 value = splat(0.0f);
            if ((mode & SAMPLE_LINEAR) != 0 || i + j == 0)
                value = sampler_fetch(from, coordinate, y_axis, across.at[i], down.at[j]);
            corners[j][i] = across.is_border[i] || down.is_border[j] ? splat(0.0f) : value;
        }
    }
    if ((mode & SAMPLE_LINEAR) == 0)
        return corners[0][0];
    float4 upper = corners[0][0] + (corners[0][1] - corners[0][0]) * across.share;
    float4 lower = corners[1][0] + (corners[1][1] - corners[1][0]) * across.share;
    return upper + (lower - upper) * down.share;
}

static inline float4 sample(const input *from, int mode, float x, float y) {
    const int none[MAX_RANK] = {0, 0, 0, 0, 0, 0};
    return sampler_mix(from, mode, none, -1, x, y);
}

// Samples y along `y_axis` and x along the next axis: 2 for NCHW, 1 for NHWC. The others are at
// `coordinate`.
static inline float sample_tensor(const input *from, int mode, const int coordinate[MAX_RANK],
                                  int y_axis, float x, float y) {
    return sampler_mix(from, mode, coordinate, y_axis, x, y)[0];
}
