// Elementwise steps, with NumPy's broadcasting. `operation` is one of operation_codes.kernel.h; for
// integers it becomes what `oc_operation_for` gives, and results wrap at their type's width.
#pragma once

#include "kernel/operation_codes.kernel.h"
#include "ops/view.h"

extern const oc_kernel oc_kernel_copy;

// ---- apply.c

// The result has `type`; in the other two, that of the first view.
oc_view oc_apply_as(oc_builder *builder, oc_type type, int operation, oc_view a, oc_view b);
oc_view oc_apply(oc_builder *builder, int operation, oc_view a, oc_view b);
// An operation with one argument ignores the number.
oc_view oc_apply_number(oc_builder *builder, int operation, oc_view view, double number);
// Keeps float16 values unrounded where they are not stored.
oc_view oc_cast(oc_builder *builder, oc_view view, oc_type type);
// The same 32 bits under another type.
oc_view oc_retype(oc_builder *builder, oc_view view, oc_type type);
// Cuts what a kernel has computed in 32 bits to the range of its type. A store does so for bytes.
oc_view oc_wrap(oc_builder *builder, oc_view view);

// Bools, from OP_EQUAL, OP_LESS or OP_LESS_OR_EQUAL on two views of any one type.
oc_view oc_compare(oc_builder *builder, int operation, oc_view a, oc_view b);
oc_view oc_not(oc_builder *builder, oc_view truths);
// Selects bits, so a NaN or an infinity on the other side does no harm.
oc_view oc_where(oc_builder *builder, oc_view condition, oc_view if_true, oc_view if_false);

// A vector with one value for each position of `axis`, shaped to broadcast over `shape`.
oc_view oc_along_axis(oc_builder *builder, oc_view vector, oc_shape shape, int axis);

// A step that copies `input` through an epilogue that is still empty.
oc_step oc_copy_step(oc_storage *input);

// ---- operations.c

// The counterpart for that type of an operation on floats or on int32, or the operation itself.
int oc_operation_for(int operation, oc_type type);
// The same, for a result of that type too, which a 64-bit integer may have to mark as lost.
int oc_checked_operation(int operation, oc_type type);
// What an operation makes of its input's rounding error. The check of a plan allows for more than
// a gentle response only in an epilogue, so this limits what a kernel may take in.
typedef enum oc_response {
    OC_GENTLE,
    OC_MAY_MAGNIFY,
    OC_MAY_JUMP,
} oc_response;

oc_response oc_response_of(int operation);
// As "leaky_relu".
const char *oc_operation_name(oc_scope *scope, int operation);
