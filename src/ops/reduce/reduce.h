#pragma once

#include "ops/view.h"

// The bits that `operation` leaves any value unchanged with.
uint32_t oc_identity_of(int operation);

// `axes` has a bit for each axis to join. They stay in the result, with size 1.
oc_view oc_reduce(oc_builder *builder, int operation, oc_view view, unsigned axes);
oc_view oc_mean(oc_builder *builder, oc_view view, unsigned axes);
oc_view oc_softmax(oc_builder *builder, oc_view view, unsigned axes);
