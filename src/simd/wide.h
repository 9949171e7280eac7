// The vector layer: with bytes.h, all that names an instruction. A `wide` is the largest register
// of the set that the file is being built for. It holds WIDE_QUADS of a tensor's 4-vectors, and
// takes C's operators. Addresses need no alignment.
#pragma once

#include "kernel/host_types.h"

#include <stddef.h>
#include <string.h>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

// After a declaration, gives the function a symbol of its own in each set.
#define IN_EACH_SET(name) __asm__(#name "_" OC_SET_NAME)
#define INLINED static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define inline_for for // each copy of a body would have its checks, which take long to compile
#else
#define inline_for _Pragma("GCC unroll 36") for // unrolled in full
#endif

#if defined(__AVX512F__)
#define WIDE_QUADS 4
#define EACH_LANE(F)                                                                               \
    F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), \
        F(15)
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define WIDE_QUADS 2
#define EACH_LANE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#define X86(name) _mm256_##name
#else
#define WIDE_QUADS 1
#define EACH_LANE(F) F(0), F(1), F(2), F(3)
#define X86(name) _mm_##name
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define WIDE_REGISTERS 32
#else
#define WIDE_REGISTERS 16
#endif

#define QUAD_BYTES ((ptrdiff_t)16)
#define WIDE_BYTES (WIDE_QUADS * QUAD_BYTES)
enum {
    WIDE_LANES = 4 * WIDE_QUADS
};

typedef float wide __attribute__((vector_size(16 * WIDE_QUADS)));
typedef int wide_ints __attribute__((vector_size(16 * WIDE_QUADS)));
typedef uint wide_bits __attribute__((vector_size(16 * WIDE_QUADS)));

// Lane i of the result is lane F(i) of a and b in a row.
#ifdef __clang__
#define SHUFFLE(a, b, F) __builtin_shufflevector(a, b, EACH_LANE(F))
#else
#define SHUFFLE(a, b, F) __builtin_shuffle(a, b, (wide_ints){EACH_LANE(F)})
#endif

INLINED wide load_wide(const void *address) {
    wide value;
    memcpy(&value, address, sizeof value);
    return value;
}

INLINED void store_wide(void *address, wide value) {
    memcpy(address, &value, sizeof value);
}

INLINED float4 load_quad(const void *address) {
    float4 value;
    memcpy(&value, address, sizeof value);
    return value;
}

INLINED void store_quad(void *address, float4 value) {
    memcpy(address, &value, sizeof value);
}

// Keeps the compiler from loading the value again for each use.
INLINED wide in_register(wide value) {
#ifdef __SSE2__
    __asm__("" : "+v"(value));
#endif
    return value;
}

// Hides where an address came from, so that the compiler keeps no table of its offsets or values.
INLINED const char *opaque(const char *address) {
    __asm__("" : "+r"(address));
    return address;
}

#define THE_VALUE(i) value
INLINED wide splat_wide(float value) {
    return (wide){EACH_LANE(THE_VALUE)};
}

INLINED wide_ints splat_ints(int value) {
    return (wide_ints){EACH_LANE(THE_VALUE)};
}

INLINED wide repeat_quad(float4 quad) {
#if WIDE_QUADS == 4
    return _mm512_broadcast_f32x4(quad);
#elif WIDE_QUADS == 2
    return _mm256_set_m128(quad, quad);
#else
    return quad;
#endif
}

INLINED wide load_repeated(const void *address) {
#if WIDE_QUADS == 2
    return _mm256_broadcast_ps(address);
#else
    return repeat_quad(load_quad(address));
#endif
}

#define QUAD_OF_LANE(i) ((i) / 4)
// The quads of a row from number `first` on. Those outside its `length` are not read, and come from
// `padding`.
INLINED wide load_within(const char *row, int first, int length, wide padding) {
#if WIDE_QUADS == 4
    wide_ints places = first + (wide_ints){EACH_LANE(QUAD_OF_LANE)};
    __mmask16 inside = _mm512_cmplt_epu32_mask((__m512i)places, _mm512_set1_epi32(length));
    return _mm512_mask_loadu_ps(padding, inside, row + first * QUAD_BYTES);
#elif WIDE_QUADS == 2
    wide_bits places = (wide_bits)(first + (wide_ints){EACH_LANE(QUAD_OF_LANE)});
    wide_ints inside = places < (uint)length;
    wide loaded = _mm256_maskload_ps((const float *)(row + first * QUAD_BYTES), (__m256i)inside);
    return (wide)((wide_ints)loaded | (~inside & (wide_ints)padding));
#else
    return __builtin_expect(first >= 0 && first < length, true)
               ? load_wide(row + first * QUAD_BYTES)
               : padding;
#endif
}

