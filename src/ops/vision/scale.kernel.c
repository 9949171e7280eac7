// Whatever moves pixels along the axes: resizing, cropping, padding, flipping and turning.
#include "ops/vision/weigh.kernel.h"

static inline int output_channels(const scale_params *p) {
    return p->channels;
}

static out_of_line uint4 gather_pixel(const scale_params *p, const tile *t, int x, int y) {
    int column = p->transposes != 0 ? y : x;
    int row = p->transposes != 0 ? x : y;
    uint4 result;
    if (p->method == SCALE_PICKS)
        result =
            load_source(&p->input, &p->reader,
                        clamp(first_tap(&p->table, &p->reader.columns, column), 0, p->width - 1),
                        clamp(first_tap(&p->table, &p->reader.rows, row), 0, p->height - 1));
    else
        result = weigh_pixels(&p->input, &p->table, &p->reader, t, column, row, p->column_shift);
    if (p->method == SCALE_FIXED)
        result += t->slice == 0 ? (uint)p->half : 0u;
    if (p->fills != 0 && is_filled(&p->table, &p->reader, column, row))
        result = t->slice == 0 ? (uint4){p->fill[0], p->fill[1], p->fill[2], p->fill[3]}
                               : splat_bits(0u);
    return result;
}

static inline uint4 combine(const scale_params *p, uint4 a, uint4 b) {
    return p->method == SCALE_FLOAT ? to_bits4(from_bits4(a) + from_bits4(b)) : a + b;
}

#include "ops/vision/entry_pixel.kernel.h"

#include "kernel/entry_sum.kernel.h"
