// A driver's sin and cos need be right to only 11 bits, and only near zero. These are right to a
// few last places for every float.
#pragma once

#include "kernel/functions.kernel.h"

// The high word of a * b, for an `a` below 2^24.
static inline uint high_product(uint a, uint b) {
    uint low = (a & 0xffffu) * (b & 0xffffu);
    uint middle = (a & 0xffffu) * (b >> 16u) + (low >> 16u);
    uint crossed = (a >> 16u) * (b & 0xffffu) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (crossed >> 16u);
}

// 32 bits of 1 / (2 pi), from that many places after the start of a word of zeros before them.
static inline uint turn_bits(int place) {
    const uint words[7] = {0u,          0x28be60dbu, 0x9391054au, 0x7f09d5f4u,
                           0x7d4d3770u, 0x36d8a566u, 0x4f10e410u};
    uint shift = (uint)(place & 31);
    return words[place >> 5] << shift | words[(place >> 5) + 1] >> 1u >> (31u - shift);
}

// The sine of |x| plus a number of quarter turns. Whole turns are dropped in fixed point, which
// no compiler reorders.
static inline float shifted_sine(float x, uint quarters) {
    int place = clamp((int)exponent_of(x) - 118, 0, 136);
    uint significand = significand_of(x);
    uint fine = turn_bits(place + 32);
    uint turn = significand * turn_bits(place) + high_product(significand, fine);
    uint nearest = (turn + 0x20000000u) >> 30u;
    float rest =
        (float)(int)(turn - (nearest << 30u)) + (float)(significand * fine >> 8u) * 5.9604645e-8f;
    bool is_small = fabsf(x) < 0.78f;
    float angle = is_small ? fabsf(x) : rest * 1.4629181e-9f;
    uint quadrant = (is_small ? 0u : nearest) + quarters;

    float square = angle * angle;
    float odd = 0.0083333333f + square * (square * 2.7557319e-6f - 0.0001984127f);
    float even = 0.041666667f + square * (square * 2.4801587e-5f - 0.0013888889f);
    float value = (quadrant & 1u) == 0u ? angle + angle * square * (square * odd - 0.16666667f)
                                        : 1.0f + square * (square * even - 0.5f);
    return is_finite(x) ? ((quadrant & 2u) == 0u ? value : -value) : not_a_number();
}

static inline float sine(float x) {
    return times_sign_of(shifted_sine(x, 0u), x);
}

static inline float cosine(float x) {
    return shifted_sine(x, 1u);
}

// The angle of a point in the first quadrant, measured from the nearest multiple of 45 degrees.
static inline float angle_of(float across, float up) {
    bool is_steep = up > 2.4142136f * across;
    bool is_flat = up < 0.41421356f * across;
    float slope = (is_steep  ? -across
                   : is_flat ? up
                             : up - across) /
                  (is_steep  ? up
                   : is_flat ? across
                             : up + across);
    float square = slope * slope;
    float series = 0.0f;
    unrolled_for (int order = 15; order > 0; order -= 2)
        series = 1.0f / (float)order - square * series;
    return (is_steep ? 1.5707963f : is_flat ? 0.0f : 0.78539816f) + slope * series;
}

// Half of e^|x|, which is finite a little longer than e^|x| is.
static inline float half_exponential(float x) {
    float size = fabsf(x);
    return exponential(size > 80.0f ? size - 1.0f : size) * (size > 80.0f ? 1.3591409f : 0.5f);
}

static inline float hyperbolic_cosine(float x) {
    float half = half_exponential(x);
    return half + 0.25f / half;
}

static inline float hyperbolic_sine(float x) {
    float half = half_exponential(x);
    float square = x * x;
    float series = 0.16666667f + square * (0.0083333333f + square * 0.0001984127f);
    return square < 0.25f ? x + x * square * series : times_sign_of(half - 0.25f / half, x);
}

static inline float inverse_hyperbolic_sine(float x) {
    float size = fabsf(x);
    float near = logarithm_of_one_plus(size + x * x / (1.0f + sqrtf(1.0f + x * x)));
    return times_sign_of(size > 4096.0f ? logarithm(size) + 0.69314718f : near, x);
}

static inline float inverse_hyperbolic_cosine(float x) {
    float near = logarithm_of_one_plus(x - 1.0f + sqrtf((x - 1.0f) * (x + 1.0f)));
    return x < 1.0f ? not_a_number() : x > 4096.0f ? logarithm(x) + 0.69314718f : near;
}
