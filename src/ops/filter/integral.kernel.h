// An integral image is summed along its rows at every fourth pixel, and then down its columns.
#pragma once

#include "ops/filter/block_scan.kernel.h"
#include "ops/filter/filter.kernel.h"

enum {
    BLOCK_COLUMNS = 128
};

// What is summed for a pixel: its value or its square, and of an integer only some of the bits.
typedef struct integral_terms {
    image_size size;
    int is_float;
    int squares;
    uint shift;
    uint mask;
    int row_vectors; // of the sums along one channel of one row
} integral_terms;

// The output is (height x channels) rows of `row_vectors`. Element i sums the first 4i pixels.
typedef struct integral_rows_params {
    tensor image;
    integral_terms terms;
    int is_local; // element i sums only the pixels 4i to 4i + 3, for another step to scan
    int unused;
} integral_rows_params;

// Row y of the output sums the rows before y: `run` of them at most, and one of `carried`. With
// `gives_totals`, it sums run number y instead.
typedef struct integral_columns_params {
    tensor sums; // along the rows of `image`, or else `rows` rows of totals
    tensor image;
    tensor carried;
    integral_terms terms;
    int reads_image;
    int rows;
    int run;
    int gives_totals;
    int shear;  // columns to the right for each row up
    int offset; // columns to the right in the nearest row
} integral_columns_params;

// The whole result in one step, which has only a micro-kernel.
typedef struct integral_whole_params {
    tensor image;
    integral_terms terms;
    int is_tilted;   // not for floats
    int gives_pairs; // of words; the sums along a row must fit one
} integral_whole_params;

// Adds `digit << shift` to pairs of words, low word first.
typedef struct integral_digits_params {
    tensor lower; // pairs, or the lowest digit
    tensor digit;
    uint shift;
    int has_pairs;
} integral_digits_params;

// For the pixels 4 * quad to 4 * quad + 3 of one channel. Those past the row's end repeat others.
static inline uint4 four_terms(const tensor *image, const integral_terms *terms, int y, int quad,
                               int channel) {
    const image_size *size = &terms->size;
    uint4 values = splat_bits(0u);
    if (size->channels == 1) {
        values = load_bits4(image, y, min(quad, group_count(image) - 1), 0);
    } else {
        unrolled_for (int lane = 0; lane < 4; lane++)
            values[lane] = load_sample(
                image, y, min(4 * quad + lane, size->width - 1) * size->channels + channel);
    }
    if (terms->is_float != 0)
        return terms->squares != 0 ? to_bits4(from_bits4(values) * from_bits4(values)) : values;
    uint4 whole = terms->squares != 0 ? values * values : values;
    return terms->mask != 0u ? whole >> terms->shift & terms->mask : whole;
}

static inline uint add_sum(int is_float, uint a, uint b) {
    return is_float != 0 ? to_bits(from_bits(a) + from_bits(b)) : a + b;
}

static inline int row_length(const integral_columns_params *p) {
    return (p->terms.size.width + 1) * p->terms.size.channels;
}

static inline uint term_at(const integral_columns_params *p, int y, int x, int channel) {
    int channels = p->terms.size.channels;
    if (p->reads_image == 0)
        return load_scalar(&p->sums, y * row_length(p) + x * channels + channel);
    uint sum = load_scalar(&p->sums, (y * channels + channel) * 4 * p->terms.row_vectors + x / 4);
    uint4 terms = four_terms(&p->image, &p->terms, y, x / 4, channel);
    unrolled_for (int lane = 0; lane < 3; lane++)
        sum = add_sum(p->terms.is_float, sum, lane < x % 4 ? terms[lane] : 0u);
    return sum;
}

// Whether the terms are the bytes of a grey image as they are.
static inline bool is_plain_sum(const tensor *image, const integral_terms *terms) {
    return image->format == FORMAT_UNSIGNED_BYTE && terms->size.channels == 1 &&
           terms->squares == 0 && terms->mask == 0u;
}
