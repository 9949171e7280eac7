// oc_image_NAME for each oc_then_NAME.
#include "device/backend.h"
#include "vision/call.h"

#include <ocellus/filters.h>

// `kind` is image or tensor.
#define SINGLE_CALL(kind, name, params_type)                                                       \
    oc_##kind *oc_image_##name(oc_device *device, const oc_image *image,                           \
                               const params_type *params, oc_error *error) {                       \
        return oc_call_for_##kind(device, oc_then_##name(oc_begin_call(image), params), error);    \
    }

SINGLE_CALL(image, convert, oc_convert_params)
SINGLE_CALL(image, resize, oc_resize_params)
SINGLE_CALL(image, crop, oc_rectangle)
SINGLE_CALL(image, letterbox, oc_letterbox_params)
SINGLE_CALL(image, turn, oc_turn_params)
SINGLE_CALL(image, warp_affine, oc_warp_params)
SINGLE_CALL(tensor, normalise, oc_normalise_params)

SINGLE_CALL(tensor, integral, oc_integral_params)
SINGLE_CALL(image, erode, oc_morphology_params)
SINGLE_CALL(image, dilate, oc_morphology_params)
SINGLE_CALL(image, open, oc_morphology_params)
SINGLE_CALL(image, close, oc_morphology_params)
SINGLE_CALL(image, gaussian_blur, oc_gaussian_params)
SINGLE_CALL(image, box_blur, oc_box_blur_params)
SINGLE_CALL(image, sobel, oc_sobel_params)
SINGLE_CALL(image, threshold, oc_threshold_params)
SINGLE_CALL(tensor, threshold_level, oc_threshold_params)
SINGLE_CALL(tensor, histogram, oc_histogram_params)
SINGLE_CALL(image, clahe, oc_clahe_params)

oc_image *oc_image_equalise(oc_device *device, const oc_image *image, oc_error *error) {
    return oc_call_for_image(device, oc_then_equalise(oc_begin_call(image)), error);
}

oc_image *oc_image_warp_perspective(oc_device *device, const oc_image *image,
                                    const oc_warp_params *params, oc_error *error) {
    oc_stage input = oc_begin_call(image);
    if (input.value && device)
        input.pipeline->has_micro_kernels = device->backend->has_micro_kernels;
    return oc_call_for_image(device, oc_then_warp_perspective(input, params), error);
}
