#include "ops/micro/patch.h"

// Of two registers that overlap by one item, so that nothing past the last item is read.
#define EVEN_QUADS(i) ((i) / 4 * 8 + (i) % 4 + ((i) / 4 * 2 >= WIDE_QUADS ? 4 : 0))
#define EVEN_WORDS(i) (2 * (i) + (2 * (i) >= WIDE_LANES))

INLINED void fill_words(char *target, ptrdiff_t bytes, uint word) {
    ptrdiff_t done = 0;
    for (; done + WIDE_BYTES <= bytes; done += WIDE_BYTES)
        store_wide(target + done, (wide)splat_ints((int)word));
    for (; done + QUAD_BYTES <= bytes; done += QUAD_BYTES)
        store_quad(target + done, (float4)(uint4){word, word, word, word});
    for (; done < bytes; done += 4)
        memcpy(target + done, &word, 4);
}

INLINED void fill_columns(const patch *shape, char *copy, ptrdiff_t pixel_bytes, uint word,
                          int begin, int end) {
    uint4 quad = {word, word, word, word};
    ptrdiff_t pitch = shape->pitch;
    for (int x = begin; x < end; x++)
        for (int y = shape->rows.begin, last = shape->rows.end; y < last; y++)
            memcpy(copy + y * pitch + x * pixel_bytes, &quad, pixel_bytes);
}

INLINED void fill_border(const patch *shape, char *copy, ptrdiff_t pixel_bytes, uint word) {
    fill_words(copy, shape->rows.begin * shape->pitch, word);
    fill_columns(shape, copy, pixel_bytes, word, 0, shape->columns.begin);
    fill_columns(shape, copy, pixel_bytes, word, shape->columns.end, shape->columns.count);
    fill_words(copy + shape->rows.end * shape->pitch,
               (shape->rows.count - shape->rows.end) * shape->pitch, word);
}

void pad_patch(const patch *shape, char *copy, ptrdiff_t pixel_bytes, uint word) {
    if (pixel_bytes == 4)
        fill_border(shape, copy, 4, word);
    else
        fill_border(shape, copy, QUAD_BYTES, word);
}

// What is inside the input: its rows, and the pixels in each.
typedef struct interior {
    const char *source;
    ptrdiff_t source_pitch;
    char *target;
    ptrdiff_t pitch;
    int rows;
    int count;
} interior;

INLINED interior interior_of(const patch *shape, char *copy, ptrdiff_t copy_bytes,
                             const char *plane, ptrdiff_t source_bytes) {
    const patch_axis *rows = &shape->rows;
    const patch_axis *columns = &shape->columns;
    if (rows->begin == rows->end || columns->begin == columns->end)
        return (interior){0};
    ptrdiff_t y = rows->first + (ptrdiff_t)rows->begin * rows->stride;
    ptrdiff_t x = columns->first + (ptrdiff_t)columns->begin * columns->stride;
    interior in = {plane + (y * shape->width + x) * source_bytes,
                   source_bytes * shape->width * rows->stride,
                   copy + rows->begin * shape->pitch + columns->begin * copy_bytes,
                   shape->pitch,
                   rows->end - rows->begin,
                   columns->end - columns->begin};
    // Rows that are equally long on both sides join up, and what lands between them is padded over.
    if (rows->stride == 1 && columns->stride == 1 && shape->pitch == shape->width * copy_bytes) {
        in.count += (in.rows - 1) * shape->width;
        in.rows = 1;
    }
    return in;
}

#define each_row(in)                                                                               \
    for (; (in).rows > 0; (in).rows--, (in).source += (in).source_pitch, (in).target += (in).pitch)

INLINED void decode_even_quads(decoder from, interior in, ptrdiff_t x) {
    ptrdiff_t step = 4 * from.element_bytes;
    wide low = decode_wide(from, in.source + 2 * x * step);
    wide high = decode_wide(from, in.source + (2 * x + WIDE_QUADS - 1) * step);
    store_wide(in.target + x * QUAD_BYTES, SHUFFLE(low, high, EVEN_QUADS));
}

INLINED void decode_rows(const patch *shape, char *copy, const char *plane, decoder from) {
    ptrdiff_t step = 4 * from.element_bytes;
    interior in = interior_of(shape, copy, QUAD_BYTES, plane, step);
    int stride = shape->columns.stride;
    if (stride == 1) {
        each_row (in)
            decode_quads(from, in.source, in.target, in.count);
    } else if (stride == 2 && in.count >= WIDE_QUADS) {
        each_row (in) {
            for (int x = 0; x < in.count - WIDE_QUADS; x += WIDE_QUADS)
                decode_even_quads(from, in, x);
            decode_even_quads(from, in, in.count - WIDE_QUADS);
        }
    } else {
        each_row (in)
            for (int x = 0; x < in.count; x++)
                store_quad(in.target + x * QUAD_BYTES,
                           decode_quad(from, in.source + x * step * stride));
    }
}

void decode_patch(const patch *shape, char *copy, const char *plane, decoder from) {
    if (from.element_bytes == 4)
        decode_rows(shape, copy, plane, WORD_DECODER);
    else if (from.scale == 1)
        decode_rows(shape, copy, plane, (decoder){1, from.flip, from.zero, 1});
    else
        decode_rows(shape, copy, plane, (decoder){1, from.flip, from.zero, from.scale});
}

INLINED void copy_words(interior in, ptrdiff_t x, int stride, uint flip) {
    wide words = load_wide(in.source + 4 * x * stride);
    if (stride == 2)
        words = SHUFFLE(words, load_wide(in.source + 8 * x + WIDE_BYTES - 4), EVEN_WORDS);
    store_wide(in.target + 4 * x, (wide)((wide_bits)words ^ flip));
}

void copy_byte_patch(const patch *shape, char *copy, const char *plane, uint flip) {
    interior in = interior_of(shape, copy, 4, plane, 4);
    int stride = shape->columns.stride;
    if (stride <= 2 && in.count >= WIDE_LANES) {
        each_row (in) {
            for (int x = 0; x < in.count - WIDE_LANES; x += WIDE_LANES)
                copy_words(in, x, stride, flip);
            copy_words(in, in.count - WIDE_LANES, stride, flip);
        }
        return;
    }
    each_row (in) {
        ptrdiff_t x = 0;
        for (; stride == 2 && in.count >= 4 && x < in.count; x += 4) {
            ptrdiff_t first = oc_min(x, in.count - 4);
            uint4 low = (uint4)load_quad(in.source + 8 * first);
            uint4 high = (uint4)load_quad(in.source + 8 * first + 12);
            store_quad(in.target + 4 * first,
                       (float4)((uint4){low[0], low[2], high[1], high[3]} ^ flip));
        }
        for (; x < in.count; x++) {
            uint word;
            memcpy(&word, in.source + 4 * x * stride, 4);
            memcpy(in.target + 4 * x, &(uint){word ^ flip}, 4);
        }
    }
}
