// Output n is the first position whose running total is above n, or else the last position.
#include "ops/counted/search.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/counted/bisect.kernel.h"

static inline uint gather_element(const search_params *p, int index) {
    return (uint)first_above(&p->totals, 1, p->length, p->rounds, index);
}

#include "kernel/entry_element.kernel.h"
