// Finding the optional instructions that a GPU has, and asking for them.
#include "device/vulkan/vulkan.h"

#define MATRIX_EXTENSION "VK_KHR_cooperative_matrix"

enum {
    MATRIX_FEATURES_TYPE = 1000506000
};

static void *chain(vulkan_features *all, bool has_subgroups, bool has_dots, bool has_matrices) {
    *all = (vulkan_features){
        .subgroups = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
                      .computeFullSubgroups = has_subgroups},
        .dots = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
                 .shaderIntegerDotProduct = has_dots},
        .halves = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &all->model,
                   .shaderFloat16 = has_matrices},
        .model = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, &all->matrices,
                  .vulkanMemoryModel = has_matrices},
        .matrices = {(VkStructureType)MATRIX_FEATURES_TYPE, .has_matrices = has_matrices}};
    all->dots.pNext = has_matrices ? &all->halves : NULL;
    all->subgroups.pNext = has_dots ? &all->dots : all->dots.pNext;
    return has_subgroups ? &all->subgroups : all->subgroups.pNext;
}

void *oc_vulkan_request_features(const vulkan_gpu *gpu, vulkan_features *all) {
    return chain(all, gpu->features.subgroup_threads || gpu->matrix.threads,
                 gpu->features.has_byte_dots, gpu->matrix.threads);
}

static void enable_before_1_3(vulkan_gpu *gpu, const char *extension) {
    if (gpu->version < VK_API_VERSION_1_3)
        gpu->enabled[gpu->enabled_count++] = extension;
}

void oc_vulkan_find_features(oc_scope *scope, const vulkan_device *device, vulkan_gpu *gpu) {
    static const char full_subgroups[] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    static const char dot_products[] = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
    if (gpu->version < VK_API_VERSION_1_1)
        return;
    vulkan_features has;
    VkPhysicalDeviceFeatures2 features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
        .pNext = chain(&has, oc_vulkan_offers(gpu, VK_API_VERSION_1_3, full_subgroups),
                       oc_vulkan_offers(gpu, VK_API_VERSION_1_3, dot_products),
                       gpu->version >= VK_API_VERSION_1_3 &&
                           oc_vulkan_offers(gpu, NOT_IN_CORE, MATRIX_EXTENSION))};
    VK_FIND(device, vkGetPhysicalDeviceFeatures2)(gpu->handle, &features);
    VkPhysicalDeviceSubgroupProperties subgroup = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceShaderIntegerDotProductProperties dots = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
    oc_vulkan_ask(gpu, VK_API_VERSION_1_1, "", &subgroup);
    oc_vulkan_ask(gpu, VK_API_VERSION_1_3, dot_products, &dots);

    // Only where subgroups are full can a shader number its threads by them.
    bool has_subgroups = has.subgroups.computeFullSubgroups &&
                         (subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT);
    if (has_subgroups && (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT)) {
        gpu->features.subgroup_threads = (int)subgroup.subgroupSize;
        enable_before_1_3(gpu, full_subgroups);
    }
    // A GPU that only emulates them is faster with floats.
    if (has.dots.shaderIntegerDotProduct &&
        (dots.integerDotProduct4x8BitPackedSignedAccelerated ||
         gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)) {
        gpu->features.has_byte_dots = true;
        enable_before_1_3(gpu, dot_products);
    }
    if (has_subgroups && has.matrices.has_matrices && has.halves.shaderFloat16 &&
        has.model.vulkanMemoryModel)
        gpu->matrix =
            oc_vulkan_choose_matrices(scope, device, gpu->handle, (int)subgroup.subgroupSize);
    if (gpu->matrix.threads)
        gpu->enabled[gpu->enabled_count++] = MATRIX_EXTENSION;
}
