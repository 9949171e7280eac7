// One round of a merge sort. Each entry finds by bisection how many of those before it come from
// the first of its two runs.
#include "kernel/gather.kernel.h"
#include "ops/sort/sort.kernel.h"

// Orders floats as ints, with the two zeros equal and every NaN above infinity.
static inline uint key_of_float(uint bits) {
    uint magnitude = min(bits & 0x7fffffffu, 0x7f800001u);
    return bits >> 31u != 0u && magnitude <= 0x7f800000u ? 0u - magnitude : magnitude;
}

static inline uint4 entry_at(const merge_params *p, int row, int wanted) {
    if (p->span > 1)
        return load_bits4(&p->input, row, 0, clamp(wanted, 0, p->input.layout.inner - 1));
    int position = clamp(wanted, 0, p->length - 1);
    uint bits = load_bits(&p->input, map_index(&p->map, row * p->length + position));
    uint key = p->is_float != 0 ? key_of_float(bits) : bits;
    return (uint4){key ^ p->flipped, (uint)position, 0u, 0u};
}

static inline bool comes_first(uint4 a, uint4 b) {
    return (int)a[ENTRY_KEY] <= (int)b[ENTRY_KEY];
}

static inline uint4 gather_vector(const merge_params *p, int outer, int group, int inner) {
    (void)group;
    int run = min(p->span, p->kept);
    int pair = inner / min(2 * p->span, p->kept);
    int rank = inner % min(2 * p->span, p->kept);
    int rest = p->length - 2 * pair * p->span;
    int first = 2 * pair * run;
    int second = first + run;
    int first_count = min(rest, run);
    int second_count = clamp(rest - p->span, 0, run);

    int low = max(rank - second_count, 0);
    int high = min(rank, first_count);
    for (int turn = 0; turn < p->halvings; turn++) {
        if (low >= high)
            break;
        int middle = (low + high) >> 1;
        bool is_further = comes_first(entry_at(p, outer, first + middle),
                                      entry_at(p, outer, second + rank - middle - 1));
        low = is_further ? middle + 1 : low;
        high = is_further ? high : middle;
    }
    uint4 a = entry_at(p, outer, first + low);
    uint4 b = entry_at(p, outer, second + rank - low);
    return rank - low >= second_count || (low < first_count && comes_first(a, b)) ? a : b;
}

#include "kernel/entry_vector.kernel.h"
