// Sums along the rows of an image, at every fourth pixel.
#include "ops/filter/integral.kernel.h"

static inline uint sum_of_lanes(int is_float, uint4 lanes) {
    return add_sum(is_float, add_sum(is_float, lanes[0], lanes[1]),
                   add_sum(is_float, lanes[2], lanes[3]));
}

static inline uint4 line_terms(const integral_rows_params *p, int line, int quad) {
    int channels = p->terms.size.channels;
    return four_terms(&p->image, &p->terms, line / channels, quad, line % channels);
}

// Four sums of four pixels each. Nothing reads a sum that takes in pixels past the row's end.
static inline uint4 quad_sums(const integral_rows_params *p, int line, int vector) {
    uint4 sums = splat_bits(0u);
    unrolled_for (int lane = 0; lane < 4; lane++)
        sums[lane] = sum_of_lanes(p->terms.is_float, line_terms(p, line, 4 * vector + lane));
    return sums;
}

static inline uint4 run_on_from(int is_float, uint start, uint4 sums) {
    uint4 running = splat_bits(start);
    unrolled_for (int lane = 1; lane < 4; lane++)
        running[lane] = add_sum(is_float, running[lane - 1], sums[lane - 1]);
    return running;
}

static inline uint4 gather_vector(const integral_rows_params *p, int outer, int group, int inner) {
    (void)outer;
    (void)inner;
    int is_float = p->terms.is_float;
    int line = group / p->terms.row_vectors;
    int vector = group % p->terms.row_vectors;
    if (p->is_local != 0)
        return quad_sums(p, line, vector);
    uint4 before = splat_bits(0u);
    for (int quad = 0; quad < 4 * vector; quad++)
        before = add_sums(is_float, before, line_terms(p, line, quad));
    return run_on_from(is_float, sum_of_lanes(is_float, before), quad_sums(p, line, vector));
}

// A block takes four lines, one in each lane of its scans.
static out_of_line void run_block(const kernel_launch *launch, const void *params, int block,
                                  int thread) {
    const integral_rows_params *p = params;
    int is_float = p->terms.is_float;
    int threads = launch->variant.group_threads;
    int lines = p->terms.size.height * p->terms.size.channels;
    uint4 carried = splat_bits(0u);
    for (int first = 0; first < p->terms.row_vectors; first += threads) {
        int vector = first + thread;
        uint4 sums[4];
        uint4 own = splat_bits(0u);
        unrolled_for (int k = 0; k < 4; k++) {
            sums[k] = quad_sums(p, min(4 * block + k, lines - 1), vector);
            own[k] = sum_of_lanes(is_float, sums[k]);
        }
        uint4 total;
        uint4 before = scan_block(is_float, thread, threads, own, &total);
        before = add_sums(is_float, carried, before);
        carried = add_sums(is_float, carried, total);
        unrolled_for (int k = 0; k < 4; k++) {
            if (4 * block + k < lines && vector < p->terms.row_vectors)
                store_bits4(&launch->output, 0, (4 * block + k) * p->terms.row_vectors + vector, 0,
                            run_on_from(is_float, before[k], sums[k]));
        }
    }
}

#include "kernel/entry_vector.kernel.h"
