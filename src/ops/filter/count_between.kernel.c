// Counts the values in bins with any edges.
#include "ops/filter/levels.kernel.h"
#include "ops/sort/sort.kernel.h"

static inline uint count_below(const count_between_params *p, int row, int edge) {
    int length = p->source.layout.inner;
    int below = 0;
    for (int turn = 0; turn < p->halvings; turn++) {
        int further = below + (1 << (p->halvings - 1 - turn));
        uint4 entry = load_bits4(&p->source, row, 0, min(further, length) - 1);
        below = further <= length && (int)entry[ENTRY_KEY] < edge ? further : below;
    }
    return (uint)below;
}

static inline uint gather_element(const count_between_params *p, int index) {
    int row = index / p->bins;
    int low = (int)load_bits(&p->edges, index % p->bins);
    int high = (int)load_bits(&p->edges, index % p->bins + 1);
    if (p->halvings > 0)
        return count_below(p, row, high) - count_below(p, row, low);
    uint count = 0u;
    for (int level = max(low, 0); level < min(high, BYTE_LEVELS); level++)
        count += load_bits(&p->source, row * BYTE_LEVELS + level);
    return count;
}

#include "kernel/entry_element.kernel.h"
