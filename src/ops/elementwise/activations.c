// The activations that have attributes or several inputs.
#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"

#include <math.h>

// The second setting is alpha's default, in thousandths.
static void lower_with_alpha(const oc_lowering *op) {
    float alpha = oc_float_attribute(op, "alpha", (float)op->settings[1] / 1000);
    op->outputs[0] = oc_apply_number(op->builder, op->settings[0], oc_float_input(op, 0), alpha);
}

static void lower_selu(const oc_lowering *op) {
    oc_view elu = oc_apply_number(op->builder, OP_ELU, oc_float_input(op, 0),
                                  oc_float_attribute(op, "alpha", 1.67326319f));
    op->outputs[0] = oc_apply_number(op->builder, OP_MULTIPLY, elu,
                                     oc_float_attribute(op, "gamma", 1.05070102f));
}

static int gelu_form(const oc_lowering *op) {
    static const char *const forms[] = {"none", "tanh", NULL};
    return oc_choice_attribute(op, "approximate", forms) ? OP_TANH_GELU : op->settings[0];
}

// ONNX Runtime's forms add a bias first.
static void lower_gelu(const oc_lowering *op) {
    oc_view x = oc_float_input(op, 0);
    if (oc_has_input(op, 1))
        x = oc_apply(op->builder, OP_ADD, x, oc_input_like(op, 1, 0));
    op->outputs[0] = oc_apply_number(op->builder, gelu_form(op), x, 0);
}

static void lower_gated(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view gate = oc_float_input(op, 0);
    oc_view value = oc_input_like(op, 1, 0);
    if (!oc_same_shape(gate.shape, value.shape))
        OC_INVALID_MODEL(builder, "its inputs are %s and %s, and must have one shape",
                         oc_shape_text(builder, gate.shape), oc_shape_text(builder, value.shape));
    gate = oc_apply_number(builder, gelu_form(op), gate, oc_float_attribute(op, "alpha", 1));
    op->outputs[0] = oc_apply(builder, OP_MULTIPLY, gate, value);
}

static void lower_hard_sigmoid(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    x = oc_apply_number(builder, OP_MULTIPLY, x, oc_float_attribute(op, "alpha", 0.2f));
    x = oc_apply_number(builder, OP_ADD, x, oc_float_attribute(op, "beta", 0.5f));
    op->outputs[0] =
        oc_apply_number(builder, OP_MINIMUM, oc_apply_number(builder, OP_MAXIMUM, x, 0), 1);
}

static void lower_prelu(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_input(op, 0);
    oc_view slope = oc_broadcast(builder, oc_input_like(op, 1, 0), x.shape);
    if (oc_is_float(oc_type_of(x))) {
        op->outputs[0] = oc_apply(builder, OP_LEAKY_RELU, x, slope);
        return;
    }
    oc_view below =
        oc_apply(builder, OP_MULTIPLY, oc_apply_number(builder, OP_MINIMUM, x, 0), slope);
    op->outputs[0] = oc_apply(builder, OP_ADD, below, oc_apply_number(builder, OP_MAXIMUM, x, 0));
}

static void lower_shrink(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_cast(builder, oc_input(op, 0), OC_FLOAT32);
    float bias = oc_float_attribute(op, "bias", 0);
    oc_view high = oc_filled(builder, OC_FLOAT32, x.shape, oc_float_attribute(op, "lambd", 0.5f));
    oc_view low = oc_apply_number(builder, OP_NEGATE, high, 0);
    oc_view above = oc_apply(builder, OP_KEEP_IF, oc_apply_number(builder, OP_SUBTRACT, x, bias),
                             oc_compare(builder, OP_LESS, high, x));
    oc_view result = oc_where(builder, oc_compare(builder, OP_LESS, x, low),
                              oc_apply_number(builder, OP_ADD, x, bias), above);
    op->outputs[0] = oc_cast(builder, result, oc_type_of(oc_input(op, 0)));
}

static void lower_clip(const oc_lowering *op) {
    static const char *const names[] = {"min", "max"};
    oc_builder *builder = op->builder;
    oc_view result = oc_input(op, 0);
    for (int side = 0; side < 2; side++) {
        int operation = side ? OP_MINIMUM : OP_MAXIMUM;
        float number = oc_float_attribute(op, names[side], NAN);
        if (oc_has_input(op, 1 + side)) {
            oc_view bound = oc_reshape(builder, oc_input_like(op, 1 + side, 0), (oc_shape){0});
            // Exporters write the end of int64's range for no bound.
            if (!bound.storage->was_clamped ||
                *oc_read_ints(builder, bound).items != (side ? INT32_MAX : INT32_MIN))
                result = oc_apply(builder, operation, result, bound);
        } else if (!isnan(number)) {
            result = oc_apply_number(builder, operation, result, number);
        }
    }
    op->outputs[0] = result;
}

const oc_operator oc_activation_operators[] = {
    {"Celu", lower_with_alpha, {OP_CELU, 1000}},
    {"Clip", lower_clip, {0}},
    {"Elu", lower_with_alpha, {OP_ELU, 1000}},
    {"GeGLU", lower_gated, {OP_GELU}},
    {"Gelu", lower_gelu, {OP_GELU}},
    {"HardSigmoid", lower_hard_sigmoid, {0}},
    {"LeakyRelu", lower_with_alpha, {OP_LEAKY_RELU, 10}},
    {"PRelu", lower_prelu, {0}},
    {"Selu", lower_selu, {0}},
    {"Shrink", lower_shrink, {0}},
    {"SwiGLU", lower_gated, {OP_SWISH}},
    {"Swish", lower_with_alpha, {OP_SWISH, 1000}},
    {"ThresholdedRelu", lower_with_alpha, {OP_THRESHOLDED_RELU, 1000}},
    {"com.microsoft.BiasGelu", lower_gelu, {OP_GELU}},
    {"com.microsoft.FastGelu", lower_gelu, {OP_TANH_GELU}},
    {"com.microsoft.Gelu", lower_gelu, {OP_GELU}},
    {"com.microsoft.QuickGelu", lower_with_alpha, {OP_SWISH, 1702}},
    {0},
};
