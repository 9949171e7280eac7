#pragma once

#include "ops/vision/colour.kernel.h"
#include "ops/vision/vision.h"

// For an image with no gaps.
colour_coding oc_colour_coding(const oc_image *image);
oc_view oc_convert(oc_builder *builder, oc_view pixels, const oc_image *from, const oc_image *to);
