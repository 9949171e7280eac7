// Recording a list once, as a command buffer for each job, and submitting it.
#include "base/map.h"
#include "device/vulkan/vulkan.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define TRANSFER VK_PIPELINE_STAGE_TRANSFER_BIT
#define HOST VK_PIPELINE_STAGE_HOST_BIT

static vulkan_device *device_of(const vulkan_commands *commands) {
    return (vulkan_device *)commands->base.device;
}

static VkCommandBuffer begin_buffer(vulkan_commands *commands) {
    oc_scope *scope = &commands->scope;
    vulkan_device *device = device_of(commands);
    VkCommandBuffer buffer;
    oc_check(scope,
             oc_vulkan_allocate_commands(device, commands->command_pool, &buffer, scope->error));
    oc_check(scope, oc_vulkan_begin(device, buffer, scope->error));
    return buffer;
}

static void end_buffer(vulkan_commands *commands, VkCommandBuffer buffer) {
    VK_REQUIRE(&commands->scope, device_of(commands), vkEndCommandBuffer, buffer);
}

static VkCommandBuffer record_upload(vulkan_commands *commands, const vulkan_memory *memory) {
    vulkan_device *device = device_of(commands);
    VkCommandBuffer buffer = begin_buffer(commands);
    device->api.vkCmdCopyBuffer(buffer, memory->mirror.handle, memory->buffer.handle, 1,
                                &(VkBufferCopy){.size = memory->base.shape.bytes});
    oc_vulkan_barrier(device, buffer, TRANSFER, COMPUTE);
    end_buffer(commands, buffer);
    return buffer;
}

static void find_mirrored(vulkan_commands *commands) {
    oc_scope *scope = &commands->scope;
    oc_map seen = {0};
    for (int i = 0; i < commands->base.count; i++) {
        const oc_dispatch *dispatch = &commands->base.dispatches[i];
        for (int slot = 0; slot < dispatch->program->shader.binding_count; slot++) {
            vulkan_memory *memory = (vulkan_memory *)dispatch->bindings[slot];
            if (!memory->mirror.handle)
                continue;
            void **place = oc_map_place(scope, &seen, &memory, sizeof(vulkan_memory *));
            if (!*place) {
                vulkan_mirrored found = {memory, false, record_upload(commands, memory)};
                *place = oc_copy(scope, &found, sizeof found);
                OC_PUSH(scope, commands->mirrored, *place);
            }
            ((vulkan_mirrored *)*place)->is_written |= slot == 0 && !dispatch->is_unread;
        }
    }
    commands->batch = OC_NEW(scope, VkCommandBuffer, commands->mirrored.count + 1);
}

static void create_descriptor_pool(vulkan_commands *commands) {
    vulkan_device *device = device_of(commands);
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0};
    for (int i = 0; i < commands->base.count; i++)
        size.descriptorCount += commands->base.dispatches[i].program->shader.binding_count;
    VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = commands->base.count,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    oc_check(&commands->scope, VK_MAKE(device, commands->scope.error, vkCreateDescriptorPool,
                                       &commands->descriptor_pool, &info));
}

static VkDescriptorSet describe_bindings(vulkan_commands *commands, const oc_dispatch *dispatch) {
    vulkan_device *device = device_of(commands);
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = commands->descriptor_pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &((const vulkan_program *)dispatch->program)->set_layout};
    VkDescriptorSet set;
    VK_REQUIRE(&commands->scope, device, vkAllocateDescriptorSets, device->handle, &info, &set);
    for (int slot = 0; slot < dispatch->program->shader.binding_count; slot++) {
        const vulkan_memory *memory = (vulkan_memory *)dispatch->bindings[slot];
        VkDescriptorBufferInfo buffer = {memory->buffer.handle, 0, memory->base.shape.bytes};
        VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .dstBinding = slot,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &buffer};
        device->api.vkUpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
    }
    return set;
}

