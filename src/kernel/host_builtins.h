// The rest of the kernel language's built-in functions, for the host compiler.
#pragma once

#include "kernel/host_maths.h"

#include <fp16.h>
#include <stddef.h>

// For a large function, of which the host should have one copy. A shader inlines every call.
#ifdef _OPENACC
// A directive cannot follow `static`, so an idle declaration uses that word up.
#define out_of_line                                                                                \
    int idle_declaration __attribute__((unused));                                                  \
    _Pragma("acc routine seq") static __attribute__((noinline, flatten))
#else
#define out_of_line __attribute__((noinline, unused))
#endif

static inline uint pack_halves(float low, float high) {
    return (uint)fp16_ieee_from_fp32_value(low) | (uint)fp16_ieee_from_fp32_value(high) << 16;
}

static inline float unpack_low_half(uint pair) {
    return fp16_ieee_to_fp32_value((uint16_t)pair);
}

static inline float unpack_high_half(uint pair) {
    return fp16_ieee_to_fp32_value((uint16_t)(pair >> 16));
}

// Promises that 0 <= value < bound.
static inline int known_below(int value, int bound) {
    (void)bound;
    return value;
}

// On the host a model's weights may be unaligned. An accelerator would load those byte by byte, and
// has only copies.
#ifdef _OPENACC
typedef uint stored_word;
typedef uint4 stored_vector __attribute__((may_alias));
#else
typedef uint stored_word __attribute__((aligned(1), may_alias));
typedef uint4 stored_vector __attribute__((aligned(1), may_alias));
#endif

// Item `index` of an array whose items are 1, 2 or 4 words; the other lanes are zero.
static inline uint4 read_buffer(tensor_memory memory, int words, int index) {
    if (words == 4)
        return ((const stored_vector *)memory.address)[index];
    const stored_word *item = (const stored_word *)memory.address + (size_t)index * words;
    return (uint4){item[0], words == 2 ? item[1] : 0, 0, 0};
}

static inline void write_buffer(tensor_memory memory, int words, int index, uint4 item) {
    if (words == 4)
        ((stored_vector *)memory.address)[index] = item;
    else
        for (int word = 0; word < words; word++)
            ((stored_word *)memory.address)[(size_t)index * words + word] = item[word];
}

// The host has no textures and runs no cooperative kernel: it only checks such code.
enum {
    HAS_TEXTURES = 0,
    HAS_FEATURES = 0
};
uint4 read_texture(tensor_memory memory, int x, int y, int layer);
void write_texture(int x, int y, uint4 lanes);
void write_target(int target, uint4 texel);
uint4 read_shared(int index);
void write_shared(int index, uint4 value);
uint read_counter(int index);
void write_counter(int index, uint value);
void add_to_counter(int index, uint value);
void barrier(void);
uint4 shuffle_bits4(uint4 bits, int flipped);
int dot_bytes(uint a, uint b);
void load_left_matrix(int left, int index, int stride);
void load_right_matrix(int right, int index, int stride);
void multiply_matrices(int sum, int left, int right);
void store_matrix(int sum, int index, int stride);
