#include "device/vulkan_shim.h"
#include "faulty_gpu.h"

#include <spirv/unified1/spirv.h>
#include <stdio.h>

static VkPipeline bound_pipeline;

REPLACEMENT(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice gpu,
            VkPhysicalDeviceProperties *properties) {
    real_vkGetPhysicalDeviceProperties(gpu, properties);
    const char *alias = getenv("FAULTY_GPU_NAME");
    if (alias) {
        snprintf(properties->deviceName, sizeof properties->deviceName, "%s", alias);
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    }
}

REPLACEMENT(VkResult, vkCreateDevice, VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkDevice *device) {
    is_lost = false;
    return real_vkCreateDevice(gpu, info, callbacks, device);
}

REPLACEMENT(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
            const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    return is_fault("allocation") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                  : real_vkAllocateMemory(device, info, callbacks, memory);
}

REPLACEMENT(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkShaderModule *module) {
    traits found = {0};
    const uint32_t *end = info->pCode + info->codeSize / 4;
    for (const uint32_t *words = info->pCode + 5; words < end; words += *words >> 16) {
        SpvOp code = *words & SpvOpCodeMask;
        if (code == SpvOpExecutionMode && words[2] == SpvExecutionModeLocalSize)
            found.threads = (int)words[3];
        found.is_weighted |=
            code == SpvOpDecorate && words[2] == SpvDecorationBinding && words[3] == 2;
        found.is_cooperative |= code == SpvOpControlBarrier;
    }
    VkResult result = real_vkCreateShaderModule(device, info, callbacks, module);
    *traits_of((uint64_t)*module) = found;
    return result;
}

REPLACEMENT(VkResult, vkCreatePipelineCache, VkDevice device, const VkPipelineCacheCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkPipelineCache *cache) {
    VkResult result = real_vkCreatePipelineCache(device, info, callbacks, cache);
    traits_of((uint64_t)*cache)->is_loaded = info->initialDataSize > 0;
    return result;
}

// A pipeline counts as compiled unless it is given a cache with contents.
REPLACEMENT(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache,
            uint32_t count, const VkComputePipelineCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkPipeline *pipeline) {
    traits found = *traits_of((uint64_t)info->stage.module);
    found.is_loaded = cache && traits_of((uint64_t)cache)->is_loaded;
    if (!found.is_loaded)
        note("compile");
    *pipeline = VK_NULL_HANDLE;
    if (found.is_loaded ? is_fault("refused_binary") : build_fails(found))
        return VK_ERROR_INITIALIZATION_FAILED;
    VkResult result =
        real_vkCreateComputePipelines(device, cache, count, info, callbacks, pipeline);
    *traits_of((uint64_t)*pipeline) = found;
    return result;
}

REPLACEMENT(void, vkCmdBindPipeline, VkCommandBuffer commands, VkPipelineBindPoint point,
            VkPipeline pipeline) {
    bound_pipeline = pipeline;
    real_vkCmdBindPipeline(commands, point, pipeline);
}

// A launch's fault strikes as it is recorded.
REPLACEMENT(void, vkCmdDispatch, VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    if (launch(*traits_of((uint64_t)bound_pipeline)) == LAUNCH_RUNS)
        real_vkCmdDispatch(commands, x, y, z);
}

REPLACEMENT(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *info,
            VkFence fence) {
    return is_lost ? VK_ERROR_DEVICE_LOST : real_vkQueueSubmit(queue, count, info, fence);
}

PFN_vkVoidFunction shim_replace(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkAllocateMemory)
    REPLACE(vkCmdBindPipeline)
    REPLACE(vkCmdDispatch)
    REPLACE(vkCreateComputePipelines)
    REPLACE(vkCreateDevice)
    REPLACE(vkCreatePipelineCache)
    REPLACE(vkCreateShaderModule)
    REPLACE(vkGetPhysicalDeviceProperties)
    REPLACE(vkQueueSubmit)
    return function;
}
