#include "ops/conv/conv.h"

#include "base/numbers.h"
#include "ops/conv/conv.kernel.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/quantise/quantise.h"

#include <string.h>

extern const oc_kernel oc_kernel_conv, oc_kernel_depthwise, oc_kernel_pack_weights;

// One pass over part of the sum, or all of it.
typedef struct convolution {
    oc_storage *input;
    oc_view weights; // those of the first set, with an axis for all sets
    index_map sets;  // from there to each set
    sliding_window window;
    channel_span span;
    oc_shape output;
    // With weights of bytes, the kernel sums whole numbers, and the sums are scaled.
    quantisation input_levels;
    quantisation weight_levels;
    oc_view scales;
} convolution;

static oc_storage *pack_weights(oc_builder *builder, const convolution *conv) {
    pack_weights_params params = {.sets = conv->sets,
                                  .span = conv->span,
                                  .outputs = conv->weights.shape.size[1],
                                  .inputs = conv->weights.shape.size[2],
                                  .zero = (uint)conv->weight_levels.zero_point};
    params.sets.offset = conv->weights.offset;
    memcpy(params.stride, conv->weights.stride + 1, sizeof params.stride);
    memcpy(params.size, conv->window.size, sizeof params.size);
    oc_step step = OC_STEP(pack_weights, params, conv->weights.storage);
    int terms = oc_window_taps(&conv->window) * (int)oc_max(4 * (int64_t)conv->span.count, 1);
    return oc_emit(builder, &step, oc_type_of(conv->weights),
                   (tensor_layout){1, conv->output.size[1], terms});
}

static void finish_sums(oc_builder *builder, const convolution *conv, oc_step *step) {
    step->quantised[1] = conv->input_levels;
    step->quantised[2] = conv->weight_levels;
    int count = conv->scales.storage ? oc_count(conv->scales.shape) : 0;
    epilogue_stage scaling = {.operation = OP_MULTIPLY,
                              .constant = count == 1 ? *oc_read_bits(builder, conv->scales) : 0};
    if (builder->sums_integers)
        oc_step_add_stage(step, (epilogue_stage){.operation = OP_TO_INT}, NULL);
    else if (count > 1)
        oc_step_add_stage(step, scaling, oc_arrange(builder, conv->scales, oc_plain_layout(count)));
    else if (count == 1 && scaling.constant != oc_bits_of(OC_FLOAT32, 1))
        oc_step_add_stage(step, scaling, NULL);
}

static oc_view emit_pass(oc_builder *builder, const convolution *conv, oc_type type) {
    const channel_span *span = &conv->span;
    oc_storage *weights = pack_weights(builder, conv);
    conv_params dense = {.window = conv->window, .span = *span};
    depthwise_params separate = {.window = conv->window};
    oc_step step = span->count ? OC_STEP(conv, dense, conv->input, weights)
                               : OC_STEP(depthwise, separate, conv->input, weights);
    step.traits = (oc_step_traits){.turns = oc_window_taps(&conv->window), .scaled_binding = 2};
    if (span->count) {
        step.traits.terms = span->count;
        step.traits.has_matrix_form = true;
        step.traits.pixel_loads = 1;
        step.traits.group_loads = 4;
        if (span->sets > 1)
            step.traits.group_multiple = span->set_outputs % 4 == 0 ? span->set_outputs / 4 : 1;
    }
    finish_sums(builder, conv, &step);
    return oc_whole(oc_emit(builder, &step, type, oc_layout_at(conv->output, 1)), conv->output);
}

// The largest size of a byte less its zero point.
static int64_t reach_of(const oc_storage *bytes, quantisation levels) {
    if (levels.scale == 0)
        return UINT8_MAX;
    int64_t from_lowest = levels.zero_point - (bytes->type == OC_INT8 ? INT8_MIN : 0);
    return oc_max(from_lowest, UINT8_MAX - from_lowest);
}

// Floats hold integers up to 2^24, and so any sum of this many vectors' products.
static int64_t most_exact_terms(const convolution *conv) {
    return (1 << 24) / (4 * reach_of(conv->input, conv->input_levels) *
                        reach_of(conv->weights.storage, conv->weight_levels));
}

