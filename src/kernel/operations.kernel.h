// What each elementwise operation computes. The host interprets this; the kernel compiler knows
// the operation and keeps only its line.
#pragma once

#include "kernel/operation_codes.kernel.h"
#include "kernel/vectors.kernel.h"

// The argument of exp is bounded: some drivers return NaN where it overflows.
static inline float sigmoid(float x) {
    float small = expf(-min(fabsf(x), 100.0f));
    return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

// Near zero the quotient cancels, so the series takes over.
static inline float hyperbolic_tangent(float x) {
    float square = x * x;
    float series = x + x * square * (square * (0.13333333f - 0.053968254f * square) - 0.33333333f);
    float small = expf(-2.0f * min(fabsf(x), 20.0f));
    float magnitude = (1.0f - small) / (1.0f + small);
    return square < 0.04f ? series : x < 0.0f ? -magnitude : magnitude;
}

static inline float apply_to_floats(int operation, float a, float b) {
    if (operation == OP_LEAKY_RELU)
        return a < 0.0f ? a * b : a;
    if (operation == OP_EXP)
        return expf(a);
    if (operation == OP_SQRT)
        return sqrtf(a);
    if (operation == OP_ROUND)
        return rintf(a);
    if (operation == OP_SIGMOID)
        return sigmoid(a);
    if (operation == OP_TANH)
        return hyperbolic_tangent(a);
    return a * min(max(a * 0.16666667f + 0.5f, 0.0f), 1.0f);
}

// Unsigned where that gives the same bits, since signed overflow is undefined on the host.
static inline uint apply_to_ints(int operation, uint a, uint b) {
    if (operation == OP_INT_ADD)
        return a + b;
    if (operation == OP_INT_SUBTRACT)
        return a - b;
    if (operation == OP_INT_MULTIPLY)
        return a * b;
    if (operation == OP_INT_DIVIDE)
        return b == 0u ? 0u : (int)b == -1 ? 0u - a : (uint)((int)a / (int)b);
    if (operation == OP_INT_MINIMUM)
        return (uint)min((int)a, (int)b);
    if (operation == OP_INT_MAXIMUM)
        return (uint)max((int)a, (int)b);
    if (operation == OP_INT_TO_FLOAT)
        return to_bits((float)(int)a);
    return (uint)(a != 0u);
}

static inline uint quantise(float level, float zero_point, float lowest) {
    return (uint)(int)min(max(lowest, rintf(level) + zero_point), lowest + 255.0f);
}

static inline uint apply(int operation, uint a, uint b) {
    if (operation >= OP_INT_ADD)
        return apply_to_ints(operation, a, b);
    if (operation == OP_QUANTISE_UINT8 || operation == OP_QUANTISE_INT8)
        return quantise(from_bits(a), from_bits(b), operation == OP_QUANTISE_INT8 ? -128.0f : 0.0f);
    if (operation == OP_DEQUANTISE)
        return to_bits((float)(int)a - from_bits(b));
    if (operation == OP_TO_INT)
        return (uint)(int)min(max(from_bits(a), -2147483648.0f), 2147483520.0f);
    if (operation == OP_IS_NONZERO)
        return (uint)(a << 1u != 0u);
    return to_bits(apply_to_floats(operation, from_bits(a), from_bits(b)));
}

static inline uint4 apply4(int operation, uint4 a, uint4 b) {
    if (operation == OP_ADD)
        return to_bits4(from_bits4(a) + from_bits4(b));
    if (operation == OP_MAXIMUM)
        return to_bits4(max(from_bits4(a), from_bits4(b)));
    if (operation == OP_MINIMUM)
        return to_bits4(min(from_bits4(a), from_bits4(b)));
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
