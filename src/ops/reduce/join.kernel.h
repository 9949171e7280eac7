// One slice of a reduction.
#pragma once

#include "kernel/gather.kernel.h"
#include "ops/reduce/reduce.kernel.h"

// `positions` are those of the four values along what is joined, of which `last` is the last.
static inline uint4 term_of(const reduce_params *p, uint4 value, uint4 centre, uint4 positions,
                            int last) {
    if (p->term >= TERM_POSITION)
        return apply4(p->term_operation, value, centre) *
               (p->term == TERM_POSITION ? positions : (uint)last - positions);
    uint4 moved = p->is_centred != 0 ? apply4(OP_SUBTRACT, value, centre) : value;
    return p->term == TERM_VALUE ? moved : apply4(p->term_operation, moved, moved);
}

static inline uint4 join_positions(const reduce_params *p, const tensor *input, uint4 centre,
                                   int slice, int slices, int outer, int group, int inner) {
    uint4 total = splat_bits(p->identity);
    for (int first = 0; first < p->length; first += slices) {
        int position = inner * p->length + first + slice;
        if (first + slice < p->length && position < input->layout.inner)
            total = apply4(p->operation, total,
                           term_of(p, load_bits4(input, outer, group, position), centre,
                                   splat_bits((uint)position), input->layout.inner - 1));
    }
    return total;
}

static inline uint4 join_channels(const reduce_params *p, const tensor *input, uint4 centre,
                                  int slice, int slices, int outer, int inner) {
    uint4 total = splat_bits(p->identity);
    for (int first = 0; first < group_count(input); first += slices) {
        int group = first + slice;
        if (group < group_count(input)) {
            uint4 value =
                term_of(p, load_bits4(input, outer, group, inner), centre,
                        (uint4){0u, 1u, 2u, 3u} + (uint)(group * 4), input->layout.channels - 1);
            unrolled_for (int lane = 0; lane < 4; lane++)
                value[lane] = group * 4 + lane < input->layout.channels ? value[lane] : p->identity;
            total = apply4(p->operation, total, value);
        }
    }
    total = apply4(p->operation, total, (uint4){total[2], total[3], total[0], total[1]});
    return apply4(p->operation, total, (uint4){total[1], total[0], total[3], total[2]});
}

static inline uint4 join_slice(const reduce_params *p, const tensor *input, uint4 centre, int slice,
                               int slices, int outer, int group, int inner) {
    if (p->length == 0)
        return join_channels(p, input, centre, slice, slices, outer, inner);
    return join_positions(p, input, centre, slice, slices, outer, group, inner);
}
