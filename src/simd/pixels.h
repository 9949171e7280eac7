// The vector layer's side for images: a pixel, or one of its samples, in each lane.
#pragma once

#include "simd/bytes.h"

typedef uint16_t wide_shorts __attribute__((vector_size(16 * WIDE_QUADS)));
typedef uint8_t quad_bytes __attribute__((vector_size(16)));
typedef long long x86_ints __attribute__((vector_size(16 * WIDE_QUADS)));

#define THE_LANE(i) (i)
#define LANE_NUMBERS ((wide_ints){EACH_LANE(THE_LANE)})
#define EVEN_LANES(i) (2 * (i))
#define ODD_LANES(i) (2 * (i) + 1)

INLINED wide_ints load_ints(const void *address) {
    return (wide_ints)load_wide(address);
}

INLINED void store_ints(void *address, wide_ints value) {
    store_wide(address, (wide)value);
}

INLINED wide_ints select_ints(wide_ints mask, wide_ints if_set, wide_ints otherwise) {
    return (mask & if_set) | (~mask & otherwise);
}

INLINED bool any_lane(wide_ints mask) {
#if WIDE_QUADS == 4
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__SSE2__)
    return X86(movemask_ps)((wide)mask);
#else
    return ((x86_ints)mask)[0] | ((x86_ints)mask)[1];
#endif
}

INLINED wide_ints higher_ints(wide_ints a, wide_ints b) {
#if WIDE_QUADS > 1
    return (wide_ints)X86(max_epi32)((x86_ints)a, (x86_ints)b);
#elif defined(__ARM_NEON)
    return (wide_ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#else
    return select_ints(a > b, a, b);
#endif
}

INLINED wide_ints lower_ints(wide_ints a, wide_ints b) {
#if WIDE_QUADS > 1
    return (wide_ints)X86(min_epi32)((x86_ints)a, (x86_ints)b);
#elif defined(__ARM_NEON)
    return (wide_ints)vminq_s32((int32x4_t)a, (int32x4_t)b);
#else
    return select_ints(a < b, a, b);
#endif
}

INLINED wide_bytes extreme_bytes(bool is_minimum, wide_bytes a, wide_bytes b) {
#ifdef __SSE2__
    return (wide_bytes)(is_minimum ? X86(min_epu8)((x86_ints)a, (x86_ints)b)
                                   : X86(max_epu8)((x86_ints)a, (x86_ints)b));
#elif defined(__ARM_NEON)
    return (wide_bytes)(is_minimum ? vminq_u8((uint8x16_t)a, (uint8x16_t)b)
                                   : vmaxq_u8((uint8x16_t)a, (uint8x16_t)b));
#else
    wide_bytes takes_a = (wide_bytes)(is_minimum ? a < b : a > b);
    return (takes_a & a) | (~takes_a & b);
#endif
}

// `level` is from 0 to 32767, and `weight` fits an int16.
INLINED wide_ints multiply_small(wide_ints level, wide_ints weight) {
#ifdef __SSE2__
    return (wide_ints)X86(madd_epi16)((x86_ints)level, (x86_ints)weight);
#else
    return level * weight;
#endif
}

// The high halves of the products.
INLINED wide_shorts multiply_high(wide_shorts a, uint16_t b) {
#ifdef __SSE2__
    return (wide_shorts)X86(mulhi_epu16)((x86_ints)a, (x86_ints)((wide_shorts){0} + b));
#else
    wide_bits pairs = (wide_bits)a;
    return (wide_shorts)((pairs & 0xffff) * b >> 16 | ((pairs >> 16) * b & 0xffff0000));
#endif
}

// Whether pick_bytes takes an instruction or two.
#if WIDE_QUADS > 1 || defined(__ARM_NEON)
#define HAS_BYTE_PICKS 1
#else
#define HAS_BYTE_PICKS 0
#endif

// Byte i is byte order[i] of `value`.
INLINED quad_bytes pick_quad_bytes(quad_bytes value, quad_bytes order) {
#if WIDE_QUADS > 1
    return (quad_bytes)_mm_shuffle_epi8((__m128i)value, (__m128i)order);
#elif defined(__aarch64__)
    return (quad_bytes)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)order);
#elif defined(__ARM_NEON)
    uint8x8x2_t table = {{vget_low_u8((uint8x16_t)value), vget_high_u8((uint8x16_t)value)}};
    return (quad_bytes)vcombine_u8(vtbl2_u8(table, vget_low_u8((uint8x16_t)order)),
                                   vtbl2_u8(table, vget_high_u8((uint8x16_t)order)));
#else
    quad_bytes picked = {0};
    for (int i = 0; i < 16; i++)
        picked[i] = value[order[i]];
    return picked;
#endif
}

// The same in each quad.
INLINED wide_ints pick_bytes(wide_ints value, wide_ints order) {
#if WIDE_QUADS > 1
    return (wide_ints)X86(shuffle_epi8)((x86_ints)value, (x86_ints)order);
#else
    return (wide_ints)pick_quad_bytes((quad_bytes)value, (quad_bytes)order);
#endif
}

#define EACH_QUAD(...) ((wide_ints)repeat_quad((float4)(quad_bytes){__VA_ARGS__}))
#define THREE_TO_FOUR(i) ((i) - (i) / 4)
#define FOUR_TO_THREE(i) (((i) + (i) / 3) % WIDE_LANES)
#define ZIP_LOW(i) ((i) / 4 * 4 + (i) % 4 / 2 + (i) % 2 * WIDE_LANES)
#define ZIP_HIGH(i) (ZIP_LOW(i) + 2)

