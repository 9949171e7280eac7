// A norm or a softmax in one step: one or two statistics of each row, and their use on its
// elements. A row is all the channels of a pixel, or all the positions of a group.
#include "ops/reduce/rows.kernel.h"
#include "ops/reduce/join.kernel.h"

static inline bool joins_channels(const rows_params *p) {
    return p->statistics[0].reduction.length == 0;
}

static inline uint4 apply_stages(const row_stages *stages, const uint4 found[2], uint4 given) {
    uint4 value = given;
    unrolled_for (int i = 0; i < stages->count; i++) {
        const epilogue_stage *stage = &stages->items[i];
        uint4 other =
            stage->operand >= 0 ? found[max(stage->operand, 0)] : splat_bits(stage->constant);
        value = apply4(stage->operation, stage->reversed != 0 ? other : value,
                       stage->reversed != 0 ? value : other);
    }
    return value;
}

static inline uint4 gather_vector(const rows_params *p, int outer, int group, int inner) {
    uint4 found[2];
    found[0] = splat_bits(0u);
    found[1] = splat_bits(0u);
    unrolled_for (int k = 0; k < p->statistic_count; k++) {
        const row_statistic *statistic = &p->statistics[k];
        found[k] = apply_stages(&statistic->ending, found,
                                join_slice(&statistic->reduction, &p->input, found[0], 0, 1, outer,
                                           group, joins_channels(p) ? inner : 0));
    }
    return apply_stages(&p->use, found, load_bits4(&p->input, outer, group, inner));
}

#include "kernel/entry_vector.kernel.h"

// The threads of a row share out its terms. Neighbouring threads read neighbouring vectors.
static out_of_line void run_block(const kernel_launch *launch, const void *params, int block,
                                  int thread) {
    const rows_params *p = params;
    const tensor *input = &p->input;
    int threads = launch->variant.group_threads;
    int slices = threads / p->block_rows;
    bool rows_are_near = joins_channels(p) && input->layout.inner > 1;
    int slice_step = rows_are_near ? p->block_rows : 1;
    int slice = thread / slice_step % slices;
    int own_row = rows_are_near ? thread % p->block_rows : thread / slices;
    int across = joins_channels(p) ? input->layout.inner : group_count(input);
    int wanted = block * p->block_rows + own_row;
    int row = min(wanted, input->layout.outer * across - 1);
    int outer = row / across;
    int place = row % across;

    uint4 found[2];
    found[0] = splat_bits(0u);
    found[1] = splat_bits(0u);
    unrolled_for (int k = 0; k < p->statistic_count; k++) {
        const reduce_params *reduction = &p->statistics[k].reduction;
        write_shared(k * threads + thread, join_slice(reduction, input, found[0], slice, slices,
                                                      outer, place, joins_channels(p) ? place : 0));
        barrier();
        int first = k * threads + own_row * (rows_are_near ? 1 : slices);
        uint4 total = read_shared(first);
        for (int other = 1; other < slices; other++)
            total = apply4(reduction->operation, total, read_shared(first + other * slice_step));
        found[k] = apply_stages(&p->statistics[k].ending, found, total);
    }

    int terms = joins_channels(p) ? group_count(input) : input->layout.inner;
    for (int first = 0; first < terms; first += slices) {
        int group = joins_channels(p) ? first + slice : place;
        int inner = joins_channels(p) ? place : first + slice;
        if (first + slice < terms && wanted == row) {
            uint4 value = apply_stages(&p->use, found, load_bits4(input, outer, group, inner));
            store_bits4(&launch->output, outer, group, inner,
                        finish_vector(launch, outer, group, inner, value));
        }
    }
}
