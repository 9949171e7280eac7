// Building pipelines from SPIR-V.
#include "device/vulkan/vulkan.h"

#include <string.h>

static oc_status create_layouts(vulkan_device *device, vulkan_program *program, oc_error *error) {
    VkDescriptorSetLayoutBinding bindings[OC_MAX_BINDINGS];
    int count = program->base.shader.binding_count;
    for (int slot = 0; slot < count; slot++)
        bindings[slot] = (VkDescriptorSetLayoutBinding){slot, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                        VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {.sType =
                                               VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = count,
                                           .pBindings = bindings};
    oc_status status =
        VK_MAKE(device, error, vkCreateDescriptorSetLayout, &program->set_layout, &set);
    if (status != OC_OK)
        return status;
    VkPushConstantRange first_block = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int32_t)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &program->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &first_block};
    return VK_MAKE(device, error, vkCreatePipelineLayout, &program->layout, &layout);
}

static oc_status create_pipeline(vulkan_device *device, vulkan_program *program, oc_error *error) {
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = program->base.shader.code_bytes,
                                     .pCode = (const void *)program->base.shader.code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = program->layout};
    if (program->base.shader.shuffles || program->base.call.launch.variant.matrix.threads)
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    oc_status status = VK_MAKE(device, error, vkCreateShaderModule, &info.stage.module, &code);
    if (status != OC_OK)
        return status;
    status = VK_MAKE(device, error, vkCreateComputePipelines, &program->pipeline, program->cache, 1,
                     &info);
    device->api.vkDestroyShaderModule(device->handle, info.stage.module, NULL);
    return status;
}

static void open_cache(vulkan_device *device, vulkan_program *program, oc_blob binary) {
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = binary.bytes,
                                      .pInitialData = binary.data};
    VK_MAKE(device, NULL, vkCreatePipelineCache, &program->cache, &info);
}

static void close_cache(const vulkan_device *device, vulkan_program *program) {
    if (program->cache)
        device->api.vkDestroyPipelineCache(device->handle, program->cache, NULL);
    program->cache = VK_NULL_HANDLE;
}

// A driver would ignore another's binary without saying so, and it would never be replaced.
static bool load_binary(vulkan_device *device, vulkan_program *program) {
    oc_blob binary = program->base.binary;
    if (binary.bytes < sizeof device->cache_header ||
        memcmp(binary.data, &device->cache_header, sizeof device->cache_header) != 0)
        return false;
    open_cache(device, program, binary);
    bool is_loaded = program->cache && create_pipeline(device, program, NULL) == OC_OK;
    close_cache(device, program);
    return is_loaded;
}

static oc_status load_or_compile(vulkan_device *device, vulkan_program *program, oc_error *error) {
    program->base.is_from_binary = load_binary(device, program);
    if (program->base.is_from_binary)
        return OC_OK;
    if (device->base.cache.folder[0])
        open_cache(device, program, (oc_blob){0});
    return create_pipeline(device, program, error);
}

oc_blob oc_vulkan_save_program(oc_scope *scope, oc_program *base) {
    vulkan_program *program = (vulkan_program *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    PFN_vkGetPipelineCacheData get_data = device->api.vkGetPipelineCacheData;
    size_t bytes = 0;
    if (!program->cache || get_data(device->handle, program->cache, &bytes, NULL) != VK_SUCCESS)
        return (oc_blob){0};
    void *data = oc_allocate(scope, bytes, 1);
    VkResult result = get_data(device->handle, program->cache, &bytes, data);
    close_cache(device, program);
    return result == VK_SUCCESS ? (oc_blob){data, bytes} : (oc_blob){0};
}

static void build_pipeline(void *programs, size_t index) {
    vulkan_program *program = ((vulkan_program **)programs)[index];
    vulkan_device *device = (vulkan_device *)program->base.device;
    oc_error why;
    if (create_layouts(device, program, &why) != OC_OK ||
        load_or_compile(device, program, &why) != OC_OK)
        oc_program_fail(&program->base, why.status, "%s", why.message);
}

void oc_vulkan_build_programs(oc_device *device, oc_program *const *programs, int count) {
    pthreadpool_parallelize_1d(device->threads, build_pipeline, (void *)programs, count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
}

void oc_vulkan_destroy_program(oc_program *base) {
    vulkan_program *program = (vulkan_program *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    oc_vulkan_wait(base->device, NULL);
    close_cache(device, program);
    if (program->pipeline)
        device->api.vkDestroyPipeline(device->handle, program->pipeline, NULL);
    if (program->layout)
        device->api.vkDestroyPipelineLayout(device->handle, program->layout, NULL);
    if (program->set_layout)
        device->api.vkDestroyDescriptorSetLayout(device->handle, program->set_layout, NULL);
}
