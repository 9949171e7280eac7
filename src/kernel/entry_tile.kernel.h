// The entry points of a gather kernel that has defined
//     void gather(const PARAMS *p, const tile *t, tile_values *out)
#pragma once

#include "kernel/gather.kernel.h"

// Before clamping, a tile covers pixel + i * pixel_step and group + j.
typedef struct tile_origin {
    int pixel;
    int pixel_step;
    int group;
    int slice;
} tile_origin;

static inline void place_tile(const kernel_launch *launch, const tile_origin *origin, tile *t) {
    const tensor *output = &launch->output;
    t->layout.outer = output->layout.outer;
    t->layout.channels = output->layout.channels;
    t->layout.inner = output->layout.inner;
    t->pixels = launch->variant.tile_pixels;
    t->groups = launch->variant.tile_groups;
    t->slice = origin->slice;
    t->slices = launch->variant.slices;
    t->unroll = launch->variant.unroll;
    t->has_byte_dots = HAS_FEATURES != 0 && launch->features.has_byte_dots != 0;
    unrolled_for (int i = 0; i < t->pixels; i++) {
        int pixel = min(origin->pixel + i * origin->pixel_step, pixel_count(output) - 1);
        t->outer[i] = pixel / output->layout.inner;
        t->inner[i] = pixel % output->layout.inner;
    }
    unrolled_for (int j = 0; j < t->groups; j++)
        t->group[j] = min(origin->group + j, group_count(output) - 1);
}

// Applies the epilogue and clears the lanes past the last channel.
static inline uint4 finish_vector(const kernel_launch *launch, int outer, int group, int inner,
                                  uint4 computed) {
    uint4 value = computed;
    uint4 kept = computed;
    unrolled_for (int i = 0; i < launch->stage_count; i++) {
        const epilogue_stage *stage = &launch->stages[i];
        value = apply_stage(stage, &launch->operands[max(stage->operand, 0)], outer, group, inner,
                            value, &kept);
    }
    return clear_spare_lanes(&launch->output, group, value);
}

// All of a tile is finished before any of it is stored, so that the operands' loads overlap.
static inline void compute_tile(const kernel_launch *launch, const void *params, const tile *t,
                                tile_values *values) {
    gather(params, t, values);
    unrolled_for (int j = 0; j < t->groups; j++)
        unrolled_for (int i = 0; i < t->pixels; i++)
            values->at[i][j] =
                finish_vector(launch, t->outer[i], t->group[j], t->inner[i], values->at[i][j]);
}

// Neighbouring threads take neighbouring pixels, so that their loads and stores combine.
static inline void locate_thread(const kernel_launch *launch, int block, int thread,
                                 tile_origin *origin) {
    const kernel_variant *variant = &launch->variant;
    int block_pixels = variant->pixel_threads * variant->tile_pixels;
    int blocks_across = divide_up(pixel_count(&launch->output), block_pixels);
    int row = thread / variant->pixel_threads;
    origin->pixel = block % blocks_across * block_pixels + thread % variant->pixel_threads;
    origin->pixel_step = variant->pixel_threads;
    origin->group =
        (block / blocks_across * variant->group_threads + row % variant->group_threads) *
        variant->tile_groups;
    origin->slice = row / variant->group_threads;
}

static inline void run_gather(const kernel_launch *launch, const void *params, int block,
                              int thread) {
    const tensor *output = &launch->output;
    tile_origin origin;
    locate_thread(launch, block, thread, &origin);
    if (origin.pixel >= pixel_count(output) || origin.group >= group_count(output))
        return;
    tile t;
    tile_values values;
    place_tile(launch, &origin, &t);
    compute_tile(launch, params, &t, &values);
    unrolled_for (int j = 0; j < t.groups; j++) {
        unrolled_for (int i = 0; i < t.pixels; i++) {
            if (origin.pixel + i * origin.pixel_step < pixel_count(output) &&
                origin.group + j < group_count(output))
                store_bits4(output, t.outer[i], t.group[j], t.inner[i], values.at[i][j]);
        }
    }
}

static inline uint4 encode_texel(const tensor *output, const tile_values *values, int i, int j) {
    int words = output->format == FORMAT_WORD ? 4 : output->format == FORMAT_HALF ? 2 : 1;
    uint4 texel = splat_bits(0u);
    unrolled_for (int part = 0; part < output->texture.texel_groups; part++) {
        uint4 encoded = encode_vector(output->format, values->at[i][j + part]);
        unrolled_for (int word = 0; word < words; word++)
            texel[part * words + word] = encoded[word];
    }
    return texel;
}

// One fragment computes one tile, and each of its texels goes to its own render target. Rows are
// counted through all pages. This is the inverse of read_texel.
static inline void run_fragment(const kernel_launch *launch, const void *params, int row,
                                int column) {
    const tensor *output = &launch->output;
    const kernel_variant *variant = &launch->variant;
    int texel = row * output->texture.width + column;
    int pixel_tiles = divide_up(pixel_count(output), variant->tile_pixels);
    tile_origin origin;
    origin.pixel = texel % pixel_tiles;
    origin.pixel_step = pixel_tiles;
    origin.group = texel / pixel_tiles * variant->tile_groups;
    origin.slice = 0;
    if (variant->tile_pixels * variant->tile_groups == 1) {
        int inner = output->layout.inner;
        origin.pixel = texel / (inner * group_count(output)) * inner + texel % inner;
        origin.group = texel / inner % group_count(output);
    }
    tile t;
    tile_values values;
    place_tile(launch, &origin, &t);
    compute_tile(launch, params, &t, &values);
    unrolled_for (int i = 0; i < t.pixels; i++)
        unrolled_for (int j = 0; j < t.groups; j += output->texture.texel_groups)
            write_target((i * t.groups + j) / output->texture.texel_groups,
                         encode_texel(output, &values, i, j));
}

#include <kernel/host_entry.h>
