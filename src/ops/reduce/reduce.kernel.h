#pragma once

#include "kernel/types.kernel.h"

enum {
    TERM_VALUE,
    TERM_ABSOLUTE,
    TERM_SQUARE,
    TERM_EXP,
    // An element's position if it equals the centre, else 0.
    TERM_POSITION,
    TERM_POSITION_FROM_END,
};

typedef struct reduce_params {
    tensor input;
    tensor centre; // bound if is_centred; it repeats over what is joined
    int operation;
    uint identity;
    // Along `inner`, output i joins this many positions from i * length on. With 0 it joins the
    // channels instead, and the output has one.
    int length;
    int is_centred;
    int term;
    int term_operation; // which computes the term for the input's type
} reduce_params;

typedef struct scan_params {
    tensor input;
    tensor carried; // for each run, all before it joined; bound if there are several
    int operation;
    uint identity;
    int length; // of a run
    int is_exclusive;
} scan_params;
