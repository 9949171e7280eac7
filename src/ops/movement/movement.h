#pragma once

#include "ops/view.h"

// The parts have one type, and one shape but for `axis`.
oc_view oc_join(oc_builder *builder, const oc_view *parts, int count, int axis);

// As numpy.take.
oc_view oc_take(oc_builder *builder, oc_view data, oc_view indices, int axis);
