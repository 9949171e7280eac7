// Importing a dma-buf: what is checked and filled in whatever the API.
#include "device/device.h"
#include "device/interop.h"
#include "graph/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static oc_status measure_file(int fd, int plane, size_t *bytes, oc_error *error) {
    off_t end = lseek(fd, 0, SEEK_END);
    *bytes = end;
    return end > 0 ? OC_OK
                   : oc_fail(error, OC_INVALID, "file %d of plane %d is not a dma-buf: %s", fd,
                             plane, end < 0 ? strerror(errno) : "it is empty");
}

// A tensor is one row.
static oc_status list_planes(const oc_image *image, oc_planes *planes, oc_error *error) {
    *planes = (oc_planes){1, {{.row_bytes = image->bytes, .rows = 1}}};
    if (image->width == 0 && image->height == 0 && image->bytes > 0)
        return OC_OK;
    oc_status status = oc_check_description(image, error);
    if (status == OC_OK)
        *planes = oc_planes_of(image);
    return status;
}

static oc_status settle_plane(oc_import *import, oc_dma_buf_params *params, int index,
                              oc_plane_rows rows, oc_error *error) {
    oc_dma_buf_plane *plane = &params->planes[index];
    size_t file_bytes;
    oc_status status = measure_file(plane->fd, index, &file_bytes, error);
    if (status != OC_OK)
        return status;
    plane->stride = plane->stride ? plane->stride : rows.row_bytes;
    if (plane->offset > INT32_MAX || plane->stride > INT32_MAX)
        return oc_fail(error, OC_INVALID, "the offset or the stride of plane %d is above 2 GiB",
                       index);
    if (params->modifier != 0)
        return OC_OK; // only the driver knows that layout
    uint64_t end = plane->offset + (uint64_t)plane->stride * (rows.rows - 1) + rows.row_bytes;
    if (plane->stride < rows.row_bytes || end > file_bytes)
        return oc_fail(error, OC_INVALID,
                       "plane %d has %d rows of %zu bytes, which do not fit a stride of %zu from "
                       "offset %zu in a dma-buf of %zu bytes",
                       index, rows.rows, rows.row_bytes, plane->stride, plane->offset, file_bytes);
    for (int i = 0; i < index; i++)
        if (params->planes[i].fd == plane->fd && params->planes[i].offset == plane->offset)
            return oc_fail(error, OC_INVALID, "planes %d and %d begin at the same place", i, index);
    if (index == 0)
        import->file_bytes = file_bytes;
    import->used_bytes = end > import->used_bytes ? end : import->used_bytes;
    return OC_OK;
}

static oc_status import_entered(oc_import *import, oc_dma_buf_params params, oc_error *error) {
    oc_planes planes;
    oc_status status = list_planes(&params.image, &planes, error);
    if (status != OC_OK)
        return status;
    params.plane_count = params.plane_count ? params.plane_count : planes.count;
    if (params.plane_count < planes.count ||
        params.plane_count > (params.modifier ? 4 : planes.count))
        return oc_fail(error, OC_INVALID, "%d planes are given, and the format has %d",
                       params.plane_count, planes.count);
    for (int i = 0; i < params.plane_count && status == OC_OK; i++)
        status = settle_plane(import, &params, i,
                              i < planes.count ? planes.at[i] : (oc_plane_rows){0}, error);
    if (status != OC_OK)
        return status;
    if (params.image.width)
        import->result.image = oc_without_gaps(&params.image);
    import->result.resource.is_foreign = true;
    return import->device->backend->interop->import(import, &params, error);
}

oc_dma_buf *oc_dma_buf_import(oc_device *device, const oc_dma_buf_params *params, oc_error *error) {
    if (!device || !params) {
        oc_fail(error, OC_INVALID, "importing a dma-buf needs a device and a description");
        return NULL;
    }
    const oc_interop *interop = device->backend->interop;
    if (!interop) {
        oc_fail(error, OC_UNSUPPORTED,
                "device %s cannot import a dma-buf; map it, and bind it as host memory",
                device->info.name);
        return NULL;
    }
    oc_import *import = calloc(1, interop->import_bytes);
    if (!import) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    import->device = oc_device_retain(device);
    oc_error why;
    oc_status status = oc_device_enter(device, &why);
    if (status == OC_OK)
        status = import_entered(import, *params, &why);
    oc_device_leave(device);
    if (status == OC_OK)
        return &import->result;
    oc_fail(error, status, "cannot import the dma-buf on %s: %s", device->info.name, why.message);
    oc_dma_buf_release(&import->result);
    return NULL;
}

void oc_dma_buf_release(oc_dma_buf *buffer) {
    oc_import *import = (oc_import *)buffer;
    if (!import)
        return;
    oc_device *device = import->device;
    if (oc_device_enter(device, NULL) == OC_OK)
        oc_device_wait(device, NULL);
    device->backend->interop->destroy_import(import);
    oc_device_leave(device);
    oc_device_close(device);
    free(import);
}
