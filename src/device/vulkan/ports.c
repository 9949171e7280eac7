// Frames and their copies. These pass the device's own fence by: each frame has one, and a barrier
// on both sides of its copies orders them with all other work on the queue, the caller's too.
#include "base/numbers.h"
#include "device/interop.h"
#include "device/vulkan/vulkan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct vulkan_port {
    oc_port base;
    vulkan_buffer staging;
} vulkan_port;

typedef struct vulkan_frame {
    oc_frame base;
    VkCommandPool pool;
    VkCommandBuffer copies[2]; // in and out; recorded each time, since resources change
    VkFence end;
} vulkan_frame;

typedef struct vulkan_import {
    oc_import base;
    VkBuffer buffer;
    VkDeviceMemory memory;
} vulkan_import;

static vulkan_device *device_of(const oc_port *port) {
    return (vulkan_device *)port->memory->device;
}

// ---- Ports

static oc_status prepare_port(oc_port *port, oc_error *error) {
    vulkan_device *device = device_of(port);
    vulkan_buffer *staging = &((vulkan_port *)port)->staging;
    if (!port->leads_to_host)
        return port->resource.vulkan ? OC_OK : oc_fail(error, OC_INVALID, "the VkBuffer is null");
    // In the GPU's own memory, an input crosses the bus while the frame before it runs.
    if (!port->is_output &&
        oc_vulkan_create_buffer(device, VULKAN_POOL_SHARED, port->bytes, staging, NULL) == OC_OK)
        return OC_OK;
    oc_vulkan_destroy_buffer(device, staging);
    return oc_vulkan_create_buffer(device,
                                   port->is_output ? VULKAN_POOL_DOWNLOAD : VULKAN_POOL_UPLOAD,
                                   port->bytes, staging, error);
}

static void destroy_port(oc_port *port) {
    oc_vulkan_destroy_buffer(device_of(port), &((vulkan_port *)port)->staging);
}

static oc_status write_port(oc_port *port, const void *data, oc_error *error) {
    const vulkan_buffer *staging = &((vulkan_port *)port)->staging;
    oc_copy_mapped(port->memory->device, staging->mapped, data, port->bytes);
    return oc_vulkan_flush(device_of(port), staging, error);
}

static oc_status read_port(oc_port *port, void *data, size_t bytes, oc_error *error) {
    const vulkan_buffer *staging = &((vulkan_port *)port)->staging;
    oc_status status = oc_vulkan_invalidate(device_of(port), staging, error);
    if (status == OC_OK)
        oc_copy_mapped(port->memory->device, data, staging->mapped, bytes);
    return status;
}

// ---- Frames

static oc_status create_frame(oc_frame *base, oc_error *error) {
    vulkan_frame *frame = (vulkan_frame *)base;
    vulkan_device *device = (vulkan_device *)base->device;
    oc_status status = oc_vulkan_create_command_pool(
        device, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, &frame->pool, error);
    for (int i = 0; i < OC_COUNT(frame->copies) && status == OC_OK; i++)
        status = oc_vulkan_allocate_commands(device, frame->pool, &frame->copies[i], error);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return status == OC_OK ? VK_MAKE(device, error, vkCreateFence, &frame->end, &fence) : status;
}

static void destroy_frame(oc_frame *base) {
    const vulkan_frame *frame = (vulkan_frame *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    device->api.vkDestroyFence(device->handle, frame->end, NULL);
    device->api.vkDestroyCommandPool(device->handle, frame->pool, NULL);
}

static void separate(const vulkan_device *device, VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
                                                VK_ACCESS_MEMORY_WRITE_BIT |
                                                VK_ACCESS_HOST_READ_BIT};
    device->api.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT |
                                         VK_PIPELINE_STAGE_HOST_BIT,
                                     0, 1, &barrier, 0, NULL, 0, NULL);
}

static VkBuffer outside_of(const oc_port *port) {
    VkBuffer outside = ((const vulkan_port *)port)->staging.handle;
    if (!port->leads_to_host)
        memcpy(&outside, &port->resource.vulkan, sizeof(VkBuffer));
    return outside;
}

static void hand_over(const vulkan_device *device, VkCommandBuffer commands, VkBuffer buffer,
                      bool acquires) {
    VkAccessFlags access = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkBufferMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
        .srcAccessMask = acquires ? 0 : access,
        .dstAccessMask = acquires ? access : 0,
        .srcQueueFamilyIndex = acquires ? device->foreign_family : device->queue_family,
        .dstQueueFamilyIndex = acquires ? device->queue_family : device->foreign_family,
        .buffer = buffer,
        .size = VK_WHOLE_SIZE};
    device->api.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 1, &barrier, 0,
                                     NULL);
}

