#pragma once

#include "kernel/access.kernel.h"

enum {
    MARK_RUN = 64
};

typedef struct marks_params {
    tensor marks;
    tensor totals; // of the marks up to the end of each run; bound for the list
    int runs;
    int rounds; // for first_above
} marks_params;

// 1 or 0, and 0 past the end.
static inline int mark_at(const tensor *marks, int position) {
    uint4 bits = load_bits4(marks, 0, 0, min(position, marks->layout.inner - 1));
    return (int)(position < marks->layout.inner && (bits[0] | bits[1] | bits[2] | bits[3]) != 0u);
}
