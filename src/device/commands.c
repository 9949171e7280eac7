// Entering a device, and recording and running work on it.
#include "base/map.h"
#include "device/device.h"

oc_status oc_device_enter(oc_device *device, oc_error *error) {
    pthread_mutex_lock(&device->lock);
    bool outermost = device->entries++ == 0;
    return outermost && device->backend->enter ? device->backend->enter(device, error) : OC_OK;
}

void oc_device_leave(oc_device *device) {
    if (--device->entries == 0 && device->backend->leave)
        device->backend->leave(device);
    pthread_mutex_unlock(&device->lock);
}

oc_status oc_device_try(oc_device *device, oc_scope *scope, void (*body)(void *context),
                        void *context, oc_error *error) {
    oc_status status = oc_device_enter(device, error);
    if (status == OC_OK)
        status = oc_try(scope, body, context, error);
    oc_device_leave(device);
    return status;
}

// The latest dispatches that touched one memory; -1 for none.
typedef struct memory_history {
    int read;
    int written;
} memory_history;

static memory_history *history_of(oc_scope *scope, oc_map *histories, const void *memory) {
    void **place = oc_map_place(scope, histories, &memory, sizeof memory);
    if (!*place)
        *place = oc_copy(scope, &(memory_history){-1, -1}, sizeof(memory_history));
    return *place;
}

// The pieces of one step wait too: they are long, and Vulkan's validation cannot tell them apart.
static void find_hazards(oc_scope *scope, oc_dispatch *dispatches, int count) {
    oc_map histories = {0};
    for (int i = 0, last_wait = 0; i < count; i++) {
        oc_dispatch *dispatch = &dispatches[i];
        int bindings = oc_call_binding_count(&dispatch->program->call);
        memory_history *output = history_of(scope, &histories, dispatch->bindings[0]);
        dispatch->waits = output->read >= last_wait || output->written >= last_wait;
        output->written = i;
        for (int slot = 1; slot < bindings; slot++) {
            memory_history *input = history_of(scope, &histories, dispatch->bindings[slot]);
            dispatch->waits |= input->written >= last_wait;
            input->read = i;
        }
        if (dispatch->waits)
            last_wait = i;
    }
}

static void find_outputs(oc_scope *scope, oc_commands *commands) {
    oc_map seen = {0};
    commands->outputs = OC_NEW(scope, oc_memory *, commands->count);
    for (int i = 0; i < commands->count; i++) {
        oc_memory *memory = commands->dispatches[i].bindings[0];
        void **place = oc_map_place(scope, &seen, &memory, sizeof(oc_memory *));
        if (!*place && memory->use == OC_MEMORY_OUTPUT && !commands->dispatches[i].is_unread)
            commands->outputs[commands->output_count++] = memory;
        *place = memory;
    }
}

static void destroy_commands(void *resource) {
    oc_commands *commands = resource;
    commands->device->backend->destroy_commands(commands);
}

oc_commands *oc_commands_record(oc_scope *scope, oc_device *device, const oc_dispatch *dispatches,
                                int count) {
    int group_limit = device->info.limits.groups;
    for (int i = 0; i < count; i++)
        if (group_limit && dispatches[i].block_count > group_limit)
            oc_throw(scope, OC_UNSUPPORTED, "a dispatch has %d work-groups, and the limit is %d",
                     dispatches[i].block_count, group_limit);
    oc_commands *commands = oc_allocate(scope, 1, device->backend->commands_bytes);
    *commands = (oc_commands){.device = device,
                              .dispatches = oc_copy(scope, dispatches, count * sizeof *dispatches),
                              .count = count};
    find_hazards(scope, commands->dispatches, count);
    find_outputs(scope, commands);
    oc_defer(scope, destroy_commands, commands);
    oc_check(scope, device->backend->record(commands, scope->error));
    return commands;
}

oc_status oc_commands_submit(oc_commands *commands, oc_error *error) {
    return commands->device->backend->submit(commands, error);
}

oc_status oc_device_wait(oc_device *device, oc_error *error) {
    return device->backend->wait(device, error);
}
