// Buffers, and their way to and from the host.
#include "base/numbers.h"
#include "device/vulkan/vulkan.h"

enum {
    TRANSFER_BYTES = 2 << 20
};

static oc_status create_buffers(vulkan_device *device, vulkan_memory *memory, oc_error *error) {
    size_t bytes = memory->base.shape.bytes;
    bool is_input = memory->base.use == OC_MEMORY_INPUT;
    bool is_output = memory->base.use == OC_MEMORY_OUTPUT;
    // Writing straight to the GPU's memory saves a copy, even across a bus. Reading it is slow.
    if (is_input || (device->is_unified && !is_output)) {
        if (oc_vulkan_create_buffer(device, VULKAN_POOL_SHARED, bytes, &memory->buffer, NULL) ==
            OC_OK)
            return OC_OK;
        oc_vulkan_destroy_buffer(device, &memory->buffer);
    }
    vulkan_pool_kind on_host = is_output ? VULKAN_POOL_DOWNLOAD : VULKAN_POOL_UPLOAD;
    if (device->is_unified)
        return oc_vulkan_create_buffer(device, on_host, bytes, &memory->buffer, error);
    oc_status status =
        oc_vulkan_create_buffer(device, VULKAN_POOL_DEVICE, bytes, &memory->buffer, error);
    if (status == OC_OK && (is_input || is_output))
        status = oc_vulkan_create_buffer(device, on_host, bytes, &memory->mirror, error);
    return status;
}

oc_status oc_vulkan_create_memory(oc_memory *base, oc_error *error) {
    oc_error why;
    if (create_buffers((vulkan_device *)base->device, (vulkan_memory *)base, &why) == OC_OK)
        return OC_OK;
    return oc_fail(error, why.status, "no memory for %zu bytes: %s", base->shape.bytes,
                   why.message);
}

void oc_vulkan_destroy_memory(oc_memory *base) {
    vulkan_memory *memory = (vulkan_memory *)base;
    vulkan_device *device = (vulkan_device *)base->device;
    oc_vulkan_wait(base->device, NULL);
    oc_vulkan_destroy_buffer(device, &memory->mirror);
    oc_vulkan_destroy_buffer(device, &memory->buffer);
}

void oc_vulkan_destroy_transfer(vulkan_device *device) {
    oc_vulkan_destroy_buffer(device, &device->transfer);
    if (device->transfer_pool)
        device->api.vkDestroyCommandPool(device->handle, device->transfer_pool, NULL);
    device->transfer_pool = VK_NULL_HANDLE;
}

static oc_status prepare_transfer(vulkan_device *device, oc_error *error) {
    if (device->transfer_pool)
        return OC_OK;
    oc_status status = oc_vulkan_create_buffer(device, VULKAN_POOL_TRANSFER, TRANSFER_BYTES,
                                               &device->transfer, error);
    if (status == OC_OK)
        status = oc_vulkan_create_command_pool(
            device, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, &device->transfer_pool, error);
    if (status == OC_OK)
        status = oc_vulkan_allocate_commands(device, device->transfer_pool,
                                             &device->transfer_commands, error);
    if (status != OC_OK)
        oc_vulkan_destroy_transfer(device);
    return status;
}

static oc_status start_copy(vulkan_device *device, VkBuffer from, VkBuffer to, VkBufferCopy region,
                            oc_error *error) {
    VkCommandBuffer commands = device->transfer_commands;
    oc_status status = oc_vulkan_begin(device, commands, error);
    if (status != OC_OK)
        return status;
    device->api.vkCmdCopyBuffer(commands, from, to, 1, &region);
    oc_vulkan_barrier(device, commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT);
    status = VK_CALL(device, error, vkEndCommandBuffer, commands);
    return status == OC_OK ? oc_vulkan_enqueue(device, &commands, 1, true, error) : status;
}

static oc_status write_mapped(vulkan_device *device, const vulkan_buffer *buffer, const void *data,
                              size_t bytes, bool keeps_rest, oc_error *error) {
    oc_status status = oc_vulkan_wait(&device->base, error);
    // The flush would otherwise put stale cache lines over the rest.
    if (status == OC_OK && keeps_rest)
        status = oc_vulkan_invalidate(device, buffer, error);
    if (status != OC_OK)
        return status;
    oc_copy_mapped(&device->base, buffer->mapped, data, bytes);
    return oc_vulkan_flush(device, buffer, error);
}

static oc_status read_mapped(vulkan_device *device, const vulkan_buffer *buffer, void *data,
                             size_t bytes, oc_error *error) {
    oc_status status = oc_vulkan_wait(&device->base, error);
    if (status == OC_OK)
        status = oc_vulkan_invalidate(device, buffer, error);
    if (status == OC_OK)
        oc_copy_mapped(&device->base, data, buffer->mapped, bytes);
    return status;
}

// Null if the contents must pass through the transfer buffer.
static const vulkan_buffer *host_side(const vulkan_memory *memory) {
    return memory->buffer.mapped ? &memory->buffer : memory->mirror.mapped ? &memory->mirror : NULL;
}

oc_status oc_vulkan_write_memory(oc_memory *base, const void *data, size_t bytes, oc_error *error) {
    vulkan_memory *memory = (vulkan_memory *)base;
    vulkan_device *device = (vulkan_device *)base->device;
    memory->mirror_is_newer = true;
    memory->mirror_is_older = false;
    if (host_side(memory))
        return write_mapped(device, host_side(memory), data, bytes, bytes < base->shape.bytes,
                            error);
    oc_status status = prepare_transfer(device, error);
    for (size_t done = 0; done < bytes && status == OC_OK; done += TRANSFER_BYTES) {
        size_t part = oc_min((int64_t)(bytes - done), TRANSFER_BYTES);
        status =
            write_mapped(device, &device->transfer, (const char *)data + done, part, false, error);
        if (status == OC_OK)
            status = start_copy(device, device->transfer.handle, memory->buffer.handle,
                                (VkBufferCopy){.dstOffset = done, .size = part}, error);
    }
    return status;
}

oc_status oc_vulkan_read_memory(oc_memory *base, void *data, size_t bytes, oc_error *error) {
    const vulkan_memory *memory = (vulkan_memory *)base;
    vulkan_device *device = (vulkan_device *)base->device;
    if (memory->buffer.mapped || (memory->mirror.mapped && !memory->mirror_is_older))
        return read_mapped(device, host_side(memory), data, bytes, error);
    oc_status status = oc_vulkan_wait(base->device, error);
    if (status == OC_OK)
        status = prepare_transfer(device, error);
    for (size_t done = 0; done < bytes && status == OC_OK; done += TRANSFER_BYTES) {
        size_t part = oc_min((int64_t)(bytes - done), TRANSFER_BYTES);
        status = start_copy(device, memory->buffer.handle, device->transfer.handle,
                            (VkBufferCopy){.srcOffset = done, .size = part}, error);
        if (status == OC_OK)
            status = read_mapped(device, &device->transfer, (char *)data + done, part, error);
    }
    return status;
}
