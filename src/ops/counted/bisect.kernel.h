#pragma once

#include "kernel/access.kernel.h"

// Among `length` totals that never decrease and lie `stride` elements apart, the first that is
// above `value`, or else the last. 2 to the power of `rounds` is at least the length.
static inline int first_above(const tensor *totals, int stride, int length, int rounds, int value) {
    int low = 0;
    int high = length - 1;
    for (int turn = 0; turn < rounds; turn++) {
        int middle = (low + high) >> 1;
        bool is_above = (int)load_bits(totals, middle * stride) > value;
        low = is_above ? low : min(middle + 1, high);
        high = is_above ? middle : high;
    }
    return low;
}
