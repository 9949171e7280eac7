// Each point's cosine and sine: those of the longest sum of the slopes within 60 degrees. The
// inputs are the points, the slopes, and a table of the directions that bound each such window.
#include "ops/features/surf/surf_direction.kernel.h"
#include "kernel/gather.kernel.h"

// A lane for each of four windows.
typedef struct window_sums {
    int4 across;
    int4 down;
} window_sums;

static inline void sum_windows(const surf_params *p, int inner, int first, window_sums *sums) {
    int4 bounds[4];
    unrolled_for (int i = 0; i < 4; i++) {
        uint4 bits = load_bits4(&p->inputs[2], 0, (i * SURF_SECTORS + first) / 4, 0);
        bounds[i] = (int4){(int)bits[0], (int)bits[1], (int)bits[2], (int)bits[3]};
    }
    int4 across = (int4){0, 0, 0, 0};
    int4 down = across;
    for (int pair = 0; pair < SURF_SAMPLE_PAIRS; pair++) {
        uint4 slopes = load_bits4(&p->inputs[1], 0, pair, inner);
        unrolled_for (int part = 0; part < 4; part += 2) {
            int x = (int)slopes[part];
            int y = (int)slopes[part + 1];
            // All ones where the slope is past the first bound and short of the second.
            int4 is_inside =
                (~(bounds[0] * y - bounds[1] * x) & (bounds[2] * y - bounds[3] * x)) >> 31;
            across += is_inside & x;
            down += is_inside & y;
        }
    }
    sums->across = across;
    sums->down = down;
}

static inline uint4 gather_vector(const surf_params *p, int outer, int group, int inner) {
    int4 best = (int4){0, 0, 0, 0};
    if (load_bits4(&p->inputs[0], outer, group, inner)[2] == 0u)
        return unit_vector(0, 0);
    for (int first = 0; first < SURF_SECTORS; first += 4) {
        window_sums sums;
        sum_windows(p, inner, first, &sums);
        unrolled_for (int lane = 0; lane < 4; lane++)
            best = longer_sum(best, sums.across[lane], sums.down[lane]);
    }
    return unit_vector(best[0], best[1]);
}

#include "kernel/entry_vector.kernel.h"
