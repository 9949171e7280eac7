// The Reduce operators, softmax and its relatives, and the positions of extremes.
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/operator.h"
#include "ops/reduce/reduce.h"

#include <float.h>

// The largest element, but finite, so that subtracting it from an infinity makes no NaN.
static oc_view finite_maximum(oc_builder *builder, oc_view view, unsigned axes) {
    oc_view largest = oc_reduce_terms(builder, OP_MAXIMUM, view, axes, (oc_terms){0});
    largest = oc_apply_number(builder, OP_MAXIMUM, largest, -FLT_MAX);
    return oc_apply_number(builder, OP_MINIMUM, largest, FLT_MAX);
}

static oc_view sum_of_powers(oc_builder *builder, oc_view view, unsigned axes, oc_view largest) {
    return oc_reduce_terms(builder, OP_ADD, view, axes, (oc_terms){TERM_EXP, largest});
}

// Three steps, of which only the last writes a whole tensor.
static oc_view softmax(oc_builder *builder, oc_view view, unsigned axes, bool is_logarithm) {
    view = oc_ready_to_reduce(builder, view, axes);
    oc_view largest = oc_reduce_terms(builder, OP_MAXIMUM, view, axes, (oc_terms){0});
    oc_view sum = sum_of_powers(builder, view, axes, largest);
    oc_view shifted = oc_apply_as(builder, OC_FLOAT32, OP_SUBTRACT, view, largest);
    if (is_logarithm)
        return oc_apply_as(builder, oc_type_of(view), OP_SUBTRACT, shifted,
                           oc_apply_number(builder, OP_LOG, sum, 0));
    return oc_apply_as(builder, oc_type_of(view), OP_DIVIDE,
                       oc_apply_number(builder, OP_EXP, shifted, 0), sum);
}

oc_view oc_softmax(oc_builder *builder, oc_view view, unsigned axes) {
    return softmax(builder, view, axes, false);
}

// The int32 position of the first or last OP_MINIMUM or OP_MAXIMUM along an axis.
static oc_view position_of_extreme(oc_builder *builder, int operation, oc_view view, int axis,
                                   bool is_last) {
    unsigned axes = 1u << axis;
    view = oc_ready_to_reduce(builder, view, axes);
    oc_terms terms = {is_last ? TERM_POSITION : TERM_POSITION_FROM_END,
                      oc_reduce_terms(builder, operation, view, axes, (oc_terms){0})};
    if (oc_count(view.shape) == 0)
        return oc_filled(builder, OC_INT32, terms.centre.shape, 0);
    oc_view position = oc_reduce_terms(builder, OP_MAXIMUM, view, axes, terms);
    oc_view last = oc_filled(builder, OC_INT32, position.shape, view.shape.size[axis] - 1);
    return is_last ? position : oc_apply(builder, OP_SUBTRACT, last, position);
}

unsigned oc_reduced_axes(const oc_lowering *op) {
    int rank = oc_input(op, 0).shape.rank;
    unsigned axes = oc_axis_set(op, oc_ints_of(op, "axes", 1), rank);
    return axes || oc_int_attribute(op, "noop_with_empty_axes", 0) ? axes : (1u << rank) - 1;
}

static void set_result(const oc_lowering *op, oc_view result, unsigned axes, oc_type type) {
    oc_shape shape = {0};
    for (int axis = 0; axis < result.shape.rank; axis++)
        if (!(axes >> axis & 1) || oc_int_attribute(op, "keepdims", 1))
            shape.size[shape.rank++] = result.shape.size[axis];
    op->outputs[0] = oc_reshape(op->builder, oc_cast(op->builder, result, type), shape);
}

// The settings are the operation and the kind of terms.
static void lower_reduce(const oc_lowering *op) {
    oc_view x = oc_input(op, 0);
    unsigned axes = oc_reduced_axes(op);
    oc_terms terms = {.kind = op->settings[1]};
    set_result(op, oc_reduce_terms(op->builder, op->settings[0], x, axes, terms), axes,
               oc_type_of(x));
}

static void lower_mean(const oc_lowering *op) {
    oc_view x = oc_input(op, 0);
    unsigned axes = oc_reduced_axes(op);
    set_result(op, oc_mean(op->builder, x, axes), axes, oc_type_of(x));
}

