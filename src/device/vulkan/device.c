// Opening and closing Vulkan devices.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/vulkan/vulkan.h"

#include <string.h>

enum {
    // Drivers allow less, but a GPU reads a buffer fastest from the start of a cache line.
    LEAST_ALIGNMENT = 256
};

typedef struct opening {
    oc_scope scope;
    vulkan_device *device;
    int index;
    int *count;
} opening;

static VkDevice create_device(oc_scope *scope, vulkan_device *device, const vulkan_gpu *gpu) {
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = gpu->queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    vulkan_features features;
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = oc_vulkan_request_features(gpu, &features),
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = gpu->enabled_count,
                               .ppEnabledExtensionNames = gpu->enabled};
    VkDevice handle;
    VK_REQUIRE(scope, device, vkCreateDevice, gpu->handle, &info, NULL, &handle);
    return handle;
}

static void take_device(oc_scope *scope, vulkan_device *device, const vulkan_gpu *gpu) {
    const oc_vulkan_handles *lent = device->base.lent;
    VkDevice handle = device->handle = lent ? lent->device : create_device(scope, device, gpu);
    oc_check(scope, oc_vulkan_bind_device(&device->api, handle, scope->error));
    device->queue_family = gpu->queue_family;
    device->gpu = gpu->handle;
    device->foreign_family =
        gpu->has_foreign_family ? VK_QUEUE_FAMILY_FOREIGN_EXT : VK_QUEUE_FAMILY_EXTERNAL;
    device->dma_buf_features = gpu->dma_buf_features;
    if (gpu->has_dma_buf)
        device->api.vkGetMemoryFdPropertiesKHR =
            (PFN_vkGetMemoryFdPropertiesKHR)device->api.vkGetDeviceProcAddr(
                handle, "vkGetMemoryFdPropertiesKHR");
    if (lent)
        device->queue = lent->queue;
    else
        device->api.vkGetDeviceQueue(handle, gpu->queue_family, 0, &device->queue);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    oc_check(scope, VK_MAKE(device, scope->error, vkCreateFence, &device->fence, &fence));
}

static void open_gpu(void *context) {
    opening *job = context;
    vulkan_device *device = job->device;
    oc_check(&job->scope, oc_vulkan_load(&device->api, job->scope.error));
    vulkan_gpu gpu = device->base.lent
                         ? oc_vulkan_adopt_gpu(&job->scope, device, device->base.lent)
                         : oc_vulkan_find_gpu(&job->scope, device, job->index, job->count);
    device->base.info = gpu.info;
    device->base.matrix = gpu.matrix;
    device->base.features = gpu.features;
    device->api.vkGetPhysicalDeviceMemoryProperties(gpu.handle, &device->memory);
    device->atom_bytes =
        oc_max((int64_t)gpu.properties.limits.nonCoherentAtomSize, LEAST_ALIGNMENT);
    device->is_unified = gpu.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                         gpu.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->cache_header =
        (VkPipelineCacheHeaderVersionOne){.headerSize = sizeof device->cache_header,
                                          .headerVersion = VK_PIPELINE_CACHE_HEADER_VERSION_ONE,
                                          .vendorID = gpu.properties.vendorID,
                                          .deviceID = gpu.properties.deviceID};
    memcpy(device->cache_header.pipelineCacheUUID, gpu.properties.pipelineCacheUUID, VK_UUID_SIZE);
    take_device(&job->scope, device, &gpu);
}

static oc_status open_vulkan(oc_device *base, int index, int *count, oc_error *error) {
    opening job = {.device = (vulkan_device *)base, .index = index, .count = count};
    *count = 0;
    oc_status status = oc_try(&job.scope, open_gpu, &job, error);
    oc_scope_release(&job.scope);
    if (*count == 0 && !base->lent && job.device->api.vkCreateInstance)
        oc_hint_at_permissions(oc_gpu_files, error);
    return status;
}

// With its last instance the loader unloads the drivers, and Mesa's then lose memory each time. So
// one instance stays for the life of the process, as the other APIs' libraries do.
static bool keep_if_first(VkInstance instance) {
    static VkInstance kept;
    return __atomic_compare_exchange_n(&kept, &(VkInstance){NULL}, instance, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static void close_vulkan(oc_device *base) {
    vulkan_device *device = (vulkan_device *)base;
    const vulkan_api *api = &device->api;
    oc_vulkan_wait(base, NULL);
    oc_vulkan_destroy_transfer(device);
    if (device->fence)
        api->vkDestroyFence(device->handle, device->fence, NULL);
    if (base->lent)
        return;
    if (api->vkDestroyDevice)
        api->vkDestroyDevice(device->handle, NULL);
    if (api->vkDestroyInstance && !keep_if_first(device->instance))
        api->vkDestroyInstance(device->instance, NULL);
}

const oc_backend oc_vulkan_backend = {
    .name = "vulkan",
    .language = OC_LANGUAGE_SPIRV,
    .overlaps_dispatches = true,
    .interop = &oc_vulkan_interop,
    .device_bytes = sizeof(vulkan_device),
    .memory_bytes = sizeof(vulkan_memory),
    .program_bytes = sizeof(vulkan_program),
    .commands_bytes = sizeof(vulkan_commands),
    .open = open_vulkan,
    .close = close_vulkan,
    .create_memory = oc_vulkan_create_memory,
    .destroy_memory = oc_vulkan_destroy_memory,
    .write_memory = oc_vulkan_write_memory,
    .read_memory = oc_vulkan_read_memory,
    .build_programs = oc_vulkan_build_programs,
    .destroy_program = oc_vulkan_destroy_program,
    .save_program = oc_vulkan_save_program,
    .record = oc_vulkan_record,
    .destroy_commands = oc_vulkan_destroy_commands,
    .submit = oc_vulkan_submit,
    .wait = oc_vulkan_wait,
};
