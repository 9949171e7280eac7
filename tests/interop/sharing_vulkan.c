// The part of sharing_driver for OCELLUS_VULKAN_LIBRARY. A file of up to a page is mapped, and
// imported as host memory.
#include "device/vulkan_shim.h"
#include "interop/sharing_driver.h"

#include <ocellus/ocellus.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <fcntl.h>

enum {
    PAGE_BYTES = 4096
};

OC_API vulkan_imports vulkan_seen;

REPLACEMENT(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice gpu, const char *layer,
            uint32_t *count, VkExtensionProperties *list) {
    uint32_t own = list ? *count - 2 : 0;
    VkResult result = real_vkEnumerateDeviceExtensionProperties(gpu, layer, &own, list);
    *count = own + 2;
    if (list) {
        list[own] = (VkExtensionProperties){VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, 1};
        list[own + 1] = (VkExtensionProperties){VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME, 1};
    }
    return result;
}

REPLACEMENT(VkResult, vkCreateDevice, VkPhysicalDevice gpu, const VkDeviceCreateInfo *asked,
            const VkAllocationCallbacks *callbacks, VkDevice *device) {
    assert_string_equal(asked->ppEnabledExtensionNames[0],
                        VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    assert_string_equal(asked->ppEnabledExtensionNames[1],
                        VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME);
    VkDeviceCreateInfo info = *asked;
    const char *names[] = {VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
                           VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME};
    info.ppEnabledExtensionNames = names;
    info.enabledExtensionCount = 1;
    for (uint32_t i = 0; i < asked->enabledExtensionCount; i++)
        info.enabledExtensionCount += !strcmp(asked->ppEnabledExtensionNames[i], names[1]);
    return real_vkCreateDevice(gpu, &info, callbacks, device);
}

static void describe_imports(VkPhysicalDevice gpu, const VkPhysicalDeviceExternalBufferInfo *buffer,
                             VkExternalBufferProperties *answer) {
    (void)gpu;
    assert_int_equal(buffer->handleType, VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT);
    answer->externalMemoryProperties.externalMemoryFeatures =
        VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
}

static VkResult describe_file(VkDevice device, VkExternalMemoryHandleTypeFlagBits type, int fd,
                              VkMemoryFdPropertiesKHR *properties) {
    (void)device;
    assert_true(type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT && fcntl(fd, F_GETFD) >= 0);
    properties->memoryTypeBits = 1;
    return VK_SUCCESS;
}

REPLACEMENT(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo *asked,
            const VkAllocationCallbacks *callbacks, VkBuffer *buffer) {
    VkBufferCreateInfo info = *asked;
    VkExternalMemoryBufferCreateInfo on_host = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    if (asked->pNext) {
        assert_int_equal(((const VkExternalMemoryBufferCreateInfo *)asked->pNext)->handleTypes,
                         VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT);
        info.pNext = &on_host;
    }
    return real_vkCreateBuffer(device, &info, callbacks, buffer);
}

REPLACEMENT(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *asked,
            const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    VkMemoryAllocateInfo info = *asked;
    const VkImportMemoryFdInfoKHR *source = asked->pNext;
    VkImportMemoryHostPointerInfoEXT on_host = {
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
        source ? map_file(source->fd) : NULL};
    if (source) {
        const VkMemoryDedicatedAllocateInfo *owner = source->pNext;
        vulkan_seen.dedications += owner && owner->buffer;
        close(source->fd);
        info.allocationSize = PAGE_BYTES;
        info.pNext = &on_host;
    }
    return real_vkAllocateMemory(device, &info, callbacks, memory);
}

// Each acquisition is followed by a release. The foreign family needs an extension.
static void note_hand_over(const VkBufferMemoryBarrier *barrier) {
    static VkBuffer acquired[8];
    static int count;
    int place = 0;
    while (place < count && acquired[place] != barrier->buffer)
        place++;
    bool releases = place < count;
    assert_in_range(releases ? barrier->dstQueueFamilyIndex : barrier->srcQueueFamilyIndex,
                    VK_QUEUE_FAMILY_FOREIGN_EXT, VK_QUEUE_FAMILY_EXTERNAL);
    if (releases)
        acquired[place] = acquired[--count];
    else
        acquired[count++] = barrier->buffer;
    vulkan_seen.hand_overs++;
}

REPLACEMENT(void, vkCmdPipelineBarrier, VkCommandBuffer commands, VkPipelineStageFlags before,
            VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t global_count,
            const VkMemoryBarrier *global, uint32_t buffer_count,
            const VkBufferMemoryBarrier *buffers, uint32_t image_count,
            const VkImageMemoryBarrier *images) {
    if (buffer_count)
        note_hand_over(buffers);
    real_vkCmdPipelineBarrier(commands, before, after, flags, global_count, global, buffer_count,
                              buffers, image_count, images);
}

OC_API PFN_vkVoidFunction shim_replace(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkAllocateMemory)
    REPLACE(vkCmdPipelineBarrier)
    REPLACE(vkCreateBuffer)
    REPLACE(vkCreateDevice)
    REPLACE(vkEnumerateDeviceExtensionProperties)
    if (!strcmp(name, "vkGetPhysicalDeviceExternalBufferProperties"))
        return (PFN_vkVoidFunction)describe_imports;
    return !strcmp(name, "vkGetMemoryFdPropertiesKHR") ? (PFN_vkVoidFunction)describe_file
                                                       : function;
}
