// Moves elements on the CPU, for kernels that can say where each run of their output comes from.
#pragma once

#include "ops/micro/micro.h"

// Elements that are neighbours in the output's row-major order, and evenly spaced in an input's.
typedef struct source_run {
    int input; // -1 for the fill value
    int index;
    int stride;
    int count;
} source_run;

// The run that starts at the output's element `index`. It need be no longer than `wanted`.
typedef source_run locate_function(const void *params, int index, int wanted);

typedef struct run_finder {
    locate_function *locate;
    uint fill;
    bool is_settled;  // it gives the same in every run, so a table can take its place
    bool keeps_quads; // each vector of the output is one of an input
    // It has one input, and a source's index is a sum of two: for the channel and for the pixel.
    bool is_separable;
    bool is_slow; // `locate` looks at each element
} run_finder;

oc_job *prepare_runs(const oc_job_request *request, run_finder finder) IN_EACH_SET(prepare_runs);

// As map_index, with the rest of the last axis.
static inline source_run run_in_map(const index_map *map, int index) {
    int last = map->rank - 1;
    int position = last > 0 ? index % map->shape[last] : index;
    source_run run = {.index = map->offset + position * map->stride[last],
                      .stride = map->stride[last],
                      .count = map->shape[last] - position};
    for (int axis = last - 1; axis >= 0; axis--) {
        index /= map->shape[axis + 1];
        run.index += (axis > 0 ? index % map->shape[axis] : index) * map->stride[axis];
    }
    return run;
}
