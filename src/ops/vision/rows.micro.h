// What the micro-kernels for images share. Their loops have no tails: they go past a row's end, by
// at most OVERRUN bytes, and only where that would do harm is the row a copy in scratch memory.
#pragma once

#include "kernel/access.kernel.h"
#include "ops/micro/micro.h"
#include "simd/pixels.h"

enum {
    STRIP = 4 * WIDE_LANES,
    OVERRUN = 4 * STRIP
};

// A job over `count` independent items, which are its grid's rows.
static inline oc_job row_job(const oc_job_request *request, oc_run_function *run, int count,
                             int64_t cycles_each) {
    return (oc_job){.method = "rows",
                    .run = run,
                    .outers = 1,
                    .grid = {1, count, 1},
                    .follows_memory = request->call->launch.operand_count == 0,
                    .cycles = count * cycles_each};
}

// The same, for a micro-kernel that keeps nothing else and takes no epilogue.
static inline oc_job *job_over_items(const oc_job_request *request, oc_run_function *run, int count,
                                     int64_t cycles_each, size_t scratch_bytes) {
    if (request->call->launch.stage_count > 0)
        return NULL;
    oc_job *job = OC_NEW(request->scope, oc_job, 1);
    *job = row_job(request, run, count, cycles_each);
    oc_reserve_scratch(job, scratch_bytes);
    return job;
}

// Of a tensor's binding.
static inline bool is_settled(const oc_job_request *request, int slot) {
    return request->settled >> slot & 1;
}

static inline int sample_bytes(const tensor *image) {
    return image->format == FORMAT_WORD ? 4 : 1;
}

static inline ptrdiff_t row_stride(const tensor *image) {
    return groups_of(image) * oc_vector_bytes(image);
}

static inline uint8_t *byte_row(const tensor *image, int y) {
    return (uint8_t *)image->memory.address + y * row_stride(image);
}

static inline void clear_row_end(const tensor *image, int y) {
    uint8_t *end = byte_row(image, y + 1);
    for (int spare = -image->layout.channels & 3, i = 1; i <= spare * sample_bytes(image); i++)
        end[-i] = 0;
}

// Scratch memory for a row of that many bytes.
static inline size_t spare_bytes(ptrdiff_t span) {
    return oc_whole_lines(span + 2 * OVERRUN);
}

typedef struct source_rows {
    const uint8_t *bytes;
    const uint8_t *tail; // a copy of those from `tail_start` on
    ptrdiff_t tail_start;
    ptrdiff_t stride;
} source_rows;

// For reading at most `span` bytes from each place.
static inline source_rows open_source(const tensor *image, ptrdiff_t span, char *spare) {
    ptrdiff_t total = image->layout.outer * row_stride(image);
    ptrdiff_t start = (ptrdiff_t)oc_max(total - span - OVERRUN, 0);
    const uint8_t *bytes = image->memory.address;
    return (source_rows){bytes, memcpy(spare, bytes + start, total - start), start,
                         row_stride(image)};
}

INLINED const uint8_t *source_at(const source_rows *source, ptrdiff_t offset) {
    return offset < source->tail_start ? source->bytes + offset
                                       : source->tail + (offset - source->tail_start);
}

INLINED const uint8_t *source_row(const source_rows *source, int y) {
    return source_at(source, y * source->stride);
}

// A part writes its rows in order, and closes each.
static inline uint8_t *open_row(const tensor *image, const oc_part *part, int y, char *spare) {
    bool has_room = (part->row + part->size.rows - y - 1) * row_stride(image) >= OVERRUN;
    return has_room ? byte_row(image, y) : (uint8_t *)spare;
}

static inline void close_row(const tensor *image, int y, const uint8_t *row) {
    if (row != byte_row(image, y))
        memcpy(byte_row(image, y), row, row_stride(image));
    clear_row_end(image, y);
}

// Stores the first `count` bytes of a register, or all of it.
INLINED void store_at_most(uint8_t *address, wide_ints value, ptrdiff_t count) {
    if (count >= WIDE_BYTES) {
        store_ints(address, value);
    } else {
        wide_ints copy = value;
        memcpy(address, &copy, count);
    }
}
