// The entry points that the back end needs, all of them in Vulkan 1.0.
#pragma once

#include "device/library.h"

#include <vulkan/vulkan_core.h>

#define VULKAN_LOADER_ENTRY_POINTS(X)                                                              \
    X(vkCreateInstance)                                                                            \
    X(vkEnumerateInstanceExtensionProperties)

#define VULKAN_INSTANCE_ENTRY_POINTS(X)                                                            \
    X(vkDestroyInstance)                                                                           \
    X(vkCreateDevice)                                                                              \
    X(vkEnumerateDeviceExtensionProperties)                                                        \
    X(vkEnumeratePhysicalDevices)                                                                  \
    X(vkGetDeviceProcAddr)                                                                         \
    X(vkGetPhysicalDeviceMemoryProperties)                                                         \
    X(vkGetPhysicalDeviceProperties)                                                               \
    X(vkGetPhysicalDeviceQueueFamilyProperties)

#define VULKAN_DEVICE_ENTRY_POINTS(X)                                                              \
    X(vkDestroyDevice)                                                                             \
    X(vkAllocateCommandBuffers)                                                                    \
    X(vkAllocateDescriptorSets)                                                                    \
    X(vkAllocateMemory)                                                                            \
    X(vkBeginCommandBuffer)                                                                        \
    X(vkBindBufferMemory)                                                                          \
    X(vkCmdBindDescriptorSets)                                                                     \
    X(vkCmdBindPipeline)                                                                           \
    X(vkCmdCopyBuffer)                                                                             \
    X(vkCmdDispatch)                                                                               \
    X(vkCmdPipelineBarrier)                                                                        \
    X(vkCmdPushConstants)                                                                          \
    X(vkCreateBuffer)                                                                              \
    X(vkCreateCommandPool)                                                                         \
    X(vkCreateComputePipelines)                                                                    \
    X(vkCreateDescriptorPool)                                                                      \
    X(vkCreateDescriptorSetLayout)                                                                 \
    X(vkCreateFence)                                                                               \
    X(vkCreatePipelineCache)                                                                       \
    X(vkCreatePipelineLayout)                                                                      \
    X(vkCreateShaderModule)                                                                        \
    X(vkDestroyBuffer)                                                                             \
    X(vkDestroyCommandPool)                                                                        \
    X(vkDestroyDescriptorPool)                                                                     \
    X(vkDestroyDescriptorSetLayout)                                                                \
    X(vkDestroyFence)                                                                              \
    X(vkDestroyPipeline)                                                                           \
    X(vkDestroyPipelineCache)                                                                      \
    X(vkDestroyPipelineLayout)                                                                     \
    X(vkDestroyShaderModule)                                                                       \
    X(vkEndCommandBuffer)                                                                          \
    X(vkFlushMappedMemoryRanges)                                                                   \
    X(vkFreeMemory)                                                                                \
    X(vkGetBufferMemoryRequirements)                                                               \
    X(vkGetDeviceQueue)                                                                            \
    X(vkGetFenceStatus)                                                                            \
    X(vkGetPipelineCacheData)                                                                      \
    X(vkInvalidateMappedMemoryRanges)                                                              \
    X(vkMapMemory)                                                                                 \
    X(vkQueueSubmit)                                                                               \
    X(vkQueueWaitIdle)                                                                             \
    X(vkResetFences)                                                                               \
    X(vkUpdateDescriptorSets)                                                                      \
    X(vkWaitForFences)

typedef struct vulkan_api {
    VULKAN_LOADER_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    VULKAN_INSTANCE_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    VULKAN_DEVICE_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    PFN_vkGetMemoryFdPropertiesKHR vkGetMemoryFdPropertiesKHR; // null without dma-buf
    PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr;
} vulkan_api;

// Each fills in one of the three lists, from the object that the one before it can create.
oc_status oc_vulkan_load(vulkan_api *api, oc_error *error);
oc_status oc_vulkan_bind_instance(vulkan_api *api, VkInstance instance, oc_error *error);
oc_status oc_vulkan_bind_device(vulkan_api *api, VkDevice device, oc_error *error);

// Turns what the driver returned for `call` into a status.
oc_status oc_vulkan_check(VkResult result, const char *call, oc_error *error);
#define VK_CALL(device, error, name, ...)                                                          \
    oc_vulkan_check((device)->api.name(__VA_ARGS__), #name, error)
#define VK_REQUIRE(scope, device, ...) oc_check(scope, VK_CALL(device, (scope)->error, __VA_ARGS__))

// For a call whose last arguments are an allocator and the handle that it makes. A driver that
// fails may leave anything there, and this leaves null.
#define VK_MAKE(device, error, name, made, ...)                                                    \
    oc_vulkan_check_made((device)->api.name((device)->handle, __VA_ARGS__, NULL, made), #name,     \
                         made, error)
oc_status oc_vulkan_check_made(VkResult result, const char *call, void *made, oc_error *error);

// An entry point of the instance from a later version or an extension.
#define VK_FIND(device, name)                                                                      \
    ((PFN_##name)(device)->api.vkGetInstanceProcAddr((device)->instance, #name))
