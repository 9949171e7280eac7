#pragma once

#include "ops/operator.h"

// Sorts each row, along the last axis, and keeps its first `kept` entries, at least one. Equal
// values stay in order, and NaN counts as the largest. The result is (rows, 2, kept) of int32: see
// sort.kernel.h.
oc_storage *oc_sort(oc_builder *builder, oc_view rows, int kept, bool descends);
// One lane of the entries. `shape` has the rows' axes and then the entries.
oc_view oc_sorted_lane(oc_storage *sorted, oc_shape shape, int lane);

// ---- scatter.c

// As ONNX's ScatterElements; `operation` may be SCATTER_REPLACES. Indices are as for oc_take.
oc_view oc_scatter_elements(oc_builder *builder, oc_view data, oc_view indices, oc_view updates,
                            int axis, int operation);
// Which reduction a node of ScatterElements or ScatterND names; 0 for none.
int oc_scatter_reduction(const oc_lowering *op);
