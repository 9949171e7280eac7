// What ONNX Runtime's optimiser makes of attention, products and convolutions.
#include "ops/attention/attention.h"
#include "ops/conv/conv.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"

static void refuse_inputs_from(const oc_lowering *op, int first) {
    for (int i = first; i < op->input_count; i++)
        if (oc_has_input(op, i))
            OC_NOT_SUPPORTED(op->builder, "its input %d is not supported", i);
}

// Lengths, ends followed by starts, or a flag for each key or for each query and key.
static oc_view allowed_keys(const oc_lowering *op, const oc_attention *attention, oc_view mask) {
    oc_builder *builder = op->builder;
    const int *size = mask.shape.size;
    int batch = attention->key.shape.size[0];
    if (mask.shape.rank == 2 || mask.shape.rank == 3)
        return oc_reshape(builder, mask,
                          OC_SHAPE(builder, size[0], 1, mask.shape.rank == 3 ? size[1] : 1,
                                   size[mask.shape.rank - 1]));
    if (mask.shape.rank != 1 || (size[0] != batch && size[0] != 2 * batch))
        OC_NOT_SUPPORTED(builder, "a mask of the shape %s is not supported",
                         oc_shape_text(builder, mask.shape));
    oc_view before_end = oc_keys_before(builder, attention, oc_slice(mask, 0, 0, batch, 1));
    if (size[0] == batch)
        return before_end;
    oc_view before_start = oc_keys_before(builder, attention, oc_slice(mask, 0, batch, batch, 1));
    return oc_apply(builder, OP_INT_LESS, before_start, before_end);
}

// The mask and the bias are the inputs of those numbers.
static oc_view attend(const oc_lowering *op, oc_attention *attention, int mask, int bias) {
    oc_builder *builder = op->builder;
    attention->scale = oc_float_attribute(op, "scale", 0);
    // A single query sees every key, those of another sequence too.
    attention->is_causal =
        oc_int_attribute(op, "unidirectional", 0) && attention->query.shape.size[2] > 1;
    if (oc_has_input(op, mask))
        oc_attention_add_mask(builder, attention, allowed_keys(op, attention, op->inputs[mask]),
                              oc_float_attribute(op, "mask_filter_value", -10000));
    if (oc_has_input(op, bias))
        oc_attention_add_bias(builder, attention, oc_float_input(op, bias));
    return oc_merge_heads(builder, oc_attend(builder, attention));
}

// The part of the last axis that belongs to the query, the key or the value.
static oc_view part_of(const oc_lowering *op, oc_view packed, const int64_t widths[3], int part) {
    int last = packed.shape.rank - 1;
    int64_t starts[4] = {0};
    for (int i = 0; i < 3; i++)
        starts[i + 1] = starts[i] + OC_SHAPE(op->builder, widths[i]).size[0];
    if (last < 0 || packed.shape.size[last] != starts[3])
        OC_INVALID_MODEL(op->builder, "%s does not hold a query, key and value of %lld in all",
                         oc_shape_text(op->builder, packed.shape), (long long)starts[3]);
    return oc_slice(packed, last, (int)starts[part], (int)widths[part], 1);
}

static oc_view biased_heads(const oc_lowering *op, oc_view tokens, int bias,
                            const int64_t widths[3], int part) {
    if (oc_has_input(op, bias))
        tokens = oc_apply(op->builder, OP_ADD, tokens,
                          part_of(op, oc_float_input(op, bias), widths, part));
    return oc_split_heads(op, tokens, oc_int_attribute(op, "num_heads", 0));
}