bool oc_lower_mean_square(const oc_lowering *op, oc_view x, oc_view centre, oc_view *difference) {
    unsigned axes = oc_reduced_axes(op);
    oc_shape kept = x.shape;
    for (int axis = 0; axis < kept.rank; axis++)
        kept.size[axis] = axes >> axis & 1 ? 1 : kept.size[axis];
    if (oc_type_of(x) != OC_FLOAT32 || !axes || !oc_same_shape(x.shape, op->inputs[0].shape) ||
        (centre.storage && !oc_same_shape(centre.shape, kept)))
        return false;
    x = oc_ready_to_reduce(op->builder, x, axes);
    if (centre.storage)
        *difference = oc_apply(op->builder, OP_SUBTRACT, x, centre);
    set_result(op, oc_mean_of_terms(op->builder, x, axes, (oc_terms){TERM_SQUARE, centre}), axes,
               OC_FLOAT32);
    return true;
}

// The settings are the function and the kind of terms. Integers go through floats.
static void lower_function_of_sum(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_type type = oc_type_of(oc_input(op, 0));
    unsigned axes = oc_reduced_axes(op);
    oc_view x = oc_is_float(type) ? op->inputs[0] : oc_cast(builder, op->inputs[0], OC_FLOAT32);
    oc_terms terms = {.kind = op->settings[1]};
    if (terms.kind == TERM_EXP)
        terms.centre = finite_maximum(builder, x, axes);
    oc_view result = oc_apply_number(builder, op->settings[0],
                                     oc_reduce_terms(builder, OP_ADD, x, axes, terms), 0);
    if (terms.kind == TERM_EXP)
        result = oc_apply(builder, OP_ADD, result, terms.centre);
    set_result(op, result, axes, type);
}

static void lower_position(const oc_lowering *op) {
    oc_view x = oc_input(op, 0);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), x.shape.rank);
    if (x.shape.size[axis] == 0)
        OC_INVALID_MODEL(op->builder, "its axis %d is empty", axis);
    bool is_last = oc_int_attribute(op, "select_last_index", 0);
    set_result(op, position_of_extreme(op->builder, op->settings[0], x, axis, is_last), 1u << axis,
               OC_INT64);
}

// Before version 13, they cover their axis and all after it.
int oc_softmax_axes(const oc_lowering *op, int *end) {
    int rank = oc_float_input(op, 0).shape.rank;
    bool is_flattened = op->node->version < 13;
    int first = oc_axis(op, oc_int_attribute(op, "axis", is_flattened ? 1 : -1), rank);
    *end = is_flattened ? rank : first + 1;
    return first;
}

static void lower_softmax(const oc_lowering *op) {
    int end;
    int first = oc_softmax_axes(op, &end);
    op->outputs[0] =
        softmax(op->builder, op->inputs[0], (1u << end) - (1u << first), op->settings[0]);
}

static void lower_hardmax(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    int end;
    int first = oc_softmax_axes(op, &end);
    oc_shape shape = op->inputs[0].shape;
    oc_shape rows = OC_SHAPE(builder, oc_product(shape, 0, first), oc_product(shape, first, end),
                             oc_product(shape, end, shape.rank));
    oc_view best = position_of_extreme(builder, OP_MAXIMUM,
                                       oc_reshape(builder, op->inputs[0], rows), 1, false);
    oc_view is_best = oc_compare(builder, OP_EQUAL, oc_positions(builder, rows, 1), best);
    op->outputs[0] =
        oc_reshape(builder, oc_cast(builder, is_best, oc_type_of(op->inputs[0])), shape);
}

const oc_operator oc_reduce_operators[] = {
    {"ArgMax", lower_position, {OP_MAXIMUM}},
    {"ArgMin", lower_position, {OP_MINIMUM}},
    {"Hardmax", lower_hardmax, {0}},
    {"LogSoftmax", lower_softmax, {true}},
    {"ReduceL1", lower_reduce, {OP_ADD, TERM_ABSOLUTE}},
    {"ReduceL2", lower_function_of_sum, {OP_SQRT, TERM_SQUARE}},
    {"ReduceLogSum", lower_function_of_sum, {OP_LOG, TERM_VALUE}},
    {"ReduceLogSumExp", lower_function_of_sum, {OP_LOG, TERM_EXP}},
    {"ReduceMax", lower_reduce, {OP_MAXIMUM}},
    {"ReduceMean", lower_mean, {0}},
    {"ReduceMin", lower_reduce, {OP_MINIMUM}},
    {"ReduceProd", lower_reduce, {OP_MULTIPLY}},
    {"ReduceSum", lower_reduce, {OP_ADD}},
    {"ReduceSumSquare", lower_reduce, {OP_ADD, TERM_SQUARE}},
    {"Softmax", lower_softmax, {false}},
    {0},
};
