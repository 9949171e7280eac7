// A merge sort, with a step for each round. Runs are cut to the entries that are wanted, so for a
// few of many the rounds shrink by half.
#include "ops/sort/sort.h"

#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/sort/sort.kernel.h"

extern const oc_kernel oc_kernel_merge;

oc_storage *oc_sort(oc_builder *builder, oc_view rows, int kept, bool descends) {
    int last = rows.shape.rank - 1;
    merge_params params = {.map = oc_index_map(rows),
                           .length = rows.shape.size[last],
                           .kept = kept,
                           .is_float = oc_is_float(oc_type_of(rows)),
                           .flipped = (descends ? UINT32_MAX : 0) ^
                                      (oc_type_of(rows) == OC_UINT32 ? 1u << 31 : 0)};
    oc_storage *runs = rows.storage;
    for (int span = 1; span == 1 || span < params.length; span *= 2) {
        params.span = span;
        params.halvings += span <= kept;
        int entries = (int)(params.length / (2 * span) * oc_min(2 * (int64_t)span, kept) +
                            oc_min(params.length % (2 * span), kept));
        oc_step step = OC_STEP(merge, params, runs);
        step.traits.turns = 2 * params.halvings + 2;
        runs = oc_emit(builder, &step, OC_INT32,
                       (tensor_layout){oc_product(rows.shape, 0, last), ENTRY_LANES, entries});
    }
    return runs;
}

oc_view oc_sorted_lane(oc_storage *sorted, oc_shape shape, int lane) {
    oc_view view = oc_whole(sorted, shape);
    for (int axis = 0; axis < shape.rank - 1; axis++)
        view.stride[axis] *= ENTRY_LANES;
    view.offset = lane * shape.size[shape.rank - 1];
    return view;
}

static void lower_top_k(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    int last = input.shape.rank - 1;
    int axis = oc_axis(op, oc_int_attribute(op, "axis", -1), input.shape.rank);
    oc_ints kept = oc_ints_of(op, "k", 1);
    if (kept.count != 1 || kept.items[0] < 0 || kept.items[0] > input.shape.size[axis])
        OC_INVALID_MODEL(builder, "its k must be one number from 0 to %d", input.shape.size[axis]);
    oc_view rows = oc_swap_axes(input, axis, last);
    oc_shape shape = rows.shape;
    shape.size[last] = (int)kept.items[0];
    oc_view positions = oc_filled(builder, OC_INT32, shape, 0);
    if (oc_count(shape) > 0)
        positions = oc_sorted_lane(
            oc_sort(builder, rows, shape.size[last], oc_int_attribute(op, "largest", 1)), shape,
            ENTRY_POSITION);
    positions = oc_swap_axes(positions, axis, last);
    op->outputs[0] = oc_take_elements(builder, input, positions, axis);
    if (oc_wants_output(op, 1))
        op->outputs[1] = oc_cast(builder, positions, OC_INT64);
}

const oc_operator oc_sort_operators[] = {
    {"TopK", lower_top_k, {0}},
    {0},
};
