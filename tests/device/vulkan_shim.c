#include "vulkan_shim.h"

#include <dlfcn.h>

REPLACEMENT(PFN_vkVoidFunction, vkGetDeviceProcAddr, VkDevice device, const char *name) {
    return shim_replace(name, real_vkGetDeviceProcAddr(device, name));
}

PFN_vkVoidFunction shim_find(VkInstance instance, const char *name) {
    void *loader = dlopen("libvulkan.so.1", RTLD_LAZY | RTLD_LOCAL);
    return loader
               ? ((PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr"))(instance, name)
               : NULL;
}

static PFN_vkVoidFunction replace(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkGetDeviceProcAddr)
    return shim_replace(name, function);
}

__attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                const char *pName) {
    return replace(pName, shim_find(instance, pName));
}
