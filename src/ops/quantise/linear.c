// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantise/quantise.h"

// Each element of `blocks` serves `size` positions along the axis.
static oc_view repeat_blocks(oc_builder *builder, oc_view blocks, oc_shape shape, int axis,
                             int64_t size) {
    int length = shape.size[axis];
    oc_shape wanted = shape;
    wanted.size[axis] = (int)oc_divide_up(length, size);
    if (!oc_same_shape(blocks.shape, wanted))
        OC_INVALID_MODEL(builder, "blocks of %lld in %s need scales of the shape %s, not %s",
                         (long long)size, oc_shape_text(builder, shape),
                         oc_shape_text(builder, wanted), oc_shape_text(builder, blocks.shape));
    int outer = oc_product(shape, 0, axis);
    int count = wanted.size[axis];
    int inner = oc_product(shape, axis + 1, shape.rank);
    size = oc_min(size, length);
    oc_view view = oc_reshape(builder, blocks, OC_SHAPE(builder, outer, count, 1, inner));
    view = oc_broadcast(builder, view, OC_SHAPE(builder, outer, count, size, inner));
    view = oc_reshape(builder, view, OC_SHAPE(builder, outer, count * size, inner));
    return oc_reshape(builder, oc_slice(view, 1, 0, length, 1), shape);
}

static oc_view read_parameter(const oc_lowering *op, int index, oc_shape shape, int64_t axis) {
    if (!oc_has_input(op, index))
        return (oc_view){0};
    oc_view view = op->inputs[index];
    int64_t block_size = oc_int_attribute(op, "block_size", 0);
    if (oc_count(view.shape) == 1)
        return oc_reshape(op->builder, view, (oc_shape){0});
    if (block_size > 0)
        return repeat_blocks(op->builder, view, shape, oc_axis(op, axis, shape.rank), block_size);
    if (view.shape.rank == 1)
        return oc_along_axis(op->builder, view, shape, oc_axis(op, axis, shape.rank));
    return view;
}

oc_scaling oc_read_scaling(const oc_lowering *op, int scale, int zero_point, oc_shape shape,
                           int64_t axis) {
    if (scale >= 0)
        oc_input(op, scale);
    return (oc_scaling){read_parameter(op, scale, shape, axis),
                        read_parameter(op, zero_point, shape, axis)};
}

static oc_type output_type(const oc_lowering *op, oc_type absent) {
    int64_t code = oc_int_attribute(op, "output_dtype", 0);
    return code ? oc_named_type(op, code) : absent;
}

static oc_scaling scaling_of(const oc_lowering *op) {
    return oc_read_scaling(op, 1, 2, oc_input(op, 0).shape, oc_int_attribute(op, "axis", 1));
}

static void lower_quantise(const oc_lowering *op) {
    oc_type type = output_type(op, oc_has_input(op, 2) ? oc_type_of(op->inputs[2]) : OC_UINT8);
    op->outputs[0] = oc_quantise(op->builder, oc_input(op, 0), scaling_of(op), type);
}

static void lower_dequantise(const oc_lowering *op) {
    oc_view floats = oc_dequantise(op->builder, oc_input(op, 0), scaling_of(op));
    op->outputs[0] =
        oc_cast(op->builder, floats, output_type(op, oc_type_of(oc_float_input(op, 1))));
}

static void lower_dynamic_quantise(const oc_lowering *op) {
    oc_scaling scaling;
    op->outputs[0] = oc_quantise_to_fit(op->builder, oc_float_input(op, 0), &scaling);
    if (oc_wants_output(op, 1))
        op->outputs[1] = scaling.scale;
    if (oc_wants_output(op, 2))
        op->outputs[2] = scaling.zero_point;
}

const oc_operator oc_quantise_operators[] = {
    {"DequantizeLinear", lower_dequantise, {0}},
    {"DynamicQuantizeLinear", lower_dynamic_quantise, {0}},
    {"QuantizeLinear", lower_quantise, {0}},
    {"com.microsoft.DequantizeLinear", lower_dequantise, {0}},
    {"com.microsoft.QuantizeLinear", lower_quantise, {0}},
    {0},
};
