// The vector layer's 8-bit side.
#pragma once

#include "simd/wide.h"

typedef uint8_t wide_bytes __attribute__((vector_size(16 * WIDE_QUADS)));

// One byte for each lane.
INLINED wide_ints load_bytes(const void *address) {
#if WIDE_QUADS == 4
    return (wide_ints)_mm512_cvtepu8_epi32(_mm_loadu_si128(address));
#elif WIDE_QUADS == 2
    return (wide_ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64(address));
#else
    uint word;
    memcpy(&word, address, sizeof word);
    return (wide_ints)((wide_bits){word, word >> 8, word >> 16, word >> 24} & 255u);
#endif
}

// The low byte of each lane.
INLINED void store_bytes(void *address, wide_ints value) {
#if WIDE_QUADS == 4
    _mm_storeu_si128(address, _mm512_cvtepi32_epi8((__m512i)value));
#elif WIDE_QUADS == 2
    __m256i quads = _mm256_shuffle_epi8((__m256i)value, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64(address, _mm_unpacklo_epi32(_mm256_castsi256_si128(quads),
                                                 _mm256_extracti128_si256(quads, 1)));
#elif defined(__SSE2__)
    __m128i shorts = _mm_packs_epi32((__m128i)(value & 255), (__m128i)(value & 255));
    memcpy(address, &(int){_mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts))}, 4);
#elif defined(__ARM_NEON)
    int16x4_t shorts = vmovn_s32((int32x4_t)value);
    int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    memcpy(address, &bytes, 4);
#else
    for (int lane = 0; lane < 4; lane++)
        ((uint8_t *)address)[lane] = (uint8_t)value[lane];
#endif
}

#define WORDS_1(i) (QUAD_OF_LANE(i) + WIDE_QUADS)
#define WORDS_2(i) (QUAD_OF_LANE(i) + 2 * WIDE_QUADS)
#define WORDS_3(i) (QUAD_OF_LANE(i) + 3 * WIDE_QUADS)
// Fills a quad with each word of one quarter of the register.
INLINED wide_ints spread_words(wide_ints words, int quarter) {
    return quarter == 0   ? SHUFFLE(words, words, QUAD_OF_LANE)
           : quarter == 1 ? SHUFFLE(words, words, WORDS_1)
           : quarter == 2 ? SHUFFLE(words, words, WORDS_2)
                          : SHUFFLE(words, words, WORDS_3);
}

// Transposes each quad as 4 x 4 bytes.
INLINED wide_ints transpose_bytes(wide_ints value) {
#if WIDE_QUADS > 1
    wide order = repeat_quad((float4)(int4){0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703});
    typedef long long longs __attribute__((vector_size(sizeof(wide))));
    return (wide_ints)X86(shuffle_epi8)((longs)value, (longs)order);
#else
    wide_bytes from = (wide_bytes)value;
    return (wide_ints)(wide_bytes){from[0], from[4],  from[8],  from[12], from[1],  from[5],
                                   from[9], from[13], from[2],  from[6],  from[10], from[14],
                                   from[3], from[7],  from[11], from[15]};
#endif
}

// Whether add_dots reads the bytes of its `inputs` as signed. Those of `weights` always are.
#ifdef __SSE2__
#define HAS_SIGNED_DOTS 0
#else
#define HAS_SIGNED_DOTS 1
#endif

// Where the processor has no exact product of bytes, add_dots takes two signed shorts in each lane.
#if defined(__SSE2__) && !defined(__AVX512VNNI__)
#define DOTS_TAKE_SHORTS 1
#else
#define DOTS_TAKE_SHORTS 0
#endif

// Of each lane's unsigned bytes 0 and 2, or 1 and 3, less `zero`.
INLINED wide_ints widen_bytes(wide_ints bytes, int first, int zero) {
    typedef short shorts __attribute__((vector_size(sizeof(wide))));
    return (wide_ints)((shorts)((wide_bits)bytes >> 8 * first & 0x00ff00ffu) - (short)zero);
}

// Adds to each lane the exact dot product of its four bytes in `inputs` and in `weights`.
INLINED wide_ints add_dots(wide_ints sums, wide_ints inputs, wide_ints weights) {
#if defined(__AVX512VNNI__)
    // GCC 12 copies the sums around the intrinsic.
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
#elif defined(__AVX2__)
    // Left to itself, GCC 12 does all the products first, and spills the sums.
    wide_ints products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(inputs), "x"(weights));
    return sums;
#elif defined(__SSE2__)
    return sums + (wide_ints)_mm_madd_epi16((__m128i)inputs, (__m128i)weights);
#elif defined(__ARM_FEATURE_DOTPROD)
    return (wide_ints)vdotq_s32((int32x4_t)sums, (int8x16_t)inputs, (int8x16_t)weights);
#elif defined(__ARM_NEON)
    int16x8_t a = (int16x8_t)inputs;
    int16x8_t b = (int16x8_t)weights;
    int32x4_t even = vpadalq_s16((int32x4_t)sums, vmull_s8(vmovn_s16(a), vmovn_s16(b)));
    return (wide_ints)vpadalq_s16(even, vmull_s8(vshrn_n_s16(a, 8), vshrn_n_s16(b, 8)));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sums += ((wide_ints)((wide_bits)inputs << shift) >> 24) *
                ((wide_ints)((wide_bits)weights << shift) >> 24);
    return sums;
#endif
}
