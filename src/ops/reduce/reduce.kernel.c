// Joins the channels of a tensor, or runs of its inner positions. Slices divide those.
#include "ops/reduce/reduce.kernel.h"
#include "kernel/gather.kernel.h"

static inline uint4 combine(const reduce_params *p, uint4 a, uint4 b) {
    return apply4(p->operation, a, b);
}

// `positions` are those of the four values along what is joined, of which `last` is the last.
static inline uint4 term_of(const reduce_params *p, uint4 value, uint4 centre, uint4 positions,
                            int last) {
    if (p->term >= TERM_POSITION)
        return apply4(p->term_operation, value, centre) *
               (p->term == TERM_POSITION ? positions : (uint)last - positions);
    uint4 moved = p->is_centred != 0 ? apply4(OP_SUBTRACT, value, centre) : value;
    return p->term == TERM_VALUE ? moved : apply4(p->term_operation, moved, moved);
}

static inline uint4 centre_of(const reduce_params *p, int outer, int group, int inner) {
    if (p->is_centred == 0)
        return splat_bits(0u);
    return load_repeated_bits4(&p->centre, outer, group, inner);
}

static inline uint4 join_positions(const reduce_params *p, const tile *t, int outer, int group,
                                   int inner) {
    uint4 total = splat_bits(p->identity);
    uint4 centre = centre_of(p, outer, group, inner);
    for (int first = 0; first < p->length; first += t->slices) {
        int position = inner * p->length + first + t->slice;
        if (first + t->slice < p->length && position < p->input.layout.inner)
            total = combine(p, total,
                            term_of(p, load_bits4(&p->input, outer, group, position), centre,
                                    splat_bits((uint)position), p->input.layout.inner - 1));
    }
    return total;
}

static inline uint4 join_channels(const reduce_params *p, const tile *t, int outer, int inner) {
    uint4 total = splat_bits(p->identity);
    uint4 centre = centre_of(p, outer, 0, inner);
    for (int first = 0; first < group_count(&p->input); first += t->slices) {
        int group = first + t->slice;
        if (group < group_count(&p->input)) {
            uint4 value =
                term_of(p, load_bits4(&p->input, outer, group, inner), centre,
                        (uint4){0u, 1u, 2u, 3u} + (uint)(group * 4), p->input.layout.channels - 1);
            unrolled_for (int lane = 0; lane < 4; lane++)
                value[lane] =
                    group * 4 + lane < p->input.layout.channels ? value[lane] : p->identity;
            total = combine(p, total, value);
        }
    }
    total = combine(p, total, (uint4){total[2], total[3], total[0], total[1]});
    return combine(p, total, (uint4){total[1], total[0], total[3], total[2]});
}

static inline uint4 gather_slice(const reduce_params *p, const tile *t, int outer, int group,
                                 int inner) {
    if (p->length == 0)
        return join_channels(p, t, outer, inner);
    return join_positions(p, t, outer, group, inner);
}

#include "kernel/entry_vector_sum.kernel.h"
