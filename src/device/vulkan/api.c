#include "device/vulkan/api.h"

#include <dlfcn.h>
#include <string.h>

static const oc_library vulkan_library = {
    .title = "Vulkan",
    .setting = "OCELLUS_VULKAN_LIBRARY",
    .names = (const char *const[]){"libvulkan.so.1", "libvulkan.so", NULL},
    .entry_point = "vkGetInstanceProcAddr",
    .advice = "install the GPU's Vulkan driver and the loader (libvulkan1 on Debian)",
};

typedef struct lookup {
    const vulkan_api *api;
    VkInstance instance;
    VkDevice device;
} lookup;

static void *find(void *source, const char *name) {
    const lookup *in = source;
    return (void *)(in->device ? in->api->vkGetDeviceProcAddr(in->device, name)
                               : in->api->vkGetInstanceProcAddr(in->instance, name));
}

static oc_status bind_from(vulkan_api *api, size_t offset, const char *const *names, lookup source,
                           oc_error *error) {
    source.api = api;
    return oc_library_bind((char *)api + offset, names, find, &source, error);
}

oc_status oc_vulkan_load(vulkan_api *api, oc_error *error) {
    static const char *const names[] = {VULKAN_LOADER_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    void *library = oc_library_open(&vulkan_library, error);
    if (!library)
        return OC_NO_DEVICE;
    api->vkGetInstanceProcAddr =
        (PFN_vkGetInstanceProcAddr)dlsym(library, vulkan_library.entry_point);
    return bind_from(api, offsetof(vulkan_api, vkCreateInstance), names, (lookup){0}, error);
}

oc_status oc_vulkan_bind_instance(vulkan_api *api, VkInstance instance, oc_error *error) {
    static const char *const names[] = {VULKAN_INSTANCE_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    return bind_from(api, offsetof(vulkan_api, vkDestroyInstance), names,
                     (lookup){.instance = instance}, error);
}

oc_status oc_vulkan_bind_device(vulkan_api *api, VkDevice device, oc_error *error) {
    static const char *const names[] = {VULKAN_DEVICE_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    return bind_from(api, offsetof(vulkan_api, vkDestroyDevice), names, (lookup){.device = device},
                     error);
}

#define RESULT(name, status)                                                                       \
    { #name, name, status }
static const struct {
    const char *name;
    VkResult result;
    oc_status status;
} failures[] = {
    RESULT(VK_ERROR_OUT_OF_HOST_MEMORY, OC_OUT_OF_MEMORY),
    RESULT(VK_ERROR_OUT_OF_DEVICE_MEMORY, OC_OUT_OF_MEMORY),
    RESULT(VK_ERROR_OUT_OF_POOL_MEMORY, OC_OUT_OF_MEMORY),
    RESULT(VK_ERROR_TOO_MANY_OBJECTS, OC_OUT_OF_MEMORY),
    RESULT(VK_ERROR_MEMORY_MAP_FAILED, OC_OUT_OF_MEMORY),
    RESULT(VK_ERROR_DEVICE_LOST, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_INITIALIZATION_FAILED, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_INCOMPATIBLE_DRIVER, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_LAYER_NOT_PRESENT, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_EXTENSION_NOT_PRESENT, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_INVALID_SHADER_NV, OC_DEVICE_FAILED),
    RESULT(VK_ERROR_UNKNOWN, OC_DEVICE_FAILED),
    RESULT(VK_TIMEOUT, OC_DEVICE_FAILED),
    RESULT(VK_INCOMPLETE, OC_DEVICE_FAILED),
    {"an error of the driver's own", VK_SUCCESS, OC_DEVICE_FAILED},
};

oc_status oc_vulkan_check(VkResult result, const char *call, oc_error *error) {
    if (result == VK_SUCCESS)
        return OC_OK;
    int i = 0;
    while (failures[i].result != result && failures[i].result != VK_SUCCESS)
        i++;
    return oc_fail(error, failures[i].status, "%s failed with %s (%d)", call, failures[i].name,
                   result);
}

oc_status oc_vulkan_check_made(VkResult result, const char *call, void *made, oc_error *error) {
    if (result != VK_SUCCESS)
        memset(made, 0, sizeof(uint64_t));
    return oc_vulkan_check(result, call, error);
}
