// The limits of real GPUs. docs/devices.md says where the figures come from.
#include "base/numbers.h"

#include <ocellus/ocellus.h>

#define KIB 1024
#define MIB (INT64_C(1) << 20)

// No optional extension is known to be on every driver of a GPU, so all are withheld.
#define API(api_name, gpu_name, ...)                                                               \
    { .name = (api_name), .gpu = (gpu_name), .limits = {__VA_ARGS__}, .missing_extensions = "*" }
#define COMPUTE(api_name, gpu, threads, shared, buffer, buffers, ...)                              \
    API(api_name, gpu, .group_threads = (threads), .shared_bytes = KIB * (shared),                 \
        .buffer_bytes = MIB * (buffer), .bindings = (buffers), __VA_ARGS__)

// Threads in a group, KiB of shared memory, MiB in a buffer, bindings.
#define VULKAN(gpu, ...) COMPUTE("vulkan", gpu, __VA_ARGS__, .groups = 65535)
// Texture size, then the same.
#define GLES(gpu, size, ...)                                                                       \
    COMPUTE("gles", gpu, __VA_ARGS__, .groups = 65535, .texture_size = (size))
// The same, then the threads that a built kernel allows.
#define OPENCL(gpu, size, threads, shared, buffer, buffers, kernel)                                \
    COMPUTE("opencl", gpu, threads, shared, buffer, buffers, .kernel_threads = (kernel),           \
            .texture_size = (size))
// Texture size, render targets.
#define FRAGMENT(gpu, size, targets)                                                               \
    API("gles-fragment", gpu, .bindings = 17, .texture_size = (size), .texture_layers = 256,       \
        .render_targets = (targets))

#define PROFILE(name, ...)                                                                         \
    { name, (const oc_profile_api[]){__VA_ARGS__}, OC_COUNT(((oc_profile_api[]){__VA_ARGS__})) }

// clang-format off
static const oc_profile profiles[] = {
    PROFILE("mali-t628",
            FRAGMENT("Mali-T628", 8192, 4),
            GLES("Mali-T628", 8192, 128, 32, 256, 35),
            OPENCL("Mali-T628", 8192, 256, 32, 128, 127, 64)),
    PROFILE("mali-g71",
            FRAGMENT("Mali-G71", 8192, 4),
            GLES("Mali-G71", 8192, 128, 32, 256, 35),
            VULKAN("Mali-G71", 384, 32, 128, 4),
            OPENCL("Mali-G71", 8192, 256, 32, 128, 127, 0)),
    PROFILE("mali-g610",
            FRAGMENT("Mali-G610", 16383, 8),
            GLES("Mali-G610", 16383, 512, 32, 256, 35),
            VULKAN("Mali-G610", 1024, 32, 256, 64),
            OPENCL("Mali-G610", 16383, 1024, 32, 7434, 127, 0)),
    PROFILE("adreno-330",
            FRAGMENT("Adreno 330", 4096, 4),
            OPENCL("Adreno 330", 4096, 512, 8, 128, 31, 0)),
    PROFILE("adreno-640",
            FRAGMENT("Adreno 640", 16384, 8),
            GLES("Adreno 640", 16384, 1024, 16, 512, 24),
            VULKAN("Adreno 640", 1024, 16, 128, 72),
            OPENCL("Adreno 640", 16384, 1024, 32, 128, 127, 0)),
    PROFILE("powervr-ge8320",
            FRAGMENT("PowerVR GE8320", 4096, 8),
            GLES("PowerVR GE8320", 4096, 512, 16, 128, 8),
            VULKAN("PowerVR GE8320", 512, 16, 128, 64),
            OPENCL("PowerVR GE8320", 4096, 512, 4, 128, 31, 0)),
    PROFILE("videocore-vi",
            FRAGMENT("V3D 4.2", 4096, 4),
            GLES("V3D 4.2", 4096, 256, 32, 128, 16),
            VULKAN("V3D 4.2", 256, 16, 128, 8)),
    PROFILE("vivante-gc7000",
            FRAGMENT("Vivante GC7000", 8064, 4),
            GLES("Vivante GC7000", 8064, 256, 32, 128, 16),
            VULKAN("Vivante GC7000", 128, 32, 128, 4),
            OPENCL("Vivante GC7000", 8064, 1024, 32, 128, 127, 0)),
    PROFILE("minimum",
            FRAGMENT("the least GPU", 2048, 4),
            GLES("the least GPU", 2048, 128, 16, 128, 4),
            VULKAN("the least GPU", 128, 16, 128, 4),
            OPENCL("the least GPU", 2048, 1, 1, 128, 31, 0)),
};
// clang-format on

const oc_profile *oc_profile_at(int index) {
    return index >= 0 && index < OC_COUNT(profiles) ? &profiles[index] : NULL;
}
