// Conversions, comparisons and selection, for which C's own vector syntax means something else.
#pragma once

#include <kernel/host_maths.h>

static inline float4 splat(float value) {
    return (float4){value, value, value, value};
}

static inline uint4 splat_bits(uint value) {
    return (uint4){value, value, value, value};
}

static inline float4 to_float4(int4 value) {
    return (float4){(float)value[0], (float)value[1], (float)value[2], (float)value[3]};
}

static inline int4 to_int4(float4 value) {
    return (int4){(int)value[0], (int)value[1], (int)value[2], (int)value[3]};
}

// 1 in the lanes where a < b, else 0.
static inline int4 less(float4 a, float4 b) {
    return (int4){(int)(a[0] < b[0]), (int)(a[1] < b[1]), (int)(a[2] < b[2]), (int)(a[3] < b[3])};
}

static inline float4 choose(int4 condition, float4 if_set, float4 if_zero) {
    float4 chosen = if_zero;
    unrolled_for (int lane = 0; lane < 4; lane++)
        chosen[lane] = condition[lane] != 0 ? if_set[lane] : if_zero[lane];
    return chosen;
}

static inline int clamp(int value, int lowest, int highest) {
    return min(max(value, lowest), highest);
}

static inline int divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}
