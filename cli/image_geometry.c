// The operations of `ocellus image` that move pixels, or change their format.
#include "image.h"

// In the order of oc_pixel_format.
#define FORMATS "rgb|bgr|rgba|bgra|grey|grey-alpha|nv12|nv21|i420|yuyv|uyvy"

static oc_stage convert(image_job *job, oc_stage input) {
    int to = option_choice(job->given, own_option("to"));
    return oc_then_convert(
        input, &(oc_convert_params){(oc_pixel_format)to, OC_MATRIX_BT601, OC_RANGE_LIMITED});
}

const image_operation convert_operation = {
    .name = "convert",
    .summary = "Changes the pixel format.",
    .options = {{"to", FORMATS, "the format of OUT"}},
    .compose = convert,
};
