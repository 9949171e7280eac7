#include "base/numbers.h"
#include "device/vulkan/vulkan.h"

#include <stdlib.h>

// A new block is a quarter of its pool, within these bounds, or else as large as its one buffer.
enum {
    SMALLEST_BLOCK = 1 << 20,
    LARGEST_BLOCK = 64 << 20,
    BLOCK_SHARE = 4,
};

// A buffer's part of a block, or a gap. A buffer's span becomes a gap, so freeing cannot fail.
typedef struct vulkan_span {
    struct vulkan_span *next;
    VkDeviceSize begin;
    VkDeviceSize end;
} vulkan_span;

typedef struct vulkan_block {
    struct vulkan_block *next;
    vulkan_pool *pool;
    VkDeviceMemory memory;
    VkDeviceSize bytes;
    uint32_t type;
    char *mapped;
    vulkan_span *gaps; // in order, and never touching
} vulkan_block;

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

// The properties that a pool's memory should have, the best first.
static const VkMemoryPropertyFlags preferences[VULKAN_POOL_COUNT][2] = {
    [VULKAN_POOL_DEVICE] = {LOCAL, LOCAL},
    [VULKAN_POOL_SHARED] = {VISIBLE | LOCAL | COHERENT, VISIBLE | LOCAL},
    [VULKAN_POOL_UPLOAD] = {VISIBLE | COHERENT, VISIBLE},
    [VULKAN_POOL_DOWNLOAD] = {VISIBLE | CACHED, VISIBLE},
    [VULKAN_POOL_TRANSFER] = {VISIBLE | CACHED, VISIBLE},
};

// Drivers list a type before those with more properties, so the first match has the fewest.
int oc_vulkan_find_type(const vulkan_device *device, const VkMemoryRequirements *needs,
                        VkMemoryPropertyFlags wanted) {
    VkMemoryPropertyFlags need_features =
        VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        VkMemoryType type = device->memory.memoryTypes[i];
        if ((needs->memoryTypeBits >> i & 1) &&
            (type.propertyFlags & (wanted | need_features)) == wanted &&
            needs->size <= device->memory.memoryHeaps[type.heapIndex].size)
            return (int)i;
    }
    return -1;
}

static VkDeviceSize round_up(VkDeviceSize bytes, VkDeviceSize unit) {
    return (bytes + unit - 1) / unit * unit;
}

static void free_block(vulkan_device *device, vulkan_block *block) {
    vulkan_block **link = &block->pool->blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    block->pool->bytes -= block->bytes;
    device->api.vkFreeMemory(device->handle, block->memory, NULL);
    free(block->gaps);
    free(block);
}

static vulkan_block *add_block(vulkan_device *device, vulkan_pool_kind kind, uint32_t type,
                               VkDeviceSize bytes, oc_error *error) {
    vulkan_pool *pool = &device->pools[kind];
    vulkan_block *block = malloc(sizeof *block);
    vulkan_span *gap = malloc(sizeof *gap);
    if (!block || !gap) {
        free(block);
        free(gap);
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *gap = (vulkan_span){.end = bytes};
    *block = (vulkan_block){
        .next = pool->blocks, .pool = pool, .bytes = bytes, .type = type, .gaps = gap};
    pool->blocks = block;
    pool->bytes += bytes;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, bytes, type};
    oc_status status = VK_MAKE(device, error, vkAllocateMemory, &block->memory, &info);
    if (status == OC_OK && kind != VULKAN_POOL_DEVICE)
        status = VK_CALL(device, error, vkMapMemory, device->handle, block->memory, 0,
                         VK_WHOLE_SIZE, 0, (void **)&block->mapped);
    if (status == OC_OK)
        return block;
    free_block(device, block);
    return NULL;
}

// Takes the start of the first gap that fits. The span includes the padding before the buffer.
static bool take_gap(vulkan_block *block, const VkMemoryRequirements *needs,
                     vulkan_buffer *buffer) {
    if (!(needs->memoryTypeBits >> block->type & 1))
        return false;
    for (vulkan_span **link = &block->gaps; *link; link = &(*link)->next) {
        vulkan_span *gap = *link;
        VkDeviceSize end = round_up(gap->begin, needs->alignment) + needs->size;
        if (end > gap->end)
            continue;
        buffer->block = block;
        *buffer->span = (vulkan_span){.begin = gap->begin, .end = end};
        gap->begin = end;
        if (end == gap->end) {
            *link = gap->next;
            free(gap);
        }
        return true;
    }
    return false;
}

