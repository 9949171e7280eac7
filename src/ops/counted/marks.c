// Listing a few positions among millions. Only the totals of runs are scanned.
#include "base/numbers.h"
#include "ops/counted/counted.h"
#include "ops/counted/marks.kernel.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

extern const oc_kernel oc_kernel_list_marks;
extern const oc_kernel oc_kernel_tally_marks;

int oc_bisection_rounds(int length) {
    int rounds = 0;
    while (1 << rounds < length)
        rounds++;
    return rounds;
}

oc_marked oc_list_marks(oc_builder *builder, oc_storage *marks, int capacity) {
    int runs = (int)oc_divide_up(marks->layout.inner, MARK_RUN);
    marks_params params = {.runs = runs, .rounds = oc_bisection_rounds(runs)};
    tensor_layout layout = {1, 1, runs};
    oc_step tally = OC_STEP(tally_marks, params, marks);
    tally.traits.turns = MARK_RUN;
    oc_view counts = oc_whole(oc_emit(builder, &tally, OC_INT32, layout), OC_SHAPE(builder, runs));
    oc_view totals = oc_scan(builder, OP_ADD, counts, 0, false);

    oc_step list = OC_STEP(list_marks, params, marks, oc_arrange(builder, totals, layout));
    list.traits.turns = MARK_RUN + params.rounds;
    oc_view total = oc_slice(totals, 0, runs - 1, 1, 1);
    return (oc_marked){oc_emit(builder, &list, OC_INT32, (tensor_layout){1, 1, capacity}), total,
                       oc_apply_number(builder, OP_INT_MINIMUM, total, capacity)};
}
