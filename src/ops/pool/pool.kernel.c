// Maximum and average pooling. Input and output are (batch, channels, positions); slices divide
// the window's taps.
#include "ops/pool/pool.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/window_position.kernel.h"

static inline int counted_taps(const pool_params *p, const int corner[3]) {
    int count = 1;
    unrolled_for (int axis = 0; axis < 3; axis++) {
        int dilation = p->window.dilation[axis];
        int first = divide_up(max(p->counted_from[axis] - corner[axis], 0), dilation);
        int end = divide_up(max(p->counted_to[axis] - corner[axis], 0), dilation);
        count *= max(min(end, p->window.size[axis]) - first, 0);
    }
    return max(count, 1);
}

static inline uint4 combine(const pool_params *p, uint4 a, uint4 b) {
    return apply4(p->operation, a, b);
}

static inline uint4 gather_slice(const pool_params *p, const tile *t, int outer, int group,
                                 int inner) {
    const sliding_window *window = &p->window;
    int corner[3];
    window_corner(window, inner, corner);
    uint4 total = splat_bits(p->identity);
    for (int first = 0; first < p->tap_count; first += t->slices) {
        int position;
        bool inside =
            locate_numbered_tap(window, corner, p->first_tap + first + t->slice, &position);
        uint4 value = load_bits4(&p->input, outer, group, position);
        total = inside && first + t->slice < p->tap_count ? combine(p, total, value) : total;
    }
    if (p->operation != OP_ADD)
        return total;
    return to_bits4(from_bits4(total) / (float)counted_taps(p, corner));
}

#include "kernel/entry_vector_sum.kernel.h"
