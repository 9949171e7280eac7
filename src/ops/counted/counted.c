// Operators that select by flags.
#include "ops/counted/counted.h"

#include "base/numbers.h"
#include "ops/counted/search.kernel.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"
#include "ops/reduce/reduce.h"

extern const oc_kernel oc_kernel_search;

oc_view oc_with_count(oc_builder *builder, oc_view view, int axis, oc_view count) {
    count = oc_cast(builder, count, OC_INT32);
    view.count = NULL;
    if (count.storage->is_constant) {
        int64_t known = oc_read_ints(builder, count).items[0];
        return oc_slice(view, axis, 0, (int)oc_clamp(known, 0, view.shape.size[axis]), 1);
    }
    view.count = oc_arrange(builder, count, oc_plain_layout(1));
    view.counted_axis = axis;
    if (!view.count->capacity || view.count->capacity > view.shape.size[axis])
        view.count->capacity = view.shape.size[axis];
    return view;
}

oc_view oc_count_of(oc_view view) {
    return oc_whole(view.count, (oc_shape){0});
}

oc_view oc_filled_positions(oc_builder *builder, oc_view view) {
    oc_view positions = oc_iota(builder, view.shape.size[view.counted_axis]);
    return oc_along_axis(builder, oc_compare(builder, OP_LESS, positions, oc_count_of(view)),
                         view.shape, view.counted_axis);
}

oc_view oc_choose_counted(oc_builder *builder, oc_view condition, oc_view yes, oc_view no) {
    int axis = yes.count ? yes.counted_axis : no.counted_axis;
    oc_shape shape = yes.shape;
    shape.size[axis] = no.shape.size[axis];
    if (!oc_same_shape(shape, no.shape) || (no.count && no.counted_axis != axis))
        return (oc_view){0};
    shape.size[axis] = (int)oc_max(yes.shape.size[axis], no.shape.size[axis]);
    oc_view sides[] = {yes, no};
    oc_view counts[2];
    for (int i = 0; i < 2; i++) {
        oc_view side = sides[i];
        counts[i] = side.count ? oc_count_of(side)
                               : oc_filled(builder, OC_INT32, (oc_shape){0}, side.shape.size[axis]);
        side.count = NULL;
        oc_padding padding = {0};
        padding.after[axis] = shape.size[axis] - side.shape.size[axis];
        sides[i] = oc_pad(builder, side, padding);
    }
    return oc_with_count(builder, oc_where(builder, condition, sides[0], sides[1]), axis,
                         oc_where(builder, condition, counts[0], counts[1]));
}

// Returns them padded, and sets `count`.
static oc_view find_flags(oc_builder *builder, oc_view flags, oc_view *count) {
    int length = oc_count(flags.shape);
    oc_shape shape = OC_SHAPE(builder, length);
    *count = oc_filled(builder, OC_INT32, (oc_shape){0}, 0);
    if (length == 0)
        return oc_filled(builder, OC_INT32, shape, 0);
    flags = oc_cast(builder, oc_cast(builder, flags, OC_BOOL), OC_INT32);
    oc_view totals = oc_scan(builder, OP_ADD, oc_reshape(builder, flags, shape), 0, false);
    *count = oc_slice(totals, 0, length - 1, 1, 1);
    search_params params = {.length = length, .rounds = oc_bisection_rounds(length)};
    oc_step step = OC_STEP(search, params, oc_arrange(builder, totals, oc_plain_layout(length)));
    step.traits = (oc_step_traits){.turns = params.rounds, .any_layout = true};
    return oc_whole(oc_emit(builder, &step, OC_INT32, oc_plain_layout(length)), shape);
}

static void lower_non_zero(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_shape shape = oc_input(op, 0).shape;
    int32_t strides[OC_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = oc_product(shape, axis + 1, shape.rank);
    oc_shape column = OC_SHAPE(builder, shape.rank, 1);
    oc_view count;
    oc_view found = find_flags(builder, op->inputs[0], &count);
    found =
        oc_apply(builder, OP_INT_DIVIDE, found, oc_constant(builder, OC_INT32, column, strides));
    found = oc_apply_as(builder, OC_INT64, OP_INT_REMAINDER, found,
                        oc_constant(builder, OC_INT32, column, shape.size));
    found.storage->may_be_lost = false;
    op->outputs[0] = oc_with_count(builder, found, 1, count);
}

oc_view oc_compress(oc_builder *builder, oc_view data, oc_view flags, int axis) {
    oc_view count;
    oc_view found = find_flags(builder, flags, &count);
    return oc_with_count(builder, oc_take(builder, data, found, axis), axis, count);
}

static void lower_compress(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view data = oc_input(op, 0);
    oc_view flags = oc_input(op, 1);
    oc_check_rank(op, flags, 1, 1);
    if (!oc_attribute_of(op, "axis", OC_ATTRIBUTE_INTS))
        data = oc_reshape(builder, data, OC_SHAPE(builder, oc_count(data.shape)));
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), data.shape.rank);
    if (flags.shape.size[0] > data.shape.size[axis])
        flags = oc_slice(flags, 0, 0, data.shape.size[axis], 1);
    op->outputs[0] = oc_compress(builder, data, flags, axis);
}

const oc_operator oc_counted_operators[] = {
    {"Compress", lower_compress, {0}},
    {"NonMaxSuppression", oc_lower_suppression, {0}},
    {"NonZero", lower_non_zero, {0}},
    {"Unique", oc_lower_unique, {0}},
    {0},
};
