// A library for OCELLUS_VULKAN_LIBRARY that stands before the system's loader. It turns on the
// validation layer with its synchronisation checks, runs spirv-val on each module, and makes mapped
// memory non-coherent. Any finding ends the process.
//
// STRICT_VULKAN_DISCRETE makes each device pass for a discrete GPU whose memory cannot be mapped.
// STRICT_VULKAN_LOG names a file that gets a line for each valid module.
#pragma once

#include "vulkan_shim.h"

// The library exports one of these as `strict_vulkan`.
typedef struct strict_vulkan_hooks {
    // Gets the findings instead.
    void (*report)(const char *finding);
    // Returns the entry point to use in place of `function`.
    PFN_vkVoidFunction (*replace)(const char *name, PFN_vkVoidFunction function);
} strict_vulkan_hooks;
