// What following runs and making a table of them share.
#pragma once

#include "ops/micro/epilogue.h"
#include "ops/movement/runs.h"

enum {
    OFFSET_BITS = 28, // an entry of the table has the input's number above those
    FILLED = OC_MAX_KERNEL_INPUTS
};

typedef struct runs_job {
    oc_job job;
    epilogue ending;
    run_finder finder;
    const tensor *inputs;
    // By input, and then for the fill value and for zero.
    const char *starts[FILLED + 2];
    const char *ends[FILLED + 2];
    decoder decoders[FILLED + 2];
    uint fills[2][WIDE_LANES];
    bool has_only_words;
    int width;         // entries for each vector
    uint *table;       // in the order of the output's storage
    ptrdiff_t *shifts; // if it has only the first group: how many bytes further each one reads
} runs_job;

// A run as it lies in memory. With a `channel_step` it crosses lanes and groups, and has no `step`.
typedef struct lane_run {
    int input;
    int count;
    const char *address;
    ptrdiff_t step; // in elements
    int channel;
    int channel_step;
} lane_run;

// The run that starts at the output's element `index`, cut to `wanted`.
lane_run find_run(const runs_job *runs, int index, int wanted) IN_EACH_SET(find_run);
// Gives the job a table, if that pays for an output of this layout.
void consider_table(runs_job *runs, oc_scope *scope, tensor_layout layout)
    IN_EACH_SET(consider_table);

// In elements, from the run's first.
INLINED ptrdiff_t offset_in(const runs_job *runs, const lane_run *run, int position) {
    if (!run->channel_step)
        return position * run->step;
    int channel = run->channel + position * run->channel_step;
    return ((channel >> 2) - (run->channel >> 2)) * (ptrdiff_t)4 *
               runs->inputs[run->input].layout.inner +
           (channel & 3) - (run->channel & 3);
}
