// Building pipelines from SPIR-V.
#include "device/vulkan/vulkan.h"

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
    oc_status status = VK_CALL(device, error, vkCreateDescriptorSetLayout, device->handle, &set,
                               NULL, &program->set_layout);
    if (status != OC_OK)
        return status;
    VkPushConstantRange first_block = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int32_t)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &program->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &first_block};
    return VK_CALL(device, error, vkCreatePipelineLayout, device->handle, &layout, NULL,
                   &program->layout);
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
    oc_status status = VK_CALL(device, error, vkCreateShaderModule, device->handle, &code, NULL,
                               &info.stage.module);
    if (status != OC_OK)
        return status;
    status = VK_CALL(device, error, vkCreateComputePipelines, device->handle, VK_NULL_HANDLE, 1,
                     &info, NULL, &program->pipeline);
    device->api.vkDestroyShaderModule(device->handle, info.stage.module, NULL);
    return status;
}

static void build_pipeline(void *programs, size_t index) {
    vulkan_program *program = ((vulkan_program **)programs)[index];
    vulkan_device *device = (vulkan_device *)program->base.device;
    oc_error why;
    if (create_layouts(device, program, &why) != OC_OK ||
        create_pipeline(device, program, &why) != OC_OK)
        oc_program_fail(&program->base, why.status, "%s", why.message);
}

void oc_vulkan_build_programs(oc_device *device, oc_program *const *programs, int count) {
    pthreadpool_parallelize_1d(device->threads, build_pipeline, (void *)programs, count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
}

void oc_vulkan_destroy_program(oc_program *base) {
    const vulkan_program *program = (vulkan_program *)base;
    const vulkan_device *device = (vulkan_device *)base->device;
    oc_vulkan_wait(base->device, NULL);
    if (program->pipeline)
        device->api.vkDestroyPipeline(device->handle, program->pipeline, NULL);
    if (program->layout)
        device->api.vkDestroyPipelineLayout(device->handle, program->layout, NULL);
    if (program->set_layout)
        device->api.vkDestroyDescriptorSetLayout(device->handle, program->set_layout, NULL);
}
