// The built-in functions that users' kernels have too, for the host compiler.
#pragma once

#include "kernel/host_types.h"

#include <math.h> // fabsf, floorf, ceilf, rintf, sqrtf, expf, logf, sinf, cosf, tanhf

#define unrolled_for for

#define DEFINE_MIN_MAX(type)                                                                       \
    static inline type min_##type(type a, type b) {                                                \
        return b < a ? b : a;                                                                      \
    }                                                                                              \
    static inline type max_##type(type a, type b) {                                                \
        return a < b ? b : a;                                                                      \
    }                                                                                              \
    static inline type##4 min_##type##4(type##4 a, type##4 b) {                                    \
        return (type##4)(((b < a) & (int4)b) | (~(b < a) & (int4)a));                              \
    }                                                                                              \
    static inline type##4 max_##type##4(type##4 a, type##4 b) {                                    \
        return (type##4)(((a < b) & (int4)b) | (~(a < b) & (int4)a));                              \
    }
DEFINE_MIN_MAX(int)
DEFINE_MIN_MAX(uint)
DEFINE_MIN_MAX(float)

// clang-format off
#define BY_TYPE(name, value)                                                                       \
    _Generic((value), int: name##_int, uint: name##_uint, float: name##_float,                     \
             int4: name##_int4, uint4: name##_uint4, float4: name##_float4)
// clang-format on
// The commas of a vector literal would end an argument.
#define min(a, ...) BY_TYPE(min, a)(a, __VA_ARGS__)
#define max(a, ...) BY_TYPE(max, a)(a, __VA_ARGS__)

static inline uint to_bits(float value) {
    union {
        float value;
        uint bits;
    } both = {value};
    return both.bits;
}

static inline float from_bits(uint bits) {
    union {
        uint bits;
        float value;
    } both = {bits};
    return both.value;
}

static inline uint4 to_bits4(float4 value) {
    return (uint4)value;
}

static inline float4 from_bits4(uint4 bits) {
    return (float4)bits;
}
