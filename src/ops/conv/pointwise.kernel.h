#pragma once

#include "kernel/types.kernel.h"
#include "ops/window.kernel.h"

enum {
    MAX_PROLOGUE_STAGES = 4
};

// With `part_count`, the input's channels go on in that many extras, from the groups `part_starts`.
// `weights` are as for conv_params with one tap. With `has_window`, the input first goes through a
// depthwise convolution whose weights are extras[0]. The stages' operands are among the extras too.
typedef struct pointwise_params {
    tensor input;
    tensor weights;
    tensor extras[3];
    sliding_window window;
    int has_window;
    int part_count;
    int part_starts[3];
    int stage_count;
    epilogue_stage stages[MAX_PROLOGUE_STAGES];
} pointwise_params;
