// Weighted sums of pixels. Slices share the columns, so neighbouring slices load neighbouring
// words.
#pragma once

#include "ops/vision/load_colour.kernel.h"
#include "ops/vision/taps.kernel.h"

static inline int entry_of(const axis_taps *taps, int position) {
    return taps->first_entry + position * taps->entry_vectors;
}

static inline int first_tap(const tensor *table, const axis_taps *taps, int position) {
    uint4 head = load_bits4(table, 0, entry_of(taps, position), 0);
    return (int)head[0];
}

static inline uint4 load_source(const tensor *image, const tap_reader *reader, int x, int y) {
    if (reader->gives_colour != 0)
        return load_colour(image, &reader->coding, x, y);
    return load_pixel(image, reader->coding.channels, x, y);
}

// Integers wrap, and so may be signed. A weight of zero must not spread a NaN.
static inline uint4 add_weighted(uint4 sum, uint4 term, uint weight, bool is_fixed) {
    if (is_fixed)
        return sum + term * weight;
    return weight == 0u ? sum : to_bits4(from_bits4(sum) + from_bits4(term) * from_bits(weight));
}

static inline uint4 add_rows(const tensor *image, const tap_reader *reader, uint4 sum, int x, int y,
                             uint4 weights, int count, bool is_fixed) {
    uint4 total = sum;
    unrolled_for (int lane = 0; lane < count; lane++) {
        uint4 pixel = load_source(image, reader, x, y + lane);
        if (!is_fixed)
            pixel = to_bits4(sample_values(pixel, reader->coding.is_float != 0));
        total = add_weighted(total, pixel, weights[lane], is_fixed);
    }
    return total;
}

// The tile's slice of the sum for the output (x, y): in fixed point with a `column_shift`, else in
// floats.
static inline uint4 weigh_pixels(const tensor *image, const tensor *table, const tap_reader *reader,
                                 const tile *t, int x, int y, int column_shift) {
    bool is_fixed = column_shift > 0;
    int left = max(first_tap(table, &reader->columns, x), 0);
    int top = max(first_tap(table, &reader->rows, y), 0);
    int row_weights = entry_of(&reader->rows, y) + 1;
    int whole = reader->rows.count / 4;
    uint4 sum = splat_bits(0u);
    for (int column = t->slice; column < reader->columns.count; column += t->slices) {
        uint4 down = splat_bits(0u);
        for (int i = 0; i < whole; i++)
            down = add_rows(image, reader, down, left + column, top + 4 * i,
                            load_bits4(table, 0, row_weights + i, 0), 4, is_fixed);
        if (reader->rows.count % 4 != 0)
            down = add_rows(image, reader, down, left + column, top + 4 * whole,
                            load_bits4(table, 0, row_weights + whole, 0), reader->rows.count % 4,
                            is_fixed);
        if (is_fixed)
            down = shift_rounding(down, column_shift);
        uint4 weights = load_bits4(table, 0, entry_of(&reader->columns, x) + 1 + (column >> 2), 0);
        sum = add_weighted(sum, down, weights[column & 3], is_fixed);
    }
    return sum;
}

static inline bool is_filled(const tensor *table, const tap_reader *reader, int x, int y) {
    return min(first_tap(table, &reader->columns, x), first_tap(table, &reader->rows, y)) < 0;
}
