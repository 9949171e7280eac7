#include "ops/quantise/quantise.h"

#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

#include <math.h>

// The element at row-major index i is (integer - zero_point) x scales[i / run % their count].
typedef struct oc_axis_scales {
    oc_storage *integers;
    int zero_point;
    oc_view scales;
    int run;
} oc_axis_scales;

static bool is_byte(oc_type type) {
    return type == OC_INT8 || type == OC_UINT8;
}

// Whether the view is left out, or is a constant whose elements are equal; they go to `value`.
static bool is_uniform(oc_builder *builder, oc_view view, float *value) {
    if (!view.storage)
        return true;
    if (!view.storage->is_constant || oc_count(view.shape) == 0)
        return false;
    const float *values = oc_read_floats(builder, view);
    for (int i = 1; i < oc_count(view.shape); i++)
        if (values[i] != values[0])
            return false;
    *value = values[0];
    return true;
}

// Its scale is 0 unless the scaling is one that a tensor can carry.
static quantisation uniform_quantisation(oc_builder *builder, oc_scaling scaling) {
    float scale = 1;
    float zero_point = 0;
    if (!is_uniform(builder, scaling.scale, &scale) ||
        !is_uniform(builder, scaling.zero_point, &zero_point) || !isnormal(scale) || scale < 0)
        return (quantisation){0};
    return (quantisation){scale, (int)oc_bits_of(OC_INT32, zero_point)};
}

static void check_scaling(oc_builder *builder, oc_scaling scaling, oc_type type, oc_shape shape) {
    if (oc_is_float(type) || type == OC_BOOL || oc_type_size(type) > 4)
        OC_NOT_SUPPORTED(builder, "quantised values are integers of 8 to 32 bits, not %s",
                         oc_type_name(type));
    if (scaling.scale.storage)
        oc_broadcast(builder, scaling.scale, shape);
    if (!scaling.zero_point.storage)
        return;
    oc_broadcast(builder, scaling.zero_point, shape);
    if (oc_type_of(scaling.zero_point) != type)
        OC_INVALID_MODEL(builder, "the zero point of %s values is %s", oc_type_name(type),
                         oc_type_name(oc_type_of(scaling.zero_point)));
}

static oc_view apply_if_given(oc_builder *builder, int operation, oc_view values, oc_view other) {
    return other.storage ? oc_apply(builder, operation, values, oc_cast(builder, other, OC_FLOAT32))
                         : values;
}

oc_storage *oc_read_as_floats(oc_builder *builder, oc_storage *integers, quantisation quantised) {
    oc_step step = oc_copy_step(integers);
    step.quantised[1] = quantised;
    oc_storage *floats = oc_emit(builder, &step, OC_FLOAT32, integers->layout);
    floats->integers = integers;
    floats->quantised = quantised;
    return floats;
}

// Remembers how constants with scales along one axis were made, for oc_find_byte_weights.
static void note_axis_scales(oc_builder *builder, oc_view floats, oc_view integers,
                             oc_scaling scaling) {
    float zero_point = 0;
    if (!floats.storage->is_constant || !oc_is_whole(floats) || !scaling.scale.storage ||
        !is_uniform(builder, scaling.zero_point, &zero_point))
        return;
    oc_shape shape = scaling.scale.shape;
    int count = oc_count(shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.size[axis] != count)
            continue;
        int rank = floats.shape.rank;
        oc_axis_scales noted = {
            oc_is_whole(integers)
                ? integers.storage
                : oc_arrange(builder, integers, oc_plain_layout(oc_count(integers.shape))),
            (int)zero_point,
            oc_reshape(builder, oc_cast(builder, scaling.scale, OC_FLOAT32),
                       OC_SHAPE(builder, count)),
            oc_product(floats.shape, rank - shape.rank + axis + 1, rank)};
        floats.storage->axis_scales = oc_copy(builder->scope, &noted, sizeof noted);
    }
}

oc_view oc_dequantise(oc_builder *builder, oc_view integers, oc_scaling scaling) {
    oc_type type = oc_type_of(integers);
    check_scaling(builder, scaling, type, integers.shape);
    if (oc_count(integers.shape) == 0)
        return oc_filled(builder, OC_FLOAT32, integers.shape, 0);
    quantisation uniform = uniform_quantisation(builder, scaling);
    if (integers.storage->is_input && integers.storage->quantised.scale == 0)
        integers.storage->quantised = uniform;
    if (is_byte(type) && uniform.scale != 0) {
        integers.storage = oc_read_as_floats(builder, integers.storage, uniform);
        return integers;
    }
    oc_view floats = oc_cast(builder, integers, OC_FLOAT32);
    floats = apply_if_given(builder, OP_SUBTRACT, floats, scaling.zero_point);
    floats = apply_if_given(builder, OP_MULTIPLY, floats, scaling.scale);
    if (is_byte(type))
        note_axis_scales(builder, floats, integers, scaling);
    return floats;
}

