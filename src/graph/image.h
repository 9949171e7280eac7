// What an image's description means: its planes, and their rows.
#pragma once

#include "base/error.h"

typedef struct oc_plane_rows {
    size_t offset;
    size_t stride;
    size_t row_bytes;
    int rows;
} oc_plane_rows;

typedef struct oc_planes {
    int count;
    oc_plane_rows at[3];
} oc_planes;

bool oc_is_yuv(oc_pixel_format format);
bool oc_is_bgr(oc_pixel_format format); // with or without alpha
bool oc_is_grey(oc_pixel_format format);
// RGB for YUV, and any other format as it is.
oc_pixel_format oc_decoded_format(oc_pixel_format format);
oc_type oc_depth_type(oc_depth depth);

// Checks all but the strides, the offsets and the buffer.
oc_status oc_check_description(const oc_image *image, oc_error *error);

// The rest take an image whose description has been checked.

// With the defaults of offsets and strides filled in.
oc_planes oc_planes_of(const oc_image *image);
// The same description with no gaps and no data, and the bytes that this takes.
oc_image oc_without_gaps(const oc_image *image);
// [height, width, channels], or the bytes of a YUV image.
oc_tensor oc_image_tensor(const oc_image *image);
// OC_INVALID unless `image` is valid and has the description `planned`.
oc_status oc_check_planned_image(const oc_image *image, const oc_image *planned, oc_error *error);
