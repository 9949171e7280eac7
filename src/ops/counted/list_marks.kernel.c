// Output n is the position of mark n, or -1 if there are not so many.
#include "kernel/gather.kernel.h"
#include "ops/counted/bisect.kernel.h"
#include "ops/counted/marks.kernel.h"

static inline uint gather_element(const marks_params *p, int index) {
    int run = first_above(&p->totals, 1, p->runs, p->rounds, index);
    int ahead = (int)load_bits(&p->totals, run) - index;
    int found = -1;
    for (int back = 1; back <= MARK_RUN; back++) {
        if (ahead <= 0)
            break;
        found = min((run + 1) * MARK_RUN - back, p->marks.layout.inner - 1);
        ahead -= mark_at(&p->marks, (run + 1) * MARK_RUN - back);
    }
    return (uint)found;
}

#include "kernel/entry_element.kernel.h"
