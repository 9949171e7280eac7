// Finding a GPU's matrix unit: VK_KHR_cooperative_matrix, with halves in and floats out.
#include "device/vulkan/vulkan.h"

// The extension is newer than the oldest headers that Ocellus builds with.
enum {
    MATRIX_FEATURES_TYPE = 1000506000,
    MATRIX_PROPERTIES_TYPE = 1000506001,
    COMPONENT_FLOAT16 = 0,
    COMPONENT_FLOAT32 = 1,
    SCOPE_SUBGROUP = 3,
    MOST_SHAPES = 256,
};

typedef struct matrix_properties {
    VkStructureType type;
    void *next;
    uint32_t rows;
    uint32_t columns;
    uint32_t depth;
    uint32_t components[4]; // of both factors, the addend and the result
    VkBool32 saturates;
    uint32_t scope;
} matrix_properties;

typedef VkResult(VKAPI_PTR *list_shapes_function)(VkPhysicalDevice gpu, uint32_t *count,
                                                  matrix_properties *shapes);

static void link_features(vulkan_matrix_features *features) {
    *features = (vulkan_matrix_features){
        .of_1_2 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                   .pNext = &features->of_1_3},
        .of_1_3 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                   .pNext = &features->own},
        .own = {.type = (VkStructureType)MATRIX_FEATURES_TYPE}};
}

void oc_vulkan_request_matrices(vulkan_matrix_features *features) {
    link_features(features);
    features->of_1_2.shaderFloat16 = features->of_1_2.vulkanMemoryModel = VK_TRUE;
    features->of_1_3.computeFullSubgroups = features->own.has_matrices = VK_TRUE;
}

static PFN_vkVoidFunction find(const vulkan_device *device, const char *name) {
    return device->api.vkGetInstanceProcAddr(device->instance, name);
}

static bool has_features(const vulkan_device *device, VkPhysicalDevice gpu) {
    vulkan_matrix_features features;
    link_features(&features);
    ((PFN_vkGetPhysicalDeviceFeatures2)find(device, "vkGetPhysicalDeviceFeatures2"))(
        gpu, &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &features.of_1_2});
    return features.of_1_2.shaderFloat16 && features.of_1_2.vulkanMemoryModel &&
           features.of_1_3.computeFullSubgroups && features.own.has_matrices;
}

static int subgroup_threads(const vulkan_device *device, VkPhysicalDevice gpu) {
    VkPhysicalDeviceSubgroupProperties subgroup = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    ((PFN_vkGetPhysicalDeviceProperties2)find(device, "vkGetPhysicalDeviceProperties2"))(
        gpu, &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &subgroup});
    return (int)subgroup.subgroupSize;
}

static bool is_power_of_two_from(uint32_t size, uint32_t lowest) {
    return size >= lowest && size <= 64 && (size & (size - 1)) == 0;
}

// Kernels move eight halves at a time.
static bool is_usable(const matrix_properties *shape) {
    return shape->scope == SCOPE_SUBGROUP && shape->components[0] == COMPONENT_FLOAT16 &&
           shape->components[1] == COMPONENT_FLOAT16 && shape->components[2] == COMPONENT_FLOAT32 &&
           shape->components[3] == COMPONENT_FLOAT32 && is_power_of_two_from(shape->rows, 1) &&
           is_power_of_two_from(shape->columns, 8) && is_power_of_two_from(shape->depth, 8);
}

matrix_unit oc_vulkan_find_matrices(oc_scope *scope, const vulkan_device *device,
                                    VkPhysicalDevice gpu) {
    list_shapes_function list =
        (list_shapes_function)find(device, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = MOST_SHAPES;
    matrix_properties *shapes = OC_NEW(scope, matrix_properties, count);
    for (uint32_t i = 0; i < count; i++)
        shapes[i].type = (VkStructureType)MATRIX_PROPERTIES_TYPE;
    if (!list || !has_features(device, gpu) || list(gpu, &count, shapes) < VK_SUCCESS)
        return (matrix_unit){0};
    // Drivers list their preferred shapes first.
    for (uint32_t i = 0; i < count; i++)
        if (is_usable(&shapes[i]))
            return (matrix_unit){(int)shapes[i].rows, (int)shapes[i].columns, (int)shapes[i].depth,
                                 subgroup_threads(device, gpu)};
    return (matrix_unit){0};
}
