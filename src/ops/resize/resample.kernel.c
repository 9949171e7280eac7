// Resizes the two fastest axes by tables of positions and weights. The tables are worked out on
// the host, so that every device agrees on where a sample falls.
#include "ops/resize/resample.kernel.h"
#include "kernel/gather.kernel.h"

static inline uint4 sample(const resample_params *p, int outer, int group, int plane, uint4 row_tap,
                           uint4 column_tap) {
    int row = (int)row_tap[TAP_POSITION];
    int column = (int)column_tap[TAP_POSITION];
    uint4 bits =
        load_bits4(&p->input, outer, group,
                   (plane * p->input_size[0] + max(row, 0)) * p->input_size[1] + max(column, 0));
    if (p->is_integer != 0)
        bits = apply4(OP_INT_TO_FLOAT, bits, bits);
    return min(row, column) < 0 ? to_bits4(splat(p->fill)) : bits;
}

static inline uint4 gather_vector(const resample_params *p, int outer, int group, int inner) {
    int rows = inner / p->output_size[1];
    int plane = rows / p->output_size[0];
    int row_taps = rows % p->output_size[0] * p->taps[0];
    int column_taps = p->output_size[0] * p->taps[0] + inner % p->output_size[1] * p->taps[1];
    if (p->picks != 0)
        return sample(p, outer, group, plane, load_bits4(&p->table, 0, row_taps, 0),
                      load_bits4(&p->table, 0, column_taps, 0));
    float4 sum = splat(0.0f);
    for (int y = 0; y < p->taps[0]; y++) {
        uint4 row_tap = load_bits4(&p->table, 0, row_taps + y, 0);
        for (int x = 0; x < p->taps[1]; x++) {
            uint4 column_tap = load_bits4(&p->table, 0, column_taps + x, 0);
            sum += from_bits4(sample(p, outer, group, plane, row_tap, column_tap)) *
                   (from_bits(row_tap[TAP_WEIGHT]) * from_bits(column_tap[TAP_WEIGHT]));
        }
    }
    return to_bits4(sum);
}

#include "kernel/entry_vector.kernel.h"