static oc_view round_and_saturate(oc_builder *builder, oc_view levels, oc_view zero_point,
                                  oc_type type) {
    if (is_byte(type))
        return oc_apply_as(builder, type, type == OC_INT8 ? OP_QUANTISE_INT8 : OP_QUANTISE_UINT8,
                           levels,
                           zero_point.storage ? oc_cast(builder, zero_point, OC_FLOAT32)
                                              : oc_filled(builder, OC_FLOAT32, (oc_shape){0}, 0));
    double count = ldexp(1, 8 * (int)oc_type_size(type));
    double lowest = type == OC_INT16 || type == OC_INT32 ? -count / 2 : 0;
    levels = oc_apply_number(builder, OP_ROUND, levels, 0);
    levels = apply_if_given(builder, OP_ADD, levels, zero_point);
    levels = oc_apply_number(builder, OP_MAXIMUM, levels, lowest);
    return oc_cast(builder, oc_apply_number(builder, OP_MINIMUM, levels, lowest + count - 1), type);
}

oc_view oc_quantise_levels(oc_builder *builder, oc_view levels, oc_scaling scaling, oc_type type) {
    check_scaling(builder, scaling, type, levels.shape);
    oc_view integers = round_and_saturate(builder, levels, scaling.zero_point, type);
    integers.storage->quantised = uniform_quantisation(builder, scaling);
    return integers;
}

oc_view oc_quantise(oc_builder *builder, oc_view values, oc_scaling scaling, oc_type type) {
    check_scaling(builder, scaling, type, values.shape);
    oc_storage *source = values.storage->integers;
    if (source && source->type == type &&
        oc_same_quantisation(values.storage->quantised, uniform_quantisation(builder, scaling))) {
        values.storage = source;
        return values;
    }
    // A scale that is computed from the values puts some of them on the border between two levels.
    bool is_computed = scaling.scale.storage && !scaling.scale.storage->is_constant;
    oc_view levels = apply_if_given(builder, is_computed ? OP_DIVIDE_EXACTLY : OP_DIVIDE,
                                    oc_cast(builder, values, OC_FLOAT32), scaling.scale);
    return oc_quantise_levels(builder, levels, scaling, type);
}

static oc_view bound_with_zero(oc_builder *builder, int operation, oc_view values) {
    oc_view bound = oc_reduce(builder, operation, values, (1u << values.shape.rank) - 1);
    return oc_apply_number(builder, operation, oc_reshape(builder, bound, (oc_shape){0}), 0);
}

oc_view oc_quantise_to_fit(oc_builder *builder, oc_view values, oc_scaling *scaling) {
    oc_view lowest = bound_with_zero(builder, OP_MINIMUM, values);
    oc_view range =
        oc_apply(builder, OP_SUBTRACT, bound_with_zero(builder, OP_MAXIMUM, values), lowest);
    // Values that are all zero get a scale of 1.
    oc_view has_range = oc_cast(builder, oc_cast(builder, range, OC_BOOL), OC_FLOAT32);
    oc_view missing = oc_apply_number(builder, OP_SUBTRACT, has_range, 1);
    *scaling = (oc_scaling){
        .scale = oc_apply(builder, OP_SUBTRACT,
                          oc_apply_number(builder, OP_DIVIDE_EXACTLY, range, UINT8_MAX), missing)};
    scaling->zero_point =
        oc_quantise(builder, oc_apply_number(builder, OP_MULTIPLY, lowest, -1), *scaling, OC_UINT8);
    return oc_quantise(builder, values, *scaling, OC_UINT8);
}

// Whether the first two axes of the weights walk the scales in order, and the others stay on one.
static bool scales_outputs(const oc_axis_scales *noted, oc_view weights) {
    int count = oc_count(noted->scales.shape);
    int period = noted->run * count;
    int lowest = weights.offset % period;
    int highest = lowest;
    for (int axis = 2; axis < weights.shape.rank; axis++) {
        int reach = (weights.shape.size[axis] - 1) * weights.stride[axis];
        if (weights.stride[axis] % period != 0)
            *(reach < 0 ? &lowest : &highest) += reach;
    }
    weights.shape.rank = 2;
    index_map outputs = oc_index_map(weights);
    return lowest >= 0 && highest < noted->run && outputs.rank == 1 && outputs.shape[0] == count &&
           outputs.stride[0] == noted->run;
}

oc_byte_weights oc_find_byte_weights(oc_builder *builder, oc_view weights) {
    const oc_storage *floats = weights.storage;
    const oc_axis_scales *noted = floats->axis_scales;
    if (floats->integers) {
        weights.storage = floats->integers;
        return (oc_byte_weights){
            weights, floats->quantised.zero_point,
            oc_filled(builder, OC_FLOAT32, (oc_shape){0}, floats->quantised.scale)};
    }
    if (!noted || !scales_outputs(noted, weights))
        return (oc_byte_weights){0};
    weights.storage = noted->integers;
    return (oc_byte_weights){weights, noted->zero_point, noted->scales};
}