// A buffer that several ports share changes hands once.
static void hand_over_foreign(VkCommandBuffer commands, oc_port *const *ports, int count,
                              bool acquires) {
    for (int i = 0; i < count; i++) {
        bool is_first = ports[i]->resource.is_foreign;
        for (int j = 0; j < i && is_first; j++)
            is_first =
                !ports[j]->resource.is_foreign || outside_of(ports[j]) != outside_of(ports[i]);
        if (is_first)
            hand_over(device_of(ports[i]), commands, outside_of(ports[i]), acquires);
    }
}

static void copy_strip(const oc_port *port, VkCommandBuffer commands, VkBuffer inside,
                       VkBuffer outside, const oc_strip *strip) {
    VkBufferCopy regions[128];
    for (int done = 0, count; done < strip->rows; done += count) {
        count = (int)oc_min(strip->rows - done, OC_COUNT(regions));
        for (int i = 0; i < count; i++) {
            oc_row_copy row = oc_row_of(port, strip, done + i);
            regions[i] = (VkBufferCopy){row.from, row.to, strip->row_bytes};
        }
        device_of(port)->api.vkCmdCopyBuffer(commands, port->is_output ? inside : outside,
                                             port->is_output ? outside : inside, count, regions);
    }
}

static void record_copy(const oc_port *port, VkCommandBuffer commands) {
    vulkan_memory *memory = (vulkan_memory *)port->memory;
    // What a step on the CPU has handed over may not have left the mirror.
    bool is_mirrored =
        port->is_output && memory->base.use == OC_MEMORY_INPUT && memory->mirror.handle;
    // The strips leave out the spare lanes, whose zeros may not have left it either.
    if (!port->is_output && memory->mirror.handle && memory->mirror_is_newer) {
        device_of(port)->api.vkCmdCopyBuffer(commands, memory->mirror.handle, memory->buffer.handle,
                                             1, &(VkBufferCopy){.size = memory->base.shape.bytes});
        separate(device_of(port), commands);
    }
    if (!port->is_output) {
        memory->mirror_is_newer = false;
        memory->mirror_is_older = true;
    }
    for (int i = 0; i < port->strip_count; i++)
        copy_strip(port, commands, is_mirrored ? memory->mirror.handle : memory->buffer.handle,
                   outside_of(port), &port->strips[i]);
}

static oc_status submit(vulkan_device *device, VkCommandBuffer commands, VkFence fence,
                        oc_error *error) {
    if (device->failure != VK_SUCCESS)
        return oc_vulkan_check(device->failure, "work on the device", error);
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    device->has_frames_running = true;
    return VK_CALL(device, error, vkQueueSubmit, device->queue, 1, &info, fence);
}

static oc_status move_all(vulkan_frame *frame, bool is_end, oc_port *const *ports, int count,
                          oc_error *error) {
    vulkan_device *device = (vulkan_device *)frame->base.device;
    VkCommandBuffer commands = frame->copies[is_end];
    oc_status status = oc_vulkan_begin(device, commands, error);
    if (status != OC_OK)
        return status;
    separate(device, commands);
    hand_over_foreign(commands, ports, count, true);
    for (int i = 0; i < count; i++)
        record_copy(ports[i], commands);
    hand_over_foreign(commands, ports, count, false);
    separate(device, commands);
    status = VK_CALL(device, error, vkEndCommandBuffer, commands);
    if (status == OC_OK && is_end)
        status = VK_CALL(device, error, vkResetFences, device->handle, 1, &frame->end);
    return status == OC_OK ? submit(device, commands, is_end ? frame->end : VK_NULL_HANDLE, error)
                           : status;
}

static oc_status bring_in(oc_frame *frame, oc_port *const *ports, int count, oc_error *error) {
    return move_all((vulkan_frame *)frame, false, ports, count, error);
}

static oc_status send_out(oc_frame *frame, oc_port *const *ports, int count, oc_error *error) {
    return move_all((vulkan_frame *)frame, true, ports, count, error);
}

static oc_status enqueue(oc_commands *base, oc_error *error) {
    const vulkan_commands *commands = (vulkan_commands *)base;
    oc_status status = OC_OK;
    for (int job = 0; job < commands->jobs.count && status == OC_OK; job++)
        status =
            submit((vulkan_device *)base->device, commands->jobs.items[job], VK_NULL_HANDLE, error);
    return status;
}