static void record_dispatch(vulkan_commands *commands, VkCommandBuffer buffer,
                            const oc_dispatch *dispatch, bool begins_job) {
    vulkan_device *device = device_of(commands);
    const vulkan_api *api = &device->api;
    const vulkan_program *program = (const vulkan_program *)dispatch->program;
    VkDescriptorSet set = describe_bindings(commands, dispatch);
    api->vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
    api->vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, program->layout, 0, 1,
                                 &set, 0, NULL);
    // All layouts have the same push constant, so its value outlives a change of pipeline.
    if (begins_job || dispatch->first_block != dispatch[-1].first_block)
        api->vkCmdPushConstants(buffer, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof dispatch->first_block, &dispatch->first_block);
    if (dispatch->waits)
        oc_vulkan_barrier(device, buffer, COMPUTE, COMPUTE);
    api->vkCmdDispatch(buffer, dispatch->block_count, 1, 1);
}

// Afterwards the host may read whatever the list wrote.
static void record_downloads(vulkan_commands *commands, VkCommandBuffer buffer) {
    vulkan_device *device = device_of(commands);
    VkPipelineStageFlags writers = COMPUTE;
    for (int i = 0; i < commands->mirrored.count; i++) {
        const vulkan_memory *memory = commands->mirrored.items[i]->memory;
        if (!commands->mirrored.items[i]->is_written)
            continue;
        if (writers == COMPUTE)
            oc_vulkan_barrier(device, buffer, COMPUTE, TRANSFER);
        writers |= TRANSFER;
        device->api.vkCmdCopyBuffer(buffer, memory->buffer.handle, memory->mirror.handle, 1,
                                    &(VkBufferCopy){.size = memory->base.shape.bytes});
    }
    oc_vulkan_barrier(device, buffer, writers, HOST);
}

static void record(void *context) {
    vulkan_commands *commands = context;
    oc_scope *scope = &commands->scope;
    oc_check(scope, oc_vulkan_create_command_pool(device_of(commands), 0, &commands->command_pool,
                                                  scope->error));
    create_descriptor_pool(commands);
    find_mirrored(commands);
    VkCommandBuffer job = NULL;
    for (int i = 0; i < commands->base.count; i++) {
        const oc_dispatch *dispatch = &commands->base.dispatches[i];
        bool is_last = i == commands->base.count - 1;
        bool begins_job = !job;
        job = begins_job ? begin_buffer(commands) : job;
        record_dispatch(commands, job, dispatch, begins_job);
        if (is_last)
            record_downloads(commands, job);
        if (is_last || dispatch->flushes) {
            end_buffer(commands, job);
            OC_PUSH(scope, commands->jobs, job);
            job = NULL;
        }
    }
}

oc_status oc_vulkan_record(oc_commands *base, oc_error *error) {
    return base->count ? oc_try(&((vulkan_commands *)base)->scope, record, base, error) : OC_OK;
}

void oc_vulkan_destroy_commands(oc_commands *base) {
    vulkan_commands *commands = (vulkan_commands *)base;
    const vulkan_device *device = device_of(commands);
    oc_vulkan_wait(base->device, NULL);
    if (commands->command_pool)
        device->api.vkDestroyCommandPool(device->handle, commands->command_pool, NULL);
    if (commands->descriptor_pool)
        device->api.vkDestroyDescriptorPool(device->handle, commands->descriptor_pool, NULL);
    oc_scope_release(&commands->scope);
}

// Each job is a submission of its own, since a driver may merge the batches of one.
oc_status oc_vulkan_submit(oc_commands *base, oc_error *error) {
    vulkan_commands *commands = (vulkan_commands *)base;
    oc_status status = oc_vulkan_wait(base->device, error);
    int count = 0;
    for (int i = 0; i < commands->mirrored.count; i++)
        if (commands->mirrored.items[i]->memory->mirror_is_newer)
            commands->batch[count++] = commands->mirrored.items[i]->upload;
    for (int job = 0; job < commands->jobs.count && status == OC_OK; job++, count = 0) {
        commands->batch[count++] = commands->jobs.items[job];
        status = oc_vulkan_enqueue(device_of(commands), commands->batch, count,
                                   job == commands->jobs.count - 1, error);
    }
    for (int i = 0; i < commands->mirrored.count && status == OC_OK; i++)
        commands->mirrored.items[i]->memory->mirror_is_newer = false;
    return status;
}
