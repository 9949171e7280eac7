// A call's epilogue. Its *head*, the first stages if they come in the usual order, is applied to a
// tile while that is in registers. The rest is interpreted over runs that are still in cache.
// Arithmetic is rounded as in the gather kernels, so quantised results are the same.
#pragma once

#include "ops/micro/micro.h"
#include "simd/functions.h"

// In the order in which they are applied.
enum {
    HEAD_SHIFT = 1,
    HEAD_SCALE = 2,
    HEAD_BIAS = 4,
    HEAD_RESIDUAL = 8,
    HEAD_SLOPE = 16,
    HEAD_HARD_SWISH = 32,
    HEAD_FLOOR = 64,
    HEAD_CEILING = 128,
    HEAD_QUANTISE = 256,
    HEAD_BYTE_RESIDUAL = 512, // beside HEAD_RESIDUAL
};

typedef struct channel_values {
    const char *address;
    ptrdiff_t step; // from one group to the next
} channel_values;

typedef struct epilogue_head {
    unsigned steps;
    channel_values shift;
    channel_values scale;
    channel_values bias;
    channel_values slope;
    float lowest;
    float highest;
    float divisor;
    float reciprocal;
    int zero_point;
    decoder residual;
} epilogue_head;

typedef struct epilogue {
    const kernel_launch *launch;
    epilogue_head head;
    int head_stages;
    bool is_all_head; // and so tiles go straight to the output
    const tensor *residual;
    // If the head quantises and more stages follow, they are an epilogue of their own on its bytes.
    const struct epilogue *rest;
    decoder rest_decoder;
    int ragged_group; // the last if it has spare lanes, else -1
    int4 ragged_lanes;
} epilogue;

// Where tiles go. Groups and pixels count from the first that it was opened for.
typedef struct sink {
    const epilogue_head *head;
    unsigned steps;
    oc_planes target;
    oc_planes residual;
    int group;
    int ragged_group;
    int4 ragged_lanes;
} sink;

// `count` vectors from (group, pixel) on, in each of `groups` groups of a part.
typedef struct stretch {
    int group;
    int groups;
    int pixel;
    int count;
} stretch;

void prepare_epilogue(const oc_job_request *request, epilogue *ending)
    IN_EACH_SET(prepare_epilogue);

// Finishes and stores `count` vectors in a row: along `inner`, or along the groups if that is 1.
void finish_run(const epilogue *ending, const oc_part *part, int group, int pixel, int count,
                decoder from, const char *values) IN_EACH_SET(finish_run);

// The same for a part of a grid with one row. Its first group is `first_group` of `values`.
void finish_part(const epilogue *ending, const oc_part *part, decoder from, oc_planes values,
                 int first_group) IN_EACH_SET(finish_part);

// A sink takes whole registers. One that `overruns` lets them reach past the stretch's end.
// `buffer` has sink_bytes.
sink open_sink(const epilogue *ending, const oc_part *part, stretch where, bool overruns,
               char *buffer) IN_EACH_SET(open_sink);
void close_sink(const epilogue *ending, const oc_part *part, stretch where, bool overruns,
                const char *buffer) IN_EACH_SET(close_sink);

// The same sink, for pixels that count from `first`.
static inline sink sink_from(sink into, ptrdiff_t first) {
    into.target.address += first * (into.steps & HEAD_QUANTISE ? 4 : QUAD_BYTES);
    if (into.steps & HEAD_RESIDUAL)
        into.residual.address += first * (into.steps & HEAD_BYTE_RESIDUAL ? 4 : QUAD_BYTES);
    return into;
}

static inline size_t sink_bytes(int groups, int count) {
    return (size_t)groups * round_up(count + WIDE_QUADS, WIDE_QUADS) * QUAD_BYTES;
}

