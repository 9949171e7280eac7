// Between floats and the integers that stand for them: value = (integer - zero point) x scale.
#pragma once

#include "ops/operator.h"

// Both broadcast over the data. A view with no storage is a scale of 1, or a zero point of 0.
typedef struct oc_scaling {
    oc_view scale;
    oc_view zero_point;
} oc_scaling;

// The result is float32. With one constant scale, 8-bit integers are not widened: see
// oc_storage.integers.
oc_view oc_dequantise(oc_builder *builder, oc_view integers, oc_scaling scaling);
oc_view oc_quantise(oc_builder *builder, oc_view values, oc_scaling scaling, oc_type type);
// The same for float32 values that are divided by the scale already.
oc_view oc_quantise_levels(oc_builder *builder, oc_view levels, oc_scaling scaling, oc_type type);
// To uint8, with the scaling that just covers the values and zero.
oc_view oc_quantise_to_fit(oc_builder *builder, oc_view values, oc_scaling *scaling);

// A node's scale and zero point, by the numbers of their inputs. Vectors run along `axis` of
// `shape`, and larger tensors broadcast.
oc_scaling oc_read_scaling(const oc_lowering *op, int scale, int zero_point, oc_shape shape,
                           int64_t axis);

// The floats of a whole storage of 8-bit integers.
oc_storage *oc_read_as_floats(oc_builder *builder, oc_storage *integers, quantisation quantised);

// Convolution weights, [sets, set outputs, ...], as integers and a scale for each output.
typedef struct oc_byte_weights {
    oc_view integers; // with no storage if the weights are not of that form
    int zero_point;
    oc_view scales; // a vector, or one for all
} oc_byte_weights;

oc_byte_weights oc_find_byte_weights(oc_builder *builder, oc_view weights);

static inline bool oc_same_quantisation(quantisation a, quantisation b) {
    return a.scale == b.scale && a.zero_point == b.zero_point;
}
