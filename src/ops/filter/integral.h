// Integral images, with OpenCV's meanings. An image is a view (height, width, channels) of uint8,
// uint16 or float32; a result is (height + 1, width + 1, channels), whole and in the plain layout.
#pragma once

#include "ops/view.h"

#include <ocellus/filters.h>

// The low 32 bits of each sum, as uint32; floats give float32. The sum over a window, from its four
// corners, is exact whenever that sum itself fits.
oc_view oc_wrapping_integral(oc_builder *builder, oc_view image, oc_sum_kind kind);
