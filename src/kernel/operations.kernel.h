// What each elementwise operation computes. The host interprets this, so the common ones come
// first; the kernel compiler knows the operation and keeps only its line.
#pragma once

#include "kernel/operations_on_ints.kernel.h"
#include "kernel/trigonometry.kernel.h"

#include <kernel/host_builtins.h>

static inline float gelu(float x) {
    float tail = 0.5f * error_function_tail(0.70710678f * x);
    return x * (x < 0.0f ? tail : 1.0f - tail);
}

// Relatives share a call, here and below, since each call is a copy of the function on the host.
static inline float apply_like_elu(int operation, float a, float b) {
    float value = exponential_minus_one(operation == OP_CELU ? a / b : a);
    if (operation == OP_EXP_MINUS_ONE) // the series loses the sign of a zero
        return times_sign_of(fabsf(value), a);
    return a < 0.0f ? b * value : a;
}

static inline float apply_like_softplus(int operation, float a, float b) {
    float value = softplus(operation == OP_LOG_ADD_EXP ? -fabsf(a - b) : a);
    if (operation == OP_SOFTPLUS)
        return value;
    if (operation == OP_MISH)
        return a * hyperbolic_tangent(value);
    float high = is_nan(a) ? a : is_nan(b) ? b : max(a, b);
    return is_finite(high) ? high + value : high;
}

static inline float apply_activation(int operation, float a, float b) {
    if (operation == OP_LEAKY_RELU)
        return a < 0.0f ? a * b : a;
    if (operation == OP_SIGMOID)
        return sigmoid(a);
    if (operation == OP_HARD_SWISH)
        return a * min(max(a * 0.16666667f + 0.5f, 0.0f), 1.0f);
    if (operation == OP_SWISH)
        return a * sigmoid(a * b);
    if (operation == OP_TANH)
        return hyperbolic_tangent(a);
    if (operation == OP_GELU)
        return gelu(a);
    if (operation == OP_TANH_GELU)
        return a * sigmoid(a * (1.5957691f + 0.071354816f * a * a));
    if (operation == OP_ELU || operation == OP_CELU || operation == OP_EXP_MINUS_ONE)
        return apply_like_elu(operation, a, b);
    if (operation == OP_THRESHOLDED_RELU)
        return a > b ? a : 0.0f;
    if (operation == OP_SOFTSIGN)
        return fabsf(a) > 1e9f ? times_sign_of(1.0f, a) : a / (1.0f + fabsf(a));
    return apply_like_softplus(operation, a, b);
}

static inline float apply_arithmetic(int operation, float a, float b) {
    if (operation == OP_EXP)
        return exponential(a);
    if (operation == OP_SQRT)
        return square_root(a);
    if (operation == OP_ROUND)
        return rintf(a);
    if (operation == OP_FLOOR)
        return floorf(a);
    if (operation == OP_CEILING)
        return ceilf(a);
    if (operation == OP_ABSOLUTE)
        return fabsf(a);
    if (operation == OP_NEGATE)
        return times_sign_of(a, -1.0f);
    if (operation == OP_SIGN)
        return is_nan(a) ? a : a == 0.0f ? 0.0f : times_sign_of(1.0f, a);
    if (operation == OP_RECIPROCAL)
        return 1.0f / a;
    if (operation == OP_LOG || operation == OP_LOG_OF_ONE_PLUS)
        return logarithm_of(operation == OP_LOG ? a : 1.0f + a, operation == OP_LOG ? a - 1.0f : a);
    if (operation == OP_ERF)
        return error_function(a);
    if (operation == OP_POWER)
        return power(a, b);
    if (operation == OP_DIVIDE_EXACTLY)
        return nearest_quotient(a, b);
    if (operation == OP_MINIMUM_OR_NAN)
        return is_nan(a) ? a : is_nan(b) ? b : min(a, b);
    if (operation == OP_MAXIMUM_OR_NAN)
        return is_nan(a) ? a : is_nan(b) ? b : max(a, b);
    if (operation == OP_ROUND_TO_HALF)
        return round_to_half(a);
    float rest = exact_remainder(a, b);
    if (operation == OP_REMAINDER)
        return rest;
    return times_sign_of(fabsf(times_sign_of(rest, b) < 0.0f ? rest + b : rest), b);
}

