#pragma once

#include "kernel/types.kernel.h"

enum {
    PROBE_TANH,
    PROBE_LOOP,
    PROBE_PRECISION,
    PROBE_POSITION
};

typedef struct probe_params {
    tensor input; // one vector, so that no compiler knows the answer
    int experiment;
    int loop_turns;
} probe_params;
