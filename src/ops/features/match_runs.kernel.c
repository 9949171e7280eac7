// The two nearest to each query in each run of candidates.
#include "kernel/gather.kernel.h"
#include "ops/features/match.kernel.h"

static inline uint4 gather_vector(const match_params *p, int outer, int run, int query) {
    uint4 nearest = splat_bits(0xffffffffu);
    for (int offset = 0; offset < p->run; offset++) {
        int candidate = run * p->run + offset;
        if (candidate >= p->candidates.layout.inner)
            break;
        uint4 sums = splat_bits(0u);
        for (int group = 0; group < group_count(&p->queries); group++) {
            uint4 difference = load_bits4(&p->queries, outer, group, query) -
                               load_bits4(&p->candidates, outer, group, candidate);
            sums += difference * difference;
        }
        nearest = join_nearest(nearest, (uint4){sums[0] + sums[1] + sums[2] + sums[3], 0xffffffffu,
                                                (uint)candidate, 0u});
    }
    return nearest;
}

#include "kernel/entry_vector.kernel.h"
