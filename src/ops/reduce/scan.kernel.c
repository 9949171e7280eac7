// Joins each inner position with those before it in its short run, and with what is carried in.
#include "kernel/gather.kernel.h"
#include "ops/reduce/reduce.kernel.h"

static inline uint4 gather_vector(const scan_params *p, int outer, int group, int inner) {
    int run = inner / p->length;
    uint4 total = splat_bits(p->identity);
    if (p->input.layout.inner > p->length)
        total = load_bits4(&p->carried, outer, group, run);
    for (int offset = 0; offset < p->length; offset++) {
        int position = run * p->length + offset;
        if (position + p->is_exclusive <= inner)
            total = apply4(p->operation, total, load_bits4(&p->input, outer, group, position));
    }
    return total;
}

#include "kernel/entry_vector.kernel.h"
