#include "ops/elementwise/elementwise.h"

#include "ops/operator.h"

#include <math.h>

// The settings of these rows are the operation for floats and the one for integers.
static int operation_for(const oc_lowering *op, oc_view view) {
    return op->settings[!oc_is_float(oc_type_of(view))];
}

static oc_view matching_input(const oc_lowering *op, int index) {
    oc_view input = oc_input(op, index);
    if (oc_type_of(input) != oc_type_of(oc_input(op, 0)))
        OC_INVALID_MODEL(op->builder, "its inputs are %s and %s, and must have one type",
                         oc_type_name(oc_type_of(op->inputs[0])), oc_type_name(oc_type_of(input)));
    return input;
}

static void lower_chain(const oc_lowering *op) {
    oc_view result = oc_input(op, 0);
    for (int i = 1; i < op->input_count; i++)
        result = oc_apply(op->builder, operation_for(op, result), result, matching_input(op, i));
    op->outputs[0] = result;
}

static void lower_binary(const oc_lowering *op) {
    if (op->input_count != 2)
        OC_INVALID_MODEL(op->builder, "it has %d inputs instead of 2", op->input_count);
    lower_chain(op);
}

static void lower_unary(const oc_lowering *op) {
    op->outputs[0] = oc_apply_number(op->builder, op->settings[0], oc_float_input(op, 0), 0);
}

static void lower_relu(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    op->outputs[0] = oc_apply_number(op->builder, operation_for(op, input), input, 0);
}

static void lower_leaky_relu(const oc_lowering *op) {
    op->outputs[0] = oc_apply_number(op->builder, OP_LEAKY_RELU, oc_float_input(op, 0),
                                     oc_float_attribute(op, "alpha", 0.01f));
}

static void lower_hard_sigmoid(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    x = oc_apply_number(builder, OP_MULTIPLY, x, oc_float_attribute(op, "alpha", 0.2f));
    x = oc_apply_number(builder, OP_ADD, x, oc_float_attribute(op, "beta", 0.5f));
    op->outputs[0] =
        oc_apply_number(builder, OP_MINIMUM, oc_apply_number(builder, OP_MAXIMUM, x, 0), 1);
}

static void lower_clip(const oc_lowering *op) {
    static const char *const names[] = {"min", "max"};
    static const int operations[2][2] = {{OP_MAXIMUM, OP_INT_MAXIMUM},
                                         {OP_MINIMUM, OP_INT_MINIMUM}};
    oc_view result = oc_input(op, 0);
    for (int side = 0; side < 2; side++) {
        int operation = operations[side][!oc_is_float(oc_type_of(result))];
        float bound = oc_float_attribute(op, names[side], NAN);
        if (oc_has_input(op, 1 + side))
            result = oc_apply(op->builder, operation, result,
                              oc_reshape(op->builder, matching_input(op, 1 + side), (oc_shape){0}));
        else if (!isnan(bound))
            result = oc_apply_number(op->builder, operation, result, bound);
    }
    op->outputs[0] = result;
}

static void lower_batch_normalization(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    if (oc_int_attribute(op, "training_mode", 0) || !oc_int_attribute(op, "spatial", 1))
        OC_NOT_SUPPORTED(builder, "only inference, with statistics for each channel, is supported");
    oc_view x = oc_float_input(op, 0);
    oc_check_rank(op, x, 2, OC_MAX_RANK);
    oc_view vectors[4];
    for (int i = 0; i < 4; i++)
        vectors[i] = oc_along_axis(builder, oc_cast(builder, oc_float_input(op, 1 + i), OC_FLOAT32),
                                   x.shape, 1);
    oc_view variance =
        oc_apply_number(builder, OP_ADD, vectors[3], oc_float_attribute(op, "epsilon", 1e-5f));
    oc_view scale =
        oc_apply(builder, OP_DIVIDE, vectors[0], oc_apply_number(builder, OP_SQRT, variance, 0));
    oc_view shift = oc_apply(builder, OP_SUBTRACT, vectors[1],
                             oc_apply(builder, OP_MULTIPLY, vectors[2], scale));
    op->outputs[0] = oc_apply(builder, OP_ADD, oc_apply(builder, OP_MULTIPLY, x, scale), shift);
}

static void lower_cast(const oc_lowering *op) {
    oc_type type;
    int64_t code = oc_int_attribute(op, "to", 0);
    if (!oc_type_from_onnx(code, &type))
        OC_NOT_SUPPORTED(op->builder, "ONNX's type %lld is not supported", (long long)code);
    op->outputs[0] = oc_cast(op->builder, oc_input(op, 0), type);
}

const oc_operator oc_elementwise_operators[] = {
    {"Add", lower_binary, {OP_ADD, OP_INT_ADD}},
    {"BatchNormalization", lower_batch_normalization, {0}},
    {"Cast", lower_cast, {0}},
    {"Clip", lower_clip, {0}},
    {"Div", lower_binary, {OP_DIVIDE, OP_INT_DIVIDE}},
    {"Exp", lower_unary, {OP_EXP}},
    {"HardSigmoid", lower_hard_sigmoid, {0}},
    {"HardSwish", lower_unary, {OP_HARD_SWISH}},
    {"LeakyRelu", lower_leaky_relu, {0}},
    {"Max", lower_chain, {OP_MAXIMUM, OP_INT_MAXIMUM}},
    {"Min", lower_chain, {OP_MINIMUM, OP_INT_MINIMUM}},
    {"Mul", lower_binary, {OP_MULTIPLY, OP_INT_MULTIPLY}},
    {"Relu", lower_relu, {OP_MAXIMUM, OP_INT_MAXIMUM}},
    {"Sigmoid", lower_unary, {OP_SIGMOID}},
    {"Sqrt", lower_unary, {OP_SQRT}},
    {"Sub", lower_binary, {OP_SUBTRACT, OP_INT_SUBTRACT}},
    {"Sum", lower_chain, {OP_ADD, OP_INT_ADD}},
    {"Tanh", lower_unary, {OP_TANH}},
    {0},
};
