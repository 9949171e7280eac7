// The functions of kernel/functions.kernel.h that activations spend their time in, a register
// at a time.
#pragma once

#include "simd/wide.h"

INLINED wide magnitude_of(wide x) {
    return (wide)((wide_bits)x & 0x7fffffffu);
}

INLINED wide with_sign_of(wide value, wide x) {
    return (wide)((wide_bits)value ^ ((wide_bits)x & 0x80000000u));
}

// The factors run from the highest power down.
INLINED wide polynomial_of(wide x, const float *factors, int count) {
    wide sum = splat_wide(factors[0]);
    inline_for (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, splat_wide(factors[i]));
    return sum;
}
#define POLYNOMIAL(x, ...)                                                                         \
    polynomial_of(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

// Splits e^x into a power of two and what it returns, which is near 1.
INLINED wide split_exponential(wide x, wide_ints *twos) {
    *twos = round_to_ints(x * 1.442695f);
    wide whole = ints_to_floats(*twos);
    wide rest = multiply_add(whole, splat_wide(-0.693359375f), x);
    rest = multiply_add(whole, splat_wide(2.1219444e-4f), rest);
    // The best fit of its degree; its relative error is below 1e-7.
    return POLYNOMIAL(rest, 0.00829028375f, 0.0418980987f, 0.166676376f, 0.499991483f, 0.999999707f,
                      1);
}

// It gives 0 below 2^-126, and infinity from 2^127.5 on.
INLINED wide normal_exponential(wide x) {
    wide_ints twos;
    wide series = split_exponential(lower(splat_wide(89), higher(splat_wide(-88), x)), &twos);
    return series * (wide)(((wide_bits)twos + 127u) << 23);
}

// The power of two is applied in halves, so that it overflows and fades as the result does.
INLINED wide wide_exponential(wide x) {
    wide_ints twos;
    wide series = split_exponential(lower(splat_wide(89), higher(splat_wide(-104), x)), &twos);
    wide_bits half = (wide_bits)(twos >> 1);
    return series * (wide)((half + 127u) << 23) * (wide)(((wide_bits)twos - half + 127u) << 23);
}

INLINED wide wide_sigmoid(wide x) {
    return 1 / (1 + normal_exponential(-x));
}

INLINED wide wide_tanh(wide x) {
    wide square = x * x;
    wide series = x * POLYNOMIAL(square, -0.053968254f, 0.13333333f, -0.33333333f, 1);
    wide small = normal_exponential(-2 * magnitude_of(x));
    return select_wide(square < 0.04f, series, with_sign_of((1 - small) / (1 + small), x));
}

INLINED wide wide_erf_tail(wide x) {
    wide t = 1 / multiply_add(magnitude_of(x), splat_wide(0.3275911f), splat_wide(1));
    return t * POLYNOMIAL(t, 1.0614054f, -1.4531520f, 1.4214137f, -0.28449674f, 0.25482959f) *
           normal_exponential(-x * x);
}

INLINED wide wide_erf(wide x) {
    wide square = x * x;
    wide series = x * POLYNOMIAL(square, -0.026866171f, 0.11283792f, -0.37612639f, 1.1283792f);
    return select_wide(square < 0.09f, series, with_sign_of(1 - wide_erf_tail(x), x));
}

INLINED wide wide_gelu(wide x) {
    wide tail = 0.5f * wide_erf_tail(0.70710678f * x);
    return x * select_wide(x < 0, tail, 1 - tail);
}

INLINED wide wide_hard_swish(wide x) {
    return x * lower(splat_wide(1), higher(splat_wide(0), x * 0.16666667f + 0.5f));
}

INLINED wide wide_leaky_relu(wide x, wide slope) {
    return select_wide(x < 0, x * slope, x);
}