// Quad i comes from `base + offsets[i]`.
INLINED wide gather_quads(const char *base, const int *offsets) {
    wide value = load_repeated(base + offsets[0]);
#if WIDE_QUADS == 4
    value = _mm512_mask_broadcast_f32x4(value, 0x00f0, load_quad(base + offsets[1]));
    value = _mm512_mask_broadcast_f32x4(value, 0x0f00, load_quad(base + offsets[2]));
    value = _mm512_mask_broadcast_f32x4(value, 0xf000, load_quad(base + offsets[3]));
#elif WIDE_QUADS == 2
    value = _mm256_insertf128_ps(value, load_quad(base + offsets[1]), 1);
#endif
    return value;
}

INLINED float4 quad_at(wide value, int index) {
    union {
        wide whole;
        float4 quads[WIDE_QUADS];
    } parts = {value};
    return parts.quads[index];
}

#define LANE_0(i) ((i) / 4 * 4)
#define LANE_1(i) ((i) / 4 * 4 + 1)
#define LANE_2(i) ((i) / 4 * 4 + 2)
#define LANE_3(i) ((i) / 4 * 4 + 3)
// Fills each quad with one of its own lanes.
INLINED wide spread_lane(wide value, int lane) {
    return lane == 0   ? SHUFFLE(value, value, LANE_0)
           : lane == 1 ? SHUFFLE(value, value, LANE_1)
           : lane == 2 ? SHUFFLE(value, value, LANE_2)
                       : SHUFFLE(value, value, LANE_3);
}

#define LOW_QUADS(i) ((i) / 8 * 4 + (i) % 4 + (i) / 4 % 2 * WIDE_LANES)
#define HIGH_QUADS(i) (LOW_QUADS(i) + WIDE_LANES / 2)
// Transposes the quads of each WIDE_QUADS registers in a row.
INLINED void transpose_quads(wide values[4]) {
#if WIDE_QUADS > 1
    inline_for (int round = 1; round < WIDE_QUADS; round *= 2) {
        wide a = values[0];
        wide b = values[WIDE_QUADS / 2];
        wide c = values[WIDE_QUADS == 4 ? 1 : 2];
        wide d = values[3];
        values[0] = SHUFFLE(a, b, LOW_QUADS);
        values[1] = SHUFFLE(a, b, HIGH_QUADS);
        values[2] = SHUFFLE(c, d, LOW_QUADS);
        values[3] = SHUFFLE(c, d, HIGH_QUADS);
    }
#else
    (void)values;
#endif
}

// a * b + c, in one rounding if HAS_FUSED_MULTIPLY. The compiler fuses nothing by itself.
#if defined(__FMA__) || (defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA))
#define HAS_FUSED_MULTIPLY 1
#else
#define HAS_FUSED_MULTIPLY 0
#endif
INLINED wide multiply_add(wide a, wide b, wide c) {
#if !HAS_FUSED_MULTIPLY
    return a * b + c;
#elif defined(__FMA__)
    return X86(fmadd_ps)(a, b, c);
#else
    return (wide)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
#endif
}

// `mask` is what a comparison gives.
INLINED wide select_wide(wide_ints mask, wide if_set, wide otherwise) {
    return (wide)((mask & (wide_ints)if_set) | (~mask & (wide_ints)otherwise));
}

// Both give b if either is a NaN.
INLINED wide higher(wide a, wide b) {
#ifdef __SSE2__
    return X86(max_ps)(a, b);
#else
    return select_wide(a > b, a, b);
#endif
}

INLINED wide lower(wide a, wide b) {
#ifdef __SSE2__
    return X86(min_ps)(a, b);
#else
    return select_wide(a < b, a, b);
#endif
}

INLINED wide ints_to_floats(wide_ints value) {
    return __builtin_convertvector(value, wide);
}

// To nearest and even, for magnitudes below 2^22.
INLINED wide_ints round_to_ints(wide value) {
#if defined(__SSE2__)
    return (wide_ints)X86(cvtps_epi32)(value);
#elif defined(__aarch64__)
    return (wide_ints)vcvtnq_s32_f32((float32x4_t)value);
#else
    return (wide_ints)((wide_bits)(value + 12582912.0f) - 0x4b400000u);
#endif
}
