// Output n is the first position whose running total is above n, or else the last position.
#include "ops/counted/search.kernel.h"
#include "kernel/gather.kernel.h"

static inline uint gather_element(const search_params *p, int index) {
    int low = 0;
    int high = p->length - 1;
    for (int turn = 0; turn < p->rounds; turn++) {
        int middle = (low + high) >> 1;
        bool is_above = (int)load_bits(&p->totals, middle) > index;
        low = is_above ? low : min(middle + 1, high);
        high = is_above ? middle : high;
    }
    return (uint)low;
}

#include "kernel/entry_element.kernel.h"