static inline float apply_trigonometry(int operation, float a) {
    if (operation == OP_SIN)
        return sine(a);
    if (operation == OP_COS)
        return cosine(a);
    if (operation == OP_TAN)
        return sine(a) / cosine(a);
    if (operation == OP_ASIN)
        return times_sign_of(angle_of(square_root((1.0f - a) * (1.0f + a)), fabsf(a)), a);
    if (operation == OP_ACOS)
        return 2.0f * angle_of(square_root(1.0f + a), square_root(1.0f - a));
    if (operation == OP_ATAN)
        return times_sign_of(angle_of(1.0f, fabsf(a)), a);
    if (operation == OP_SINH)
        return hyperbolic_sine(a);
    if (operation == OP_COSH)
        return hyperbolic_cosine(a);
    if (operation == OP_ASINH)
        return inverse_hyperbolic_sine(a);
    if (operation == OP_ACOSH)
        return inverse_hyperbolic_cosine(a);
    return 0.5f * (logarithm_of_one_plus(a) - logarithm_of_one_plus(-a));
}

static inline uint quantise(float level, float zero_point, float lowest) {
    return (uint)(int)min(max(lowest, rintf(level) + zero_point), lowest + 255.0f);
}

static inline uint apply_conversion(int operation, float a, float b) {
    if (operation == OP_QUANTISE_UINT8 || operation == OP_QUANTISE_INT8)
        return quantise(a, b, operation == OP_QUANTISE_INT8 ? -128.0f : 0.0f);
    // A shader computes both sides of a choice, so neither may convert what does not fit.
    float number = is_nan(a) ? -2147483648.0f : max(a, -2147483648.0f);
    uint as_int = (uint)(int)min(number, 2147483520.0f);
    if (operation == OP_TO_INT)
        return is_nan(a) ? 0u : number >= 2147483648.0f ? 0x7fffffffu : as_int;
    if (operation == OP_TO_UINT)
        return !is_nan(a) && number < 0.0f ? as_int : (uint)min(max(number, 0.0f), 4294967040.0f);
    if (operation == OP_TO_WIDE)
        return number < 2147483648.0f ? as_int : (uint)WIDE_LOST;
    if (operation == OP_IS_NONZERO)
        return (uint)(to_bits(a) << 1u != 0u);
    if (operation == OP_IS_NAN)
        return (uint)is_nan(a);
    if (operation == OP_EQUAL)
        return (uint)(a == b && !is_nan(a));
    if (operation == OP_LESS)
        return (uint)(a < b);
    return (uint)(a <= b);
}

// For all but the six operations of apply4.
static out_of_line uint apply(int operation, uint a, uint b) {
    if (operation < OP_EXP)
        return to_bits(apply_activation(operation, from_bits(a), from_bits(b)));
    if (operation >= OP_INT_ADD)
        return apply_to_ints(operation, a, b);
    if (operation < OP_SIN)
        return to_bits(apply_arithmetic(operation, from_bits(a), from_bits(b)));
    if (operation < OP_TO_INT)
        return to_bits(apply_trigonometry(operation, from_bits(a)));
    if (operation == OP_DEQUANTISE)
        return to_bits((float)(int)a - from_bits(b));
    return apply_conversion(operation, from_bits(a), from_bits(b));
}

#include <kernel/host_shared.h>

// As a selection, because the max of most GPUs drops a NaN.
static inline uint4 choose_if_less(uint4 low, uint4 high, uint4 if_less, uint4 otherwise) {
    return to_bits4(choose(less(from_bits4(low), from_bits4(high)), from_bits4(if_less),
                           from_bits4(otherwise)));
}

static inline uint4 apply4(int operation, uint4 a, uint4 b) {
    if (operation == OP_ADD)
        return to_bits4(from_bits4(a) + from_bits4(b));
    if (operation == OP_MAXIMUM)
        return choose_if_less(a, b, b, a);
    if (operation == OP_MINIMUM)
        return choose_if_less(b, a, b, a);
    if (operation == OP_MULTIPLY)
        return to_bits4(from_bits4(a) * from_bits4(b));
    if (operation == OP_SUBTRACT)
        return to_bits4(from_bits4(a) - from_bits4(b));
    if (operation == OP_DIVIDE)
        return to_bits4(from_bits4(a) / from_bits4(b));
    uint4 result = a;
    unrolled_for (int lane = 0; lane < 4; lane++)
        result[lane] = apply(operation, a[lane], b[lane]);
    return result;
}
