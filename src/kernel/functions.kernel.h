// Real functions that agree on every driver. Shading languages leave exp undefined where it
// overflows, log and sqrt outside their domain, and log coarse near 1; none of that is relied on.
#pragma once

#include "kernel/vectors.kernel.h"

static inline float infinity(void) {
    return from_bits(0x7f800000u);
}

static inline float not_a_number(void) {
    return from_bits(0x7fc00000u);
}

// By the bits, since a driver may assume that x == x.
static inline bool is_nan(float x) {
    return (to_bits(x) & 0x7fffffffu) > 0x7f800000u;
}

static inline bool is_finite(float x) {
    return (to_bits(x) & 0x7fffffffu) < 0x7f800000u;
}

static inline float times_sign_of(float value, float x) {
    return from_bits(to_bits(value) ^ (to_bits(x) & 0x80000000u));
}

static inline float square_root(float x) {
    return x < 0.0f ? not_a_number() : sqrtf(x);
}

static inline float exponential(float x) {
    return x > 88.7228f ? infinity() : x < -104.0f ? 0.0f : expf(x);
}

static inline float exponential_minus_one(float x) {
    float tail = 0.041666667f + x * (0.0083333333f + x * (0.0013888889f + x * 0.0001984127f));
    float series = x + x * x * (0.5f + x * (0.16666667f + x * tail));
    return fabsf(x) < 0.35f ? series : exponential(x) - 1.0f;
}

// The logarithm of x, given x - 1 as well, which the caller may know more exactly.
static inline float logarithm_of(float x, float less_one) {
    float ratio = less_one / (2.0f + less_one);
    float square = ratio * ratio;
    float tail = 0.4f + square * (0.28571429f + square * 0.22222222f);
    float series = ratio * (2.0f + square * (0.66666667f + square * tail));
    float inside = fabsf(less_one) < 0.4f ? series : logf(x);
    return x < 0.0f ? not_a_number() : x == 0.0f ? -infinity() : is_finite(x) ? inside : x;
}

static inline float logarithm(float x) {
    return logarithm_of(x, x - 1.0f);
}

static inline float logarithm_of_one_plus(float x) {
    return logarithm_of(1.0f + x, x);
}

static inline float sigmoid(float x) {
    float small = exponential(-fabsf(x));
    return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

static inline float softplus(float x) {
    return (x < 0.0f ? 0.0f : x) + logarithm_of_one_plus(exponential(-fabsf(x)));
}

// Near zero the quotient cancels, so the series takes over.
static inline float hyperbolic_tangent(float x) {
    float square = x * x;
    float series = x + x * square * (square * (0.13333333f - 0.053968254f * square) - 0.33333333f);
    float small = exponential(-2.0f * fabsf(x));
    return square < 0.04f ? series : times_sign_of((1.0f - small) / (1.0f + small), x);
}

// 1 - erf(|x|) to 1.5e-7, by formula 7.1.26 of Abramowitz and Stegun.
static inline float error_function_tail(float x) {
    float t = 1.0f / (1.0f + 0.3275911f * fabsf(x));
    float high = 1.4214137f + t * (t * 1.0614054f - 1.4531520f);
    return t * (0.25482959f + t * (t * high - 0.28449674f)) * exponential(-x * x);
}

static inline float error_function(float x) {
    float square = x * x;
    float series =
        1.1283792f + square * (square * (0.11283792f - 0.026866171f * square) - 0.37612639f);
    return square < 0.09f ? x * series : times_sign_of(1.0f - error_function_tail(x), x);
}

// Small whole exponents multiply out, so that 2 to the 3 is exactly 8.
static inline float power(float base, float exponent) {
    bool is_whole = exponent == floorf(exponent);
    if (is_whole && fabsf(exponent) < 32.0f) {
        int count = (int)fabsf(exponent);
        float product = 1.0f;
        float factor = base;
        unrolled_for (int bit = 0; bit < 5; bit++) {
            product = (count >> bit & 1) != 0 ? product * factor : product;
            factor *= factor;
        }
        return exponent < 0.0f ? 1.0f / product : product;
    }
    float size = fabsf(base) == 1.0f ? 1.0f : exponential(exponent * logarithm(fabsf(base)));
    if (is_whole)
        return floorf(0.5f * exponent) == 0.5f * exponent ? size : times_sign_of(size, base);
    return base < 0.0f && is_finite(base) ? not_a_number() : size;
}

// A finite x is, apart from its sign, significand_of(x) * 2^(exponent_of(x) - 150).
static inline uint exponent_of(float x) {
    return max(to_bits(x) >> 23u & 255u, 1u);
}

static inline uint significand_of(float x) {
    return (to_bits(x) & 0x7fffffffu) - ((exponent_of(x) - 1u) << 23u);
}

// IEEE's division. A GPU's may be 2.5 units off in the last place; the remainder tells how many.
static inline float nearest_quotient(float a, float b) {
    uint dividend = significand_of(a);
    uint divisor = max(significand_of(b), 1u << 23u);
    uint places = dividend < divisor ? 24u : 23u;
    uint guess = (uint)((float)dividend / (float)divisor * (float)(1u << places));
    uint rest = (dividend << places) - guess * divisor;
    uint nearest = guess + (2u * rest + 33u * divisor) / (2u * divisor) - 16u;
    uint exponent = exponent_of(a) - exponent_of(b) + 149u - places; // less one
    bool is_normal = exponent < 253u && min(dividend, significand_of(b)) >= 1u << 23u &&
                     is_finite(a) && is_finite(b);
    uint sign = (to_bits(a) ^ to_bits(b)) & 0x80000000u;
    return is_normal ? from_bits(sign | ((exponent << 23u) + nearest)) : a / b;
}

// C's fmod, by long division of the significands, which is exact.
static inline float exact_remainder(float a, float b) {
    uint divisor = max(significand_of(b), 1u);
    uint rest = significand_of(a) % divisor;
    int places = (int)exponent_of(a) - (int)exponent_of(b);
    for (int done = 0; done < 256; done += 8) {
        if (done >= places)
            break;
        rest = (rest << (uint)min(places - done, 8)) % divisor;
    }
    float size = (float)rest * 1.1920929e-7f * from_bits(exponent_of(b) << 23u);
    float result = places < 0 ? a : times_sign_of(size, a);
    return is_finite(a) && !is_nan(b) && b != 0.0f ? result : not_a_number();
}

// To the nearest float16, ties to even. How a store rounds is the driver's choice.
static inline float round_to_half(float x) {
    uint bits = to_bits(x) & 0x7fffffffu;
    float normal = from_bits((bits + 0xfffu + (bits >> 13u & 1u)) & 0xffffe000u);
    float tiny = rintf(fabsf(x) * 16777216.0f) * 5.9604645e-8f;
    float size = bits >= 0x477ff000u ? infinity() : bits < 0x38800000u ? tiny : normal;
    return is_nan(x) ? x : times_sign_of(size, x);
}
