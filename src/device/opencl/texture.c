// Images that hold tensors. The host touches them only while a plan is made.
#include "device/opencl/opencl.h"

#include <string.h>

oc_status oc_opencl_create_texture(oc_memory *base, oc_error *error) {
    static const cl_channel_type lane_types[] = {
        [1] = CL_UNSIGNED_INT8, [2] = CL_UNSIGNED_INT16, [4] = CL_UNSIGNED_INT32};
    const opencl_device *device = (opencl_device *)base->device;
    oc_memory_shape shape = base->shape;
    cl_int code;
    ((opencl_memory *)base)->buffer =
        device->api.clCreateImage2D(device->context, CL_MEM_READ_WRITE,
                                    &(cl_image_format){CL_RGBA, lane_types[shape.texel_words]},
                                    shape.width, shape.height, 0, NULL, &code);
    return oc_opencl_check(code, "clCreateImage2D", error);
}

oc_status oc_opencl_copy_texture(oc_memory *base, void *data, size_t bytes, bool writes,
                                 oc_error *error) {
    opencl_device *device = (opencl_device *)base->device;
    cl_mem image = ((opencl_memory *)base)->buffer;
    size_t row_bytes = sizeof(uint32_t) * base->shape.texel_words * base->shape.width;
    size_t region[3] = {base->shape.width, (bytes + row_bytes - 1) / row_bytes, 1};
    size_t stride;
    cl_int code;
    char *mapped = device->api.clEnqueueMapImage(
        device->queue, image, CL_TRUE, writes ? CL_MAP_WRITE : CL_MAP_READ, (size_t[3]){0}, region,
        &stride, NULL, 0, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        return oc_opencl_check(code, "clEnqueueMapImage", error);
    for (size_t row = 0; row < region[1]; row++) {
        char *own = (char *)data + row * row_bytes;
        char *texels = mapped + row * stride;
        size_t part = row + 1 < region[1] ? row_bytes : bytes - row * row_bytes;
        memcpy(writes ? texels : own, writes ? own : texels, part);
        size_t texel_bytes = sizeof(uint32_t) * base->shape.texel_words;
        if (writes)
            memset(texels + part, 0, -part % texel_bytes);
    }
    oc_status status = CL_CALL(&device->api, error, clEnqueueUnmapMemObject, device->queue, image,
                               mapped, 0, NULL, NULL);
    return status == OC_OK ? oc_opencl_wait(base->device, error) : status;
}
