// Joins the channels of a tensor, or runs of its inner positions. Slices divide those.
#include "ops/reduce/join.kernel.h"

static inline uint4 combine(const reduce_params *p, uint4 a, uint4 b) {
    return apply4(p->operation, a, b);
}

static inline uint4 centre_of(const reduce_params *p, int outer, int group, int inner) {
    if (p->is_centred == 0)
        return splat_bits(0u);
    return load_repeated_bits4(&p->centre, outer, group, inner);
}

static inline uint4 gather_slice(const reduce_params *p, const tile *t, int outer, int group,
                                 int inner) {
    return join_slice(p, &p->input, centre_of(p, outer, group, inner), t->slice, t->slices, outer,
                      group, inner);
}

#include "kernel/entry_vector_sum.kernel.h"