static void lower_packed_attention(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    refuse_inputs_from(op, 6);
    if (oc_int_attribute(op, "do_rotary", 0) ||
        oc_int_attribute(op, "past_present_share_buffer", 0))
        OC_NOT_SUPPORTED(builder, "do_rotary and past_present_share_buffer are not supported");
    oc_view input = oc_float_input(op, 0);
    oc_view weights = oc_float_input(op, 1);
    oc_check_rank(op, input, 3, 3);
    oc_check_rank(op, weights, 2, 2);
    oc_ints given = oc_ints_of(op, "qkv_hidden_sizes", -1);
    int64_t widths[3];
    for (int i = 0; i < 3; i++)
        widths[i] = given.count == 3 ? given.items[i] : weights.shape.size[1] / 3;
    oc_view heads[3];
    for (int i = 0; i < 3; i++)
        heads[i] =
            biased_heads(op, oc_multiply_matrices(builder, input, part_of(op, weights, widths, i)),
                         2, widths, i);
    oc_attention attention = {.query = heads[0], .key = heads[1], .value = heads[2]};
    if (oc_has_input(op, 4)) {
        oc_view past = op->inputs[4];
        if (past.shape.rank != 5 || past.shape.size[0] != 2)
            OC_INVALID_MODEL(builder, "its past has the shape %s",
                             oc_shape_text(builder, past.shape));
        oc_view key = oc_unstack(builder, past, 0, 0);
        oc_attention_remember(builder, &attention, key, oc_unstack(builder, past, 0, 1));
    }
    op->outputs[0] = attend(op, &attention, 3, 5);
    if (oc_wants_output(op, 1))
        op->outputs[1] = oc_stack(builder, (oc_view[]){attention.key, attention.value}, 2, 0);
}

static void lower_multi_head_attention(const oc_lowering *op) {
    refuse_inputs_from(op, 8);
    if (!oc_has_input(op, 1) || !oc_has_input(op, 2))
        OC_NOT_SUPPORTED(op->builder, "packed queries, keys and values are not supported");
    oc_view heads[3];
    int64_t widths[3];
    for (int i = 0; i < 3; i++) {
        heads[i] = oc_float_input(op, i);
        oc_check_rank(op, heads[i], 3, i == 0 ? 3 : 4);
        const int *size = heads[i].shape.size;
        widths[i] = heads[i].shape.rank == 3 ? size[2] : size[1] * size[3];
    }
    // Keys and values that come as heads have their bias already.
    for (int i = 0; i < 3; i++)
        if (heads[i].shape.rank == 3)
            heads[i] = biased_heads(op, heads[i], 3, widths, i);
    oc_attention attention = {.query = heads[0], .key = heads[1], .value = heads[2]};
    if (oc_has_input(op, 6) || oc_has_input(op, 7))
        oc_attention_remember(op->builder, &attention, oc_input(op, 6), oc_input(op, 7));
    op->outputs[0] = attend(op, &attention, 4, 5);
    for (int i = 1; i < op->output_count && i < 3; i++)
        op->outputs[i] = i == 1 ? attention.key : attention.value;
}

static oc_view factor_of(const oc_lowering *op, int index, const char *transposes,
                         const char *transposes_batch) {
    oc_view view = oc_float_input(op, index);
    int rank = view.shape.rank;
    // The rows come first, and move behind the batch.
    for (int axis = 0; oc_int_attribute(op, transposes_batch, 0) && axis < rank - 2; axis++)
        view = oc_swap_axes(view, axis, axis + 1);
    return rank > 1 && oc_int_attribute(op, transposes, 0) ? oc_swap_axes(view, rank - 2, rank - 1)
                                                           : view;
}

static void lower_fused_matmul(const oc_lowering *op) {
    oc_view factors[] = {factor_of(op, 0, "transA", "transBatchA"),
                         factor_of(op, 1, "transB", "transBatchB")};
    oc_lowering plain = *op;
    plain.inputs = factors;
    plain.input_count = 2;
    oc_find_operator("MatMul")->lower(&plain);
    op->outputs[0] = oc_apply_number(op->builder, OP_MULTIPLY, op->outputs[0],
                                     oc_float_attribute(op, "alpha", 1));
}

static void lower_fused_conv(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_find_operator("Conv")->lower(op);
    oc_view result = op->outputs[0];
    if (oc_has_input(op, 3))
        result = oc_apply(builder, OP_ADD, result, oc_float_input(op, 3));
    const oc_attribute *name = oc_attribute_of(op, "activation", OC_ATTRIBUTE_TEXTS);
    if (name && name->count > 0) {
        oc_floats numbers = oc_floats_of(op, "activation_params");
        result = oc_activate(
            builder, oc_read_activation(builder, name->texts[0], &numbers, &numbers), result);
    }
    op->outputs[0] = result;
}

const oc_operator oc_fused_operators[] = {
    {"com.microsoft.Attention", lower_packed_attention, {0}},
    {"com.microsoft.FusedConv", lower_fused_conv, {0}},
    {"com.microsoft.FusedMatMul", lower_fused_matmul, {0}},
    {"com.microsoft.MultiHeadAttention", lower_multi_head_attention, {0}},
    {0},
};