static oc_status find_room(vulkan_device *device, vulkan_pool_kind kind,
                           const VkMemoryRequirements *needs, vulkan_buffer *buffer,
                           oc_error *error) {
    vulkan_pool *pool = &device->pools[kind];
    for (vulkan_block *block = pool->blocks; block; block = block->next)
        if (take_gap(block, needs, buffer))
            return OC_OK;
    int type = oc_vulkan_find_type(device, needs, preferences[kind][0]);
    type = type < 0 ? oc_vulkan_find_type(device, needs, preferences[kind][1]) : type;
    if (type < 0)
        return oc_fail(error, OC_OUT_OF_MEMORY,
                       "the driver has no heap that can hold such a buffer");
    VkDeviceSize usual =
        round_up(oc_clamp((int64_t)pool->bytes / BLOCK_SHARE, SMALLEST_BLOCK, LARGEST_BLOCK),
                 SMALLEST_BLOCK);
    oc_error why = {0};
    vulkan_block *block = usual > needs->size ? add_block(device, kind, type, usual, NULL) : NULL;
    // When memory is short, the buffer alone may still fit.
    block = block ? block : add_block(device, kind, type, needs->size, &why);
    if (!block)
        return oc_fail(error, why.status, "%s", why.message);
    take_gap(block, needs, buffer);
    return OC_OK;
}

oc_status oc_vulkan_create_buffer(vulkan_device *device, vulkan_pool_kind kind, size_t bytes,
                                  vulkan_buffer *buffer, oc_error *error) {
    buffer->span = malloc(sizeof *buffer->span);
    if (!buffer->span)
        return oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = bytes,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    oc_status status = VK_MAKE(device, error, vkCreateBuffer, &buffer->handle, &info);
    if (status != OC_OK)
        return status;
    VkMemoryRequirements needs;
    device->api.vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    needs.alignment = round_up(needs.alignment, device->atom_bytes);
    needs.size = round_up(needs.size, device->atom_bytes);
    status = find_room(device, kind, &needs, buffer, error);
    if (!buffer->block)
        return status;
    VkDeviceSize offset = buffer->span->end - needs.size;
    buffer->mapped = buffer->block->mapped ? buffer->block->mapped + offset : NULL;
    return VK_CALL(device, error, vkBindBufferMemory, device->handle, buffer->handle,
                   buffer->block->memory, offset);
}

static void join_if_touching(vulkan_span *gap) {
    vulkan_span *next = gap->next;
    if (next && next->begin == gap->end) {
        *gap = (vulkan_span){next->next, gap->begin, next->end};
        free(next);
    }
}

static void give_back(vulkan_device *device, vulkan_block *block, vulkan_span *span) {
    vulkan_span *before = NULL;
    vulkan_span **link = &block->gaps;
    for (; *link && (*link)->begin < span->begin; link = &(*link)->next)
        before = *link;
    span->next = *link;
    *link = span;
    join_if_touching(span);
    if (before)
        join_if_touching(before);
    if (block->gaps->begin == 0 && block->gaps->end == block->bytes)
        free_block(device, block);
}

void oc_vulkan_destroy_buffer(vulkan_device *device, vulkan_buffer *buffer) {
    if (buffer->handle)
        device->api.vkDestroyBuffer(device->handle, buffer->handle, NULL);
    if (buffer->block)
        give_back(device, buffer->block, buffer->span);
    else
        free(buffer->span);
    *buffer = (vulkan_buffer){0};
}

static bool is_coherent(const vulkan_device *device, const vulkan_buffer *buffer) {
    return device->memory.memoryTypes[buffer->block->type].propertyFlags & COHERENT;
}

static VkMappedMemoryRange range_of(const vulkan_buffer *buffer) {
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = buffer->block->memory,
                                 .offset = buffer->span->begin,
                                 .size = buffer->span->end - buffer->span->begin};
}

oc_status oc_vulkan_flush(vulkan_device *device, const vulkan_buffer *buffer, oc_error *error) {
    VkMappedMemoryRange range = range_of(buffer);
    return is_coherent(device, buffer)
               ? OC_OK
               : VK_CALL(device, error, vkFlushMappedMemoryRanges, device->handle, 1, &range);
}

oc_status oc_vulkan_invalidate(vulkan_device *device, const vulkan_buffer *buffer,
                               oc_error *error) {
    VkMappedMemoryRange range = range_of(buffer);
    return is_coherent(device, buffer)
               ? OC_OK
               : VK_CALL(device, error, vkInvalidateMappedMemoryRanges, device->handle, 1, &range);
}
