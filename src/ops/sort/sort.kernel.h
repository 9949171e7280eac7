#pragma once

#include "kernel/types.kernel.h"

// The lanes of an entry of a sorted row.
enum {
    ENTRY_KEY, // ascending as an int; for int32 in ascending order, the value itself
    ENTRY_POSITION,
    ENTRY_LANES
};

// The input has a sorted run for each `span` values of a row, cut to `kept` entries. With a span
// of 1 it is the values themselves.
typedef struct merge_params {
    tensor input;
    index_map map; // of the values
    int length;    // of a row of values
    int span;
    int kept;
    int halvings; // that a search in one run needs
    int is_float;
    uint flipped; // the bits of a key that are inverted
} merge_params;

// The output is [rows, length].
typedef struct find_key_params {
    tensor sorted;
    int length;
    int halvings;
    int gives_position; // rather than the entry's number
    int unused;         // fills the struct to its alignment
} find_key_params;

// The values and the output are [rows, entries, inner].
typedef struct fold_params {
    tensor values;
    tensor sorted;
    index_map map;
    int inner;
    int spacing;
    int terms;
    int operation;
} fold_params;

enum {
    SCATTER_REPLACES = -1
};

// Each map takes an index of the output. An element's update is `stride` further for each slot.
typedef struct scatter_params {
    tensor data;
    tensor slots;
    tensor updates;
    index_map data_map;
    index_map slots_map;
    index_map updates_map;
    int slot_count; // a slot out of range leaves the data as it is
    int stride;
    int operation;
    int unused; // fills the struct to its alignment
} scatter_params;
