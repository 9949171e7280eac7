// Creating an instance, and finding and describing its GPUs.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/vulkan/vulkan.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

// The headers keep this one among the provisional extensions.
#define PORTABILITY_SUBSET "VK_KHR_portability_subset"

typedef struct gpu_search {
    oc_scope *scope;
    vulkan_device *device;
    uint32_t version;    // that the instance asks for
    bool has_properties; // VK_KHR_get_physical_device_properties2
    VkPhysicalDevice asked;
    OC_LIST(vulkan_gpu) found;
} gpu_search;

// Of the instance if `gpu` is null.
static vulkan_extensions list_extensions(gpu_search *search, VkPhysicalDevice gpu) {
    vulkan_extensions list = {0};
    for (int pass = 0; pass < 2; pass++) {
        if (pass)
            list.items = OC_NEW(search->scope, VkExtensionProperties, list.count);
        if (gpu)
            VK_REQUIRE(search->scope, search->device, vkEnumerateDeviceExtensionProperties, gpu,
                       NULL, &list.count, list.items);
        else
            VK_REQUIRE(search->scope, search->device, vkEnumerateInstanceExtensionProperties, NULL,
                       &list.count, list.items);
    }
    return list;
}

static bool has_extension(vulkan_extensions list, const char *name) {
    for (uint32_t i = 0; i < list.count; i++)
        if (!strcmp(list.items[i].extensionName, name))
            return true;
    return false;
}

static _Noreturn void throw_no_driver(gpu_search *search) {
    oc_throw(search->scope, OC_NO_DEVICE,
             "the Vulkan loader finds no driver with a device; install the GPU's and check that "
             "/usr/share/vulkan/icd.d names it");
}

static void create_instance(gpu_search *search) {
    oc_scope *scope = search->scope;
    vulkan_device *device = search->device;
    vulkan_extensions offered = list_extensions(search, NULL);
    const char *extensions[2];
    // A loader of version 1.0 refuses any other; later ones take whatever they are asked.
    bool is_later = device->api.vkGetInstanceProcAddr(NULL, "vkEnumerateInstanceVersion");
    search->version = is_later ? VK_API_VERSION_1_3 : VK_API_VERSION_1_0;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "Ocellus",
                                     .apiVersion = search->version};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .ppEnabledExtensionNames = extensions};
    const char *properties = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    search->has_properties = has_extension(offered, properties);
    if (search->has_properties)
        extensions[info.enabledExtensionCount++] = properties;
    // Without this, a loader hides drivers that are layered on another API.
    if (has_extension(offered, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    VkInstance instance;
    VkResult result = device->api.vkCreateInstance(&info, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        throw_no_driver(search);
    oc_check(scope, oc_vulkan_check(result, "vkCreateInstance", scope->error));
    device->instance = instance;
    oc_check(scope, oc_vulkan_bind_instance(&device->api, instance, scope->error));
}

bool oc_vulkan_offers(const vulkan_gpu *gpu, uint32_t version, const char *extension) {
    return gpu->version >= version || has_extension(gpu->offered, extension);
}

void oc_vulkan_ask(const vulkan_gpu *gpu, uint32_t version, const char *extension, void *answer) {
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = answer};
    if (gpu->get_properties && oc_vulkan_offers(gpu, version, extension))
        gpu->get_properties(gpu->handle, &all);
}

static int count_compute_units(const vulkan_gpu *gpu) {
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM};
    VkPhysicalDeviceShaderCorePropertiesAMD amd = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
    oc_vulkan_ask(gpu, NOT_IN_CORE, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, &nvidia);
    oc_vulkan_ask(gpu, NOT_IN_CORE, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME, &arm);
    oc_vulkan_ask(gpu, NOT_IN_CORE, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME, &amd);
    return (int)(nvidia.shaderSMCount + arm.shaderCoreCount +
                 amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
                     amd.computeUnitsPerShaderArray);
}

static int64_t smaller(uint64_t a, uint64_t b) {
    return (int64_t)(a < b ? a : b);
}

static int limit_of(uint32_t a, uint32_t b) {
    return (int)smaller(smaller(a, b), INT_MAX);
}

