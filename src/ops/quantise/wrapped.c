// Operators on quantised tensors: each is a float operator between dequantising and quantising.
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantise/quantise.h"

#include <string.h>

// `roles` has a letter for each input of the node; its last three repeat after a '*'.
//     x s z   an operand, its scale and its zero point; the nth s and z belong to the nth x
//     S Z     the result's scale and zero point
//     c       a first operand that is used as it is
//     d       a first operand of floats, which is quantised to fit
//     b       a bias of integers, in the units of the operands' product
//     f       floats to add to the result
// With no s, the result is the exact sum of integers.
typedef struct wrapping {
    const char *operator_name;
    const char *roles;
} wrapping;

enum {
    ADD,
    AVERAGE_POOL,
    CONCAT,
    CONV,
    CONV_INTEGER,
    DYNAMIC_MATMUL,
    GEMM,
    GLOBAL_AVERAGE_POOL,
    LEAKY_RELU,
    MATMUL,
    MATMUL_INTEGER,
    MATMUL_TO_FLOAT,
    MUL,
    SIGMOID,
    SOFTMAX,
    WHERE,
};

static const wrapping wrappings[] = {
    [ADD] = {"Add", "xszxszSZ"},           [AVERAGE_POOL] = {"AveragePool", "xszSZ"},
    [CONCAT] = {"Concat", "SZxsz*"},       [CONV] = {"Conv", "xszxszSZb"},
    [CONV_INTEGER] = {"Conv", "xxzz"},     [DYNAMIC_MATMUL] = {"MatMul", "dxszf"},
    [GEMM] = {"Gemm", "xszxszbSZ"},        [GLOBAL_AVERAGE_POOL] = {"GlobalAveragePool", "xszSZ"},
    [LEAKY_RELU] = {"LeakyRelu", "xszSZ"}, [MATMUL] = {"MatMul", "xszxszSZ"},
    [MATMUL_INTEGER] = {"MatMul", "xxzz"}, [MATMUL_TO_FLOAT] = {"MatMul", "xxsszzf"},
    [MUL] = {"Mul", "xszxszSZ"},           [SIGMOID] = {"Sigmoid", "xszSZ"},
    [SOFTMAX] = {"Softmax", "xszSZ"},      [WHERE] = {"Where", "cxszxszSZ"},
};

// The number of the nth input with that role, or -1.
static int find_role(const wrapping *form, char role, int nth) {
    bool repeats = strchr(form->roles, '*') && strchr("xsz", role);
    const char *found = strchr(form->roles, role);
    for (int i = 0; found && !repeats && i < nth; i++)
        found = strchr(found + 1, role);
    return found ? (int)(found - form->roles) + (repeats ? 3 * nth : 0) : -1;
}

static bool is_conv(const wrapping *form) {
    return !strcmp(form->operator_name, "Conv");
}

// A product sums whole numbers, and is scaled afterwards. That rounds as integer kernels do.
static bool is_product(const wrapping *form) {
    return is_conv(form) || !strcmp(form->operator_name, "MatMul") ||
           !strcmp(form->operator_name, "Gemm");
}

// The axis that a vector of zero points runs along: a product's rows, or its outputs.
static int operand_axis(const oc_lowering *op, const wrapping *form, int operand) {
    if (is_conv(form))
        return operand == 0;
    return operand == 0 || oc_int_attribute(op, "transB", 0) ? -2 : -1;
}

// What reading the operands leaves to do to the result.
typedef struct corrections {
    oc_view factor; // the scale of an operand that is quantised to fit
    oc_view shift;  // the first operand's zero point, less the one that it was read with
    oc_view ones;   // a row, in that operand's form
} corrections;

// Whether a matrix of bytes, whose zero point only the run gives, meets weights that stay bytes.
static bool is_shifted_in_run(oc_view integers, oc_view zero_point, oc_view weights) {
    oc_shape points = zero_point.shape;
    return zero_point.storage && !zero_point.storage->is_constant &&
           (points.rank == 0 || points.size[points.rank - 1] == 1) &&
           oc_type_size(oc_type_of(integers)) == 1 && integers.shape.rank > 1 &&
           oc_count(integers.shape) > 0 && weights.storage->is_constant &&
           weights.storage->integers && weights.shape.rank > 1;
}

