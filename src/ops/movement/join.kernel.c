// Joins views along any axis, into any layout.
#include "kernel/gather.kernel.h"
#include "ops/movement/movement.kernel.h"

static inline uint gather_element(const join_params *p, int index) {
    int row = p->ends[p->count - 1] * p->inner;
    int outer = index / row;
    int offset = index % row;
    uint bits = 0u;
    unrolled_for (int k = 0; k < p->count; k++) {
        int start = k > 0 ? p->ends[k - 1] * p->inner : 0;
        int length = p->ends[k] * p->inner - start;
        if (offset >= start && offset < start + length)
            bits = load_bits(
                &p->inputs[k],
                map_index(&p->maps[k], outer * length + known_below(offset - start, length)));
    }
    return bits;
}

#include "kernel/entry_element.kernel.h"
