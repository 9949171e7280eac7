// Joins each value with earlier ones that have the same key. After enough rounds, each more widely
// spaced, the last of a key holds the total.
#include "kernel/gather.kernel.h"
#include "ops/sort/sort.kernel.h"

static inline uint gather_element(const fold_params *p, int index) {
    int row = index / p->inner / p->sorted.layout.inner;
    int entry = index / p->inner % p->sorted.layout.inner;
    uint4 own = load_bits4(&p->sorted, row, 0, entry);
    uint4 total = splat_bits(load_bits(&p->values, map_index(&p->map, index)));
    for (int term = 1; term < p->terms; term++) {
        int back = term * p->spacing;
        uint4 other = load_bits4(&p->sorted, row, 0, max(entry - back, 0));
        if (back > entry || other[ENTRY_KEY] != own[ENTRY_KEY])
            break;
        uint value = load_bits(&p->values, map_index(&p->map, max(index - back * p->inner, 0)));
        total = apply4(p->operation, splat_bits(value), total);
    }
    return total[0];
}

#include "kernel/entry_element.kernel.h"
