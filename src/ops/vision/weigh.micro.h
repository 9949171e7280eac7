// The sums of weigh.kernel.h, for a band of WIDE_LANES output rows and a chunk of columns. Rows are
// summed first, and then transposed, so that a lane is a row. A sum along the rows is then as plain
// as one down the columns, whatever the taps and the channels.
#pragma once

#include "ops/micro/epilogue.h"
#include "ops/vision/rows.micro.h"
#include "ops/vision/taps.kernel.h"

enum {
    FIRST_WEIGHT = 4,        // in an entry of the table
    MOST_CHUNK_SAMPLES = 256 // of the output, counting a pixel as `lanes`
};

typedef struct weighing {
    oc_job job;
    epilogue ending;
    const tensor *input;
    const tap_reader *reader;
    const int *table;
    int width;        // of the output
    int lanes;        // registers of the sums that a pixel has
    int column_shift; // 0 for floats
    int chunk_pixels;
    // Where taps lie far apart, those of each column are first copied into a row of units.
    int unit;
    int *starts; // for each column, the first sample that it reads
    int *places; // and where that is in its chunk's lines
    int *spans;  // for each chunk, the first sample that it reads and how many
    size_t tail_at;
    size_t units_at;
    size_t lines_at;
    size_t sums_at;
    size_t rows_at;
} weighing;

// Takes a chunk's sums, `lanes` for each of `count` pixels from x on, which it may change.
// `is_filled` is set in the lanes of rows that have the fill value.
typedef void sum_taker(const weighing *own, const oc_part *band, int x, int count, wide *sums,
                       wide_ints is_filled);

// The tensors are the kernel's first two. Null if the table is not known yet.
weighing *prepare_weighing(const oc_job_request *request, oc_run_function *run,
                           const tap_reader *reader, int width, int height, int lanes,
                           int column_shift) IN_EACH_SET(prepare_weighing);
void weigh_part(const weighing *own, const oc_part *part, char *scratch, sum_taker *take)
    IN_EACH_SET(weigh_part);
// Transposes `count` registers, and passes each row's to the epilogue. They go to a row of an image
// from the sample `first` on, or if the output has one `outer` and several `inner`, to its pixels.
void finish_sums(const weighing *own, const oc_part *band, int first, int count, wide *sums)
    IN_EACH_SET(finish_sums);

static inline const int *tap_entry(const int *table, const axis_taps *taps, int position) {
    return table + 4 * (taps->first_entry + (ptrdiff_t)position * taps->entry_vectors);
}

static inline bool is_filled_column(const weighing *own, int x) {
    return *tap_entry(own->table, &own->reader->columns, x) < 0;
}
