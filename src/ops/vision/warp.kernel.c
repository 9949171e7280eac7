#include "ops/vision/warp.kernel.h"
#include "ops/vision/load_colour.kernel.h"

enum {
    PHASES = 1 << PHASE_BITS,
    WHOLE_BITS = 17, // that the weights add up to
};

static inline int output_channels(const warp_params *p) {
    return p->channels;
}

static inline int table_value(const warp_params *p, int pair, int axis) {
    uint4 pairs = load_bits4(&p->table, 0, pair >> 1, 0);
    return (int)((pair & 1) == 0 ? pairs[axis] : pairs[2 + axis]);
}

// In whole pixels for one tap, else in phases.
static inline int source_position(const warp_params *p, int x, int y, int axis) {
    if (p->is_affine == 0)
        return table_value(p, y * p->output_width + x, axis);
    return (table_value(p, x, axis) + table_value(p, p->output_width + y, axis)) >>
           (p->taps == 1 ? AFFINE_BITS : AFFINE_BITS - PHASE_BITS);
}

static inline uint4 load_or_fill(const warp_params *p, int x, int y) {
    int column = clamp(x, 0, p->width - 1);
    int row = clamp(y, 0, p->height - 1);
    uint4 pixel = p->coding.channels == 0 ? load_colour(&p->input, &p->coding, column, row)
                                          : load_pixel(&p->input, p->channels, column, row);
    bool is_fill = p->fills != 0 && (column != x || row != y);
    return is_fill ? (uint4){p->fill[0], p->fill[1], p->fill[2], p->fill[3]} : pixel;
}

// The cubic is Keys's with a = -3/4, whose values at the phases are whole in WHOLE_BITS.
static inline int4 weights_at(const warp_params *p, int position) {
    int near = position & (PHASES - 1);
    int far = PHASES - near;
    if (p->taps == 2)
        return (int4){far, near, 0, 0} * (1 << (WHOLE_BITS - PHASE_BITS));
    return (int4){-3 * near * far * far, (5 * near - 288) * near * near + (1 << WHOLE_BITS),
                  (5 * far - 288) * far * far + (1 << WHOLE_BITS), -3 * near * near * far};
}

// Whole pixels have no neighbours, so a NaN does not spread.
static inline uint4 add_term(const warp_params *p, uint4 sum, uint4 term, int weight) {
    if (p->is_fixed != 0)
        return sum + term * (uint)weight;
    float share = (float)weight / (float)(1 << WHOLE_BITS);
    return weight == 0 ? sum : to_bits4(from_bits4(sum) + from_bits4(term) * share);
}

static out_of_line uint4 gather_pixel(const warp_params *p, const tile *t, int x, int y) {
    (void)t;
    int across = source_position(p, x, y, 0);
    int down = source_position(p, x, y, 1);
    if (p->taps == 1)
        return load_or_fill(p, across, down);
    int4 column_weights = weights_at(p, across);
    int4 row_weights = weights_at(p, down);
    uint4 sum = splat_bits(0u);
    unrolled_for (int j = 0; j < p->taps; j++) {
        uint4 row = splat_bits(0u);
        unrolled_for (int i = 0; i < p->taps; i++) {
            uint4 pixel = load_or_fill(p, (across >> PHASE_BITS) + i + 1 - p->taps / 2,
                                       (down >> PHASE_BITS) + j + 1 - p->taps / 2);
            if (p->is_fixed == 0)
                pixel = to_bits4(sample_values(pixel, p->coding.is_float != 0));
            row = add_term(p, row, pixel, column_weights[i]);
        }
        // Five bits of each row's fraction leave the sum within an int, and a linear one exact.
        if (p->is_fixed != 0)
            row = shift_rounding(row, WHOLE_BITS - PHASE_BITS);
        sum = add_term(p, sum, row, row_weights[j]);
    }
    if (p->is_fixed == 0)
        return sum;
    sum = shift_rounding(sum, WHOLE_BITS + PHASE_BITS);
    unrolled_for (int lane = 0; lane < 4; lane++)
        sum[lane] = (uint)clamp((int)sum[lane], 0, 255);
    return sum;
}

#include "ops/vision/entry_pixel.kernel.h"

#include "kernel/entry_tile.kernel.h"
