// Ocellus inside an application that has a GPU context of its own: inputs and outputs that stay on
// the GPU, and runs that are not waited for.
//
//     oc_device *device = oc_device_open_in_egl(NULL, &error); // the current context
//     oc_plan *plan = oc_plan_create(device, graph, &params, &error); // for 1920x1080 RGBA photos
//     oc_resource camera = {OC_GL_EXTERNAL_TEXTURE, .gl = camera_name, .width = 1920,
//                           .height = 1080};
//     oc_resource mask = {OC_GL_TEXTURE, .gl = mask_name, .width = 256, .height = 256};
//     oc_plan_bind_input_resource(plan, 0, &camera, &error);
//     oc_plan_bind_output_resource(plan, 0, &mask, &error);
//     oc_plan_submit(plan, NULL, &error); // for each frame; later GL calls see the mask
//
// No header of GL, OpenCL or Vulkan is needed. Errors, defaults and ownership are as in ocellus.h.
//
// Threads. As in ocellus.h: submitting and waiting are uses of the plan. A device in the caller's
// EGL context works only on the thread where that context is current.
#pragma once

#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Devices inside the caller's context
//
// The context, queue or device stays the caller's, and must outlive the oc_device and its plans.
// Ocellus's work is ordered with the caller's own on it. The name in `params` may be left out.

// In this thread's current OpenGL ES 3 context, which must be current for every later call on the
// device and its plans. Each call leaves the context's state as it found it. The name is "gles" or
// "gles-fragment"; default: the first if the context has compute shaders.
OC_API oc_device *oc_device_open_in_egl(const oc_device_params *params, oc_error *error);

// `queue` is a cl_command_queue that runs in order.
OC_API oc_device *oc_device_open_in_opencl(void *queue, const oc_device_params *params,
                                           oc_error *error);

typedef struct oc_vulkan_handles {
    void *instance;        // VkInstance
    void *physical_device; // VkPhysicalDevice
    void *device;          // VkDevice
    void *queue;           // VkQueue, which no other thread may use during a call of Ocellus
    uint32_t queue_family; // the queue's; it must be able to compute
    uint32_t api_version;  // that the instance was created for; default: 1.0
    // Those enabled on the device. They matter only to oc_dma_buf_import.
    const char *const *extensions;
    int extension_count;
} oc_vulkan_handles;

OC_API oc_device *oc_device_open_in_vulkan(const oc_vulkan_handles *handles,
                                           const oc_device_params *params, oc_error *error);

// ---- Inputs and outputs on the GPU

typedef enum oc_resource_kind {
    OC_NO_RESOURCE,
    OC_GL_TEXTURE,          // level 0 of a GL_TEXTURE_2D, normalised or float, and not sRGB
    OC_GL_EXTERNAL_TEXTURE, // a GL_TEXTURE_EXTERNAL_OES, as a camera gives; only as an input
    OC_GL_BUFFER,           // such as an SSBO; not on gles-fragment
    OC_OPENCL_BUFFER,
    OC_VULKAN_BUFFER, // with the usage TRANSFER_SRC for an input, and TRANSFER_DST for an output
} oc_resource_kind;

// A buffer holds what host memory would: a tensor's elements, or an image's planes.
//
// A texture holds an image that is not YUV, or a tensor that is [height, width] or has 1 to 4
// channels after or before those. Floats are as they are, 65535 is 1.0 in a 16-bit image, and
// otherwise 255 is 1.0. One channel is read from red, and written as grey.
typedef struct oc_resource {
    oc_resource_kind kind;
    union {
        uint64_t vulkan; // a VkBuffer
        void *opencl;    // a cl_mem
        uint32_t gl;     // the name of a texture or a buffer
    };

    // Of a texture. They must be the input's or the output's; an external texture of another size
    // is stretched to them.
    int width;
    int height;
    bool is_bottom_up; // the picture's top row is at t = 1, and not at t = 0
    // For an external texture, what SurfaceTexture.getTransformMatrix gives; all zero for none.
    // It implies is_bottom_up.
    float transform[16];

    // Of a buffer:
    size_t offset;
    size_t bytes;  // from `offset` on
    size_t stride; // these two are as in oc_image
    oc_plane chroma[2];
    // Another device shares it, as with an import. Each use of a VkBuffer acquires and releases it,
    // and a cl_mem is touched only by a kernel.
    bool is_foreign;
} oc_resource;

// Binding borrows the resource until something else is bound and the frames that use it are done.
// Every run reads it afresh. After a failure the input has nothing bound.
OC_API oc_status oc_plan_bind_input_resource(oc_plan *plan, int index, const oc_resource *resource,
                                             oc_error *error);
// The output then goes to the resource and not to the host, so its `data` is null. A null resource
// undoes that, and so does a failure.
OC_API oc_status oc_plan_bind_output_resource(oc_plan *plan, int index, const oc_resource *resource,
                                              oc_error *error);

// ---- dma-buf

typedef struct oc_dma_buf_plane {
    int fd; // stays the caller's, and may be closed after the import
    size_t offset;
    size_t stride; // 0 for no gap
} oc_dma_buf_plane;

typedef struct oc_dma_buf_params {
    // Only its format, depth, size, matrix and range count. With a width of 0 the buffer holds a
    // tensor of `image.bytes` bytes, which needs OpenCL or Vulkan.
    oc_image image;
    oc_dma_buf_plane planes[4];
    int plane_count;   // default: as many as the format has; a modifier may add some
    uint64_t modifier; // DRM's; any but 0, which is linear, needs OpenGL ES
} oc_dma_buf_params;

typedef struct oc_dma_buf {
    oc_resource resource; // to bind, on any plan of the device
    oc_image image;       // to plan for; OpenGL ES gives YUV as RGBA, converted by the driver
} oc_dma_buf;

// For any GPU device, opened inside a context or not. Import each of a camera's buffers once.
OC_API oc_dma_buf *oc_dma_buf_import(oc_device *device, const oc_dma_buf_params *params,
                                     oc_error *error);
// Waits for the work that uses it.
OC_API void oc_dma_buf_release(oc_dma_buf *buffer);

// ---- Running without waiting, on every device

enum {
    OC_FRAMES_IN_FLIGHT = 2
};

// A plan numbers its frames from 1.
typedef uint64_t oc_fence;

// Starts a run, and sets `fence` unless that is null. Inputs in host memory have been copied when
// it returns. With two frames in flight it waits for the older one if none of that frame's outputs
// go to the host, and otherwise fails, since they would be lost.
OC_API oc_status oc_plan_submit(oc_plan *plan, oc_fence *fence, oc_error *error);
// Whether oc_plan_wait would return without waiting.
OC_API bool oc_plan_is_done(oc_plan *plan, oc_fence fence);
// Waits for that frame and reports how it went. oc_plan_output then gives its outputs, until the
// next wait or run. oc_plan_run, which also takes resources, fails while outputs are uncollected.
OC_API oc_status oc_plan_wait(oc_plan *plan, oc_fence fence, oc_error *error);

#ifdef __cplusplus
}
#endif
