// Reductions. `axes` has a bit for each axis to join; they stay in the result, with size 1.
// Operations may be given as those for floats, whatever the type.
#pragma once

#include "ops/operator.h"
#include "ops/reduce/reduce.kernel.h"

// ---- reduce.c

// The bits that `operation` leaves any value unchanged with.
uint32_t oc_identity_of(int operation);

// What a reduction makes of each element before it joins them, so that the terms are never stored.
typedef struct oc_terms {
    int kind;       // one of reduce.kernel.h
    oc_view centre; // if it has a storage, it is subtracted first; it has the result's shape
} oc_terms;

// Floats come out as float32, in which no partial sum overflows.
oc_view oc_reduce_terms(oc_builder *builder, int operation, oc_view view, unsigned axes,
                        oc_terms terms);
oc_view oc_mean_of_terms(oc_builder *builder, oc_view view, unsigned axes, oc_terms terms);
// These two keep the view's type.
oc_view oc_reduce(oc_builder *builder, int operation, oc_view view, unsigned axes);
oc_view oc_mean(oc_builder *builder, oc_view view, unsigned axes);

// The same elements, stored so that neither a reduction nor its use on them moves them again.
oc_view oc_ready_to_reduce(oc_builder *builder, oc_view view, unsigned axes);

// Joins each `length` inner positions into one.
oc_storage *oc_join_runs(oc_builder *builder, int operation, oc_storage *input, int length);

// ---- statistics.c

// Lowers a ReduceMean of (x - centre)^2 from x; `centre` may have no storage. Returns false, having
// done nothing, unless these are float32 and the centre has the shape of the result.
// With a centre, it also gives x - centre, in the layout that the reduction reads.
bool oc_lower_mean_square(const oc_lowering *op, oc_view x, oc_view centre, oc_view *difference);
oc_view oc_softmax(oc_builder *builder, oc_view view, unsigned axes);
// The axes that a Reduce node joins.
unsigned oc_reduced_axes(const oc_lowering *op);
// The first axis that a node of softmax or its relatives covers; `end` is the one after its last.
int oc_softmax_axes(const oc_lowering *op, int *end);

// ---- rows.c

// If `use` applies statistics of its input's rows that nothing else reads, gives one step that also
// computes them. That is fast only in its block form.
bool oc_join_rows(oc_builder *builder, const oc_step *use, oc_step *joined);

// ---- scan.c

// Each element joined with those before it on the axis, or only those if `is_exclusive`.
oc_view oc_scan(oc_builder *builder, int operation, oc_view view, int axis, bool is_exclusive);
