#include "ops/attention/attention.h"

#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"
#include "ops/reduce/reduce.h"

#include <math.h>

oc_view oc_split_heads(const oc_lowering *op, oc_view tokens, int64_t heads) {
    oc_builder *builder = op->builder;
    oc_check_rank(op, tokens, 3, 3);
    const int *size = tokens.shape.size;
    if (heads < 1 || size[2] % heads != 0)
        OC_INVALID_MODEL(builder, "the shape %s cannot be split into %lld heads",
                         oc_shape_text(builder, tokens.shape), (long long)heads);
    oc_shape shape = OC_SHAPE(builder, size[0], size[1], heads, size[2] / heads);
    return oc_swap_axes(oc_reshape(builder, tokens, shape), 1, 2);
}

oc_view oc_merge_heads(oc_builder *builder, oc_view heads) {
    const int *size = heads.shape.size;
    return oc_reshape(builder, oc_swap_axes(heads, 1, 2),
                      OC_SHAPE(builder, size[0], size[2], (int64_t)size[1] * size[3]));
}

void oc_attention_remember(oc_builder *builder, oc_attention *attention, oc_view key,
                           oc_view value) {
    attention->key = oc_join(builder, (oc_view[]){key, attention->key}, 2, 2);
    attention->value = oc_join(builder, (oc_view[]){value, attention->value}, 2, 2);
    attention->past = key.shape.size[2];
}

void oc_attention_add_bias(oc_builder *builder, oc_attention *attention, oc_view bias) {
    bias = oc_cast(builder, bias, OC_FLOAT32);
    attention->bias =
        attention->bias.storage ? oc_apply(builder, OP_ADD, attention->bias, bias) : bias;
}

void oc_attention_add_mask(oc_builder *builder, oc_attention *attention, oc_view allowed,
                           float penalty) {
    oc_view zero = oc_filled(builder, OC_FLOAT32, (oc_shape){0}, 0);
    oc_view low = oc_filled(builder, OC_FLOAT32, (oc_shape){0}, penalty);
    oc_attention_add_bias(builder, attention,
                          oc_where(builder, oc_cast(builder, allowed, OC_BOOL), zero, low));
}

static oc_view of_each_batch(oc_builder *builder, const oc_attention *attention, oc_view integers) {
    return oc_reshape(builder, oc_cast(builder, integers, OC_INT32),
                      OC_SHAPE(builder, attention->key.shape.size[0], 1, 1, 1));
}

oc_view oc_keys_before(oc_builder *builder, const oc_attention *attention, oc_view limits) {
    return oc_compare(builder, OP_LESS, oc_iota(builder, attention->key.shape.size[2]),
                      of_each_batch(builder, attention, limits));
}

static void check_shapes(oc_builder *builder, const oc_attention *attention) {
    const int *query = attention->query.shape.size;
    const int *key = attention->key.shape.size;
    const int *value = attention->value.shape.size;
    if (key[0] != query[0] || key[1] == 0 || query[1] % key[1] != 0 || key[3] != query[3] ||
        value[0] != key[0] || value[1] != key[1] || value[2] != key[2])
        OC_INVALID_MODEL(builder, "the heads of its query %s, key %s and value %s do not match",
                         oc_shape_text(builder, attention->query.shape),
                         oc_shape_text(builder, attention->key.shape),
                         oc_shape_text(builder, attention->value.shape));
}

