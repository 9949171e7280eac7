// Joins the sums of the terms' digits into sums of 64 bits.
#include "ops/filter/integral.kernel.h"

static inline uint gather_element(const integral_digits_params *p, int index) {
    int pair = index / 2;
    uint digit = load_bits(&p->digit, pair);
    uint low = load_bits(&p->lower, p->has_pairs != 0 ? 2 * pair : pair);
    uint high = p->has_pairs != 0 ? load_bits(&p->lower, 2 * pair + 1) : 0u;
    uint sum = low + (digit << p->shift);
    return index % 2 == 0 ? sum : high + (digit >> (32u - p->shift)) + (sum < low ? 1u : 0u);
}

#include "kernel/entry_element.kernel.h"
