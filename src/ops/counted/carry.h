// What the rules for carrying a count share.
#pragma once

#include "ops/counted/counted.h"

typedef struct oc_carry {
    oc_builder *builder;
    const oc_operator *row;
    const oc_view *given; // the inputs with their counts
    oc_view *inputs;      // without them; a rule may replace these
    oc_lowering op;
    // The first counted input, if there is one.
    int index;
    int axis;
    oc_shape shape;
    oc_view count;
} oc_carry;

// ---- carry.c

void oc_carry_require(const oc_carry *job, bool holds, const char *otherwise);
// `inputs` has a bit for each input that may be counted.
void oc_carry_require_only(const oc_carry *job, unsigned inputs);
// Runs the operator, and returns its first output.
oc_view oc_carry_lower(const oc_carry *job);
void oc_give_count(const oc_carry *job, int axis, oc_view count);
// The counted axis must lead `axis` of the result, which may take in the axes after it.
void oc_give_reshaped(const oc_carry *job, int axis);
// A value beyond the input's type stands for that type's end.
void oc_fill_padding(const oc_carry *job, int index, double value);

// ---- rules.c

// Lowers the node by its operator's rule. An operator with none is refused.
void oc_apply_carry_rule(const oc_carry *job);

// ---- sizes.c: operators that take sizes, which may be computed from counts

// What `view` would be with every count at its capacity, or at 0. No storage unless it is computed
// from counts and constants alone.
oc_view oc_assuming_counts(oc_builder *builder, oc_view view, bool are_full);
// Fails a run in which the two integer views differ.
void oc_expect_size(oc_builder *builder, oc_view actual, oc_view expected);
void oc_carry_broadcast(const oc_carry *job);
void oc_carry_range(const oc_carry *job);
void oc_carry_reshape(const oc_carry *job);
void oc_carry_slice(const oc_carry *job);
void oc_carry_top_k(const oc_carry *job);
