// Tensors whose size along one axis depends on the data. The shape has that axis's capacity, the
// view's `count` says how much of it is filled, and the rest is padding that nothing may depend on.
#pragma once

#include "ops/operator.h"

// `count` is one integer, from 0 to the capacity. If it is a constant, the result is a plain slice.
oc_view oc_with_count(oc_builder *builder, oc_view view, int axis, oc_view count);

// The count of a counted view, as an int32 scalar.
oc_view oc_count_of(oc_view view);

// Bools that broadcast over a counted view, and are false in its padding.
oc_view oc_filled_positions(oc_builder *builder, oc_view view);

// The positions of `axis` whose flags are set.
oc_view oc_compress(oc_builder *builder, oc_view data, oc_view flags, int axis);

// One of two views by a bool scalar. No storage unless they differ on one counted axis at most.
oc_view oc_choose_counted(oc_builder *builder, oc_view condition, oc_view yes, oc_view no);

// Whether a node has a counted input, or takes a size that is computed from counts.
bool oc_involves_counts(const oc_lowering *op, const oc_operator *row);
// Lowers such a node. The operator sees plain views of their whole capacity, and
// its outputs get their counts here. Throws unless padding stays apart from the values.
void oc_lower_counted(const oc_lowering *op, const oc_operator *row);

// For host-only kernels: an input as row-major float32, and one element of such an input. Constants
// lie in the model's file, at any alignment.
oc_storage *oc_plain_floats(oc_builder *builder, oc_view view);
float oc_host_float(const tensor *source, size_t index);

void oc_lower_unique(const oc_lowering *op);
void oc_lower_suppression(const oc_lowering *op);

// ---- marks.c

typedef struct oc_marked {
    oc_storage *positions; // (1, 1, capacity) of int32: the first marks in order, then -1
    oc_view total;         // of all the marks, in the shape [1]
    oc_view count;         // of those that are listed
} oc_marked;

// `marks` has one vector for each inner position, and any that is not all zeros is a mark.
oc_marked oc_list_marks(oc_builder *builder, oc_storage *marks, int capacity);
// The rounds that a search by halves needs among that many entries.
int oc_bisection_rounds(int length);
