// The norms. Statistics are float32 whatever the input, and a variance is the mean square of the
// differences from the mean, which does not cancel.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/operator.h"
#include "ops/reduce/reduce.h"

#include <float.h>

typedef struct moments {
    oc_view input;
    oc_view mean; // has no storage in a norm that only scales
    oc_view variance;
} moments;

static moments measure(oc_builder *builder, oc_view x, unsigned axes, bool is_centred) {
    moments found = {.input = oc_ready_to_reduce(builder, x, axes)};
    if (is_centred)
        found.mean = oc_mean_of_terms(builder, found.input, axes, (oc_terms){0});
    found.variance =
        oc_mean_of_terms(builder, found.input, axes, (oc_terms){TERM_SQUARE, found.mean});
    return found;
}

static oc_view centred(oc_builder *builder, oc_view x, oc_view mean) {
    return mean.storage ? oc_apply_as(builder, OC_FLOAT32, OP_SUBTRACT, x, mean)
                        : oc_cast(builder, x, OC_FLOAT32);
}

static oc_view inverse_deviation(const oc_lowering *op, oc_view variance, float epsilon) {
    oc_builder *builder = op->builder;
    variance =
        oc_apply_number(builder, OP_ADD, variance, oc_float_attribute(op, "epsilon", epsilon));
    return oc_apply_number(builder, OP_RECIPROCAL, oc_apply_number(builder, OP_SQRT, variance, 0),
                           0);
}

static void set_result(const oc_lowering *op, oc_view result) {
    op->outputs[0] = oc_cast(op->builder, result, oc_type_of(op->inputs[0]));
}

// `x` with an input that broadcasts to it, if the node has that.
static oc_view with_input(const oc_lowering *op, int operation, oc_view x, int input) {
    if (!oc_has_input(op, input))
        return x;
    return oc_apply(op->builder, operation, x,
                    oc_broadcast(op->builder, oc_float_input(op, input), x.shape));
}

static unsigned axes_from(int axis, oc_view view) {
    return (1u << view.shape.rank) - (1u << axis);
}

// Scale and bias are the inputs from `scale` on. The first setting is whether it has a mean.
static void normalise_layer(const oc_lowering *op, oc_view x, int scale, float epsilon,
                            int deviation_output) {
    oc_builder *builder = op->builder;
    int axis = oc_axis(op, oc_int_attribute(op, "axis", -1), x.shape.rank);
    bool is_centred = op->settings[0];
    moments found = measure(builder, x, axes_from(axis, x), is_centred);
    oc_view inverse = inverse_deviation(op, found.variance, epsilon);
    oc_view result =
        oc_apply(builder, OP_MULTIPLY, centred(builder, found.input, found.mean), inverse);
    oc_float_input(op, scale);
    result = with_input(op, OP_MULTIPLY, result, scale);
    set_result(op, is_centred ? with_input(op, OP_ADD, result, scale + 1) : result);
    if (oc_wants_output(op, 1))
        op->outputs[1] = is_centred ? found.mean : oc_filled(builder, OC_FLOAT32, inverse.shape, 0);
    if (oc_wants_output(op, deviation_output))
        op->outputs[deviation_output] = inverse;
}

static void lower_layer(const oc_lowering *op) {
    normalise_layer(op, oc_float_input(op, 0), 1, 1e-5f, op->settings[0] ? 2 : 1);
}

// RMSNormalization's result has the type of its scale.
static void lower_root_mean_square(const oc_lowering *op) {
    lower_layer(op);
    op->outputs[0] = oc_cast(op->builder, op->outputs[0], oc_type_of(op->inputs[1]));
}

// ONNX Runtime's layer norms of a sum: the input, a skip connection and a bias.
static void lower_skip_layer(const oc_lowering *op) {
    oc_float_input(op, 1);
    oc_view sum = with_input(op, OP_ADD, oc_float_input(op, 0), 1);
    sum = with_input(op, OP_ADD, sum, op->settings[0] ? 4 : 3);
    normalise_layer(op, sum, 2, 1e-12f, 2);
    if (oc_wants_output(op, 3))
        op->outputs[3] = sum;
}

// From a shape [batch, groups, channels of a group, positions].
static oc_view for_each_channel(oc_builder *builder, oc_view view, oc_shape grouped) {
    grouped.size[3] = 1;
    return oc_reshape(builder, oc_broadcast(builder, view, grouped),
                      OC_SHAPE(builder, grouped.size[0], grouped.size[1] * grouped.size[2], 1));
}

