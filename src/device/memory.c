#include "device/device.h"

static void destroy_memory(void *resource) {
    oc_memory *memory = resource;
    memory->device->backend->destroy_memory(memory);
}

void oc_memory_check_shape(oc_scope *scope, const oc_device *device, oc_memory_shape shape) {
    const oc_device_info *info = &device->info;
    const char *within = *info->profile ? " within the limits of " : "";
    const oc_limits *limits = &info->limits;
    if (shape.width == 0) {
        if (limits->buffer_bytes && shape.bytes > (uint64_t)limits->buffer_bytes)
            oc_throw(scope, OC_UNSUPPORTED,
                     "a tensor needs %zu bytes, and a buffer on %s%s%s holds at most %lld",
                     shape.bytes, info->name, within, info->profile,
                     (long long)limits->buffer_bytes);
    } else if (shape.width > limits->texture_size || shape.height > limits->texture_size ||
               shape.layers > limits->texture_layers) {
        oc_throw(scope, OC_UNSUPPORTED,
                 "a tensor needs a %dx%d texture of %d layers, and %s%s%s allows %dx%d and %d",
                 shape.width, shape.height, shape.layers, info->name, within, info->profile,
                 limits->texture_size, limits->texture_size, limits->texture_layers);
    }
}

oc_memory *oc_memory_create(oc_scope *scope, oc_device *device, oc_memory_shape shape,
                            oc_memory_use use) {
    oc_memory_check_shape(scope, device, shape);
    oc_memory *memory = oc_allocate(scope, 1, device->backend->memory_bytes);
    *memory = (oc_memory){device, shape, use};
    oc_defer(scope, destroy_memory, memory);
    oc_check(scope, device->backend->create_memory(memory, scope->error));
    return memory;
}

oc_status oc_memory_write(oc_memory *memory, const void *data, size_t bytes, oc_error *error) {
    return bytes ? memory->device->backend->write_memory(memory, data, bytes, error) : OC_OK;
}

oc_status oc_memory_read(oc_memory *memory, void *data, size_t bytes, oc_error *error) {
    return bytes ? memory->device->backend->read_memory(memory, data, bytes, error) : OC_OK;
}
