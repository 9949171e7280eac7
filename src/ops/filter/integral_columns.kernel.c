// Sums down the columns, or the diagonals, of the sums along an image's rows.
#include "ops/filter/integral.kernel.h"

enum {
    BATCH = 32 // rows whose loads are under way at once
};

// Past either end of a row, its sums stay as they are there.
static inline int shifted(const integral_columns_params *p, int x, int by) {
    return p->shear == 0 ? x : clamp(x + by, 0, p->terms.size.width);
}

static inline uint carried_in(const integral_columns_params *p, int run, int x, int channel) {
    if (p->gives_totals != 0 || p->run > p->rows)
        return 0u;
    return load_scalar(&p->carried, run * row_length(p) + x * p->terms.size.channels + channel);
}

static inline uint gather_element(const integral_columns_params *p, int index) {
    int y = index / row_length(p);
    int x = index % row_length(p) / p->terms.size.channels;
    int channel = index % p->terms.size.channels;
    int run = p->gives_totals != 0 ? y : y / p->run;
    int count = p->gives_totals != 0 ? p->run : y % p->run;
    uint sum = carried_in(p, run, shifted(p, x, p->shear * count), channel);
    for (int row = 0; row < count; row++)
        sum = add_sum(p->terms.is_float, sum,
                      term_at(p, run * p->run + row,
                              shifted(p, x, p->shear * (count - 1 - row) + p->offset), channel));
    return sum;
}

static inline void walk_down(const integral_columns_params *p, const tensor *output, int run,
                             int column) {
    int x = column / p->terms.size.channels;
    int channel = column % p->terms.size.channels;
    int batch = min(p->run, BATCH);
    uint sum = carried_in(p, run, x, channel);
    for (int first = 0; first < p->run; first += batch) {
        int y = run * p->run + first;
        uint terms[BATCH];
        unrolled_for (int row = 0; row < batch; row++)
            terms[row] = term_at(p, min(y + row, p->rows - 1), x, channel);
        unrolled_for (int row = 0; row < batch; row++) {
            if (p->gives_totals == 0 && y + row <= p->rows)
                store_scalar(output, (y + row) * row_length(p) + column, sum);
            sum = add_sum(p->terms.is_float, sum, terms[row]);
        }
    }
    if (p->gives_totals != 0)
        store_scalar(output, run * row_length(p) + column, sum);
}

// Without shear, a thread can walk down a run of one column, and load each term once.
static out_of_line void run_block(const kernel_launch *launch, const void *params, int block,
                                  int thread) {
    const integral_columns_params *p = params;
    const tensor *output = &launch->output;
    int across = divide_up(row_length(p), BLOCK_COLUMNS);
    for (int first = 0; first < BLOCK_COLUMNS; first += launch->variant.group_threads) {
        int column = block % across * BLOCK_COLUMNS + first + thread;
        if (column < row_length(p))
            walk_down(p, output, block / across, column);
    }
    if (block == 0 && output->layout.channels + thread < 4 * group_count(output))
        store_scalar(output, output->layout.channels + thread, 0u);
}

#include "kernel/entry_element.kernel.h"
