#pragma once

#include "kernel/types.kernel.h"

// An offset that stands for the fill value.
enum {
    NO_SOURCE = -1073741824
};

// A negative index counts from the end, and one out of range is clamped.
static inline int wrap_index(int index, int length) {
    int position = index < 0 ? index + length : index;
    return position < 0 ? 0 : position < length ? position : length - 1;
}

typedef struct remap_lookup {
    index_map map;
    int length; // of the axis that it indexes; 0 if it holds offsets
    int stride;
} remap_lookup;

// An axis of the output whose positions come in fours from the lanes of one vector.
typedef struct lane_axis {
    int count;
    int inner; // elements from one position to the next; 0 if there is no such axis
} lane_axis;

// Whether each vector of an output with that layout is one of the input.
static inline bool keeps_vectors(const lane_axis *lanes, int channels, int inner) {
    return inner == lanes->inner &&
           (channels == lanes->count || (channels | lanes->count) % 4 == 0);
}

typedef struct remap_params {
    tensor input;
    tensor indices; // bound only if there are lookups
    index_map map;
    remap_lookup lookups[MAX_MAP_RANK];
    int lookup_count;
    uint fill;
    lane_axis lanes;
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