// Scale and bias have a value for each group in an instance norm, and in a group norm before
// version 21.
static oc_view channel_input(const oc_lowering *op, int input, oc_shape grouped) {
    oc_builder *builder = op->builder;
    oc_view vector = oc_float_input(op, input);
    if (!op->settings[0] || (op->node->version < 21 && oc_count(vector.shape) == grouped.size[1]))
        return for_each_channel(builder, oc_along_axis(builder, vector, grouped, 1),
                                (oc_shape){4, {1, grouped.size[1], grouped.size[2], 1}});
    return oc_along_axis(builder, vector, op->inputs[0].shape, 1);
}

// PyTorch exports a group norm as an instance norm of a reshaped picture. Taking the picture's own
// channels spares moving it there and back.
static int stored_channels(oc_view x) {
    tensor_layout stored = x.storage->layout;
    bool is_regrouped = oc_count(x.shape) > 0 && oc_is_whole(x) && stored.inner > 1 &&
                        stored.outer == x.shape.size[0] && stored.channels % x.shape.size[1] == 0;
    return is_regrouped ? stored.channels : x.shape.size[1];
}

// An instance norm has a group for each channel. The setting is whether the node names its groups.
static void lower_groups(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    oc_check_rank(op, x, 2, OC_MAX_RANK);
    oc_shape shape = x.shape;
    int channels = op->settings[0] ? shape.size[1] : stored_channels(x);
    int64_t groups = op->settings[0] ? oc_int_attribute(op, "num_groups", 0) : shape.size[1];
    if (!op->settings[0] && groups == 0) {
        op->outputs[0] = x;
        return;
    }
    if (groups < 1 || channels % groups != 0)
        OC_INVALID_MODEL(builder, "%d channels do not make %lld groups", channels,
                         (long long)groups);
    int positions =
        channels > shape.size[1] ? x.storage->layout.inner : oc_product(shape, 2, shape.rank);
    oc_shape flat = OC_SHAPE(builder, shape.size[0], channels, positions);
    oc_shape grouped = OC_SHAPE(builder, shape.size[0], groups, channels / groups, positions);
    x = oc_whole(oc_arrange(builder, x, oc_layout_at(flat, 1)), flat);

    moments found = measure(builder, oc_reshape(builder, x, grouped), 1u << 2 | 1u << 3, true);
    oc_view inverse =
        for_each_channel(builder, inverse_deviation(op, found.variance, 1e-5f), grouped);
    oc_shape vector = OC_SHAPE(builder, channels, 1);
    oc_view scale = oc_apply(builder, OP_MULTIPLY, inverse,
                             oc_reshape(builder, channel_input(op, 1, grouped), vector));
    x = oc_apply(builder, OP_MULTIPLY,
                 centred(builder, x, for_each_channel(builder, found.mean, grouped)), scale);
    x = oc_apply(builder, OP_ADD, x, oc_reshape(builder, channel_input(op, 2, grouped), vector));
    set_result(op, oc_reshape(builder, x, shape));
}

static void lower_mean_variance(const oc_lowering *op) {
    static const int64_t usual[] = {0, 2, 3};
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    if (op->node->version < 9)
        OC_NOT_SUPPORTED(builder, "it is supported from version 9 on");
    oc_ints axes = oc_ints_of(op, "axes", -1);
    unsigned set = oc_axis_set(op, axes.items ? axes : (oc_ints){usual, 3}, x.shape.rank);
    moments found = measure(builder, x, set ? set : axes_from(0, x), true);
    oc_view deviation = oc_apply_number(builder, OP_SQRT, found.variance, 0);
    deviation =
        oc_apply_number(builder, OP_ADD, deviation, oc_float_attribute(op, "epsilon", 1e-9f));
    set_result(op,
               oc_apply(builder, OP_DIVIDE, centred(builder, found.input, found.mean), deviation));
}

static void lower_unit_length(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    int64_t order = oc_int_attribute(op, "p", 2);
    if (order != 1 && order != 2)
        OC_INVALID_MODEL(builder, "its p is %lld, and must be 1 or 2", (long long)order);
    unsigned axes = 1u << oc_axis(op, oc_int_attribute(op, "axis", -1), x.shape.rank);
    x = oc_ready_to_reduce(builder, x, axes);
    oc_view length = oc_reduce_terms(builder, OP_ADD, x, axes,
                                     (oc_terms){.kind = order == 1 ? TERM_ABSOLUTE : TERM_SQUARE});
    if (order == 2)
        length = oc_apply_number(builder, OP_SQRT, length, 0);
    // Zeros stay zeros.
    op->outputs[0] =
        oc_apply(builder, OP_DIVIDE, x, oc_apply_number(builder, OP_MAXIMUM, length, FLT_MIN));
}

