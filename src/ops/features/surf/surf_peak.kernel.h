// From a sample to the peak of the responses around it, in space and scale.
#pragma once

#include "ops/features/surf/surf.kernel.h"

enum {
    PEAK_CENTRE = 13, // of 3x3x3 responses; their neighbours are 1, 3 and 9 apart
    PEAK_RANGE = 1 << 18,
    PEAK_SWEEPS = 4,
};

// Only an octave's two middle layers have neighbours on both sides, and only the higher of them can
// be a maximum.
static inline int best_layer(uint4 responses) {
    return (int)responses[2] > (int)responses[1] ? 2 : 1;
}

static inline void load_around(const tensor *responses, const surf_sample *sample, int number,
                               int layer, int around[27]) {
    unrolled_for (int i = 0; i < 9; i++) {
        int neighbour = number + (i / 3 - 1) * sample->columns + i % 3 - 1;
        uint4 layers =
            load_bits4(responses, 0, 0, clamp(neighbour, 0, responses->layout.inner - 1));
        unrolled_for (int k = 0; k < 3; k++)
            around[9 * k + i] = (int)(layer == 1 ? layers[k] : layers[k + 1]);
    }
}

// The top of the quadratic through the responses, as a point; its size is 0 if that lies a whole
// sample away. Solving one axis at a time needs no determinant, and so fits 32 bits.
static inline int4 fit_peak(const surf_sample *sample, int layer, const int around[27]) {
    const int apart[3] = {1, 3, 9};
    int divisor = max(around[PEAK_CENTRE], 0) / (PEAK_RANGE / 4) + 1;
    int value[27];
    unrolled_for (int i = 0; i < 27; i++)
        value[i] = clamp(around[i] / divisor, -PEAK_RANGE, PEAK_RANGE);
    int4 offset = (int4){0, 0, 0, 0};
    for (int sweep = 0; sweep < PEAK_SWEEPS; sweep++) {
        unrolled_for (int axis = 0; axis < 3; axis++) {
            int after = PEAK_CENTRE + apart[axis];
            int before = PEAK_CENTRE - apart[axis];
            int slope = 2 * SURF_SUBPIXELS * (value[after] - value[before]);
            unrolled_for (int turn = 1; turn < 3; turn++) {
                int other = (axis + turn) % 3;
                slope +=
                    offset[other] * (value[after + apart[other]] - value[after - apart[other]] -
                                     value[before + apart[other]] + value[before - apart[other]]);
            }
            int bend = max(2 * value[PEAK_CENTRE] - value[after] - value[before], 1);
            offset[axis] = clamp(slope / (4 * bend), -SURF_SUBPIXELS, SURF_SUBPIXELS);
        }
    }
    bool is_near = true;
    unrolled_for (int axis = 0; axis < 3; axis++)
        is_near = is_near && offset[axis] * offset[axis] < SURF_SUBPIXELS * SURF_SUBPIXELS;
    int spacing = 1 << sample->octave;
    int lobe = lobe_of(sample->octave, layer) * SURF_SUBPIXELS + 2 * spacing * offset[2];
    return (int4){sample->x * SURF_SUBPIXELS + spacing * offset[0],
                  sample->y * SURF_SUBPIXELS + spacing * offset[1], is_near ? 3 * lobe : 0,
                  around[PEAK_CENTRE]};
}
