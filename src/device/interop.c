// Devices inside the caller's context, and their ports and frames.
#include "device/interop.h"

#include <string.h>
#include <sys/stat.h>

static bool is_unnamed(const oc_device_params *params) {
    return !params || !params->name || !strcmp(params->name, "auto");
}

static oc_device *open_in(const char *name, const void *lent, const oc_device_params *params,
                          oc_error *error) {
    if (is_unnamed(params) || !strcmp(params->name, name))
        return oc_device_open_lent(name, lent, params, error);
    oc_fail(error, OC_INVALID, "device \"%.80s\" cannot run there; leave the name out",
            params->name);
    return NULL;
}

oc_device *oc_device_open_in_egl(const oc_device_params *params, oc_error *error) {
    static const char current_context;
    if (!is_unnamed(params))
        return open_in(strcmp(params->name, "gles") != 0 ? "gles-fragment" : "gles",
                       &current_context, params, error);
    oc_error why;
    oc_device *device = open_in("gles", &current_context, params, &why);
    if (!device && why.status == OC_NO_DEVICE)
        return open_in("gles-fragment", &current_context, params, error);
    if (!device)
        oc_fail(error, why.status, "%s", why.message);
    return device;
}

oc_device *oc_device_open_in_opencl(void *queue, const oc_device_params *params, oc_error *error) {
    if (queue)
        return open_in("opencl", queue, params, error);
    oc_fail(error, OC_INVALID, "the OpenCL queue is null");
    return NULL;
}

oc_device *oc_device_open_in_vulkan(const oc_vulkan_handles *handles,
                                    const oc_device_params *params, oc_error *error) {
    if (handles && handles->instance && handles->physical_device && handles->device &&
        handles->queue && (handles->extension_count <= 0 || handles->extensions))
        return open_in("vulkan", handles, params, error);
    oc_fail(error, OC_INVALID,
            "the Vulkan instance, physical device, device, queue or list of extensions is null");
    return NULL;
}

static void destroy_port(void *resource) {
    oc_port *port = resource;
    port->memory->device->backend->interop->destroy_port(port);
}

oc_port *oc_port_create(oc_scope *scope, oc_port description) {
    const oc_interop *interop = description.memory->device->backend->interop;
    oc_port *port = oc_allocate(scope, 1, interop->port_bytes);
    *port = description;
    oc_defer(scope, destroy_port, port);
    if (port->leads_to_host) {
        oc_port_carry(port, port->bytes);
        oc_check(scope, interop->prepare_port(port, scope->error));
    }
    return port;
}

void oc_port_carry(oc_port *port, size_t bytes) {
    port->bytes = bytes;
    port->strips[0] = (oc_strip){.row_bytes = bytes, .rows = 1};
    port->strip_count = 1;
}

static void destroy_frame(void *resource) {
    oc_frame *frame = resource;
    frame->device->backend->interop->destroy_frame(frame);
}

oc_frame *oc_frame_create(oc_scope *scope, oc_device *device) {
    const oc_interop *interop = device->backend->interop;
    oc_frame *frame = oc_allocate(scope, 1, interop->frame_bytes);
    frame->device = device;
    oc_defer(scope, destroy_frame, frame);
    if (interop->create_frame)
        oc_check(scope, interop->create_frame(frame, scope->error));
    return frame;
}

oc_status oc_check_buffer_size(const oc_port *port, size_t buffer_bytes, oc_error *error) {
    const oc_resource *resource = &port->resource;
    if (resource->offset <= buffer_bytes && resource->bytes <= buffer_bytes - resource->offset)
        return OC_OK;
    return oc_fail(error, OC_INVALID,
                   "the buffer has %zu bytes, which do not hold %zu from offset %zu on",
                   buffer_bytes, resource->bytes, resource->offset);
}

oc_row_copy oc_row_of(const oc_port *port, const oc_strip *strip, int row) {
    size_t inside = strip->inside_offset + row * strip->inside_stride;
    size_t outside = strip->outside_offset + row * strip->outside_stride;
    return port->is_output ? (oc_row_copy){inside, outside} : (oc_row_copy){outside, inside};
}

// A camera stack may give each plane its own descriptor for one buffer.
static bool is_same_file(int a, int b) {
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

oc_status oc_describe_linear_import(oc_import *import, const oc_dma_buf_params *params,
                                    oc_error *error) {
    const oc_dma_buf_plane *planes = params->planes;
    oc_resource *resource = &import->result.resource;
    if (params->modifier != 0)
        return oc_fail(error, OC_UNSUPPORTED, "only OpenGL ES imports modifier 0x%llx",
                       (unsigned long long)params->modifier);
    for (int i = 1; i < params->plane_count; i++) {
        if (!is_same_file(planes[0].fd, planes[i].fd) || planes[i].offset <= planes[0].offset)
            return oc_fail(error, OC_UNSUPPORTED,
                           "only OpenGL ES imports planes that do not follow the first in one "
                           "dma-buf");
        resource->chroma[i - 1] = (oc_plane){planes[i].offset - planes[0].offset, planes[i].stride};
    }
    resource->offset = planes[0].offset;
    resource->bytes = import->used_bytes - planes[0].offset;
    resource->stride = params->image.width ? planes[0].stride : 0;
    return OC_OK;
}
