// The back ends that the build has switched off. They keep their names, so that asking for one is
// answered with the reason.
#include "device/backend.h"

#define LEFT_OUT(symbol, device_name, device_language, option)                                     \
    static oc_status open_##symbol(oc_device *device, int index, int *count, oc_error *error) {    \
        (void)device, (void)index;                                                                 \
        *count = 0;                                                                                \
        return oc_fail(error, OC_NO_DEVICE, "Ocellus was built with " option "=OFF");              \
    }                                                                                              \
    static void close_##symbol(oc_device *device) {                                                \
        (void)device;                                                                              \
    }                                                                                              \
    const oc_backend symbol = {.name = (device_name),                                              \
                               .language = (device_language),                                      \
                               .device_bytes = sizeof(oc_device),                                  \
                               .open = open_##symbol,                                              \
                               .close = close_##symbol}

#ifdef OC_WITHOUT_GLES
LEFT_OUT(oc_gles_backend, "gles", OC_LANGUAGE_GLSL_COMPUTE, "OCELLUS_GLES");
LEFT_OUT(oc_gles_fragment_backend, "gles-fragment", OC_LANGUAGE_GLSL_FRAGMENT, "OCELLUS_GLES");
#endif
#ifdef OC_WITHOUT_OPENCL
LEFT_OUT(oc_opencl_backend, "opencl", OC_LANGUAGE_OPENCL_C, "OCELLUS_OPENCL");
#endif
#ifdef OC_WITHOUT_VULKAN
LEFT_OUT(oc_vulkan_backend, "vulkan", OC_LANGUAGE_SPIRV, "OCELLUS_VULKAN");
#endif
