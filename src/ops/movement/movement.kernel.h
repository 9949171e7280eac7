#pragma once

#include "kernel/types.kernel.h"

typedef struct remap_params {
    tensor input;
    index_map map;
} remap_params;

enum {
    MAX_JOINED = 8
};

// Along the joined axis, input k covers ends[k - 1] up to ends[k].
typedef struct join_params {
    tensor inputs[MAX_JOINED];
    index_map maps[MAX_JOINED];
    int ends[MAX_JOINED];
    int count;
    int inner; // elements from one position of the axis to the next
} join_params;

// The data is [outer, length, inner], and the output [outer, index_count, inner].
typedef struct take_params {
    tensor data;
    tensor indices;
    index_map data_map;
    index_map indices_map;
    int length;
    int inner;
    int index_count;
    int unused; // fills the struct to its alignment
} take_params;
