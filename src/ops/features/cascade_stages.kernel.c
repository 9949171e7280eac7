// Some stages of a cascade, for one window. Every decision rests on integers or on one product, so
// all devices make the same. A state is stored as the four bytes of one vector.
#include "kernel/gather.kernel.h"
#include "ops/features/cascade.kernel.h"

// The integral may have wrapped; its differences have not.
static inline uint rectangle_sum(const tensor *integral, int window, uint4 rectangle) {
    int corner = window + (int)rectangle[0];
    int across = (int)rectangle[1];
    int down = (int)rectangle[2];
    return load_bits(integral, corner) - load_bits(integral, corner + across) -
           load_bits(integral, corner + down) + load_bits(integral, corner + across + down);
}

// Rounded down exactly: floats come close, and the remainder fits 32 bits although the square does
// not. A window whose deviation is 10 levels or less is rejected, as in OpenCV.
static inline uint spread_of(const cascade_params *p, int window) {
    uint area = (uint)(p->inner_width * p->inner_height);
    uint4 inside = (uint4){(uint)(p->levels.stride + 1), (uint)p->inner_width,
                           (uint)(p->inner_height * p->levels.stride), 0u};
    uint sum = min(rectangle_sum(&p->sums, window, inside), 255u * area);
    uint squares = min(rectangle_sum(&p->earlier, window, inside), 65025u * area);
    uint unit = 1u << (uint)p->spread_bits;
    uint least = 10u * area * unit;
    float variance = (float)area * (float)squares - (float)sum * (float)sum;
    uint root = max((uint)(sqrtf(max(variance, 0.0f)) * (float)unit), least / 2u);
    if (root == least / 2u)
        return (uint)WINDOW_REJECTED;
    uint square = (area * squares - sum * sum) * unit * unit;
    root += (uint)((int)(square - root * root) / (int)(2u * root));
    unrolled_for (int turn = 0; turn < 2; turn++)
        root -= (uint)((int)(square - root * root) < 0);
    return root > least ? root : (uint)WINDOW_REJECTED;
}

static inline int haar_value(const cascade_params *p, int window, int entry) {
    uint value = 0u;
    unrolled_for (int part = 0; part < 3; part++) {
        uint4 rectangle = table_vector(&p->table, entry + part);
        if (part < 2 || rectangle[3] != 0u)
            value += rectangle[3] * rectangle_sum(&p->sums, window, rectangle);
    }
    return (int)value;
}

// Each of eight cells gives a bit if it is no darker than the one that they surround, from the
// highest bit at the top left on, clockwise.
static inline bool has_pattern(const cascade_params *p, int window, int entry) {
    const int ring[8] = {0, 1, 2, 6, 10, 9, 8, 4};
    uint4 cell = table_vector(&p->table, entry);
    uint corners[16];
    unrolled_for (int i = 0; i < 16; i++)
        corners[i] = load_bits(&p->sums,
                               window + (int)cell[0] + i % 4 * (int)cell[1] + i / 4 * (int)cell[2]);
    uint centre = corners[5] - corners[6] - corners[9] + corners[10];
    uint code = 0u;
    unrolled_for (int i = 0; i < 8; i++) {
        int at = ring[i];
        uint sum = corners[at] - corners[at + 1] - corners[at + 4] + corners[at + 5];
        code = code << 1u | (uint)(sum >= centre);
    }
    return (load_bits(&p->table, 4 * (entry + 1) + (int)(code >> 5u)) >> (code & 31u) & 1u) != 0u;
}

// Nodes lead only forwards, so one loop walks all trees and stages.
static inline bool passes(const cascade_params *p, int window, float spread) {
    int node = p->first_node;
    int sum = 0;
    for (int turn = p->first_node; turn < p->end_node; turn++) {
        int entry = p->levels.count * LEVEL_VECTORS + node * NODE_VECTORS;
        uint4 exits = table_vector(&p->table, entry + 3);
        uint4 limits = table_vector(&p->table, entry + 4);
        bool goes_left = false;
        if (p->is_lbp != 0)
            goes_left = has_pattern(p, window, entry);
        else
            goes_left = (float)haar_value(p, window, entry) < from_bits(limits[0]) * spread;
        node = (int)(goes_left ? exits[0] : exits[1]);
        sum += (int)(goes_left ? exits[2] : exits[3]);
        if (node == (int)limits[1]) {
            node = sum < (int)limits[2] ? -1 : node;
            sum = 0;
        }
        if (node < 0 || node == p->end_node)
            break;
    }
    return node >= 0;
}

static inline uint earlier_state(const cascade_params *p, int number) {
    return load_word(&p->earlier, 0, 0, number);
}

// OpenCV steps over the window after one that it saw fail the first stage. So it misses those that
// follow an odd number of such failures, and its counts of neighbours depend on that.
static inline bool is_stepped_over(const cascade_params *p, int number, int column) {
    int failures = 0;
    for (int back = 1; back < p->longest_row; back++) {
        if (back > column ||
            earlier_state(p, max(number - back, 0)) != (uint)WINDOW_FAILED_FIRST_STAGE)
            break;
        failures = back;
    }
    return (failures & 1) != 0;
}

static inline uint next_state(const cascade_params *p, int number) {
    bool is_first = p->first_node == 0;
    uint state = (uint)WINDOW_ALIVE;
    if (!is_first)
        state = earlier_state(p, number);
    if (state < (uint)WINDOW_ALIVE)
        return (uint)WINDOW_REJECTED;
    int4 at = locate_window(&p->table, &p->levels, number);
    int window = (int)table_vector(&p->table, at[3])[0] + at[1] * p->levels.stride + at[0];
    if (is_first && p->is_lbp == 0)
        state = spread_of(p, window);
    if (state < (uint)WINDOW_ALIVE || is_stepped_over(p, number, at[2]))
        return (uint)WINDOW_REJECTED;
    if (passes(p, window, (float)(state & 0xffffffu)))
        return state;
    return (uint)(is_first ? WINDOW_FAILED_FIRST_STAGE : WINDOW_REJECTED);
}

static inline uint4 gather_vector(const cascade_params *p, int outer, int group, int inner) {
    return decode_vector(FORMAT_UNSIGNED_BYTE, splat_bits(next_state(p, outer + group + inner)));
}

#include "kernel/entry_vector.kernel.h"