// A sum that is too long for one step is halved, along the channels or the window's longest axis.
static oc_view emit_passes(oc_builder *builder, const convolution *conv, oc_type type) {
    bool is_exact = builder->sums_integers;
    if (oc_window_taps(&conv->window) * oc_max(conv->span.count, 1) <=
        (is_exact ? most_exact_terms(conv) : OC_MAX_TURNS))
        return emit_pass(builder, conv, type);
    const int *size = conv->window.size;
    int axis = size[0] > size[1] && size[0] > size[2] ? 0 : size[1] > size[2] ? 1 : 2;
    convolution halves[2] = {*conv, *conv};
    if (conv->span.count > size[axis]) {
        int first = halves[0].span.count /= 2;
        halves[1].span.first += first;
        halves[1].span.count -= first;
    } else {
        int first = halves[0].window.size[axis] /= 2;
        halves[1].window.size[axis] -= first;
        halves[1].window.pad[axis] -= first * conv->window.dilation[axis];
        halves[1].weights.offset += first * conv->weights.stride[3 + axis];
    }
    oc_type partial = is_exact ? OC_INT32 : OC_FLOAT32;
    oc_view first = oc_keep_wide(emit_passes(builder, &halves[0], partial));
    return oc_apply_as(builder, type, is_exact ? OP_INT_ADD : OP_ADD, first,
                       oc_keep_wide(emit_passes(builder, &halves[1], partial)));
}

// The most input vectors that any output vector needs. The pattern repeats every four sets.
static int widest_span(const channel_span *span) {
    int widest = 0;
    int outputs = (int)oc_min(span->sets, 4) * span->set_outputs;
    for (int output = 0; output < outputs; output += 4) {
        int last_set = (int)oc_min(output + 3, outputs - 1) / span->set_outputs;
        int end = (int)oc_divide_up((int64_t)(last_set + 1) * span->set_inputs, 4);
        widest = (int)oc_max(widest, end - span_start(span, output / 4));
    }
    return widest;
}

// From one scale for each output of the weights to one for each channel of the result.
static oc_view pad_scales(oc_builder *builder, const convolution *conv, oc_view scales) {
    int outputs = conv->weights.shape.size[1];
    if (oc_count(scales.shape) == 1 || outputs == conv->span.set_outputs)
        return scales;
    return oc_pad(builder, oc_reshape(builder, scales, OC_SHAPE(builder, conv->span.sets, outputs)),
                  (oc_padding){.after = {[1] = conv->span.set_outputs - outputs}});
}

static void take_bytes(oc_builder *builder, convolution *conv, oc_view *input) {
    oc_byte_weights bytes = oc_find_byte_weights(builder, conv->weights);
    if (!bytes.integers.storage)
        return;
    conv->weights = bytes.integers;
    conv->weight_levels = (quantisation){1, bytes.zero_point};
    conv->scales = pad_scales(builder, conv, bytes.scales);
    const oc_storage *floats = input->storage;
    if (!floats->integers)
        return;
    input->storage = floats->integers;
    conv->input_levels = (quantisation){1, floats->quantised.zero_point};
    conv->scales = oc_apply_number(builder, OP_MULTIPLY, conv->scales, floats->quantised.scale);
}

static index_map map_of_sets(oc_view weights, int axes) {
    weights.shape.rank = axes;
    return oc_index_map(weights);
}

// `input` has the elements of that layout.
static oc_view emit_convolution(oc_builder *builder, convolution *conv, oc_view input,
                                tensor_layout layout) {
    if (oc_count(conv->output) == 0 || oc_count(input.shape) == 0)
        return oc_filled(builder, oc_type_of(input), conv->output, 0);
    oc_type type = builder->sums_integers ? OC_INT32 : oc_type_of(input);
    take_bytes(builder, conv, &input);
    conv->input = oc_arrange(builder, input, layout);
    bool is_depthwise = conv->span.set_inputs == 1 && conv->span.set_outputs == 1;
    conv->span.count = is_depthwise ? 0 : widest_span(&conv->span);
    return emit_passes(builder, conv, type);
}

oc_view oc_convolve_padded(oc_builder *builder, oc_view input, oc_view weights,
                           const oc_window *window, int set_outputs) {
    int sets = weights.shape.size[0];
    convolution conv = {
        .weights = weights,
        .sets = map_of_sets(weights, 1),
        .window = window->slide,
        .span = {.sets = sets,
                 .set_outputs = set_outputs,
                 .set_inputs = sets ? input.shape.size[1] / sets : 0},
        .output = oc_window_output(builder, window, input.shape.size[0], sets * set_outputs)};
    return emit_convolution(builder, &conv, input, oc_layout_at(input.shape, 1));
}

