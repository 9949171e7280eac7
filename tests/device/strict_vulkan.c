#include "strict_vulkan.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FINDING_STATUS = 98,
    MOST_OBJECTS = 4096 // allocations, as on Adreno
};

__attribute__((visibility("default"))) strict_vulkan_hooks strict_vulkan;

static bool splits_memory;

static void report(const char *finding) {
    if (strict_vulkan.report) {
        strict_vulkan.report(finding);
        return;
    }
    fprintf(stderr, "Vulkan is misused: %s\n", finding);
    _exit(FINDING_STATUS);
}

static bool is_discrete(void) {
    return getenv("STRICT_VULKAN_DISCRETE");
}

// What is kept for an instance or an allocation.
typedef struct object {
    uint64_t handle;
    VkDebugUtilsMessengerEXT messenger;
    size_t bytes;
    char *mapped; // what the device sees
    char *cache;  // what the host sees
} object;

// The object with handle `wanted`, which then has the handle `given`; 0 is that of a free one.
static object *find_object(uint64_t wanted, uint64_t given) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static object objects[MOST_OBJECTS];
    pthread_mutex_lock(&lock);
    object *found = objects;
    while (found->handle != wanted)
        if (++found == objects + MOST_OBJECTS)
            abort();
    found->handle = given;
    pthread_mutex_unlock(&lock);
    return found;
}

#define ADD_OBJECT(handle) find_object(0, (uint64_t)(handle))
#define OBJECT(handle) find_object((uint64_t)(handle), (uint64_t)(handle))
#define REMOVE_OBJECT(handle) find_object((uint64_t)(handle), 0)

static VkBool32 hear(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                     VkDebugUtilsMessageTypeFlagsEXT types,
                     const VkDebugUtilsMessengerCallbackDataEXT *data, void *context) {
    (void)severity, (void)types, (void)context;
    report(data->pMessage);
    return VK_FALSE;
}

REPLACEMENT(VkResult, vkCreateInstance, const VkInstanceCreateInfo *asked,
            const VkAllocationCallbacks *callbacks, VkInstance *instance) {
    // Without it, newer layers leave shaders out of their synchronisation checks.
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 0);
    const VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = hear};
    const VkValidationFeaturesEXT features = {
        VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        &listener,
        1,
        &(VkValidationFeatureEnableEXT){
            VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT},
        1,
        &(VkValidationFeatureDisableEXT){
            VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT}};
    const char *extensions[16] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                  VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    for (uint32_t i = 0; i < asked->enabledExtensionCount; i++)
        extensions[2 + i] = asked->ppEnabledExtensionNames[i];
    VkInstanceCreateInfo info = *asked;
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &(const char *){"VK_LAYER_KHRONOS_validation"};
    info.enabledExtensionCount += 2;
    info.ppEnabledExtensionNames = extensions;
    VkResult result = real_vkCreateInstance(&info, callbacks, instance);
    if (result != VK_SUCCESS)
        return result;
    PFN_vkVoidFunction listen = shim_find(*instance, "vkCreateDebugUtilsMessengerEXT");
    return ((PFN_vkCreateDebugUtilsMessengerEXT)listen)(*instance, &listener, NULL,
                                                        &ADD_OBJECT(*instance)->messenger);
}

REPLACEMENT(void, vkDestroyInstance, VkInstance instance, const VkAllocationCallbacks *callbacks) {
    PFN_vkVoidFunction stop = shim_find(instance, "vkDestroyDebugUtilsMessengerEXT");
    ((PFN_vkDestroyDebugUtilsMessengerEXT)stop)(instance, OBJECT(instance)->messenger, NULL);
    REMOVE_OBJECT(instance);
    real_vkDestroyInstance(instance, callbacks);
}

REPLACEMENT(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkShaderModule *module) {
    // NOLINTNEXTLINE(cert-env33-c): a fixed command
    FILE *validator = popen(info->pCode[1] > 0x10000 ? "spirv-val --target-env vulkan1.1 -"
                                                     : "spirv-val --target-env vulkan1.0 -",
                            "we");
    if (!validator || fwrite(info->pCode, info->codeSize, 1, validator) != 1 || pclose(validator))
        report("spirv-val does not accept a module");
    const char *path = getenv("STRICT_VULKAN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%zu bytes\n", info->codeSize);
        fclose(log);
    }
    return real_vkCreateShaderModule(device, info, callbacks, module);
}

