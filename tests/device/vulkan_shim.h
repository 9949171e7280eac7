// Replacing entry points of Vulkan. A library that has vulkan_shim.c stands before the system's
// loader, and passes each entry point that it is asked for through its `shim_replace`.
#pragma once

#include <string.h>
#include <vulkan/vulkan_core.h>

// Returns the entry point to use in place of `function`.
PFN_vkVoidFunction shim_replace(const char *name, PFN_vkVoidFunction function);
// As the loader has it.
PFN_vkVoidFunction shim_find(VkInstance instance, const char *name);

// In a function like `shim_replace`: keeps the entry point in real_NAME, and gives my_NAME instead.
#define REPLACE(entry)                                                                             \
    if (function && !strcmp(name, #entry)) {                                                       \
        real_##entry = (PFN_##entry)function;                                                      \
        return (PFN_vkVoidFunction)my_##entry;                                                     \
    }
// Begins the definition of my_NAME.
#define REPLACEMENT(type, entry, ...)                                                              \
    static PFN_##entry real_##entry;                                                               \
    static type my_##entry(__VA_ARGS__)
