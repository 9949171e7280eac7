// Finding the optional instructions that a GPU has.
#include "base/numbers.h"
#include "device/vulkan/vulkan.h"

void oc_vulkan_find_features(const vulkan_device *device, uint32_t instance_version,
                             vulkan_gpu *gpu) {
    int64_t version = oc_min(instance_version, gpu->properties.apiVersion);
    if (version < VK_API_VERSION_1_1)
        return;
    bool offers_dots = version >= VK_API_VERSION_1_3 || gpu->has_dot_extension;
    VkPhysicalDeviceShaderIntegerDotProductProperties dots = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroup = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES,
        .pNext = offers_dots ? &dots : NULL};
    ((PFN_vkGetPhysicalDeviceProperties2)device->api.vkGetInstanceProcAddr(
        device->instance, "vkGetPhysicalDeviceProperties2"))(
        gpu->handle,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &subgroup});
    if ((subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
        (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
        gpu->features.subgroup_threads = (int)subgroup.subgroupSize;
    // A GPU that only emulates them is faster with floats.
    gpu->features.has_byte_dots =
        offers_dots && (dots.integerDotProduct4x8BitPackedSignedAccelerated ||
                        gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU);
}
