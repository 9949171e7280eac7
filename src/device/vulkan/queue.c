// Command buffers, and their way through the queue.
#include "base/clock.h"
#include "device/vulkan/vulkan.h"

enum {
    POLLING_MILLISECONDS = 2
};

oc_status oc_vulkan_create_command_pool(vulkan_device *device, VkCommandPoolCreateFlags flags,
                                        VkCommandPool *pool, oc_error *error) {
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = flags,
                                    .queueFamilyIndex = device->queue_family};
    return VK_MAKE(device, error, vkCreateCommandPool, pool, &info);
}

oc_status oc_vulkan_allocate_commands(vulkan_device *device, VkCommandPool pool,
                                      VkCommandBuffer *commands, oc_error *error) {
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool,
                                        .commandBufferCount = 1};
    return VK_CALL(device, error, vkAllocateCommandBuffers, device->handle, &info, commands);
}

oc_status oc_vulkan_begin(vulkan_device *device, VkCommandBuffer commands, oc_error *error) {
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    return VK_CALL(device, error, vkBeginCommandBuffer, commands, &info);
}

static VkAccessFlags accesses_of(VkPipelineStageFlags stages) {
    VkAccessFlags accesses = stages & VK_PIPELINE_STAGE_HOST_BIT ? VK_ACCESS_HOST_READ_BIT : 0;
    if (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
        accesses |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    if (stages & VK_PIPELINE_STAGE_TRANSFER_BIT)
        accesses |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    return accesses;
}

void oc_vulkan_barrier(vulkan_device *device, VkCommandBuffer commands, VkPipelineStageFlags before,
                       VkPipelineStageFlags after) {
    VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = accesses_of(before) & writes,
                               .dstAccessMask = accesses_of(after)};
    device->api.vkCmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, NULL, 0, NULL);
}

oc_status oc_vulkan_enqueue(vulkan_device *device, const VkCommandBuffer *buffers, int count,
                            bool is_last, oc_error *error) {
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = count,
                         .pCommandBuffers = buffers};
    VkResult result = device->api.vkQueueSubmit(device->queue, 1, &info,
                                                is_last ? device->fence : VK_NULL_HANDLE);
    device->is_busy = result == VK_SUCCESS && is_last;
    if (result != VK_SUCCESS) {
        // Earlier jobs may be running, and no fence follows them.
        VkResult drained = device->api.vkQueueWaitIdle(device->queue);
        device->failure = result == VK_ERROR_DEVICE_LOST ? result : drained;
    }
    return oc_vulkan_check(result, "vkQueueSubmit", error);
}

// Waking a thread can take as long as a small network does, so a short wait polls. It does not on
// a GPU that shares its power and its memory with the CPU.
VkResult oc_vulkan_wait_for_fence(const vulkan_device *device, VkFence fence) {
    double polling_end = oc_now_in_milliseconds() + (device->is_unified ? 0 : POLLING_MILLISECONDS);
    VkResult result = VK_NOT_READY;
    while (result == VK_NOT_READY && oc_now_in_milliseconds() < polling_end)
        result = device->api.vkGetFenceStatus(device->handle, fence);
    // After any other failure the work may still be running.
    if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
        return result;
    return device->api.vkWaitForFences(device->handle, 1, &fence, VK_TRUE, UINT64_MAX);
}

oc_status oc_vulkan_wait(oc_device *base, oc_error *error) {
    vulkan_device *device = (vulkan_device *)base;
    if (device->is_busy) {
        device->is_busy = false;
        device->failure = oc_vulkan_wait_for_fence(device, device->fence);
        if (device->failure == VK_SUCCESS)
            device->failure = device->api.vkResetFences(device->handle, 1, &device->fence);
    }
    if (device->has_frames_running) {
        device->has_frames_running = false;
        VkResult drained = device->api.vkQueueWaitIdle(device->queue);
        device->failure = device->failure == VK_SUCCESS ? drained : device->failure;
    }
    return oc_vulkan_check(device->failure, "work on the device", error);
}
