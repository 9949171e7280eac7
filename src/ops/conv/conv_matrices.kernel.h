// Convolution on a matrix unit, for input and weights in halves: (pixels x terms) times (terms x
// output channels), where the terms run over taps and then input channels. A work-group copies a
// chunk of both into shared memory, and fetches the next one while its subgroups multiply.
//
// Here a variant counts matrices instead of vectors, and subgroups instead of threads.
#pragma once

#include "kernel/entry_tile.kernel.h"
#include "ops/conv/conv.kernel.h"
#include "ops/window_position.kernel.h"

// Shared memory is counted in items of eight halves or four floats. Its rows have one spare item,
// so that a column falls into different banks.
typedef struct matrix_block {
    int threads;
    int pixels;
    int octets; // of output channels
    int pairs;  // of input vectors, in one chunk
    int weights_start;
    int first_pixel;
    int first_group;
} matrix_block;

typedef struct fetched_chunk {
    uint4 input[MAX_MATRIX_FETCHES];
    uint4 weights[MAX_MATRIX_FETCHES][2];
} fetched_chunk;

// Term `vector` of the sum at one pixel, as two words.
static inline uint4 fetch_input(const conv_params *p, const matrix_block *block, int outer,
                                const int corner[3], int vector) {
    const sliding_window *window = &p->window;
    int vectors = p->weights.layout.inner / 4;
    int tap = min(vector, vectors - 1) / p->span.count;
    int row = tap / window->size[2];
    int position;
    bool inside = locate_tap(window, corner, row / window->size[1], row % window->size[1],
                             tap % window->size[2], &position);
    int group =
        input_group(&p->span, block->first_group) + min(vector, vectors - 1) % p->span.count;
    uint4 words =
        load_halves4(&p->input, input_outer(&p->span, outer, block->first_group), group, position);
    return inside && vector < vectors ? words : splat_bits(0u);
}

// A thread keeps to one pixel of the input, and to neighbouring terms of the weights.
static inline void fetch_chunk(const conv_params *p, const matrix_block *block, int thread,
                               int outer, const int corner[3], int chunk, fetched_chunk *fetched) {
    int pair_step = block->threads / block->pixels;
    unrolled_for (int i = 0; i < divide_up(block->pairs, pair_step); i++) {
        int pair =
            chunk * block->pairs + min(thread / block->pixels + i * pair_step, block->pairs - 1);
        uint4 low = fetch_input(p, block, outer, corner, 2 * pair);
        uint4 high = fetch_input(p, block, outer, corner, 2 * pair + 1);
        fetched->input[i] = (uint4){low[0], low[1], high[0], high[1]};
    }
    int couples = 4 * block->pairs; // of terms
    int all_couples = p->weights.layout.inner / 2;
    unrolled_for (int i = 0; i < divide_up(couples * block->octets, block->threads); i++) {
        int item = min(thread + i * block->threads, couples * block->octets - 1);
        int couple = chunk * couples + item % couples;
        unrolled_for (int side = 0; side < 2; side++) {
            int group =
                min(block->first_group + item / couples * 2 + side, group_count(&p->weights) - 1);
            uint4 words = load_halves8(&p->weights, group, min(couple, all_couples - 1));
            fetched->weights[i][side] = couple < all_couples ? words : splat_bits(0u);
        }
    }
}

static inline void share_chunk(const matrix_block *block, int thread,
                               const fetched_chunk *fetched) {
    int pair_step = block->threads / block->pixels;
    unrolled_for (int i = 0; i < divide_up(block->pairs, pair_step); i++) {
        int pair = thread / block->pixels + i * pair_step;
        if (pair < block->pairs)
            write_shared(thread % block->pixels * (block->pairs + 1) +
                             known_below(pair, block->pairs),
                         fetched->input[i]);
    }
    int couples = 4 * block->pairs;
    unrolled_for (int i = 0; i < divide_up(couples * block->octets, block->threads); i++) {
        int item = thread + i * block->threads;
        uint4 low = fetched->weights[i][0];
        uint4 high = fetched->weights[i][1];
        if (item < couples * block->octets) {
            int row = item % couples * 2;
            int index = block->weights_start + row * (block->octets + 1) +
                        known_below(item / couples, block->octets);
            write_shared(index, (uint4){low[0], low[1], high[0], high[1]});
            write_shared(index + block->octets + 1, (uint4){low[2], low[3], high[2], high[3]});
        }
    }
}

