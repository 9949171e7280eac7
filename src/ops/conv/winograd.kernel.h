#pragma once

#include "kernel/types.kernel.h"
#include "ops/window.kernel.h"

enum {
    WINOGRAD_WEIGHTS,
    WINOGRAD_INPUT,
    WINOGRAD_OUTPUT
};

// Transformed tensors have 16 sets of `groups` vectors as channels. Activations have one position
// for each 2x2 patch of the output.
typedef struct winograd_params {
    tensor input;
    sliding_window window;
    int transform;
    int groups;
} winograd_params;
