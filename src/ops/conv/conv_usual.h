// The convolutions that take a network's time. The host compiler builds a copy of the kernel for
// them, with no test of a format, a set or a lane in its loops.
#pragma once

#include "ops/conv/conv.kernel.h"

static inline bool is_usual_convolution(const conv_params *p) {
    return p->input.format == FORMAT_WORD && p->weights.format == FORMAT_WORD &&
           p->input.layout.channels >= 4 && p->span.sets == 1 && !p->span.is_stacked;
}

#define IS_USUAL_CALL is_usual_convolution
