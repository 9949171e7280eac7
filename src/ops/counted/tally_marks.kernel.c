// The number of marks in each run.
#include "kernel/gather.kernel.h"
#include "ops/counted/marks.kernel.h"

static inline uint gather_element(const marks_params *p, int run) {
    int count = 0;
    for (int offset = 0; offset < MARK_RUN; offset++)
        count += mark_at(&p->marks, run * MARK_RUN + offset);
    return (uint)count;
}

#include "kernel/entry_element.kernel.h"