// `row` and `column` are where the subgroup's tile begins in the block, in pixels and channels.
static inline void multiply_chunk(const kernel_variant *variant, const matrix_block *block, int row,
                                  int column, int slice) {
    const matrix_unit *unit = &variant->matrix;
    unrolled_for (int turn = 0; turn < variant->unroll; turn++) {
        int term = (slice * variant->unroll + turn) * unit->depth;
        unrolled_for (int i = 0; i < variant->tile_pixels; i++)
            load_left_matrix(i, (row + i * unit->rows) * (block->pairs + 1) + term / 8,
                             block->pairs + 1);
        unrolled_for (int j = 0; j < variant->tile_groups; j++) {
            load_right_matrix(j,
                              block->weights_start + term * (block->octets + 1) + column / 8 +
                                  j * unit->columns / 8,
                              block->octets + 1);
            unrolled_for (int i = 0; i < variant->tile_pixels; i++)
                multiply_matrices(i * variant->tile_groups + j, i, j);
        }
    }
}

static inline void store_results(const kernel_launch *launch, const matrix_block *block,
                                 int thread) {
    const tensor *output = &launch->output;
    int groups = 2 * block->octets;
    int group_step = block->threads / block->pixels;
    int pixel = block->first_pixel + thread % block->pixels;
    int outer = min(pixel, pixel_count(output) - 1) / output->layout.inner;
    int inner = min(pixel, pixel_count(output) - 1) % output->layout.inner;
    uint4 results[MAX_MATRIX_RESULTS];
    unrolled_for (int i = 0; i < divide_up(groups, group_step); i++) {
        int own = min(thread / block->pixels + i * group_step, groups - 1);
        int index = thread % block->pixels * (groups + 1) + own;
        float4 sum = from_bits4(read_shared(index));
        unrolled_for (int slice = 1; slice < launch->variant.slices; slice++)
            sum += from_bits4(read_shared(index + slice * block->pixels * (groups + 1)));
        results[i] =
            finish_vector(launch, outer, min(block->first_group + own, group_count(output) - 1),
                          inner, to_bits4(sum));
    }
    unrolled_for (int i = 0; i < divide_up(groups, group_step); i++) {
        int own = thread / block->pixels + i * group_step;
        if (own < groups && block->first_group + own < group_count(output) &&
            pixel < pixel_count(output))
            store_bits4(output, outer, block->first_group + own, inner, results[i]);
    }
}

static inline void run_matrices(const kernel_launch *launch, const void *params, int block_index,
                                int thread) {
    const conv_params *p = params;
    const kernel_variant *variant = &launch->variant;
    const matrix_unit *unit = &variant->matrix;
    matrix_block block;
    block.threads =
        variant->pixel_threads * variant->group_threads * variant->slices * unit->threads;
    block.pixels = variant->pixel_threads * variant->tile_pixels * unit->rows;
    block.octets = variant->group_threads * variant->tile_groups * unit->columns / 8;
    block.pairs = variant->slices * variant->unroll * unit->depth / 8;
    block.weights_start = block.pixels * (block.pairs + 1);
    int blocks_across = divide_up(pixel_count(&launch->output), block.pixels);
    block.first_pixel = block_index % blocks_across * block.pixels;
    block.first_group = block_index / blocks_across * block.octets * 2;

    int subgroup = thread / unit->threads;
    int row = subgroup % variant->pixel_threads * variant->tile_pixels * unit->rows;
    int column = subgroup / variant->pixel_threads % variant->group_threads * variant->tile_groups *
                 unit->columns;
    int slice = subgroup / (variant->pixel_threads * variant->group_threads);
    int pixel = min(block.first_pixel + thread % block.pixels, pixel_count(&launch->output) - 1);
    int outer = pixel / launch->output.layout.inner;
    int corner[3];
    window_corner(&p->window, pixel % launch->output.layout.inner, corner);

    fetched_chunk fetched;
    fetch_chunk(p, &block, thread, outer, corner, 0, &fetched);
    for (int chunk = 1; chunk < divide_up(p->weights.layout.inner, 8 * block.pairs); chunk++) {
        share_chunk(&block, thread, &fetched);
        barrier();
        fetch_chunk(p, &block, thread, outer, corner, chunk, &fetched);
        multiply_chunk(variant, &block, row, column, slice);
        barrier();
    }
    share_chunk(&block, thread, &fetched);
    barrier();
    multiply_chunk(variant, &block, row, column, slice);
    barrier();

    int stride = 2 * block.octets + 1;
    unrolled_for (int i = 0; i < variant->tile_pixels; i++)
        unrolled_for (int j = 0; j < variant->tile_groups; j++)
            store_matrix(i * variant->tile_groups + j,
                         (slice * block.pixels + row + i * unit->rows) * stride + column / 4 +
                             j * unit->columns / 4,
                         stride);
    barrier();
    store_results(launch, &block, thread);
}