static oc_limits limits_of(const vulkan_gpu *gpu) {
    const VkPhysicalDeviceLimits *limits = &gpu->properties.limits;
    VkPhysicalDeviceMaintenance3Properties memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        .maxMemoryAllocationSize = UINT32_MAX};
    VkPhysicalDeviceMaintenance4Properties buffers = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
        .maxBufferSize = UINT32_MAX};
    oc_vulkan_ask(gpu, VK_API_VERSION_1_1, VK_KHR_MAINTENANCE_3_EXTENSION_NAME, &memory);
    oc_vulkan_ask(gpu, VK_API_VERSION_1_3, VK_KHR_MAINTENANCE_4_EXTENSION_NAME, &buffers);
    return (oc_limits){
        .group_threads =
            limit_of(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]),
        .groups = limit_of(limits->maxComputeWorkGroupCount[0], INT_MAX),
        .shared_bytes = limit_of(limits->maxComputeSharedMemorySize, INT_MAX),
        .bindings =
            limit_of(limits->maxPerStageDescriptorStorageBuffers, limits->maxPerStageResources),
        .buffer_bytes = smaller(smaller(limits->maxStorageBufferRange, buffers.maxBufferSize),
                                memory.maxMemoryAllocationSize),
    };
}

static oc_device_info describe(const vulkan_gpu *gpu) {
    const VkPhysicalDeviceProperties *properties = &gpu->properties;
    oc_device_info info = {.is_gpu = properties->deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU,
                           .compute_units = count_compute_units(gpu),
                           .limits = limits_of(gpu)};
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    oc_vulkan_ask(gpu, VK_API_VERSION_1_2, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME, &driver);
    uint32_t version = properties->apiVersion;
    snprintf(info.api, sizeof info.api, "Vulkan %u.%u", VK_API_VERSION_MAJOR(version),
             VK_API_VERSION_MINOR(version));
    snprintf(info.gpu, sizeof info.gpu, "%.159s", properties->deviceName);
    // Each vendor packs the driver's version in its own way, so it is shown as it is.
    const char *space = driver.driverName[0] ? " " : "";
    snprintf(info.driver, sizeof info.driver, "%.60s%s%.120s%sversion 0x%x, %s.%u",
             driver.driverName, space, driver.driverInfo, *space ? ", " : "",
             properties->driverVersion, info.api, VK_API_VERSION_PATCH(version));
    oc_recognise_software(&info);
    return info;
}

static VkQueueFamilyProperties *list_families(gpu_search *search, uint32_t *count) {
    const vulkan_api *api = &search->device->api;
    api->vkGetPhysicalDeviceQueueFamilyProperties(search->asked, count, NULL);
    VkQueueFamilyProperties *families = OC_NEW(search->scope, VkQueueFamilyProperties, *count);
    api->vkGetPhysicalDeviceQueueFamilyProperties(search->asked, count, families);
    return families;
}

// -1 for none. On a discrete GPU a queue that cannot draw is a little faster, and is not held up
// by the display; on others such a queue may have a low priority.
static int find_queue_family(gpu_search *search, VkPhysicalDeviceType type) {
    uint32_t count = 0;
    const VkQueueFamilyProperties *families = list_families(search, &count);
    int first = -1;
    for (int i = 0; i < (int)count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT))
            continue;
        if (type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ||
            !(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT))
            return i;
        first = first < 0 ? i : first;
    }
    return first;
}

static vulkan_gpu examine(gpu_search *search) {
    const vulkan_device *device = search->device;
    vulkan_gpu gpu = {.handle = search->asked};
    device->api.vkGetPhysicalDeviceProperties(gpu.handle, &gpu.properties);
    gpu.version = oc_min(search->version, gpu.properties.apiVersion);
    gpu.offered = list_extensions(search, gpu.handle);
    if (gpu.version >= VK_API_VERSION_1_1)
        gpu.get_properties = VK_FIND(device, vkGetPhysicalDeviceProperties2);
    else if (search->has_properties)
        gpu.get_properties = VK_FIND(device, vkGetPhysicalDeviceProperties2KHR);
    gpu.info = describe(&gpu);
    return gpu;
}

static void find_dma_buf_features(const vulkan_device *device, vulkan_gpu *gpu) {
    if (!gpu->has_dma_buf)
        return;
    VkPhysicalDeviceExternalBufferInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = DMA_BUF_USAGE,
        .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT};
    VkExternalBufferProperties answer = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    PFN_vkGetPhysicalDeviceExternalBufferProperties ask =
        gpu->version >= VK_API_VERSION_1_1
            ? VK_FIND(device, vkGetPhysicalDeviceExternalBufferProperties)
            : VK_FIND(device, vkGetPhysicalDeviceExternalBufferPropertiesKHR);
    if (ask)
        ask(gpu->handle, &buffer, &answer);
    gpu->dma_buf_features = answer.externalMemoryProperties.externalMemoryFeatures;
}

