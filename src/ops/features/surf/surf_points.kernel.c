// The points of the samples that are listed. The inputs are the responses and the list.
#include "kernel/gather.kernel.h"
#include "ops/features/surf/surf_peak.kernel.h"

static inline uint4 gather_vector(const surf_params *p, int outer, int group, int inner) {
    int number = min((int)load_bits4(&p->inputs[1], outer, group, inner)[0], p->grid.samples - 1);
    if (number < 0)
        return splat_bits(0u);
    int layer = best_layer(load_bits4(&p->inputs[0], 0, 0, number));
    surf_sample sample;
    locate_sample(&p->grid, number, &sample);
    int around[27];
    load_around(&p->inputs[0], &sample, number, layer, around);
    int4 point = fit_peak(&sample, layer, around);
    return (uint4){(uint)point[0], (uint)point[1], (uint)point[2], (uint)point[3]};
}

#include "kernel/entry_vector.kernel.h"
