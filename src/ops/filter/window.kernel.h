// Filters that join the samples in a window around each one, channel by channel.
#pragma once

#include "ops/filter/filter.kernel.h"

enum {
    MOST_NEAR_REACH = 5,
    MOST_NEAR_TAPS = 2 * MOST_NEAR_REACH + 1
};

// The two extremes leave out what lies outside the image; the sums mirror it.
enum {
    JOIN_MINIMUM,
    JOIN_MAXIMUM,
    JOIN_SUM,
    JOIN_FRACTIONS, // a sum of integers with weights in 1/65536, which would overflow otherwise
};

typedef struct window_rule {
    image_size size;
    int join;
    int is_float;
    uint identity;
    uint divisor;    // of a sum of integers, which is then rounded
    int gives_float; // from a sum of integers
    int reach_x;     // the most pixels between a tap and the centre
    int reach_y;
} window_rule;

// A small window that is the product of a row and a column, or any small one for the extremes.
// A sum's mirrored taps are added to the weights of those that they fall on, so `weights` has a
// row's taps for each vector near the left edge, for any one of the next `plain_groups`, and for
// each of the rest.
typedef struct near_window_params {
    tensor image;
    tensor weights;
    window_rule rule;
    int plain_groups;
    uint masks[MOST_NEAR_TAPS]; // for each row, a bit for each tap
    uint row_weights[MOST_NEAR_TAPS];
    uint column_weights[MOST_NEAR_TAPS]; // as they are away from the edges
} near_window_params;

// One vector of a table of taps.
enum {
    TAP_X,
    TAP_Y,
    TAP_FACTOR
};

// Any window, tap by tap. One with many takes several steps, each going on from the last.
typedef struct far_window_params {
    tensor image;
    tensor taps;
    tensor earlier;
    window_rule rule;
    int first;
    int count;
} far_window_params;

// A box blur of integers in one step, which has only a micro-kernel.
typedef struct large_box_params {
    tensor image;
    window_rule rule;
    int width;
    int height;
} large_box_params;

static inline bool is_sum(const window_rule *rule) {
    return rule->join >= JOIN_SUM;
}

static inline uint4 join_tap(const window_rule *rule, int join, uint4 total, uint4 value,
                             uint4 weight) {
    if (rule->is_float == 0) {
        if (join == JOIN_FRACTIONS)
            return total + (value >> 16u) * weight + ((value & 65535u) * weight >> 16u);
        if (join == JOIN_SUM)
            return total + value * weight;
        return join == JOIN_MINIMUM ? min(total, value) : max(total, value);
    }
    float4 before = from_bits4(total);
    if (join == JOIN_MINIMUM)
        return to_bits4(min(before, from_bits4(value)));
    if (join == JOIN_MAXIMUM)
        return to_bits4(max(before, from_bits4(value)));
    uint4 counted = value; // zero times infinity is not zero
    unrolled_for (int lane = 0; lane < 4; lane++)
        counted[lane] = weight[lane] != 0u ? value[lane] : 0u;
    return to_bits4(before + from_bits4(counted) * from_bits4(weight));
}

static inline uint4 finish_window(const window_rule *rule, uint4 total) {
    if (rule->gives_float != 0)
        return to_bits4(
            to_float4((int4){(int)total[0], (int)total[1], (int)total[2], (int)total[3]}));
    uint4 rounded = total;
    if (rule->divisor > 1u) {
        unrolled_for (int lane = 0; lane < 4; lane++)
            rounded[lane] = (total[lane] + rule->divisor / 2u) / rule->divisor;
    }
    return rounded;
}
