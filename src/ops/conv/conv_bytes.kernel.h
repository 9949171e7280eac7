// The convolution of bytes with bytes, by a GPU's dot product of four signed ones. With zero points
// a and b, the sum of (x - a)(w - b) is that of xw, less b times that of x, less a times that of
// w - b.
#pragma once

#include "kernel/gather.kernel.h"
#include "ops/conv/conv.kernel.h"

typedef struct byte_sums {
    int4 products[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
    int inputs[MAX_TILE_PIXELS];
    int4 weights[MAX_TILE_GROUPS];
} byte_sums;

static inline bool holds_levels(const tensor *t) {
    return t->format >= FORMAT_UNSIGNED_BYTE && t->quantised.scale == 1.0f;
}

static inline bool takes_dots(const conv_params *p, const tile *t) {
    return HAS_FEATURES != 0 && t->has_byte_dots && holds_levels(&p->input) &&
           holds_levels(&p->weights);
}

// Unsigned bytes count as signed ones that are 128 less.
static inline int signed_zero(const tensor *t) {
    return t->quantised.zero_point - (t->format == FORMAT_UNSIGNED_BYTE ? 128 : 0);
}

static inline uint load_signed(const tensor *t, int outer, int group, int inner) {
    return load_word(t, outer, group, inner) ^
           (t->format == FORMAT_UNSIGNED_BYTE ? 0x80808080u : 0u);
}

// A stored word has one input's weights for four outputs. These have one output's for four inputs.
static inline uint4 load_weights_by_output(const tensor *weights, int group, int first) {
    uint4 words = splat_bits(0u);
    unrolled_for (int lane = 0; lane < 4; lane++)
        words[lane] = load_signed(weights, 0, group, first + lane);
    uint low_even = (words[0] & 0x00ff00ffu) | (words[1] << 8u & 0xff00ff00u);
    uint low_odd = (words[0] >> 8u & 0x00ff00ffu) | (words[1] & 0xff00ff00u);
    uint high_even = (words[2] & 0x00ff00ffu) | (words[3] << 8u & 0xff00ff00u);
    uint high_odd = (words[2] >> 8u & 0x00ff00ffu) | (words[3] & 0xff00ff00u);
    return (uint4){(low_even & 0xffffu) | high_even << 16u, (low_odd & 0xffffu) | high_odd << 16u,
                   low_even >> 16u | (high_even & 0xffff0000u),
                   low_odd >> 16u | (high_odd & 0xffff0000u)};
}

static inline int4 dot_each(uint4 words, uint other) {
    return (int4){dot_bytes(words[0], other), dot_bytes(words[1], other),
                  dot_bytes(words[2], other), dot_bytes(words[3], other)};
}

static inline void clear_byte_sums(const tile *t, byte_sums *sums) {
    unrolled_for (int i = 0; i < t->pixels; i++) {
        sums->inputs[i] = 0;
        unrolled_for (int j = 0; j < t->groups; j++) {
            sums->products[i][j] = (int4){0, 0, 0, 0};
            sums->weights[j] = (int4){0, 0, 0, 0};
        }
    }
}

static inline void add_dots(const conv_params *p, const tile *t, const tap_sources *sources,
                            int tap, int term, byte_sums *sums) {
    int group = min(input_group(&p->span, t->group[0]) + term, group_count(&p->input) - 1);
    uint padding = ((uint)signed_zero(&p->input) & 255u) * 0x01010101u;
    uint values[MAX_TILE_PIXELS];
    unrolled_for (int i = 0; i < t->pixels; i++) {
        uint loaded = load_signed(&p->input, input_outer(&p->span, t->outer[i], t->group[0]), group,
                                  sources->position[i]);
        values[i] = sources->inside[i] ? loaded : padding;
        if (signed_zero(&p->weights) != 0)
            sums->inputs[i] += dot_bytes(values[i], 0x01010101u);
    }
    unrolled_for (int j = 0; j < t->groups; j++) {
        uint4 weights =
            load_weights_by_output(&p->weights, t->group[j], (tap * p->span.count + term) * 4);
        if (signed_zero(&p->input) != 0)
            sums->weights[j] += dot_each(weights, 0x01010101u) - 4 * signed_zero(&p->weights);
        unrolled_for (int i = 0; i < t->pixels; i++)
            sums->products[i][j] += dot_each(weights, values[i]);
    }
}

static inline float4 total_of_dots(const conv_params *p, const byte_sums *sums, int i, int j) {
    return to_float4(sums->products[i][j] - sums->inputs[i] * signed_zero(&p->weights) -
                     sums->weights[j] * signed_zero(&p->input));
}
