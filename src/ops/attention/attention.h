// Scaled dot-product attention, for the operators that wrap it. It works in float32.
#pragma once

#include "ops/operator.h"

typedef enum oc_attention_stage {
    OC_SCORES_SCALED,
    OC_SCORES_CAPPED,
    OC_SCORES_MASKED,
    OC_SCORES_NORMALISED,
    OC_SCORES_STAGES,
} oc_attention_stage;

typedef struct oc_attention {
    // [batch, heads, sequence, size]. Neighbouring heads of the query may share a key and a value.
    oc_view query;
    oc_view key;
    oc_view value;
    int past;      // how many of the keys come before the first query
    oc_view ends;  // in place of that, if set: how many keys each batch has up to its last query
    float scale;   // 0 for the inverse root of the size
    float softcap; // 0 for none
    bool is_causal;
    oc_view bias; // if set, added to the scores; a query with no key left gives zeros
    // Set by oc_attend, as [batch, key heads, query heads of each, queries, keys].
    oc_view scores[OC_SCORES_STAGES];
} oc_attention;

// [batch, sequence, heads x size] as [batch, heads, sequence, size], and back.
oc_view oc_split_heads(const oc_lowering *op, oc_view tokens, int64_t heads);
oc_view oc_merge_heads(oc_builder *builder, oc_view heads);

// Puts earlier keys and values in front.
void oc_attention_remember(oc_builder *builder, oc_attention *attention, oc_view key,
                           oc_view value);
// These broadcast to [batch, heads, queries, keys]. `penalty` is added where `allowed` is false.
void oc_attention_add_bias(oc_builder *builder, oc_attention *attention, oc_view bias);
void oc_attention_add_mask(oc_builder *builder, oc_attention *attention, oc_view allowed,
                           float penalty);
// Masks the keys that are more than `reach` before each query, or else after it.
void oc_attention_limit_reach(oc_builder *builder, oc_attention *attention, int64_t reach,
                              bool is_before);
// Whether each key comes before its batch's entry of `limits`, as [batch, 1, 1, keys].
oc_view oc_keys_before(oc_builder *builder, const oc_attention *attention, oc_view limits);

// [batch, heads, queries, the value's size], of the query's type.
oc_view oc_attend(oc_builder *builder, oc_attention *attention);