// Kernels take bytes only with a constant zero point. So they get the middle level, and the product
// is corrected by the sums of the weights' columns.
static oc_view read_centred(oc_builder *builder, oc_view integers, oc_view zero_point,
                            corrections *left) {
    oc_type type = oc_type_of(integers);
    quantisation centred = {1, type == OC_UINT8 ? 128 : 0};
    oc_shape row = OC_SHAPE(builder, 1, integers.shape.size[integers.shape.rank - 1]);
    left->ones = oc_filled(builder, type, row, centred.zero_point + 1);
    left->ones.storage = oc_read_as_floats(builder, left->ones.storage, centred);
    left->shift = oc_apply_number(builder, OP_SUBTRACT, oc_cast(builder, zero_point, OC_INT32),
                                  centred.zero_point);
    integers.storage = oc_read_as_floats(builder, integers.storage, centred);
    return integers;
}

// Returns their count.
static int read_operands(const oc_lowering *op, const wrapping *form, oc_view *operands,
                         corrections *left) {
    oc_builder *builder = op->builder;
    int count = 0;
    if (form->roles[0] == 'c')
        operands[count++] = oc_input(op, 0);
    oc_view first = {0};
    oc_view first_zero = {0};
    if (form->roles[0] == 'd') {
        oc_scaling fitted;
        first = oc_quantise_to_fit(builder, oc_float_input(op, 0), &fitted);
        first_zero = fitted.zero_point;
        left->factor = fitted.scale;
        operands[count++] = oc_dequantise(builder, first, (oc_scaling){.zero_point = first_zero});
    }
    for (int nth = 0, index; (index = find_role(form, 'x', nth)) >= 0; nth++) {
        if (nth > 0 && index >= op->input_count)
            break;
        oc_view integers = oc_input(op, index);
        oc_scaling scaling = oc_read_scaling(op, is_product(form) ? -1 : find_role(form, 's', nth),
                                             find_role(form, 'z', nth), integers.shape,
                                             operand_axis(op, form, count));
        if (count == 0) {
            first = integers;
            first_zero = scaling.zero_point;
        }
        operands[count++] = oc_dequantise(builder, integers, scaling);
    }
    if (!strcmp(form->operator_name, "MatMul") && count == 2 &&
        is_shifted_in_run(first, first_zero, operands[1]))
        operands[0] = read_centred(builder, first, first_zero, left);
    int bias = find_role(form, 'b', 0);
    if (oc_has_input(op, bias)) {
        oc_view units = oc_cast(builder, op->inputs[bias], OC_FLOAT32);
        operands[count++] =
            oc_apply_number(builder, OP_MULTIPLY, units, oc_float_attribute(op, "alpha", 1));
    }
    return count;
}

// `factor` times the operands' scales, shaped to broadcast over their product.
static oc_view product_scale(const oc_lowering *op, const wrapping *form, oc_view factor,
                             oc_shape product) {
    for (int nth = 0, index; (index = find_role(form, 's', nth)) >= 0; nth++) {
        int right = find_role(form, 'x', nth + 1);
        bool is_rows = right >= 0 && oc_input(op, right).shape.rank > 1;
        if (is_conv(form) && is_rows && oc_count(oc_input(op, index).shape) != 1)
            OC_INVALID_MODEL(op->builder, "its input has more than one scale");
        int axis = is_conv(form) ? 1 : is_rows ? -2 : -1;
        factor = oc_apply(
            op->builder, OP_MULTIPLY, factor,
            oc_cast(op->builder, oc_read_scaling(op, index, -1, product, axis).scale, OC_FLOAT32));
    }
    return factor;
}

// Takes the last axis to the place of the channels.
static oc_order channels_first(int rank) {
    oc_order order = {{0, rank - 1, 1, 2, 3, 4}};
    return order;
}

static oc_view undo_shift(oc_builder *builder, oc_view product, oc_view weights,
                          const corrections *left) {
    oc_view sums = oc_cast(builder, oc_multiply_matrices(builder, left->ones, weights), OC_INT32);
    return oc_apply(builder, OP_SUBTRACT, oc_cast(builder, product, OC_INT32),
                    oc_apply(builder, OP_MULTIPLY, sums, left->shift));
}

