#pragma once

#include "kernel/types.kernel.h"
#include "ops/window.kernel.h"

typedef struct pool_params {
    tensor input;
    sliding_window window;
    int operation; // OP_ADD for an average
    uint identity;
    int first_tap; // a pass may cover part of the window
    int tap_count;
    // An average divides by the number of taps that fall in this box, or by 1 if none does.
    int counted_from[3];
    int counted_to[3];
} pool_params;

typedef struct pool_indices_params {
    tensor input;
    sliding_window window;
    int is_float;
    int is_column_major; // within one channel
} pool_indices_params;
