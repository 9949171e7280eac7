// What the steps of SURF share. Whatever decides a keypoint, its place or its direction is computed
// in integers, so all devices find the same ones.
#pragma once

#include "kernel/access.kernel.h"

enum {
    SURF_OCTAVES = 4,     // at most. Each has four filter sizes, and twice the spacing of the last.
    SURF_SUBPIXELS = 256, // places and sizes are in these parts of a pixel
    SURF_LEVEL = 64,      // a difference of one grey level; responses are in its square
    SURF_UNIT = 1024,     // the length of a direction
    SURF_TO_CORNER = SURF_SUBPIXELS * 17 / 32, // from a pixel's centre, and to round to sixteenths
    SURF_LARGEST_SIZE = 200,
    SURF_SAMPLE_PAIRS = 57, // the 113 samples for a direction, and one without weight
    SURF_SECTORS = 48,      // a window of 60 degrees is 8 of them
};

// The samples of all octaves are numbered in one sequence, row by row.
typedef struct surf_grid {
    int width; // of the image
    int height;
    int stride; // of its integral
    int samples;
    int first[SURF_OCTAVES]; // `samples` for an octave that is left out
} surf_grid;

typedef struct surf_hessian_params {
    tensor sums;
    surf_grid grid;
    float second_scale[4 * SURF_OCTAVES]; // from the sums of each filter to SURF_LEVEL
    float mixed_scale[4 * SURF_OCTAVES];
} surf_hessian_params;

// A point is x, y, the filter's size and the response; all zero past the last one.
typedef struct surf_params {
    tensor inputs[3]; // each kernel names them
    surf_grid grid;
    int threshold;
    int has_mask;
    int is_upright;
    int is_extended;
} surf_params;

typedef struct surf_sample {
    int octave;
    int columns;
    int x; // in pixels
    int y;
} surf_sample;

static inline void locate_sample(const surf_grid *grid, int number, surf_sample *sample) {
    int octave = 0;
    int place = number;
    unrolled_for (int later = 1; later < SURF_OCTAVES; later++) {
        octave = number >= grid->first[later] ? later : octave;
        place = number >= grid->first[later] ? number - grid->first[later] : place;
    }
    sample->octave = octave;
    sample->columns = ((grid->width - 1) >> octave) + 1;
    sample->x = place % sample->columns << octave;
    sample->y = place / sample->columns << octave;
}

// A third of the filter's size: 3, 5, 7, 9 in the first octave, and 5, 9, 13, 17 in the second.
static inline int lobe_of(int octave, int layer) {
    return (2 << octave) * (layer + 1) + 1;
}

static inline bool has_margin(const surf_grid *grid, const surf_sample *sample, int margin) {
    return sample->x >= margin && sample->x < grid->width - margin && sample->y >= margin &&
           sample->y < grid->height - margin;
}

// The integral may have wrapped; its differences have not.
static inline int box_sum(const tensor *sums, const surf_grid *grid, int x, int y, int width,
                          int height) {
    int top = y * grid->stride + x;
    int bottom = top + height * grid->stride;
    return (int)(load_scalar(sums, top) - load_scalar(sums, top + width) -
                 load_scalar(sums, bottom) + load_scalar(sums, bottom + width));
}

// The paper's s, which is 1.2 for a filter of 9 pixels.
static inline int scale_of(uint4 point) {
    return clamp((int)point[2], 0, SURF_LARGEST_SIZE * SURF_SUBPIXELS) * 2 / 15;
}

// Half the side of a wavelet that is `scales` times s wide, in pixels.
static inline int wavelet_reach(const surf_grid *grid, uint4 point, int scales) {
    return clamp((scale_of(point) * scales / 2 + SURF_SUBPIXELS / 2) / SURF_SUBPIXELS, 1,
                 (min(grid->width, grid->height) - 1) / 2);
}

// Of the four samples of the integral around one corner, and those around another.
static inline uint4 corner_difference(const tensor *sums, int stride, int corner, int other) {
    return (uint4){load_scalar(sums, corner), load_scalar(sums, corner + 1),
                   load_scalar(sums, corner + stride), load_scalar(sums, corner + stride + 1)} -
           (uint4){load_scalar(sums, other), load_scalar(sums, other + 1),
                   load_scalar(sums, other + stride), load_scalar(sums, other + stride + 1)};
}

// The Haar wavelets along x and y, in the first two lanes and in 256ths, at an offset from a
// point. One that would leave the image is moved inside.
static inline int4 wavelets_at(const tensor *sums, const surf_grid *grid, uint4 point, int across,
                               int down, int reach) {
    int sixteenth = SURF_SUBPIXELS / 16;
    int x = clamp(((int)point[0] + across + SURF_TO_CORNER) / sixteenth, 16 * reach,
                  16 * (grid->width - reach) - 1);
    int y = clamp(((int)point[1] + down + SURF_TO_CORNER) / sixteenth, 16 * reach,
                  16 * (grid->height - reach) - 1);
    int centre = (y >> 4) * grid->stride + (x >> 4);
    int stride = grid->stride;
    int above = centre - reach * stride;
    int below = centre + reach * stride;
    // Wrapping does no harm, since the shares are the same for every corner.
    uint right = (uint)(x & 15);
    uint low = (uint)(y & 15);
    uint4 shares =
        (uint4){(16u - right) * (16u - low), right * (16u - low), (16u - right) * low, right * low};
    uint4 falling = corner_difference(sums, stride, below + reach, above - reach);
    uint4 rising = corner_difference(sums, stride, below - reach, above + reach);
    uint4 dx = (falling + rising + corner_difference(sums, stride, above, below) * 2u) * shares;
    uint4 dy =
        (falling - rising + corner_difference(sums, stride, centre - reach, centre + reach) * 2u) *
        shares;
    return (int4){(int)(dx[0] + dx[1] + dx[2] + dx[3]), (int)(dy[0] + dy[1] + dy[2] + dy[3]), 0, 0};
}

// One of those two, for a direction. `weight` is in 256ths.
static inline int weighted_slope(int wavelet, int reach, int weight) {
    return wavelet / (256 / SURF_LEVEL * 2 * reach * reach) * weight / 64;
}

// Where one of a square's 25 samples lies in the point's own frame, in half scales.
static inline int4 place_in_descriptor(int square, int sample) {
    return (int4){2 * (square % 4 * 5 + sample % 5) - 19, 2 * (square / 4 * 5 + sample / 5) - 19, 0,
                  0};
}

static inline float weight_in_descriptor(int4 place) {
    return expf((float)(place[0] * place[0] + place[1] * place[1]) *
                (-1.0f / (8.0f * 3.3f * 3.3f)));
}