void oc_attention_limit_reach(oc_builder *builder, oc_attention *attention, int64_t reach,
                              bool is_before) {
    int queries = attention->query.shape.size[2];
    oc_view keys = oc_iota(builder, attention->key.shape.size[2]);
    reach = oc_min(reach, (int64_t)queries + keys.shape.size[0]);
    int64_t first = attention->ends.storage ? -queries : attention->past;
    oc_view bounds = oc_apply_number(builder, OP_INT_ADD, oc_iota(builder, queries),
                                     (double)(first + (is_before ? -reach : reach)));
    bounds = oc_reshape(builder, bounds, OC_SHAPE(builder, queries, 1));
    if (attention->ends.storage)
        bounds = oc_apply(builder, OP_INT_ADD, bounds,
                          of_each_batch(builder, attention, attention->ends));
    oc_view allowed =
        oc_compare(builder, OP_LESS_OR_EQUAL, is_before ? bounds : keys, is_before ? keys : bounds);
    oc_attention_add_mask(builder, attention, allowed, -INFINITY);
}

// The heads that share a key become rows of one product, so no key is repeated.
static oc_view multiply_grouped(oc_builder *builder, oc_view grouped, oc_view shared) {
    const int *size = grouped.shape.size;
    oc_view rows =
        oc_reshape(builder, oc_cast(builder, grouped, OC_FLOAT32),
                   OC_SHAPE(builder, size[0], size[1], (int64_t)size[2] * size[3], size[4]));
    return oc_reshape(builder, oc_multiply_matrices(builder, rows, shared),
                      OC_SHAPE(builder, size[0], size[1], size[2], size[3], shared.shape.size[3]));
}

// Softmax makes NaNs of a query whose keys are all masked.
static oc_view clear_blind_queries(oc_builder *builder, oc_view weights, oc_view bias) {
    oc_view lowest = oc_filled(builder, OC_FLOAT32, (oc_shape){0}, -INFINITY);
    oc_view highest = oc_reduce(builder, OP_MAXIMUM, bias, 1u << 4);
    oc_view is_blind = oc_apply_as(builder, OC_BOOL, OP_INT_EQUAL, highest, lowest);
    return oc_apply(builder, OP_KEEP_IF, weights, oc_not(builder, is_blind));
}

oc_view oc_attend(oc_builder *builder, oc_attention *attention) {
    check_shapes(builder, attention);
    const int *query = attention->query.shape.size;
    const int *key = attention->key.shape.size;
    oc_shape grouped = OC_SHAPE(builder, query[0], key[1], query[1] / key[1], query[2], query[3]);
    oc_view scores = multiply_grouped(builder, oc_reshape(builder, attention->query, grouped),
                                      oc_swap_axes(attention->key, 2, 3));
    double scale = attention->scale != 0 ? attention->scale : 1 / sqrt(query[3]);
    scores = attention->scores[OC_SCORES_SCALED] =
        oc_apply_number(builder, OP_MULTIPLY, scores, scale);
    if (attention->softcap > 0) {
        scores = oc_apply_number(builder, OP_DIVIDE, scores, attention->softcap);
        scores = oc_apply_number(builder, OP_TANH, scores, 0);
        scores = oc_apply_number(builder, OP_MULTIPLY, scores, attention->softcap);
    }
    attention->scores[OC_SCORES_CAPPED] = scores;

    bool may_be_blind = attention->bias.storage != NULL;
    if (attention->is_causal)
        oc_attention_limit_reach(builder, attention, 0, false);
    oc_view bias = attention->bias;
    if (bias.storage) {
        bias = oc_broadcast(builder, bias, OC_SHAPE(builder, query[0], query[1], query[2], key[2]));
        bias = oc_reshape(builder, bias, scores.shape);
        scores = oc_apply(builder, OP_ADD, scores, bias);
    }
    attention->scores[OC_SCORES_MASKED] = scores;
    scores = oc_softmax(builder, scores, 1u << 4);
    if (may_be_blind)
        scores = clear_blind_queries(builder, scores, oc_without_repeats(bias));
    attention->scores[OC_SCORES_NORMALISED] = scores;

    oc_view result = multiply_grouped(builder, scores, attention->value);
    return oc_reshape(builder, oc_cast(builder, result, oc_type_of(attention->query)),
                      OC_SHAPE(builder, query[0], query[1], query[2], result.shape.size[4]));
}
