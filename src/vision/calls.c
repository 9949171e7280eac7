// oc_image_NAME for each oc_then_NAME.
#include "vision/call.h"

// `kind` is image or tensor.
#define SINGLE_CALL(kind, name, params_type)                                                       \
    oc_##kind *oc_image_##name(oc_device *device, const oc_image *image,                           \
                               const params_type *params, oc_error *error) {                       \
        return oc_call_for_##kind(device, oc_then_##name(oc_begin_call(image), params), error);    \
    }

SINGLE_CALL(image, convert, oc_convert_params)
