// What every micro-kernel includes. docs/cpu.md says how to write one.
#pragma once

#include "base/numbers.h"
#include "kernel/job.h"
#include "simd/bytes.h"

// The one entry of NAME.micro.c. It runs once a plan, and so is built for size.
__attribute__((cold)) oc_prepare_function prepare_job __asm__(OC_MICRO_NAME "_" OC_SET_NAME);

// How much a part should keep in the first and in the second cache.
enum {
    NEAR_BYTES = 16 << 10,
    FAR_BYTES = WIDE_QUADS > 2 ? 400 << 10 : 160 << 10
};

static inline int groups_of(const tensor *t) {
    return (t->layout.channels + 3) / 4;
}

static inline int round_up(int64_t value, int multiple) {
    return (int)oc_round_up(value, multiple);
}

// Only a GPU's plan stores halves, and no micro-kernel takes them.
static inline bool has_halves(const oc_kernel_call *call) {
    for (int slot = 0; slot < oc_call_binding_count(call); slot++)
        if (oc_call_binding((oc_kernel_call *)call, slot)->format == FORMAT_HALF)
            return true;
    return false;
}

// A job whose grid is the output's groups, and one row of its `inner`. `cycles` are for a register.
static inline oc_job job_over_output(const oc_job_request *request, const char *method,
                                     oc_run_function *run, int64_t cycles) {
    const kernel_launch *launch = &request->call->launch;
    tensor_layout layout = launch->output.layout;
    return (oc_job){.method = method,
                    .run = run,
                    .outers = layout.outer,
                    .grid = {groups_of(&launch->output), 1, layout.inner},
                    .multiple = {layout.inner == 1 ? 16 : 1, 1, 16},
                    .is_over_pixels = true,
                    .shares_groups = layout.channels > layout.inner,
                    .cycles =
                        oc_layout_vectors(layout) * (cycles + launch->stage_count) / WIDE_QUADS};
}

// Parts of about that many pixels: whole rows, or pieces of one.
static inline void limit_pixels(oc_job *job, int64_t pixels) {
    job->most.rows = (int)oc_clamp(pixels / job->grid.columns, 1, job->grid.rows);
    job->most.columns = (int)oc_clamp(pixels, 1, job->grid.columns);
}

// Turns stored elements into the 32 bits that kernels see. Unlike their loads, it leaves the lanes
// past the last channel of a quantised tensor at some finite value.
typedef struct decoder {
    ptrdiff_t element_bytes;
    int flip; // makes a signed byte an unsigned one
    int zero;
    float scale; // 0 for integers
} decoder;

static inline decoder decoder_of(const tensor *t) {
    int flip = t->format == FORMAT_SIGNED_BYTE ? 128 : 0;
    return (decoder){t->format == FORMAT_WORD ? 4 : 1, flip, t->quantised.zero_point + flip,
                     t->quantised.scale};
}

#define WORD_DECODER ((decoder){.element_bytes = 4})

INLINED wide decode_bytes(decoder from, wide_ints bytes) {
    wide_ints levels = (bytes ^ from.flip) - from.zero;
    return from.scale != 0 ? ints_to_floats(levels) * from.scale : (wide)levels;
}

INLINED wide decode_wide(decoder from, const char *address) {
    return from.element_bytes == 4 ? load_wide(address) : decode_bytes(from, load_bytes(address));
}

INLINED float4 decode_quad(decoder from, const char *address) {
    if (from.element_bytes == 4)
        return load_quad(address);
    int words[WIDE_QUADS] = {0};
    memcpy(words, address, sizeof *words);
    return quad_at(decode_bytes(from, load_bytes(words)), 0);
}

INLINED void decode_element(decoder from, const char *address, void *word) {
    if (from.element_bytes == 4) {
        memcpy(word, address, 4);
        return;
    }
    int level = (*(const uint8_t *)address ^ from.flip) - from.zero;
    if (from.scale != 0)
        memcpy(word, &(float){(float)level * from.scale}, 4);
    else
        memcpy(word, &level, 4);
}

INLINED void decode_quads(decoder from, const char *source, char *target, int count) {
    ptrdiff_t step = 4 * from.element_bytes;
    if (count < WIDE_QUADS) {
        for (int i = 0; i < count; i++)
            store_quad(target + i * QUAD_BYTES, decode_quad(from, source + i * step));
        return;
    }
    int last = count - WIDE_QUADS;
    for (int i = 0; i < last; i += WIDE_QUADS)
        store_wide(target + i * QUAD_BYTES, decode_wide(from, source + i * step));
    store_wide(target + last * QUAD_BYTES, decode_wide(from, source + last * step));
}
