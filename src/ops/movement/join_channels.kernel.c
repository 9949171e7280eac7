// Joins tensors of one layout along their channels, where all but the last fill their vectors.
#include "kernel/gather.kernel.h"
#include "ops/movement/movement.kernel.h"

static inline uint4 gather_vector(const join_params *p, int outer, int group, int inner) {
    uint4 bits = splat_bits(0u);
    unrolled_for (int k = 0; k < p->count; k++) {
        int start = k > 0 ? p->ends[k - 1] / 4 : 0;
        if (group >= start && group < divide_up(p->ends[k], 4))
            bits = load_bits4(&p->inputs[k], outer, group - start, inner);
    }
    return bits;
}

#include "kernel/entry_vector.kernel.h"
