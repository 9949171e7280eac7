// ONNX's Attention and RotaryEmbedding.
#include "ops/attention/attention.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"

#include <math.h>

static oc_view heads_input(const oc_lowering *op, int index, const char *heads_name) {
    oc_view input = oc_float_input(op, index);
    oc_check_rank(op, input, 3, 4);
    return input.shape.rank == 4 ? input
                                 : oc_split_heads(op, input, oc_int_attribute(op, heads_name, 0));
}

// Keys past the mask's end are masked.
static void add_given_mask(const oc_lowering *op, oc_attention *attention) {
    oc_builder *builder = op->builder;
    oc_view mask = op->inputs[3];
    oc_check_rank(op, mask, 1, 4);
    bool is_bias = oc_is_float(oc_type_of(mask));
    int last = mask.shape.rank - 1;
    oc_shape rest = mask.shape;
    rest.size[last] = attention->key.shape.size[2] - mask.shape.size[last];
    // Version 23 has no such padding, so there a single value broadcasts.
    if (rest.size[last] > 0 && (op->node->version > 23 || mask.shape.size[last] != 1)) {
        oc_view masked = oc_filled(builder, oc_type_of(mask), rest, is_bias ? -INFINITY : 0);
        mask = oc_join(builder, (oc_view[]){mask, masked}, 2, last);
    }
    if (is_bias)
        oc_attention_add_bias(builder, attention, mask);
    else
        oc_attention_add_mask(builder, attention, mask, -INFINITY);
}

// softmax_precision is not read: float32 is used whatever it says.
static void lower_attention(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_attention attention = {.query = heads_input(op, 0, "q_num_heads"),
                              .key = heads_input(op, 1, "kv_num_heads"),
                              .value = heads_input(op, 2, "kv_num_heads"),
                              .scale = oc_float_attribute(op, "scale", 0),
                              .softcap = oc_float_attribute(op, "softcap", 0),
                              .is_causal = oc_int_attribute(op, "is_causal", 0)};
    if (oc_has_input(op, 4) || oc_has_input(op, 5))
        oc_attention_remember(builder, &attention, oc_input(op, 4), oc_input(op, 5));
    if (oc_has_input(op, 3))
        add_given_mask(op, &attention);
    if (oc_has_input(op, 6)) {
        oc_attention_add_mask(builder, &attention,
                              oc_keys_before(builder, &attention, op->inputs[6]), -INFINITY);
        if (!oc_has_input(op, 4))
            attention.ends = op->inputs[6];
    }
    for (int side = 0; side < 2; side++) {
        const char *name = side ? "right_window_size" : "left_window_size";
        int64_t reach = oc_int_attribute(op, name, -1);
        if (reach < -1)
            OC_INVALID_MODEL(builder, "its %s is %lld", name, (long long)reach);
        if (reach >= 0)
            oc_attention_limit_reach(builder, &attention, reach, side == 0);
    }
    int64_t stage = oc_int_attribute(op, "qk_matmul_output_mode", 0);
    if (stage < 0 || stage >= OC_SCORES_STAGES)
        OC_INVALID_MODEL(builder, "its qk_matmul_output_mode is %lld", (long long)stage);

    oc_view result = oc_attend(builder, &attention);
    op->outputs[0] = op->inputs[0].shape.rank == 3 ? oc_merge_heads(builder, result) : result;
    if (oc_wants_output(op, 1))
        op->outputs[1] = attention.key;
    if (oc_wants_output(op, 2))
        op->outputs[2] = attention.value;
    if (oc_wants_output(op, 3)) {
        result.shape.size[3] = attention.key.shape.size[2];
        op->outputs[3] = oc_reshape(
            builder, oc_cast(builder, attention.scores[stage], oc_type_of(result)), result.shape);
    }
}

// As [batch, 1, sequence, pairs].
static oc_view angle_table(const oc_lowering *op, int index, int pairs) {
    oc_view table = oc_float_input(op, index);
    if (oc_has_input(op, 3)) {
        oc_check_rank(op, table, 2, 2);
        oc_guard_range(op->builder, op->inputs[3], 0, table.shape.size[0] - 1, "a position");
        table = oc_take(op->builder, table, op->inputs[3], 0);
    }
    oc_check_rank(op, table, 3, 3);
    const int *size = table.shape.size;
    if (size[2] != pairs)
        OC_INVALID_MODEL(op->builder, "it rotates %d pairs, and has angles for %d", pairs, size[2]);
    return oc_reshape(op->builder, table, OC_SHAPE(op->builder, size[0], 1, size[1], pairs));
}

static void lower_rotary_embedding(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = heads_input(op, 0, "num_heads");
    int size = input.shape.size[3];
    int64_t rotated = oc_int_attribute(op, "rotary_embedding_dim", 0);
    rotated = rotated ? rotated : size;
    if (rotated < 0 || rotated > size || rotated % 2 != 0)
        OC_INVALID_MODEL(builder, "it cannot rotate %lld of %d values", (long long)rotated, size);
    int pairs = (int)rotated / 2;
    bool is_interleaved = oc_int_attribute(op, "interleaved", 0);
    oc_view x = oc_slice(input, 3, 0, pairs, 1 + is_interleaved);
    oc_view y = oc_slice(input, 3, is_interleaved ? 1 : pairs, pairs, 1 + is_interleaved);
    oc_view cosine = oc_broadcast(builder, angle_table(op, 1, pairs), x.shape);
    oc_view sine = oc_broadcast(builder, angle_table(op, 2, pairs), x.shape);

    oc_view products[] = {oc_apply_as(builder, OC_FLOAT32, OP_MULTIPLY, x, cosine),
                          oc_apply_as(builder, OC_FLOAT32, OP_MULTIPLY, y, sine),
                          oc_apply_as(builder, OC_FLOAT32, OP_MULTIPLY, x, sine),
                          oc_apply_as(builder, OC_FLOAT32, OP_MULTIPLY, y, cosine)};
    oc_type type = oc_type_of(input);
    oc_view parts[] = {oc_apply_as(builder, type, OP_SUBTRACT, products[0], products[1]),
                       oc_apply_as(builder, type, OP_ADD, products[2], products[3]),
                       oc_slice(input, 3, 2 * pairs, size - 2 * pairs, 1)};
    if (is_interleaved)
        parts[1] = oc_reshape(builder, oc_stack(builder, parts, 2, 4),
                              oc_slice(input, 3, 0, 2 * pairs, 1).shape);
    oc_view result = oc_join(builder, parts + is_interleaved, 3 - is_interleaved, 3);
    op->outputs[0] = op->inputs[0].shape.rank == 3 ? oc_merge_heads(builder, result) : result;
}

const oc_operator oc_attention_operators[] = {
    {"Attention", lower_attention, {0}},
    {"RotaryEmbedding", lower_rotary_embedding, {0}},
    {0},
};
