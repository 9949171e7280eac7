#include "ops/features/surf/wavelets.h"

// The four samples of the integral around a corner.
INLINED uint4 load_corner(const uint *top, ptrdiff_t stride) {
    typedef uint64_t pairs __attribute__((vector_size(16)));
    uint64_t upper;
    uint64_t lower;
    memcpy(&upper, top, sizeof upper);
    memcpy(&lower, top + stride, sizeof lower);
    return (uint4)(pairs){upper, lower};
}

INLINED wide_ints to_sixteenths(wide_ints place, int reach, int size) {
    wide_ints sixteenths = (place + SURF_TO_CORNER) / (SURF_SUBPIXELS / 16);
    return lower_ints(higher_ints(sixteenths, splat_ints(16 * reach)),
                      splat_ints(16 * (size - reach) - 1));
}

// `corners` has sample i in quad i / 4 of register i % 4.
INLINED wide_ints interpolate(const void *corners, wide_bits right, wide_bits low) {
    wide at[4];
    memcpy(at, corners, sizeof at);
    transpose_within_quads(at, at);
    wide_bits upper = (wide_bits)at[0] * 16 + ((wide_bits)at[1] - (wide_bits)at[0]) * right;
    wide_bits lower = (wide_bits)at[2] * 16 + ((wide_bits)at[3] - (wide_bits)at[2]) * right;
    return (wide_ints)(upper * 16 + (lower - upper) * low);
}

void find_wavelets(const surf_params *p, uint4 point, int reach, wavelet_samples *samples) {
    wide_ints x = to_sixteenths(samples->x + (int)point[0], reach, p->grid.width);
    wide_ints y = to_sixteenths(samples->y + (int)point[1], reach, p->grid.height);
    ptrdiff_t stride = p->grid.stride;
    int centres[WIDE_LANES];
    store_ints(centres, (y >> 4) * p->grid.stride + (x >> 4));
    uint4 across[4][WIDE_QUADS];
    uint4 down[4][WIDE_QUADS];
#pragma GCC unroll 1
    for (unsigned i = 0; i < WIDE_LANES; i++) {
        const uint *centre = (const uint *)p->inputs[1].memory.address + centres[i];
        const uint *above = centre - reach * stride;
        const uint *below = centre + reach * stride;
        uint4 falling = load_corner(below + reach, stride) - load_corner(above - reach, stride);
        uint4 rising = load_corner(below - reach, stride) - load_corner(above + reach, stride);
        across[i % 4][i / 4] =
            falling + rising + (load_corner(above, stride) - load_corner(below, stride)) * 2;
        down[i % 4][i / 4] =
            falling - rising +
            (load_corner(centre - reach, stride) - load_corner(centre + reach, stride)) * 2;
    }
    samples->x = interpolate(across, (wide_bits)x & 15, (wide_bits)y & 15);
    samples->y = interpolate(down, (wide_bits)x & 15, (wide_bits)y & 15);
}
