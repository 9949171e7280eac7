// Four values of a descriptor, not yet normalised, from one of the 4x4 squares around its point.
// The inputs are the points, the integral and, unless upright, the directions.
#include "kernel/gather.kernel.h"
#include "ops/features/surf/surf.kernel.h"

// The sums of dx, dy, |dx| and |dy|. The extended form has two groups for a square: the sums of dx
// and |dx| by the sign of dy, and the other way round.
static inline float4 terms_of(const surf_params *p, int group, int dx, int dy) {
    if (p->is_extended == 0)
        return (float4){(float)dx, (float)dy, fabsf((float)dx), fabsf((float)dy)};
    float value = (float)((group & 1) == 0 ? dx : dy);
    if (((group & 1) == 0 ? dy : dx) < 0)
        return (float4){value, fabsf(value), 0.0f, 0.0f};
    return (float4){0.0f, 0.0f, value, fabsf(value)};
}

static inline uint4 gather_vector(const surf_params *p, int row, int group, int zero) {
    uint4 point = load_bits4(&p->inputs[0], zero, 0, row);
    if (point[2] == 0u)
        return splat_bits(0u);
    uint4 direction = (uint4){(uint)SURF_UNIT, 0u, 0u, 0u};
    if (p->is_upright == 0)
        direction = load_bits4(&p->inputs[2], zero, 0, row);
    int cosine = (int)direction[0];
    int sine = (int)direction[1];
    int scale = scale_of(point);
    int reach = wavelet_reach(&p->grid, point, 2);
    int square = group >> p->is_extended;
    float4 sums = splat(0.0f);
    for (int sample = 0; sample < 25; sample++) {
        int4 place = place_in_descriptor(square, sample);
        int u = place[0];
        int v = place[1];
        int4 slope = wavelets_at(&p->inputs[1], &p->grid, point,
                                 (u * cosine - v * sine) * scale / (2 * SURF_UNIT),
                                 (u * sine + v * cosine) * scale / (2 * SURF_UNIT), reach);
        slope = slope / 128; // so that turning it fits 32 bits
        sums += terms_of(p, group, slope[0] * cosine + slope[1] * sine,
                         slope[1] * cosine - slope[0] * sine) *
                weight_in_descriptor(place);
    }
    return to_bits4(sums);
}

#include "kernel/entry_vector.kernel.h"
