// Where the first of the largest values of each window lies in the whole input. Input and output
// are (batch, channels, positions).
#include "kernel/gather.kernel.h"
#include "ops/pool/pool.kernel.h"
#include "ops/window_position.kernel.h"

static inline uint4 gather_vector(const pool_indices_params *p, int outer, int group, int inner) {
    const sliding_window *window = &p->window;
    int corner[3];
    window_corner(window, inner, corner);
    uint4 largest = splat_bits(0u);
    int4 found = (int4){-1, -1, -1, -1};
    for (int tap = 0; tap < window->size[0] * window->size[1] * window->size[2]; tap++) {
        int position;
        bool inside = locate_numbered_tap(window, corner, tap, &position);
        uint4 value = load_bits4(&p->input, outer, group, position);
        unrolled_for (int lane = 0; lane < 4; lane++) {
            bool is_larger = p->is_float != 0
                                 ? is_nan(from_bits(largest[lane])) ||
                                       from_bits(value[lane]) > from_bits(largest[lane])
                                 : (int)value[lane] > (int)largest[lane];
            bool wins = inside && (is_larger || found[lane] < 0);
            largest[lane] = wins ? value[lane] : largest[lane];
            found[lane] = wins ? position : found[lane];
        }
    }
    uint4 indices = splat_bits(0u);
    unrolled_for (int lane = 0; lane < 4; lane++) {
        int position = max(found[lane], 0);
        int row = position / window->input[2];
        if (p->is_column_major != 0)
            position = (position % window->input[2] * window->input[1] + row % window->input[1]) *
                           window->input[0] +
                       row / window->input[1];
        int plane = outer * p->input.layout.channels + group * 4 + lane;
        indices[lane] = (uint)(plane * p->input.layout.inner + position);
    }
    return indices;
}

#include "kernel/entry_vector.kernel.h"