REPLACEMENT(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice gpu,
            VkPhysicalDeviceProperties *properties) {
    real_vkGetPhysicalDeviceProperties(gpu, properties);
    if (is_discrete())
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

REPLACEMENT(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice gpu,
            VkPhysicalDeviceMemoryProperties *properties) {
    real_vkGetPhysicalDeviceMemoryProperties(gpu, properties);
    for (uint32_t i = 0; i < properties->memoryTypeCount; i++)
        properties->memoryTypes[i].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    // A driver with one type of memory seems to have two: the host's, and one that is not mapped.
    splits_memory = is_discrete() && properties->memoryTypeCount == 1;
    if (splits_memory) {
        properties->memoryTypeCount = 2;
        properties->memoryTypes[0].propertyFlags &= ~VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        properties->memoryTypes[1] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    }
}

REPLACEMENT(void, vkGetBufferMemoryRequirements, VkDevice device, VkBuffer buffer,
            VkMemoryRequirements *needs) {
    real_vkGetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits |= splits_memory << 1;
}

REPLACEMENT(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
            const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    VkMemoryAllocateInfo actual = *info;
    actual.memoryTypeIndex = splits_memory ? 0 : info->memoryTypeIndex;
    VkResult result = real_vkAllocateMemory(device, &actual, callbacks, memory);
    if (result == VK_SUCCESS)
        ADD_OBJECT(*memory)->bytes = info->allocationSize;
    return result;
}

REPLACEMENT(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory,
            const VkAllocationCallbacks *callbacks) {
    if (memory) {
        free(OBJECT(memory)->cache);
        OBJECT(memory)->cache = NULL;
        REMOVE_OBJECT(memory);
    }
    real_vkFreeMemory(device, memory, callbacks);
}

REPLACEMENT(VkResult, vkMapMemory, VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
            VkDeviceSize bytes, VkMemoryMapFlags flags, void **mapped) {
    VkResult result = real_vkMapMemory(device, memory, offset, bytes, flags, mapped);
    object *allocation = OBJECT(memory);
    allocation->mapped = *mapped;
    *mapped = allocation->cache = calloc(allocation->bytes, 1);
    return result;
}

static void move_ranges(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device) {
    for (uint32_t i = 0; i < count; i++) {
        char *mapped = OBJECT(ranges[i].memory)->mapped + ranges[i].offset;
        char *cache = OBJECT(ranges[i].memory)->cache + ranges[i].offset;
        memcpy(to_device ? mapped : cache, to_device ? cache : mapped, ranges[i].size);
    }
}

REPLACEMENT(VkResult, vkFlushMappedMemoryRanges, VkDevice device, uint32_t count,
            const VkMappedMemoryRange *ranges) {
    move_ranges(count, ranges, true);
    return real_vkFlushMappedMemoryRanges(device, count, ranges);
}

REPLACEMENT(VkResult, vkInvalidateMappedMemoryRanges, VkDevice device, uint32_t count,
            const VkMappedMemoryRange *ranges) {
    VkResult result = real_vkInvalidateMappedMemoryRanges(device, count, ranges);
    move_ranges(count, ranges, false);
    return result;
}

static PFN_vkVoidFunction replace(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkAllocateMemory)
    REPLACE(vkCreateInstance)
    REPLACE(vkCreateShaderModule)
    REPLACE(vkDestroyInstance)
    REPLACE(vkFlushMappedMemoryRanges)
    REPLACE(vkFreeMemory)
    REPLACE(vkGetBufferMemoryRequirements)
    REPLACE(vkGetPhysicalDeviceMemoryProperties)
    REPLACE(vkGetPhysicalDeviceProperties)
    REPLACE(vkInvalidateMappedMemoryRanges)
    REPLACE(vkMapMemory)
    return function;
}

PFN_vkVoidFunction shim_replace(const char *name, PFN_vkVoidFunction function) {
    function = replace(name, function);
    return strict_vulkan.replace ? strict_vulkan.replace(name, function) : function;
}
