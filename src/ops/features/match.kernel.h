#pragma once

#include "kernel/access.kernel.h"

// Descriptors are compared in whole numbers of this unit, so that all devices pick the same.
enum {
    MATCH_UNIT = 2048,
    MATCH_PADDING = 1, // a row of these is farther than two descriptors can be from each other:
    MATCH_FARTHEST = 5 * MATCH_UNIT * MATCH_UNIT,
};

typedef struct match_params {
    tensor queries; // (1, length, count) of int32; so are the candidates
    tensor candidates;
    int run; // candidates that one thread looks at
    int unused;
} match_params;

typedef struct match_join_params {
    tensor parts; // a group for each run
    float squared_ratio;
    int unused;
} match_join_params;

// Each holds the least squared distance, the next, and the nearest one's index. Ties go to `a`.
static inline uint4 join_nearest(uint4 a, uint4 b) {
    return (uint4){min(a[0], b[0]), min(max(a[0], b[0]), min(a[1], b[1])),
                   b[0] < a[0] ? b[2] : a[2], 0u};
}
