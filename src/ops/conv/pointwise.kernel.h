#pragma once

#include "kernel/types.kernel.h"
#include "ops/window.kernel.h"

enum {
    MAX_PROLOGUE_STAGES = 4
};

// `weights` are as for conv_params with one tap. With `has_window`, the input first goes through a
// depthwise convolution whose weights are extras[0]. The stages' operands are among the extras too.
typedef struct pointwise_params {
    tensor input;
    tensor weights;
    tensor extras[3];
    sliding_window window;
    int has_window;
    int stage_count;
    epilogue_stage stages[MAX_PROLOGUE_STAGES];
} pointwise_params;