oc_view oc_convolve(oc_builder *builder, oc_view input, oc_view weights, const oc_window *window) {
    oc_window wider = *window;
    input = oc_absorb_padding(input, &wider);
    if (builder->has_micro_kernels && oc_splits_vectors(input, weights, window))
        return oc_convolve_whole_vectors(builder, input, weights, &wider);
    return oc_convolve_padded(builder, input, weights, &wider, weights.shape.size[1]);
}

oc_view oc_convolve_matrices(oc_builder *builder, oc_view input, oc_view weights, int width) {
    int last = input.shape.rank - 1;
    tensor_layout stacked = oc_layout_at(input.shape, last - 1);
    tensor_layout joined = {1, stacked.outer * stacked.channels, stacked.inner};
    bool is_joined = stacked.channels % 4 == 0 && oc_same_layout(input.storage->layout, joined);
    convolution conv = {
        .weights = {weights.storage,
                    {6, {stacked.outer, weights.shape.size[last - 1], stacked.channels, 1, 1, 1}},
                    {0, weights.stride[last - 1], weights.stride[last]},
                    .offset = weights.offset},
        .sets = map_of_sets(weights, last - 1),
        .window = oc_point_window(stacked.inner).slide,
        .span = {.sets = stacked.outer,
                 .set_outputs = width,
                 .set_inputs = (int)oc_round_up(stacked.channels, 4),
                 .is_stacked = !is_joined},
        .output = OC_SHAPE(builder, 1, (int64_t)stacked.outer * width, stacked.inner)};
    return emit_convolution(builder, &conv, input, is_joined ? joined : stacked);
}

static oc_ints window_sizes(const oc_lowering *op, oc_shape weights) {
    int64_t *sizes = OC_NEW(op->builder->scope, int64_t, OC_MAX_RANK);
    oc_ints stated = oc_ints_of(op, "kernel_shape", -1);
    for (int axis = 0; axis < weights.rank - 2; axis++) {
        sizes[axis] = weights.size[2 + axis];
        if (stated.count && (stated.count != weights.rank - 2 || stated.items[axis] != sizes[axis]))
            OC_INVALID_MODEL(op->builder, "its kernel_shape differs from its weights' shape %s",
                             oc_shape_text(op->builder, weights));
    }
    return (oc_ints){sizes, weights.rank - 2};
}

oc_view oc_read_weights(const oc_lowering *op, bool is_transposed, oc_window *window) {
    oc_builder *builder = op->builder;
    oc_view input = oc_float_input(op, 0);
    oc_view weights = oc_float_input(op, 1);
    oc_check_rank(op, input, 3, OC_MAX_RANK);
    oc_check_rank(op, weights, input.shape.rank, input.shape.rank);
    int64_t sets = oc_int_attribute(op, "group", 1);
    int first = weights.shape.size[0];
    int second = weights.shape.size[1];
    if (sets < 1 || sets > OC_MAX_ELEMENTS || first % sets != 0 ||
        (is_transposed ? first : second * sets) != input.shape.size[1])
        OC_INVALID_MODEL(builder, "weights %s in %lld groups do not fit the input %s",
                         oc_shape_text(builder, weights.shape), (long long)sets,
                         oc_shape_text(builder, input.shape));
    oc_ints sizes = window_sizes(op, weights.shape);
    *window = is_transposed ? oc_read_transposed_window(op, input.shape, sizes)
                            : oc_read_window(op, input.shape, sizes);
    const int *size = window->slide.size;
    return oc_reshape(builder, weights,
                      OC_SHAPE(builder, sets, first / sets, second, size[0], size[1], size[2]));
}

oc_view oc_add_bias(const oc_lowering *op, oc_view result, int input) {
    if (!oc_has_input(op, input))
        return result;
    return oc_apply(op->builder, OP_ADD, result,
                    oc_along_axis(op->builder, oc_float_input(op, input), result.shape, 1));
}

static void lower_conv(const oc_lowering *op) {
    bool is_transposed = op->settings[0];
    oc_window window;
    oc_view weights = oc_read_weights(op, is_transposed, &window);
    oc_view result = is_transposed
                         ? oc_convolve_transposed(op->builder, op->inputs[0], weights, &window)
                         : oc_convolve(op->builder, op->inputs[0], weights, &window);
    op->outputs[0] = oc_add_bias(op, result, 2);
}

const oc_operator oc_conv_operators[] = {
    {"Conv", lower_conv, {false}},
    {"ConvTranspose", lower_conv, {true}},
    {0},
};
