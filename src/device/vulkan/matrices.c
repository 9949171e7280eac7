// Choosing the shape of a GPU's matrix unit: VK_KHR_cooperative_matrix, with halves in and floats
// out.
#include "device/vulkan/vulkan.h"

// The extension is newer than the oldest headers that Ocellus builds with.
enum {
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

static bool is_power_of_two_from(uint32_t size, uint32_t lowest) {
    return size >= lowest && size <= 64 && (size & (size - 1)) == 0;
}

// Kernels move eight halves at a time.
static bool is_usable(const matrix_properties *shape) {
    return shape->scope == SCOPE_SUBGROUP && !shape->saturates &&
           shape->components[0] == COMPONENT_FLOAT16 && shape->components[1] == COMPONENT_FLOAT16 &&
           shape->components[2] == COMPONENT_FLOAT32 && shape->components[3] == COMPONENT_FLOAT32 &&
           is_power_of_two_from(shape->rows, 1) && is_power_of_two_from(shape->columns, 8) &&
           is_power_of_two_from(shape->depth, 8);
}

matrix_unit oc_vulkan_choose_matrices(oc_scope *scope, const vulkan_device *device,
                                      VkPhysicalDevice gpu, int subgroup_threads) {
    list_shapes_function list = (list_shapes_function)device->api.vkGetInstanceProcAddr(
        device->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = MOST_SHAPES;
    matrix_properties *shapes = OC_NEW(scope, matrix_properties, count);
    for (uint32_t i = 0; i < count; i++)
        shapes[i].type = (VkStructureType)MATRIX_PROPERTIES_TYPE;
    if (!list || list(gpu, &count, shapes) < VK_SUCCESS)
        return (matrix_unit){0};
    // Drivers list their preferred shapes first.
    for (uint32_t i = 0; i < count; i++)
        if (is_usable(&shapes[i]))
            return (matrix_unit){(int)shapes[i].rows, (int)shapes[i].columns, (int)shapes[i].depth,
                                 subgroup_threads};
    return (matrix_unit){0};
}