static bool enable(vulkan_gpu *gpu, const char *extension) {
    bool is_offered = has_extension(gpu->offered, extension);
    if (is_offered)
        gpu->enabled[gpu->enabled_count++] = extension;
    return is_offered;
}

static void add_gpu(void *context) {
    gpu_search *search = context;
    vulkan_gpu gpu = examine(search);
    int family = find_queue_family(search, gpu.properties.deviceType);
    if (family < 0)
        return;
    gpu.queue_family = family;
    enable(&gpu, PORTABILITY_SUBSET);
    gpu.has_dma_buf = gpu.version >= VK_API_VERSION_1_1 &&
                      enable(&gpu, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) &&
                      enable(&gpu, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME);
    gpu.has_foreign_family =
        gpu.has_dma_buf && enable(&gpu, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
    find_dma_buf_features(search->device, &gpu);
    oc_vulkan_find_features(search->scope, search->device, &gpu);
    OC_PUSH(search->scope, search->found, gpu);
}

static void find_gpus(gpu_search *search) {
    oc_scope *scope = search->scope;
    vulkan_device *device = search->device;
    uint32_t count = 0;
    VkResult result = device->api.vkEnumeratePhysicalDevices(device->instance, &count, NULL);
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && count == 0))
        throw_no_driver(search);
    oc_check(scope, oc_vulkan_check(result, "vkEnumeratePhysicalDevices", scope->error));
    VkPhysicalDevice *handles = OC_NEW(scope, VkPhysicalDevice, count);
    VK_REQUIRE(scope, device, vkEnumeratePhysicalDevices, device->instance, &count, handles);

    // One broken driver must not hide the devices of another.
    oc_error why = {.message = "the installed Vulkan drivers have no device that can compute"};
    for (uint32_t i = 0; i < count; i++) {
        search->asked = handles[i];
        oc_try(scope, add_gpu, search, &why);
    }
    if (search->found.count == 0)
        oc_throw(scope, why.status == OC_OUT_OF_MEMORY ? why.status : OC_NO_DEVICE, "%s",
                 why.message);
}

typedef enum gpu_rank {
    DISCRETE,
    INTEGRATED,
    OTHER_GPU,
    SOFTWARE
} gpu_rank;

static gpu_rank rank_of(const vulkan_gpu *gpu) {
    VkPhysicalDeviceType type = gpu->properties.deviceType;
    if (!gpu->info.is_gpu)
        return SOFTWARE;
    if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        return DISCRETE;
    return type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? INTEGRATED : OTHER_GPU;
}

vulkan_gpu oc_vulkan_find_gpu(oc_scope *scope, vulkan_device *device, int index, int *count) {
    gpu_search search = {.scope = scope, .device = device};
    create_instance(&search);
    find_gpus(&search);
    *count = search.found.count;
    for (gpu_rank rank = DISCRETE; rank <= SOFTWARE; rank++)
        for (int i = 0; i < search.found.count; i++)
            if (rank_of(&search.found.items[i]) == rank && index-- == 0)
                return search.found.items[i];
    oc_error why;
    oc_fail_device_number(search.found.count, &why);
    oc_throw(scope, why.status, "%s", why.message);
}

static bool enables(const oc_vulkan_handles *lent, const char *extension) {
    for (int i = 0; i < lent->extension_count; i++)
        if (lent->extensions[i] && !strcmp(lent->extensions[i], extension))
            return true;
    return false;
}

// Optional instructions stay unused, since nothing says whether their features were enabled.
vulkan_gpu oc_vulkan_adopt_gpu(oc_scope *scope, vulkan_device *device,
                               const oc_vulkan_handles *lent) {
    gpu_search search = {.scope = scope,
                         .device = device,
                         .version = lent->api_version,
                         .asked = lent->physical_device};
    device->instance = lent->instance;
    oc_check(scope, oc_vulkan_bind_instance(&device->api, device->instance, scope->error));
    vulkan_gpu gpu = examine(&search);
    gpu.queue_family = lent->queue_family;
    gpu.has_dma_buf = enables(lent, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME);
    gpu.has_foreign_family = enables(lent, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
    find_dma_buf_features(device, &gpu);
    uint32_t count = 0;
    const VkQueueFamilyProperties *families = list_families(&search, &count);
    if (gpu.queue_family >= count ||
        !(families[gpu.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        oc_throw(scope, OC_INVALID, "the GPU has no queue family %u that can compute",
                 gpu.queue_family);
    return gpu;
}
