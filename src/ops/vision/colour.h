#pragma once

#include "ops/vision/colour.kernel.h"
#include "ops/vision/vision.h"

// For an image with no gaps.
colour_coding oc_colour_coding(const oc_image *image);
oc_view oc_convert(oc_builder *builder, oc_view pixels, const oc_image *from, const oc_image *to);
// Micro-kernels sample no YUV, so on their device this makes it RGB, and changes `image` to that,
// unless the step loads so few pixels that its gather kernel is faster.
oc_view oc_decode_for_sampling(oc_builder *builder, oc_view pixels, oc_image *image, int64_t loads);