// A pixel of 1 to 4 bytes for each lane. It may read a whole register. The last byte of three is
// arbitrary, and those after one or two are zero.
INLINED wide_ints load_pixels(const uint8_t *address, int bytes) {
#ifdef __ARM_NEON
    if (bytes == 1)
        return (wide_ints)vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(address))));
#elif defined(__SSE2__) && WIDE_QUADS == 1
    if (bytes == 1)
        return (wide_ints)_mm_unpacklo_epi16(
            _mm_unpacklo_epi8(_mm_loadl_epi64((const void *)address), (__m128i){0}), (__m128i){0});
#endif
    if (bytes == 1)
        return load_bytes(address);
    wide_ints packed = load_ints(address);
    if (bytes == 4)
        return packed;
    if (bytes == 3 && HAS_BYTE_PICKS)
        return pick_bytes(SHUFFLE(packed, packed, THREE_TO_FOUR),
                          EACH_QUAD(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11));
#if WIDE_QUADS == 4
    return (wide_ints)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)address));
#elif WIDE_QUADS == 2
    return (wide_ints)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)address));
#elif defined(__ARM_NEON)
    return (wide_ints)vmovl_u16(vget_low_u16((uint16x8_t)packed));
#else
    int words[4];
    inline_for (ptrdiff_t lane = 0; lane < 4; lane++)
        memcpy(&words[lane], address + lane * bytes, 4);
    return (wide_ints){words[0], words[1], words[2], words[3]} & (bytes == 2 ? 0xffff : -1);
#endif
}

// The low bytes of each lane. It may write a whole register.
INLINED void store_pixels(uint8_t *address, wide_ints pixels, int bytes) {
    if (bytes == 1) {
        store_bytes(address, pixels);
    } else if (bytes == 4) {
        store_ints(address, pixels);
    } else if (!HAS_BYTE_PICKS) {
        inline_for (ptrdiff_t lane = 0; lane < WIDE_LANES; lane++)
            memcpy(address + lane * bytes, &(int){pixels[lane]}, 4);
    } else if (bytes == 2) {
        pixels = pick_bytes(pixels, EACH_QUAD(0, 1, 4, 5, 0, 0, 0, 0, 8, 9, 12, 13));
        store_ints(address, SHUFFLE(pixels, pixels, EVEN_LANES));
    } else {
        pixels = pick_bytes(pixels, EACH_QUAD(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14));
        store_ints(address, SHUFFLE(pixels, pixels, FOUR_TO_THREE));
    }
}

INLINED wide_ints saturate_to_byte(wide_ints value) {
    return lower_ints(higher_ints(value, splat_ints(0)), splat_ints(255));
}

// Makes a word of each lane's four values, which saturate to bytes.
INLINED wide_ints pack_bytes(wide_ints a, wide_ints b, wide_ints c, wide_ints d) {
#if WIDE_QUADS > 1
    return transpose_bytes((wide_ints)X86(packus_epi16)(
        X86(packs_epi32)((x86_ints)a, (x86_ints)b), X86(packs_epi32)((x86_ints)c, (x86_ints)d)));
#elif defined(__SSE2__)
    __m128i bytes = _mm_packus_epi16(_mm_packs_epi32((__m128i)a, (__m128i)c),
                                     _mm_packs_epi32((__m128i)b, (__m128i)d));
    __m128i pairs = _mm_unpacklo_epi8(bytes, _mm_srli_si128(bytes, 8));
    return (wide_ints)_mm_unpacklo_epi16(pairs, _mm_srli_si128(pairs, 8));
#else
    return saturate_to_byte(a) | saturate_to_byte(b) << 8 | saturate_to_byte(c) << 16 |
           (wide_ints)((wide_bits)saturate_to_byte(d) << 24);
#endif
}

#define LOW_PAIRS(i) ((i) / 4 * 4 + (i) % 2 + (i) % 4 / 2 * WIDE_LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + 2)
// Transposes each quad of four registers as 4 x 4 lanes.
INLINED void transpose_within_quads(const wide source[4], wide target[4]) {
    wide a = SHUFFLE(source[0], source[1], ZIP_LOW);
    wide b = SHUFFLE(source[2], source[3], ZIP_LOW);
    wide c = SHUFFLE(source[0], source[1], ZIP_HIGH);
    wide d = SHUFFLE(source[2], source[3], ZIP_HIGH);
    target[0] = SHUFFLE(a, b, LOW_PAIRS);
    target[1] = SHUFFLE(a, b, HIGH_PAIRS);
    target[2] = SHUFFLE(c, d, LOW_PAIRS);
    target[3] = SHUFFLE(c, d, HIGH_PAIRS);
}

// Lane j of target[i] becomes lane i of source[j]. The two may be the same.
INLINED void transpose_lanes(const wide *source, wide *target) {
    wide turned[4][4] = {0};
    inline_for (ptrdiff_t quad = 0; quad < WIDE_QUADS; quad++) {
        wide rows[4];
        transpose_within_quads(source + 4 * quad, rows);
        inline_for (int lane = 0; lane < 4; lane++)
            turned[lane][quad] = rows[lane];
    }
    inline_for (int lane = 0; lane < 4; lane++) {
        transpose_quads(turned[lane]);
        inline_for (int quad = 0; quad < WIDE_QUADS; quad++)
            target[4 * quad + lane] = turned[lane][quad];
    }
}
