#pragma once

#include "ops/features/surf/surf.kernel.h"

static inline uint4 unit_vector(int across, int down) {
    int span = (across < 0 ? -across : across) + (down < 0 ? -down : down) + 1;
    int x = span > 1 ? across * SURF_UNIT / span : SURF_UNIT;
    int y = down * SURF_UNIT / span;
    int length = SURF_UNIT;
    unrolled_for (int turn = 0; turn < 4; turn++) // Newton's root
        length = (length + (x * x + y * y) / length) / 2;
    return (uint4){(uint)(x * SURF_UNIT / length), (uint)(y * SURF_UNIT / length), 0u, 0u};
}

// The first of the longest sums wins. `best` has its x, its y, and a measure of its length.
static inline int4 longer_sum(int4 best, int x, int y) {
    int length = x / 64 * (x / 64) + y / 64 * (y / 64) + 1;
    return length > best[2] ? (int4){x, y, length, 0} : best;
}
