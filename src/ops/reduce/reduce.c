#include "ops/reduce/reduce.h"

#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"
#include "ops/reduce/reduce.kernel.h"

#include <math.h>

extern const oc_kernel oc_kernel_reduce;

// Longer runs are joined in rounds, which also keeps their rounding error small.
enum {
    LONGEST_RUN = 1024,
    SHORTER_RUN = 256
};

static double identity_value(int operation) {
    if (operation == OP_MAXIMUM || operation == OP_INT_MAXIMUM)
        return -INFINITY;
    if (operation == OP_MINIMUM || operation == OP_INT_MINIMUM)
        return INFINITY;
    return operation == OP_MULTIPLY || operation == OP_INT_MULTIPLY;
}

uint32_t oc_identity_of(int operation) {
    return oc_bits_of(operation >= OP_INT_ADD ? OC_INT32 : OC_FLOAT32, identity_value(operation));
}

// Floats come out as float32, in which no partial sum overflows.
static oc_storage *emit_round(oc_builder *builder, int operation, oc_storage *input, int length) {
    reduce_params params = {
        .operation = operation, .identity = oc_identity_of(operation), .length = length};
    if (oc_is_wide(input->type) && operation != OP_INT_MAXIMUM)
        params.operation += WIDE_OPERATION;
    oc_step step = OC_STEP(reduce, params, input);
    tensor_layout layout = input->layout;
    step.traits.terms = length ? length : (int)oc_divide_up(layout.channels, 4);
    if (length)
        layout.inner = (int)oc_divide_up(layout.inner, length);
    else
        layout.channels = 1;
    oc_type type = oc_is_float(input->type) ? OC_FLOAT32 : input->type;
    return oc_keep_wide((oc_view){.storage = oc_emit(builder, &step, type, layout)}).storage;
}

// Whether the joined axes, in a view that is whole, are exactly its storage's channels.
static bool joins_channels(oc_view view, oc_order order, unsigned axes) {
    oc_view stored = oc_permute(view, order);
    tensor_layout layout = view.storage->layout;
    if (!oc_is_whole(stored) || layout.channels > 4 * OC_MAX_TURNS)
        return false;
    int joined = 1;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        int size = view.shape.size[axis];
        if (!(axes >> axis & 1) || size == 1)
            continue;
        if (view.stride[axis] < layout.inner ||
            view.stride[axis] * size > layout.inner * layout.channels)
            return false;
        joined *= size;
    }
    return joined == layout.channels;
}

static oc_order joined_axes_last(oc_order order, unsigned axes, int rank) {
    oc_order sorted = {{0}};
    for (unsigned is_joined = 0, count = 0; is_joined < 2; is_joined++)
        for (int i = 0; i < rank; i++)
            if ((axes >> order.axis[i] & 1) == is_joined)
                sorted.axis[count++] = order.axis[i];
    return sorted;
}

static oc_storage *join_last_axes(oc_builder *builder, int operation, oc_view view, int length) {
    tensor_layout layout = view.storage->layout;
    if (!oc_is_whole(view) || layout.inner != length)
        layout = (tensor_layout){1, oc_count(view.shape) / length, length};
    oc_storage *joined = oc_arrange(builder, view, layout);
    while (joined->layout.inner > 1) {
        int left = joined->layout.inner;
        joined = emit_round(builder, operation, joined, left > LONGEST_RUN ? SHORTER_RUN : left);
    }
    return joined;
}

static oc_view reduce_wide(oc_builder *builder, int operation, oc_view view, unsigned axes) {
    int rank = view.shape.rank;
    oc_view result = view;
    for (int axis = 0; axis < rank; axis++)
        if (axes >> axis & 1)
            result.shape.size[axis] = 1;
    if (oc_count(view.shape) == 0)
        return oc_filled(builder, oc_type_of(view), result.shape, identity_value(operation));
    int length = oc_count(view.shape) / oc_count(result.shape);
    if (length == 1)
        return view;
    oc_order order = oc_stored_order(view);
    oc_storage *joined;
    if (joins_channels(view, order, axes)) {
        joined = emit_round(builder, operation, view.storage, 0);
    } else {
        order = joined_axes_last(order, axes, rank);
        joined = join_last_axes(builder, operation, oc_permute(view, order), length);
    }
    return oc_permute(oc_whole(joined, oc_permute(result, order).shape),
                      oc_inverse_order(order, rank));
}

oc_view oc_reduce(oc_builder *builder, int operation, oc_view view, unsigned axes) {
    return oc_cast(builder, reduce_wide(builder, operation, view, axes), oc_type_of(view));
}

oc_view oc_mean(oc_builder *builder, oc_view view, unsigned axes) {
    oc_view sum = reduce_wide(builder, OP_ADD, view, axes);
    double length = (double)oc_count(view.shape) / (double)oc_max(oc_count(sum.shape), 1);
    return oc_cast(builder, oc_apply_number(builder, OP_DIVIDE, sum, length), oc_type_of(view));
}

oc_view oc_softmax(oc_builder *builder, oc_view view, unsigned axes) {
    oc_view shifted =
        oc_apply(builder, OP_SUBTRACT, view, reduce_wide(builder, OP_MAXIMUM, view, axes));
    oc_view powers = oc_apply_number(builder, OP_EXP, shifted, 0);
    return oc_apply(builder, OP_DIVIDE, powers, reduce_wide(builder, OP_ADD, powers, axes));
}

enum {
    MEAN = -1
};

static void lower_reduce(const oc_lowering *op) {
    oc_view input = op->settings[0] == MEAN ? oc_float_input(op, 0) : oc_input(op, 0);
    int rank = input.shape.rank;
    unsigned axes = oc_axis_set(op, oc_ints_of(op, "axes", 1), rank);
    if (!axes && !oc_int_attribute(op, "noop_with_empty_axes", 0))
        axes = (1u << rank) - 1;
    int operation = op->settings[!oc_is_float(oc_type_of(input))];
    oc_view result = operation == MEAN ? oc_mean(op->builder, input, axes)
                                       : oc_reduce(op->builder, operation, input, axes);
    oc_shape shape = {0};
    for (int axis = 0; axis < rank; axis++)
        if (!(axes >> axis & 1) || oc_int_attribute(op, "keepdims", 1))
            shape.size[shape.rank++] = result.shape.size[axis];
    op->outputs[0] = oc_reshape(op->builder, result, shape);
}

// Before version 13 it covers its axis and all after it.
static void lower_softmax(const oc_lowering *op) {
    oc_view input = oc_float_input(op, 0);
    bool is_flattened = op->node->version < 13;
    int axis = oc_axis(op, oc_int_attribute(op, "axis", is_flattened ? 1 : -1), input.shape.rank);
    unsigned axes = is_flattened ? (1u << input.shape.rank) - (1u << axis) : 1u << axis;
    op->outputs[0] = oc_softmax(op->builder, input, axes);
}

const oc_operator oc_reduce_operators[] = {
    {"ReduceMax", lower_reduce, {OP_MAXIMUM, OP_INT_MAXIMUM}},
    {"ReduceMean", lower_reduce, {MEAN}},
    {"ReduceMin", lower_reduce, {OP_MINIMUM, OP_INT_MINIMUM}},
    {"ReduceProd", lower_reduce, {OP_MULTIPLY, OP_INT_MULTIPLY}},
    {"ReduceSum", lower_reduce, {OP_ADD, OP_INT_ADD}},
    {"Softmax", lower_softmax, {0}},
    {0},
};
