// Operators whose results are made when the plan is.
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

oc_view oc_positions(oc_builder *builder, oc_shape shape, int axis) {
    int32_t *positions = OC_NEW(builder->scope, int32_t, shape.size[axis]);
    for (int i = 0; i < shape.size[axis]; i++)
        positions[i] = i;
    oc_view view = {
        oc_constant(builder, OC_INT32, OC_SHAPE(builder, shape.size[axis]), positions).storage,
        shape, .offset = 0};
    view.stride[axis] = 1;
    return view;
}

uint32_t oc_scalar_bits(const oc_lowering *op, int input) {
    oc_view view = oc_input(op, input);
    if (oc_count(view.shape) != 1)
        OC_INVALID_MODEL(op->builder, "its input %d has the shape %s instead of one element", input,
                         oc_shape_text(op->builder, view.shape));
    if (view.storage->was_clamped)
        OC_NOT_SUPPORTED(op->builder, "its input %d does not fit 32 bits", input);
    return *oc_read_bits(op->builder, view);
}

static void lower_size(const oc_lowering *op) {
    op->outputs[0] =
        oc_filled(op->builder, OC_INT64, (oc_shape){0}, oc_count(oc_input(op, 0).shape));
}

static void lower_constant_of_shape(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_ints sizes = oc_read_ints(builder, oc_input(op, 0));
    const oc_attribute *given = oc_attribute_of(op, "value", OC_ATTRIBUTE_TENSOR);
    if (given && oc_count(oc_make_shape(builder, given->tensor->rank, given->tensor->shape)) != 1)
        OC_INVALID_MODEL(builder, "its value must have one element");
    oc_view value =
        given ? oc_constant(builder, given->tensor->type, (oc_shape){0}, given->tensor->data)
              : oc_filled(builder, OC_FLOAT32, (oc_shape){0}, 0);
    op->outputs[0] = oc_broadcast(builder, value, oc_make_shape(builder, sizes.count, sizes.items));
}

double oc_scalar_number(const oc_lowering *op, int input) {
    uint32_t bits = oc_scalar_bits(op, input);
    return oc_is_float(oc_type_of(op->inputs[input])) ? (double)fp32_from_bits(bits)
                                                      : (double)(int32_t)bits;
}

// A constant float64 keeps all its bits, since the last ones may decide a range's length.
static double range_input(const oc_lowering *op, int input) {
    double number = oc_scalar_number(op, input);
    const oc_tensor *stated = &op->node->inputs.items[input]->tensor;
    if (stated->data && stated->type == OC_FLOAT64)
        memcpy(&number, stated->data, sizeof number);
    return number;
}

// The length comes from doubles, as in ONNX Runtime. With the setting, that of a range of float32
// comes from floats, as in TFLite.
static void lower_range(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    double start = range_input(op, 0);
    double limit = range_input(op, 1);
    double delta = range_input(op, 2);
    oc_type type = oc_type_of(op->inputs[0]);
    double count = type == OC_FLOAT32 && op->settings[0]
                       ? ceilf((float)(limit - start) / (float)delta)
                       : ceil((limit - start) / delta);
    if (!isfinite(count))
        OC_INVALID_MODEL(builder, "there is no range from %g to %g in steps of %g", start, limit,
                         delta);
    oc_shape shape = OC_SHAPE(builder, (int64_t)fmin(fmax(count, 0), 0x1p62));
    uint32_t *words = OC_NEW(builder->scope, uint32_t, shape.size[0]);
    for (int i = 0; i < shape.size[0]; i++)
        words[i] = oc_bits_of(type, start + i * delta);
    op->outputs[0] = oc_cast(
        builder, oc_constant(builder, oc_is_float(type) ? OC_FLOAT32 : OC_INT32, shape, words),
        type);
}

// The first setting chooses the weights of 1, cos x and cos 2x. The second is the version, if any,
// from which attributes give them.
static void lower_window(const oc_lowering *op) {
    static const double weights[][3] = {{0.42, -0.5, 0.08}, {25.0 / 46, -21.0 / 46}, {0.5, -0.5}};
    const double chosen[3] = {oc_float_attribute(op, "alpha", 0.54f),
                              -oc_float_attribute(op, "beta", 0.46f)};
    bool is_adjustable = op->settings[1] && op->node->version >= op->settings[1];
    const double *weight = is_adjustable ? chosen : weights[op->settings[0]];
    oc_builder *builder = op->builder;
    oc_type type = oc_named_type(op, oc_int_attribute(op, "output_datatype", 1));
    oc_shape shape = OC_SHAPE(builder, (int32_t)oc_scalar_bits(op, 0));
    int period = shape.size[0] - !oc_int_attribute(op, "periodic", 1);
    float *values = OC_NEW(builder->scope, float, shape.size[0]);
    for (int i = 0; i < shape.size[0]; i++) {
        double x = 2 * M_PI * i / period;
        values[i] = (float)(weight[0] + weight[1] * cos(x) + weight[2] * cos(2 * x));
    }
    op->outputs[0] = oc_cast(builder, oc_constant(builder, OC_FLOAT32, shape, values), type);
}

const oc_operator oc_generate_operators[] = {
    {"BlackmanWindow", lower_window, {0}}, {"HammingWindow", lower_window, {1, 29}},
    {"HannWindow", lower_window, {2}},     {"ConstantOfShape", lower_constant_of_shape, {0}},
    {"Range", lower_range, {0}},           {"Size", lower_size, {0}},
    {"tflite.Range", lower_range, {true}}, {0},
};
