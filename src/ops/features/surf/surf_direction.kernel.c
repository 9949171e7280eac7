// Each point's cosine and sine: those of the longest sum of the slopes within 60 degrees. The
// inputs are the points, the slopes, and a table of the directions that bound each such window.
#include "kernel/gather.kernel.h"
#include "ops/features/surf/surf.kernel.h"

static inline int4 window_sum(const surf_params *p, int inner, uint4 bounds) {
    int across = 0;
    int down = 0;
    for (int pair = 0; pair < SURF_SAMPLE_PAIRS; pair++) {
        uint4 slopes = load_bits4(&p->inputs[1], 0, pair, inner);
        unrolled_for (int part = 0; part < 4; part += 2) {
            int x = (int)slopes[part];
            int y = (int)slopes[part + 1];
            bool is_inside =
                (int)bounds[0] * y >= (int)bounds[1] * x && (int)bounds[2] * y < (int)bounds[3] * x;
            across += is_inside ? x : 0;
            down += is_inside ? y : 0;
        }
    }
    return (int4){across, down, 0, 0};
}

static inline uint4 unit_vector(int across, int down) {
    int span = (int)(magnitude((uint)across) + magnitude((uint)down)) + 1;
    int x = span > 1 ? across * SURF_UNIT / span : SURF_UNIT;
    int y = down * SURF_UNIT / span;
    int length = SURF_UNIT;
    unrolled_for (int turn = 0; turn < 4; turn++) // Newton's root
        length = (length + (x * x + y * y) / length) / 2;
    return (uint4){(uint)(x * SURF_UNIT / length), (uint)(y * SURF_UNIT / length), 0u, 0u};
}

static inline uint4 gather_vector(const surf_params *p, int outer, int group, int inner) {
    int best_x = 0;
    int best_y = 0;
    int longest = 0;
    if (load_bits4(&p->inputs[0], outer, group, inner)[2] == 0u)
        return unit_vector(0, 0);
    for (int sector = 0; sector < SURF_SECTORS; sector++) {
        int4 sum = window_sum(p, inner, load_bits4(&p->inputs[2], 0, sector, 0));
        int length = sum[0] / 64 * (sum[0] / 64) + sum[1] / 64 * (sum[1] / 64) + 1;
        if (length > longest) {
            longest = length;
            best_x = sum[0];
            best_y = sum[1];
        }
    }
    return unit_vector(best_x, best_y);
}

#include "kernel/entry_vector.kernel.h"
