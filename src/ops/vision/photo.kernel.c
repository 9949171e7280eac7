// From an image of any format to a network's input: converted, resized, padded and normalised.
#include "ops/vision/weigh.kernel.h"

static inline uint4 gather_slice(const photo_params *p, const tile *t, int outer, int group,
                                 int inner) {
    (void)outer;
    (void)group;
    int x = inner % p->width;
    int y = inner / p->width;
    float4 value = from_bits4(weigh_pixels(&p->input, &p->table, &p->reader, t, x, y, 0));
    if (p->takes_luma != 0)
        value = splat(luma_of(value));
    if (p->gives_bgr != 0)
        value = (float4){value[2], value[1], value[0], 0.0f};
    if (p->fills != 0 && is_filled(&p->table, &p->reader, x, y))
        value = splat(t->slice == 0 ? p->fill : 0.0f);
    if (t->slice == 0)
        value -= (float4){p->mean[0], p->mean[1], p->mean[2], 0.0f};
    return to_bits4(value / (float4){p->std[0], p->std[1], p->std[2], 1.0f});
}

static inline uint4 combine(const photo_params *p, uint4 a, uint4 b) {
    (void)p;
    return to_bits4(from_bits4(a) + from_bits4(b));
}

#include "kernel/entry_vector_sum.kernel.h"
