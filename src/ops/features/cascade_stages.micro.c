// A lane for each of some neighbouring windows, which go on together while any is alive. An item
// is a row of windows. The atlas has spare rows, so lanes past the last window read within it.
#include "ops/vision/rows.micro.h"

#include "ops/features/cascade.kernel.h"

enum {
    ROWS_IN_A_PART = 16 // their costs differ much
};

// `step` is a constant in all of these.
INLINED wide_bits load_corner(const uint *corner, int step) {
    wide_ints first = load_ints(corner);
    return (wide_bits)(step == 1 ? first
                                 : SHUFFLE(first, load_ints(corner + WIDE_LANES), EVEN_LANES));
}

INLINED wide_bits rectangle_sums(const uint *windows, const int *rectangle, int step) {
    const uint *top = windows + rectangle[0];
    const uint *bottom = top + rectangle[2];
    return load_corner(top, step) - load_corner(top + rectangle[1], step) -
           load_corner(bottom, step) + load_corner(bottom + rectangle[1], step);
}

INLINED wide_ints is_below_threshold(const uint *windows, const int *node, wide spreads, int step) {
    wide_bits value = rectangle_sums(windows, node, step) * (uint)node[3] +
                      rectangle_sums(windows, node + 4, step) * (uint)node[7];
    if (node[11])
        value += rectangle_sums(windows, node + 8, step) * (uint)node[11];
    return ints_to_floats((wide_ints)value) < from_bits((uint)node[16]) * spreads;
}

INLINED wide_ints has_patterns(const uint *windows, const int *node, int step) {
    static const int ring[8] = {0, 1, 2, 6, 10, 9, 8, 4};
    wide_bits cells[16];
    inline_for (ptrdiff_t i = 0; i < 16; i++)
        cells[i] = load_corner(windows + node[0] + i % 4 * node[1] + i / 4 * node[2], step);
    inline_for (int i = 0; i < 12; i++)
        cells[i] -= cells[i + 4];
    wide_ints words[8]; // the first three bits of a code choose among them
    inline_for (int i = 0; i < 8; i++)
        words[i] = splat_ints(node[4 + i]);
    wide_ints place = {0};
    inline_for (int i = 0; i < 8; i++) {
        wide_ints is_set = cells[ring[i]] - cells[ring[i] + 1] >= cells[5] - cells[6];
        int half = 4 >> i;
        inline_for (int k = 0; k < half; k++)
            words[k] = select_ints(is_set, words[k + half], words[k]);
        place |= is_set & (128 >> i & 31);
    }
    return -(words[0] >> place & 1);
}

// Gives those of the windows that are `alive` which pass.
INLINED wide_ints pass_stages(const cascade_params *p, const uint *windows, wide spreads,
                              wide_ints alive, int step) {
    const int *node =
        (const int *)p->table.memory.address +
        4 * (p->levels.count * LEVEL_VECTORS + (ptrdiff_t)p->first_node * NODE_VECTORS);
    for (int number = p->first_node; number < p->end_node && any_lane(alive);) {
        wide_ints next = splat_ints(number);
        wide_ints sums = {0};
        int least = node[18];
        for (int end = node[17]; number < end; number++, node += (ptrdiff_t)4 * NODE_VECTORS) {
            wide_ints goes_left = p->is_lbp ? has_patterns(windows, node, step)
                                            : is_below_threshold(windows, node, spreads, step);
            wide_ints is_here = next == number;
            next = select_ints(
                is_here, select_ints(goes_left, splat_ints(node[12]), splat_ints(node[13])), next);
            sums += is_here & select_ints(goes_left, splat_ints(node[14]), splat_ints(node[15]));
        }
        alive &= sums >= least;
    }
    return alive;
}