// The windows over the channels are a view whose last axis overlaps its neighbours.
static void lower_local_response(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view x = oc_float_input(op, 0);
    oc_check_rank(op, x, 2, OC_MAX_RANK);
    int64_t size = oc_int_attribute(op, "size", 0);
    if (size < 1)
        OC_INVALID_MODEL(builder, "its size must be positive");
    int channels = x.shape.size[1];
    int positions = oc_product(x.shape, 2, x.shape.rank);
    oc_padding padding = {.before = {[1] = oc_min((size - 1) / 2, channels)},
                          .after = {[1] = oc_min(size / 2, channels)}};
    oc_view padded = oc_pad(builder, x, padding);
    tensor_layout layout = oc_layout_at(padded.shape, 1);
    oc_view windows = {.storage = oc_arrange(builder, padded, layout),
                       .shape = OC_SHAPE(builder, layout.outer, channels, positions,
                                         layout.channels - channels + 1),
                       .stride = {layout.channels * positions, positions, 1, positions}};
    oc_view sum =
        oc_reduce_terms(builder, OP_ADD, windows, 1u << 3, (oc_terms){.kind = TERM_SQUARE});
    sum = oc_apply_number(builder, OP_MULTIPLY, sum,
                          oc_float_attribute(op, "alpha", 1e-4f) / (double)size);
    sum = oc_apply_number(builder, OP_ADD, sum, oc_float_attribute(op, "bias", 1));
    sum = oc_apply_number(builder, OP_POWER, sum, oc_float_attribute(op, "beta", 0.75f));
    op->outputs[0] = oc_apply(builder, OP_DIVIDE, x, oc_reshape(builder, sum, x.shape));
}

// In training the statistics are the batch's own, which some networks use to standardise weights.
// The last two vectors become those, and the running ones are given as outputs.
static void measure_batch(const oc_lowering *op, oc_view x, oc_view vectors[4]) {
    oc_builder *builder = op->builder;
    moments found = measure(builder, x, axes_from(0, x) & ~2u, true);
    double momentum = oc_float_attribute(op, "momentum", 0.9f);
    for (int i = 1; i <= 2; i++) {
        oc_view own = i == 1 ? found.mean : found.variance;
        oc_view running = oc_apply(builder, OP_ADD,
                                   oc_apply_number(builder, OP_MULTIPLY, vectors[1 + i], momentum),
                                   oc_apply_number(builder, OP_MULTIPLY, own, 1 - momentum));
        if (oc_wants_output(op, i))
            op->outputs[i] =
                oc_reshape(builder, oc_cast(builder, running, oc_type_of(op->inputs[2 + i])),
                           op->inputs[2 + i].shape);
        vectors[1 + i] = own;
    }
}

static void lower_batch_normalization(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    if (!oc_int_attribute(op, "spatial", 1))
        OC_NOT_SUPPORTED(builder, "only statistics for each channel are supported");
    oc_view x = oc_float_input(op, 0);
    oc_check_rank(op, x, 1, OC_MAX_RANK);
    oc_shape shape = x.shape.rank > 1 ? x.shape : OC_SHAPE(builder, 1); // a vector is one channel
    oc_view vectors[4];
    for (int i = 0; i < 4; i++)
        vectors[i] = oc_along_axis(builder, oc_cast(builder, oc_float_input(op, 1 + i), OC_FLOAT32),
                                   shape, shape.rank > 1);
    if (oc_int_attribute(op, "training_mode", 0))
        measure_batch(op, x, vectors);
    oc_view variance =
        oc_apply_number(builder, OP_ADD, vectors[3], oc_float_attribute(op, "epsilon", 1e-5f));
    oc_view scale =
        oc_apply(builder, OP_DIVIDE, vectors[0], oc_apply_number(builder, OP_SQRT, variance, 0));
    oc_view shift = oc_apply(builder, OP_SUBTRACT, vectors[1],
                             oc_apply(builder, OP_MULTIPLY, vectors[2], scale));
    op->outputs[0] = oc_apply(builder, OP_ADD, oc_apply(builder, OP_MULTIPLY, x, scale), shift);
}

const oc_operator oc_norm_operators[] = {
    {"BatchNormalization", lower_batch_normalization, {0}},
    {"GroupNormalization", lower_groups, {true}},
    {"InstanceNormalization", lower_groups, {false}},
    {"LRN", lower_local_response, {0}},
    {"LayerNormalization", lower_layer, {true}},
    {"LpNormalization", lower_unit_length, {0}},
    {"MeanVarianceNormalization", lower_mean_variance, {0}},
    {"RMSNormalization", lower_root_mean_square, {false}},
    {"SimplifiedLayerNormalization", lower_layer, {false}},
    {"com.microsoft.SkipLayerNormalization", lower_skip_layer, {true}},
    {"com.microsoft.SkipSimplifiedLayerNormalization", lower_skip_layer, {false}},
    {0},
};
