// For each query the nearest candidate, or -1 if it fails the ratio test; and its squared distance.
#include "kernel/gather.kernel.h"
#include "ops/features/match.kernel.h"

static inline uint4 gather_vector(const match_join_params *p, int outer, int group, int query) {
    uint4 nearest = load_bits4(&p->parts, outer, group, query);
    for (int run = 1; run < group_count(&p->parts); run++)
        nearest = join_nearest(nearest, load_bits4(&p->parts, outer, run, query));
    bool is_clear = nearest[1] < (uint)MATCH_FARTHEST &&
                    (float)nearest[0] < p->squared_ratio * (float)nearest[1];
    return (uint4){is_clear ? nearest[2] : 0xffffffffu, nearest[0], 0u, 0u};
}

#include "kernel/entry_vector.kernel.h"