// Doubles hold the square exactly, and so give the root that spread_of corrects its way to.
static void find_spreads(const cascade_params *p, int corner, int count, int step,
                         int *restrict states) {
    const int inside[] = {p->levels.stride + 1, p->inner_width, p->inner_height * p->levels.stride};
    int area = p->inner_width * p->inner_height;
    double unit = 1 << p->spread_bits;
    for (int x = 0; x < count; x += WIDE_LANES) {
        uint totals[2][WIDE_LANES];
        for (int i = 0; i < 2; i++) {
            const uint *windows = (const uint *)(i ? p->earlier : p->sums).memory.address + corner +
                                  (ptrdiff_t)x * step;
            store_ints(totals[i], (wide_ints)rectangle_sums(windows, inside, step));
        }
        for (int lane = 0; lane < WIDE_LANES; lane++) {
            double sum = (int)min(totals[0][lane], 255u * area);
            double squares = min(totals[1][lane], 65025u * area);
            double variance = area * squares - sum * sum;
            int root = (int)(sqrt(fabs(variance)) * unit);
            states[x + lane] = ((variance > 0) & (root > 10 * area << p->spread_bits)) ? root : 0;
        }
    }
}

static void take_earlier_states(const cascade_params *p, const int *earlier, int count,
                                int *states) {
    for (int x = 0, is_stepped_over = 0; x < count; x++) {
        states[x] =
            ((earlier[x] >= WINDOW_ALIVE) & !is_stepped_over) ? earlier[x] : WINDOW_REJECTED;
        is_stepped_over =
            (p->longest_row > 0) & (earlier[x] == WINDOW_FAILED_FIRST_STAGE) & !is_stepped_over;
    }
}

static void run_row(const cascade_params *p, const int *level, int row, int *states, int *output) {
    int count = level[2];
    int step = level[3];
    int first = level[1] + row * count;
    int corner = level[4] + row * step * p->levels.stride;
    if (p->first_node > 0)
        take_earlier_states(p, (const int *)p->earlier.memory.address + first, count, states);
    else if (!p->is_lbp)
        find_spreads(p, corner, count, step, states);
    for (int x = 0; x < count; x += WIDE_LANES) {
        const uint *windows = (const uint *)p->sums.memory.address + corner + (ptrdiff_t)x * step;
        wide_ints state =
            p->first_node == 0 && p->is_lbp ? splat_ints(WINDOW_ALIVE) : load_ints(states + x);
        wide_ints alive = (state >= WINDOW_ALIVE) & (LANE_NUMBERS < count - x);
        wide spreads = ints_to_floats(state & 0xffffff);
        wide_ints passes = step == 1 ? pass_stages(p, windows, spreads, alive, 1)
                                     : pass_stages(p, windows, spreads, alive, 2);
        store_ints(states + x, select_ints(passes, state,
                                           alive & (p->first_node ? WINDOW_REJECTED
                                                                  : WINDOW_FAILED_FIRST_STAGE)));
    }
    memcpy(output + first, states, count * sizeof *states);
}

static int count_rows(const int *level) {
    return (level[0] - level[1]) / level[2];
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const cascade_params p = *(const cascade_params *)job->call->params;
    const int *level = p.table.memory.address;
    for (int row = part->row, left = part->size.rows; left > 0; row++, left--) {
        for (; row >= count_rows(level); level += (ptrdiff_t)4 * LEVEL_VECTORS)
            row -= count_rows(level);
        run_row(&p, level, row, (int *)scratch, job->call->launch.output.memory.address);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const cascade_params *p = request->call->params;
    // A GPU's check has seeded integrals and states, which no image could give.
    if (!is_settled(request, 1) || request->is_plain)
        return NULL;
    const int *level = p->table.memory.address;
    int rows = 0;
    int longest = 0;
    for (int i = 0; i < p->levels.count; i++, level += (ptrdiff_t)4 * LEVEL_VECTORS) {
        rows += count_rows(level);
        longest = max(longest, level[2]);
    }
    oc_job *job = job_over_items(request, run, rows, 10 * (int64_t)longest,
                                 spare_bytes((ptrdiff_t)4 * longest));
    if (job)
        job->most.rows = ROWS_IN_A_PART;
    return job;
}
