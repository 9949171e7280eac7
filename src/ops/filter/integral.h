// Integral images, with OpenCV's meanings. An image is a view (height, width, channels) of uint8,
// uint16 or float32; a result is (height + 1, width + 1, channels), whole and in the plain layout.
#pragma once

#include "ops/view.h"

#include <ocellus/filters.h>

// The low 32 bits of each sum, as uint32; floats give float32. The sum over a window, from its four
// corners, is exact whenever that sum itself fits.
oc_view oc_wrapping_integral(oc_builder *builder, oc_view image, oc_sum_kind kind);

// Whether some image of that size and type has a sum beyond 32 bits.
bool oc_integral_is_wide(oc_type type, int64_t pixels, oc_sum_kind kind);
// The same as the wrapping one unless it is wide. Then it has a fourth axis: the low and the high
// word of each sum.
oc_view oc_exact_integral(oc_builder *builder, oc_view image, oc_sum_kind kind);
