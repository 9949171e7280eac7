// Unique, by comparing every item with every other.
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"
#include "ops/reduce/reduce.h"

enum {
    MOST_COMPARISONS = 1 << 24
};

static oc_view compare(oc_builder *builder, int operation, oc_view a, oc_view b) {
    return oc_apply_as(builder, OC_INT32, operation, a, b);
}

// Joins each row of a matrix, into a column.
static oc_view join_rows(oc_builder *builder, int operation, oc_view matrix) {
    return oc_reduce(builder, operation, matrix, 2);
}

static oc_view transposed(oc_view matrix) {
    return oc_swap_axes(matrix, 0, 1);
}

// Entry (i, j) is the higher, the earlier item i has an element below that of item j; 0 for none.
static oc_view precedence(oc_builder *builder, oc_view items) {
    int count = items.shape.size[0];
    int width = oc_product(items.shape, 1, items.shape.rank);
    if ((double)count * count * width > MOST_COMPARISONS)
        OC_NOT_SUPPORTED(builder, "it compares %.0f pairs of values, and the limit is %d",
                         (double)count * count * width, MOST_COMPARISONS);
    oc_type type = oc_type_of(items);
    oc_view a = oc_reshape(builder, items, OC_SHAPE(builder, count, 1, width));
    oc_view is_below = compare(builder, OP_LESS, a, transposed(a));
    if (oc_is_float(type)) { // NaNs are alike, and above all else
        oc_view is_nan = compare(builder, OP_IS_NAN, a, a);
        is_below = oc_apply(builder, OP_OR, is_below,
                            compare(builder, OP_INT_LESS, is_nan, transposed(is_nan)));
    }
    oc_view earliness = oc_slice(oc_iota(builder, width + 1), 0, width, width, -1);
    oc_view weighted = oc_apply(builder, OP_INT_MULTIPLY, is_below, earliness);
    return oc_reshape(builder, oc_reduce(builder, OP_INT_MAXIMUM, weighted, 4),
                      OC_SHAPE(builder, count, count));
}

// The column of each row's first flag, or the last column.
static oc_view first_flagged(oc_builder *builder, oc_view flags) {
    int count = flags.shape.size[1];
    oc_view last = oc_filled(builder, OC_INT32, (oc_shape){0}, count - 1);
    return join_rows(
        builder, OP_INT_MINIMUM,
        oc_where(builder, oc_cast(builder, flags, OC_BOOL), oc_iota(builder, count), last));
}

void oc_lower_unique(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view data = oc_input(op, 0);
    if (!oc_attribute_of(op, "axis", OC_ATTRIBUTE_INTS))
        data = oc_reshape(builder, data, OC_SHAPE(builder, oc_count(data.shape)));
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), data.shape.rank);
    if (data.shape.size[axis] == 0) {
        for (int i = 0; i < op->output_count; i++)
            op->outputs[i] = i ? oc_filled(builder, OC_INT64, OC_SHAPE(builder, 0), 0) : data;
        return;
    }
    oc_view items = data;
    for (int place = axis; place > 0; place--)
        items = oc_swap_axes(items, place, place - 1);
    oc_view before = precedence(builder, items);
    oc_shape list = OC_SHAPE(builder, data.shape.size[axis]);
    oc_view numbers =
        oc_reshape(builder, oc_iota(builder, list.size[0]), oc_with_axis(builder, list, 1, 1));

    // An item's slot in the result is the number of first occurrences that come ahead of it.
    oc_view first =
        first_flagged(builder, compare(builder, OP_INT_EQUAL, before, transposed(before)));
    oc_view is_first = transposed(compare(builder, OP_INT_EQUAL, first, numbers));
    oc_view is_ahead = oc_int_attribute(op, "sorted", 1)
                           ? compare(builder, OP_INT_LESS, before, transposed(before))
                           : compare(builder, OP_INT_LESS, transposed(numbers), first);
    oc_view slots = join_rows(builder, OP_INT_ADD, oc_apply(builder, OP_AND, is_ahead, is_first));
    oc_view is_in_slot = compare(builder, OP_INT_EQUAL, numbers, transposed(slots));

    oc_view count = join_rows(builder, OP_INT_ADD, is_first);
    oc_view results[] = {data, first_flagged(builder, is_in_slot), slots,
                         join_rows(builder, OP_INT_ADD, is_in_slot)};
    for (int i = 1; i < 4; i++)
        results[i] = oc_cast(builder, oc_reshape(builder, results[i], list), OC_INT64);
    results[0] = oc_take(builder, data, results[1], axis);
    for (int i = 0; i < op->output_count && i < 4; i++)
        op->outputs[i] =
            i == 2 ? results[i] : oc_with_count(builder, results[i], i ? 0 : axis, count);
}
