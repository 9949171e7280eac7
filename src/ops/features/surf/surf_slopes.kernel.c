// The weighted wavelets in a circle around each point, two to a vector. The inputs are the points,
// the integral, and a table of each sample's x and y in scales and its weight in 256ths.
#include "kernel/gather.kernel.h"
#include "ops/features/surf/surf.kernel.h"

static inline uint4 gather_vector(const surf_params *p, int outer, int pair, int inner) {
    uint4 point = load_bits4(&p->inputs[0], outer, 0, inner);
    uint4 slopes = splat_bits(0u);
    if (point[2] == 0u)
        return slopes;
    int scale = scale_of(point);
    int reach = wavelet_reach(&p->grid, point, 4);
    for (int part = 0; part < 2; part++) {
        uint4 sample = load_bits4(&p->inputs[2], 0, 2 * pair + part, 0);
        int4 sums = wavelets_at(&p->inputs[1], &p->grid, point, (int)sample[0] * scale,
                                (int)sample[1] * scale, reach);
        unrolled_for (int axis = 0; axis < 2; axis++)
            slopes[2 * part + axis] = (uint)weighted_slope(sums[axis], reach, (int)sample[2]);
    }
    return slopes;
}

#include "kernel/entry_vector.kernel.h"
