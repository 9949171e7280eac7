// Elementwise steps, with NumPy's broadcasting. `operation` is one of operation_codes.kernel.h.
#pragma once

#include "kernel/operation_codes.kernel.h"
#include "ops/view.h"

extern const oc_kernel oc_kernel_copy;

// The result has `type`; in the other two, that of the first view.
oc_view oc_apply_as(oc_builder *builder, oc_type type, int operation, oc_view a, oc_view b);
oc_view oc_apply(oc_builder *builder, int operation, oc_view a, oc_view b);
// An operation with one argument ignores the number.
oc_view oc_apply_number(oc_builder *builder, int operation, oc_view view, double number);
oc_view oc_cast(oc_builder *builder, oc_view view, oc_type type);

// A vector with one value for each position of `axis`, shaped to broadcast over `shape`.
oc_view oc_along_axis(oc_builder *builder, oc_view vector, oc_shape shape, int axis);

// A step that copies `input` through an epilogue that is still empty.
oc_step oc_copy_step(oc_storage *input);
