// The determinant of the Hessian by box filters, for the four sizes of a sample's octave.
#include "kernel/gather.kernel.h"
#include "ops/features/surf/surf.kernel.h"

static inline int scaled(int sum, float scale) {
    return (int)rintf((float)sum * scale);
}

static inline int determinant(const surf_hessian_params *p, const surf_sample *sample, int layer) {
    const tensor *sums = &p->sums;
    const surf_grid *grid = &p->grid;
    int lobe = lobe_of(sample->octave, layer);
    int reach = 3 * lobe / 2;
    if (!has_margin(grid, sample, reach))
        return 0;
    int x = sample->x;
    int y = sample->y;
    int side = 2 * lobe - 1;
    int across = box_sum(sums, grid, x - reach, y - lobe + 1, 3 * lobe, side) -
                 3 * box_sum(sums, grid, x - lobe / 2, y - lobe + 1, lobe, side);
    int down = box_sum(sums, grid, x - lobe + 1, y - reach, side, 3 * lobe) -
               3 * box_sum(sums, grid, x - lobe + 1, y - lobe / 2, side, lobe);
    int mixed = box_sum(sums, grid, x - lobe, y - lobe, lobe, lobe) +
                box_sum(sums, grid, x + 1, y + 1, lobe, lobe) -
                box_sum(sums, grid, x + 1, y - lobe, lobe, lobe) -
                box_sum(sums, grid, x - lobe, y + 1, lobe, lobe);
    int filter = 4 * sample->octave + layer;
    int xy = scaled(mixed, p->mixed_scale[filter]);
    return scaled(across, p->second_scale[filter]) * scaled(down, p->second_scale[filter]) -
           xy * xy;
}

static inline uint4 gather_vector(const surf_hessian_params *p, int outer, int group, int inner) {
    surf_sample sample;
    locate_sample(&p->grid, outer + group + inner, &sample);
    uint4 responses = splat_bits(0u);
    for (int layer = 0; layer < 4; layer++)
        responses[layer] = (uint)determinant(p, &sample, layer);
    return responses;
}

#include "kernel/entry_vector.kernel.h"
