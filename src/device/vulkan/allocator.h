// Buffers cut from a few large allocations, since some drivers allow only 4096 of those.
#pragma once

#include "device/vulkan/api.h"

typedef struct vulkan_device vulkan_device;

typedef enum vulkan_pool_kind {
    VULKAN_POOL_DEVICE,   // not mapped
    VULKAN_POOL_SHARED,   // the GPU's, and mapped for writing; it may be small or absent
    VULKAN_POOL_UPLOAD,   // the host's, for writing
    VULKAN_POOL_DOWNLOAD, // cached, for reading
    VULKAN_POOL_TRANSFER, // the same, but apart: its buffer would keep a larger block alive
    VULKAN_POOL_COUNT,
} vulkan_pool_kind;

typedef struct vulkan_pool {
    struct vulkan_block *blocks;
    VkDeviceSize bytes;
} vulkan_pool;

typedef struct vulkan_buffer {
    VkBuffer handle;
    char *mapped; // null in VULKAN_POOL_DEVICE
    struct vulkan_block *block;
    struct vulkan_span *span;
} vulkan_buffer;

// The first type of memory with those properties that may be allocated so; -1 for none.
int oc_vulkan_find_type(const vulkan_device *device, const VkMemoryRequirements *needs,
                        VkMemoryPropertyFlags wanted);

// The buffer must be destroyed even if this fails.
oc_status oc_vulkan_create_buffer(vulkan_device *device, vulkan_pool_kind kind, size_t bytes,
                                  vulkan_buffer *buffer, oc_error *error);
// Leaves it zeroed. An allocation is freed with its last buffer.
void oc_vulkan_destroy_buffer(vulkan_device *device, vulkan_buffer *buffer);

// For a mapped buffer: after the host has written, and before it reads what the GPU has.
oc_status oc_vulkan_flush(vulkan_device *device, const vulkan_buffer *buffer, oc_error *error);
oc_status oc_vulkan_invalidate(vulkan_device *device, const vulkan_buffer *buffer, oc_error *error);
