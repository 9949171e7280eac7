// Sequences of tensors, for operators that are unrolled.
#pragma once

#include "ops/view.h"

// Joins parts of one shape along a new axis.
oc_view oc_stack(oc_builder *builder, const oc_view *parts, int count, int axis);
// One position of an axis, without that axis. Unlike a slice's, its program is the same for all.
oc_view oc_unstack(oc_builder *builder, oc_view view, int axis, int position);
// The int32 vector 0, 1, 2, ...
oc_view oc_iota(oc_builder *builder, int count);
