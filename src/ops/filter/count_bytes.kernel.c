// Counts the levels in parts of the tiles of an 8-bit image.
#include "ops/filter/levels.kernel.h"

enum {
    COPIES = 4, // of each counter, since neighbouring pixels are often equal
    BATCH = 8   // loads that are under way at once
};

static inline int unit_count(const count_bytes_params *p) {
    return p->tiles.tile_width / p->unit_pixels * p->tiles.tile_height;
}

static inline uint4 load_unit(const count_bytes_params *p, int histogram, int wanted) {
    const tiling *tiles = &p->tiles;
    const image_size *size = &tiles->size;
    int number = histogram / size->channels;
    int row_units = tiles->tile_width / p->unit_pixels;
    int unit = min(wanted, unit_count(p) - 1);
    int x = number % tiles->across * row_units + unit % row_units;
    int y = reflect(number / tiles->across * tiles->tile_height + unit / row_units, size->height,
                    tiles->down * tiles->tile_height - size->height);
    if (p->unit_pixels == 4)
        return load_bits4(&p->image, y, x, 0);
    int column = reflect(x, size->width, tiles->across * tiles->tile_width - size->width);
    return splat_bits(
        load_sample(&p->image, y, column * size->channels + histogram % size->channels));
}

static inline uint4 gather_vector(const count_bytes_params *p, int outer, int group, int inner) {
    uint4 counts = splat_bits(0u);
    int first = inner * p->run;
    for (int k = 0; k < min(p->run, unit_count(p) - first); k++) {
        uint4 levels = load_unit(p, outer, first + k) - (uint)(4 * group);
        uint packed = 0u; // a byte for each of the four counts
        unrolled_for (int lane = 0; lane < p->unit_pixels; lane++)
            packed += levels[lane] < 4u ? 1u << (8u * levels[lane] & 31u) : 0u;
        counts += (uint4){packed, packed >> 8u, packed >> 16u, packed >> 24u} & 255u;
    }
    return counts;
}

// A block counts one part in shared memory, which must first be cleared by hand.
static out_of_line void run_block(const kernel_launch *launch, const void *params, int block,
                                  int thread) {
    const count_bytes_params *p = params;
    int threads = launch->variant.group_threads;
    int histogram = block / launch->output.layout.inner;
    int part = block % launch->output.layout.inner;
    unrolled_for (int first = 0; first < BYTE_LEVELS * COPIES; first += threads)
        write_counter(first + thread, 0u);
    barrier();
    int batch = min(divide_up(p->run, threads), BATCH);
    for (int first = 0; first < p->run; first += batch * threads) {
        uint4 units[BATCH];
        unrolled_for (int k = 0; k < batch; k++)
            units[k] = load_unit(p, histogram, part * p->run + first + k * threads + thread);
        unrolled_for (int k = 0; k < batch; k++) {
            int place = first + k * threads + thread;
            if (place < p->run && part * p->run + place < unit_count(p)) {
                unrolled_for (int lane = 0; lane < p->unit_pixels; lane++)
                    add_to_counter(known_below((int)units[k][lane], BYTE_LEVELS) * COPIES +
                                       thread % COPIES,
                                   1u);
            }
        }
    }
    barrier();
    if (thread < BYTE_GROUPS) {
        uint4 counts = splat_bits(0u);
        unrolled_for (int k = 0; k < 4 * COPIES; k++)
            counts[k / COPIES] += read_counter(known_below(thread, BYTE_GROUPS) * 4 * COPIES + k);
        store_bits4(&launch->output, histogram, thread, part, counts);
    }
}

#include "kernel/entry_vector.kernel.h"
