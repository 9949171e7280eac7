// Buffers, and their way to and from the host.
#include "device/opencl/opencl.h"

oc_status oc_opencl_create_buffer(const opencl_device *device, cl_mem_flags flags, size_t bytes,
                                  cl_mem *buffer, oc_error *error) {
    cl_int code;
    *buffer =
        device->api.clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes, NULL, &code);
    oc_error why;
    oc_status status = oc_opencl_check(code, "clCreateBuffer", &why);
    if (status == OC_OUT_OF_MEMORY || code == CL_OUT_OF_RESOURCES)
        return oc_fail(error, OC_OUT_OF_MEMORY, "out of memory for %zu bytes: %s", bytes,
                       why.message);
    return status == OC_OK ? OC_OK : oc_fail(error, status, "%s", why.message);
}

oc_status oc_opencl_pin(const opencl_device *device, cl_command_queue queue, size_t bytes,
                        opencl_pinned *pinned, oc_error *error) {
    oc_status status =
        oc_opencl_create_buffer(device, CL_MEM_ALLOC_HOST_PTR, bytes, &pinned->buffer, error);
    if (status != OC_OK)
        return status;
    cl_int code;
    pinned->mapped = device->api.clEnqueueMapBuffer(
        queue, pinned->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &code);
    return oc_opencl_check(code, "clEnqueueMapBuffer", error);
}

void oc_opencl_unpin(const opencl_device *device, cl_command_queue queue, opencl_pinned pinned) {
    if (pinned.mapped) {
        // The driver does not know that queued copies use the buffer.
        device->api.clEnqueueUnmapMemObject(queue, pinned.buffer, pinned.mapped, 0, NULL, NULL);
        device->api.clFinish(queue);
    }
    if (pinned.buffer)
        device->api.clReleaseMemObject(pinned.buffer);
}

oc_status oc_opencl_create_memory(oc_memory *base, oc_error *error) {
    opencl_memory *memory = (opencl_memory *)base;
    const opencl_device *device = (opencl_device *)base->device;
    if (base->shape.width)
        return oc_opencl_create_texture(base, error);
    oc_status status =
        oc_opencl_create_buffer(device, 0, base->shape.bytes, &memory->buffer, error);
    if (status != OC_OK || (base->use != OC_MEMORY_INPUT && base->use != OC_MEMORY_OUTPUT))
        return status;
    return oc_opencl_pin(device, device->queue, base->shape.bytes, &memory->staging, error);
}

void oc_opencl_destroy_memory(oc_memory *base) {
    opencl_memory *memory = (opencl_memory *)base;
    const opencl_device *device = (opencl_device *)base->device;
    oc_opencl_unpin(device, device->queue, memory->staging);
    if (memory->buffer)
        device->api.clReleaseMemObject(memory->buffer);
}

static oc_status wait_for_staging(const opencl_memory *memory, oc_error *error) {
    opencl_device *device = (opencl_device *)memory->base.device;
    return device->waits < memory->busy_until ? oc_opencl_wait(&device->base, error) : OC_OK;
}

static oc_status watch_staging(opencl_memory *memory, cl_event copy, oc_error *error) {
    opencl_device *device = (opencl_device *)memory->base.device;
    memory->busy_until = device->waits + 1;
    return oc_opencl_watch(device, copy, error);
}

oc_status oc_opencl_write_memory(oc_memory *base, const void *data, size_t bytes, oc_error *error) {
    opencl_memory *memory = (opencl_memory *)base;
    opencl_device *device = (opencl_device *)base->device;
    if (base->shape.width)
        return oc_opencl_copy_texture(base, (void *)data, bytes, true, error);
    memory->fetched = false;
    if (base->use != OC_MEMORY_INPUT)
        return CL_CALL(&device->api, error, clEnqueueWriteBuffer, device->queue, memory->buffer,
                       CL_TRUE, 0, bytes, data, 0, NULL, NULL);
    oc_status status = wait_for_staging(memory, error);
    if (status != OC_OK)
        return status;
    oc_copy_mapped(base->device, memory->staging.mapped, data, bytes);
    cl_event copy;
    status = CL_CALL(&device->api, error, clEnqueueWriteBuffer, device->queue, memory->buffer,
                     CL_FALSE, 0, bytes, memory->staging.mapped, 0, NULL, &copy);
    if (status == OC_OK)
        status = watch_staging(memory, copy, error);
    // The copy runs while the host enqueues the dispatches.
    return status == OC_OK ? CL_CALL(&device->api, error, clFlush, device->queue) : status;
}

oc_status oc_opencl_fetch(oc_memory *base, oc_error *error) {
    opencl_memory *memory = (opencl_memory *)base;
    opencl_device *device = (opencl_device *)base->device;
    cl_event copy;
    oc_status status =
        CL_CALL(&device->api, error, clEnqueueReadBuffer, device->queue, memory->buffer, CL_FALSE,
                0, base->shape.bytes, memory->staging.mapped, 0, NULL, &copy);
    memory->fetched = status == OC_OK;
    return status == OC_OK ? watch_staging(memory, copy, error) : status;
}

oc_status oc_opencl_read_memory(oc_memory *base, void *data, size_t bytes, oc_error *error) {
    opencl_memory *memory = (opencl_memory *)base;
    opencl_device *device = (opencl_device *)base->device;
    if (base->shape.width)
        return oc_opencl_copy_texture(base, data, bytes, false, error);
    if (memory->fetched) {
        oc_status status = wait_for_staging(memory, error);
        if (status == OC_OK)
            oc_copy_mapped(base->device, data, memory->staging.mapped, bytes);
        return status;
    }
    oc_status status = oc_opencl_wait(base->device, error);
    if (status != OC_OK)
        return status;
    return CL_CALL(&device->api, error, clEnqueueReadBuffer, device->queue, memory->buffer, CL_TRUE,
                   0, bytes, data, 0, NULL, NULL);
}