// With one fused correction, the product with the reciprocal rounds as the quotient does.
INLINED wide_ints quantise_in_head(const epilogue_head *head, wide value) {
    value = lower(higher(value, splat_wide(head->lowest)), splat_wide(head->highest));
    wide level = HAS_FUSED_MULTIPLY ? value * head->reciprocal : value / head->divisor;
    if (HAS_FUSED_MULTIPLY)
        level = multiply_add(multiply_add(level, splat_wide(-head->divisor), value),
                             splat_wide(head->reciprocal), level);
    return round_to_ints(level) + head->zero_point;
}

INLINED wide values_for(channel_values values, int group) {
    return load_repeated(values.address + group * values.step);
}

enum {
    MOST_TILE_WIDES = 6
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_of_tile(g, i)                                                                         \
    inline_for (int g = 0; g < groups; g++)                                                        \
        inline_for (int i = 0; i < wides; i++)

// NOLINTEND(bugprone-macro-parentheses)

// tile[g][i] is for group g, from pixel + i * pixel_step on. `groups` and `wides` are constants.
INLINED void pour_tile(const sink *into, wide tile[][MOST_TILE_WIDES], int groups, int wides,
                       ptrdiff_t pixel, ptrdiff_t pixel_step) {
    const epilogue_head *head = into->head;
    unsigned steps = into->steps;
    oc_planes target = into->target;
    if (steps & (HEAD_SHIFT | HEAD_SCALE)) {
        if (steps & HEAD_SHIFT)
            each_of_tile (g, i)
                tile[g][i] += values_for(head->shift, into->group + g);
        each_of_tile (g, i)
            tile[g][i] *= values_for(head->scale, into->group + g);
    }
    if (steps & HEAD_BIAS)
        each_of_tile (g, i)
            tile[g][i] += values_for(head->bias, into->group + g);
    if (steps & (HEAD_RESIDUAL | HEAD_SLOPE | HEAD_HARD_SWISH)) {
        if (steps & HEAD_BYTE_RESIDUAL)
            each_of_tile (g, i)
                tile[g][i] +=
                    decode_bytes(head->residual, load_bytes(into->residual.address +
                                                            g * into->residual.group_bytes +
                                                            (pixel + i * pixel_step) * 4));
        else if (steps & HEAD_RESIDUAL)
            each_of_tile (g, i)
                tile[g][i] += load_wide(into->residual.address + g * into->residual.group_bytes +
                                        (pixel + i * pixel_step) * QUAD_BYTES);
        if (steps & HEAD_SLOPE)
            each_of_tile (g, i)
                tile[g][i] = wide_leaky_relu(tile[g][i], values_for(head->slope, into->group + g));
        if (steps & HEAD_HARD_SWISH)
            each_of_tile (g, i)
                tile[g][i] = wide_hard_swish(tile[g][i]);
    }
    if (steps & HEAD_FLOOR)
        each_of_tile (g, i)
            tile[g][i] = higher(splat_wide(head->lowest), tile[g][i]);
    if (steps & HEAD_CEILING)
        each_of_tile (g, i)
            tile[g][i] = lower(splat_wide(head->highest), tile[g][i]);
    if (steps & HEAD_QUANTISE)
        each_of_tile (g, i)
            tile[g][i] = (wide)quantise_in_head(head, tile[g][i]);
    if (into->group + groups - 1 == into->ragged_group) {
        wide_ints lanes = (wide_ints)load_repeated(&into->ragged_lanes);
        inline_for (int i = 0; i < wides; i++)
            tile[groups - 1][i] = (wide)((wide_ints)tile[groups - 1][i] & lanes);
    }
    if (steps & HEAD_QUANTISE)
        each_of_tile (g, i)
            store_bytes(target.address + g * target.group_bytes + (pixel + i * pixel_step) * 4,
                        (wide_ints)tile[g][i]);
    else
        each_of_tile (g, i)
            store_wide(target.address + g * target.group_bytes +
                           (pixel + i * pixel_step) * QUAD_BYTES,
                       tile[g][i]);
}