// The float operator reads the node's own attributes.
static oc_view lower_floats(const oc_lowering *op, const wrapping *form, corrections *left) {
    oc_view *operands = OC_NEW(op->builder->scope, oc_view, op->input_count + 1);
    int count = read_operands(op, form, operands, left);
    int rank = operands[0].shape.rank;
    bool is_channels_last = oc_int_attribute(op, "channels_last", 0) && rank > 2;
    if (is_channels_last)
        operands[0] = oc_permute(operands[0], channels_first(rank));

    oc_node node = *op->node;
    node.version = (int)oc_int_attribute(op, "opset", 21);
    const oc_operator *row = oc_find_operator(form->operator_name);
    oc_lowering inner = *op;
    inner.node = &node;
    inner.settings = row->settings;
    inner.inputs = operands;
    inner.input_count = count;
    op->builder->sums_integers |= left->shift.storage != NULL; // the correction may cancel most
    row->lower(&inner);
    if (left->shift.storage)
        return undo_shift(op->builder, op->outputs[0], operands[1], left);
    return is_channels_last
               ? oc_permute(op->outputs[0], oc_inverse_order(channels_first(rank), rank))
               : op->outputs[0];
}

static oc_view finish(const oc_lowering *op, const wrapping *form, oc_view result, oc_view factor) {
    oc_builder *builder = op->builder;
    int scale = find_role(form, 'S', 0);
    bool is_quantised = oc_has_input(op, scale);
    oc_scaling scaling = {0};
    if (is_quantised)
        scaling = oc_read_scaling(op, scale, scale + 1, result.shape, is_conv(form) ? 1 : -2);
    oc_type type = oc_type_of(scaling.zero_point.storage ? scaling.zero_point
                                                         : oc_input(op, find_role(form, 'x', 0)));
    if (!is_product(form))
        return oc_quantise(builder, result, scaling, type);

    factor = product_scale(op, form, factor, result.shape);
    if (is_quantised)
        factor = oc_apply(builder, OP_DIVIDE, factor, oc_cast(builder, scaling.scale, OC_FLOAT32));
    result = oc_apply(builder, OP_MULTIPLY, result, oc_broadcast(builder, factor, result.shape));
    int added = find_role(form, 'f', 0);
    if (oc_has_input(op, added))
        result = oc_apply(builder, OP_ADD, result, oc_float_input(op, added));
    return is_quantised ? oc_quantise_levels(builder, result, scaling, type) : result;
}

static void lower_wrapped(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    const wrapping *form = &wrappings[op->settings[0]];
    if (strchr(form->roles, 'S') && form != &wrappings[GEMM])
        oc_input(op, find_role(form, 'S', 0));
    corrections left = {.factor = oc_filled(builder, OC_FLOAT32, (oc_shape){0}, 1)};
    bool is_exact = builder->sums_integers = !strchr(form->roles, 's');
    oc_view result = lower_floats(op, form, &left);
    builder->sums_integers = false;
    op->outputs[0] = is_exact ? oc_cast(builder, result, OC_INT32)
                              : finish(op, form, oc_cast(builder, result, OC_FLOAT32), left.factor);
}

const oc_operator oc_wrapped_operators[] = {
    {"ConvInteger", lower_wrapped, {CONV_INTEGER}},
    {"MatMulInteger", lower_wrapped, {MATMUL_INTEGER}},
    {"QLinearConv", lower_wrapped, {CONV}},
    {"QLinearMatMul", lower_wrapped, {MATMUL}},
    {"com.microsoft.DynamicQuantizeMatMul", lower_wrapped, {DYNAMIC_MATMUL}},
    {"com.microsoft.MatMulIntegerToFloat", lower_wrapped, {MATMUL_TO_FLOAT}},
    {"com.microsoft.QGemm", lower_wrapped, {GEMM}},
    {"com.microsoft.QLinearAdd", lower_wrapped, {ADD}},
    {"com.microsoft.QLinearAveragePool", lower_wrapped, {AVERAGE_POOL}},
    {"com.microsoft.QLinearConcat", lower_wrapped, {CONCAT}},
    {"com.microsoft.QLinearGlobalAveragePool", lower_wrapped, {GLOBAL_AVERAGE_POOL}},
    {"com.microsoft.QLinearLeakyRelu", lower_wrapped, {LEAKY_RELU}},
    {"com.microsoft.QLinearMul", lower_wrapped, {MUL}},
    {"com.microsoft.QLinearSigmoid", lower_wrapped, {SIGMOID}},
    {"com.microsoft.QLinearSoftmax", lower_wrapped, {SOFTMAX}},
    {"com.microsoft.QLinearWhere", lower_wrapped, {WHERE}},
    {0},
};