static bool is_done(oc_frame *frame) {
    const vulkan_device *device = (vulkan_device *)frame->device;
    return device->api.vkGetFenceStatus(device->handle, ((vulkan_frame *)frame)->end) !=
           VK_NOT_READY;
}

static oc_status wait_for_frame(oc_frame *frame, oc_error *error) {
    vulkan_device *device = (vulkan_device *)frame->device;
    if (device->failure == VK_SUCCESS)
        device->failure = oc_vulkan_wait_for_fence(device, ((vulkan_frame *)frame)->end);
    return oc_vulkan_check(device->failure, "work on the device", error);
}

// ---- dma-buf

static oc_status import_memory(vulkan_import *import, int fd, oc_error *error) {
    const vulkan_device *device = (vulkan_device *)import->base.device;
    VkMemoryRequirements needs;
    device->api.vkGetBufferMemoryRequirements(device->handle, import->buffer, &needs);
    VkMemoryFdPropertiesKHR properties = {.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    oc_status status = VK_CALL(device, error, vkGetMemoryFdPropertiesKHR, device->handle,
                               VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT, fd, &properties);
    if (status != OC_OK)
        return status;
    bool is_dedicated = device->dma_buf_features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
    bool fits = needs.size <= import->base.file_bytes;
    needs.size = is_dedicated ? needs.size : import->base.file_bytes;
    needs.memoryTypeBits &= properties.memoryTypeBits;
    int type = oc_vulkan_find_type(device, &needs, 0);
    if (type < 0 || !fits)
        return oc_fail(error, OC_UNSUPPORTED, "the driver cannot put a buffer in its memory");
    VkMemoryDedicatedAllocateInfo owner = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = import->buffer};
    // The driver closes the descriptor if it succeeds.
    VkImportMemoryFdInfoKHR source = {.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
                                      .pNext = is_dedicated ? &owner : NULL,
                                      .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT,
                                      .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (source.fd < 0)
        return oc_fail(error, OC_OUT_OF_MEMORY, "%s", strerror(errno));
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &source, needs.size, type};
    status = VK_MAKE(device, error, vkAllocateMemory, &import->memory, &info);
    if (status == OC_OK)
        return VK_CALL(device, error, vkBindBufferMemory, device->handle, import->buffer,
                       import->memory, 0);
    close(source.fd);
    return status;
}

static oc_status import_dma_buf(oc_import *base, const oc_dma_buf_params *params, oc_error *error) {
    vulkan_import *import = (vulkan_import *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    if (!device->api.vkGetMemoryFdPropertiesKHR)
        return oc_fail(error, OC_UNSUPPORTED, "%s VK_EXT_external_memory_dma_buf",
                       base->device->lent ? "the device's list of extensions lacks"
                                          : "the driver lacks");
    if (!(device->dma_buf_features & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT))
        return oc_fail(error, OC_UNSUPPORTED, "the driver imports no dma-buf as a buffer");
    oc_status status = oc_describe_linear_import(base, params, error);
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = &external,
                               .size = base->used_bytes,
                               .usage = DMA_BUF_USAGE};
    if (status == OC_OK)
        status = VK_MAKE(device, error, vkCreateBuffer, &import->buffer, &info);
    base->result.resource.kind = OC_VULKAN_BUFFER;
    base->result.resource.vulkan = (uint64_t)import->buffer;
    return status == OC_OK ? import_memory(import, params->planes[0].fd, error) : status;
}

static void destroy_import(oc_import *base) {
    const vulkan_import *import = (vulkan_import *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    device->api.vkDestroyBuffer(device->handle, import->buffer, NULL);
    device->api.vkFreeMemory(device->handle, import->memory, NULL);
}

const oc_interop oc_vulkan_interop = {
    .kinds = 1u << OC_VULKAN_BUFFER,
    .port_bytes = sizeof(vulkan_port),
    .frame_bytes = sizeof(vulkan_frame),
    .import_bytes = sizeof(vulkan_import),
    .prepare_port = prepare_port,
    .destroy_port = destroy_port,
    .write_port = write_port,
    .read_port = read_port,
    .create_frame = create_frame,
    .destroy_frame = destroy_frame,
    .bring_in = bring_in,
    .enqueue = enqueue,
    .send_out = send_out,
    .is_done = is_done,
    .wait = wait_for_frame,
    .import = import_dma_buf,
    .destroy_import = destroy_import,
};
