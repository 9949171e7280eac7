// The openacc device. Tensors and jobs stay in the device's memory.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/openacc/module.h"
#include "device/openacc/openacc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct openacc_device {
    oc_device base;
    void *library;
    const openacc_module *module;
    openacc_choice choice;
    openacc_choice previous; // between enter and leave
} openacc_device;

typedef struct openacc_memory {
    oc_memory base;
    void *address; // on the device
} openacc_memory;

typedef struct openacc_program {
    oc_program base;
    openacc_kernel *kernel;
} openacc_program;

typedef struct openacc_commands {
    oc_commands base;
    void *jobs; // on the device
    openacc_start *starts;
} openacc_commands;

typedef struct opening {
    oc_scope scope;
    openacc_device *device;
    int index;
} opening;

typedef struct recording {
    oc_scope scope;
    openacc_commands *commands;
} recording;

kernel_variant oc_openacc_variant(tensor_layout layout) {
    int across = (int)oc_min((int64_t)layout.outer * layout.inner, OPENACC_LANES);
    return (kernel_variant){.tile_pixels = 1,
                            .tile_groups = 1,
                            .pixel_threads = across,
                            .group_threads = OPENACC_LANES / across,
                            .slices = 1,
                            .unroll = 1};
}

static const openacc_module *module_of(const oc_device *device) {
    return ((const openacc_device *)device)->module;
}

static void load(void *context) {
    opening *request = context;
    request->device->library = oc_openacc_load(&request->scope, request->index);
}

static oc_status open_device(oc_device *base, int index, int *count, oc_error *error) {
    openacc_device *device = (openacc_device *)base;
    opening request = {.device = device, .index = index};
    oc_status status = oc_try(&request.scope, load, &request, error);
    oc_scope_release(&request.scope);
    if (status != OC_OK)
        return status;
    device->module = dlsym(device->library, "oc_openacc_module");
    *count = device->module->open(index, &device->choice, &base->info);
    return index < *count ? OC_OK : oc_fail_device_number(*count, error);
}

static void close_device(oc_device *device) {
    (void)device;
}

static oc_status enter(oc_device *base, oc_error *error) {
    (void)error;
    openacc_device *device = (openacc_device *)base;
    device->previous = device->module->select(device->choice);
    return OC_OK;
}

static void leave(oc_device *base) {
    module_of(base)->select(((openacc_device *)base)->previous);
}

static oc_status allocate(oc_device *device, size_t bytes, void **address, oc_error *error) {
    *address = module_of(device)->allocate(bytes);
    return *address ? OC_OK
                    : oc_fail(error, OC_OUT_OF_MEMORY, "%s has no room for %zu bytes",
                              device->info.gpu, bytes);
}

static oc_status create_memory(oc_memory *memory, oc_error *error) {
    return allocate(memory->device, memory->shape.bytes, &((openacc_memory *)memory)->address,
                    error);
}

static void destroy_memory(oc_memory *memory) {
    module_of(memory->device)->release(((openacc_memory *)memory)->address);
}

static oc_status write_memory(oc_memory *memory, const void *data, size_t bytes, oc_error *error) {
    (void)error;
    module_of(memory->device)->write(((openacc_memory *)memory)->address, data, bytes);
    return OC_OK;
}

static oc_status read_memory(oc_memory *memory, void *data, size_t bytes, oc_error *error) {
    (void)error;
    module_of(memory->device)->read(((openacc_memory *)memory)->address, data, bytes);
    return OC_OK;
}

static void find_kernel(openacc_device *device, openacc_program *program) {
    const oc_kernel_call *call = &program->base.call;
    const kernel_variant *variant = &call->launch.variant;
    char symbol[128];
    snprintf(symbol, sizeof symbol, "oc_kernel_%s", call->kernel->name);
    if (call->kernel->path && !call->kernel->text)
        program->kernel = (openacc_kernel *)dlsym(device->library, symbol);
    if (!program->kernel)
        oc_program_fail(&program->base, OC_UNSUPPORTED,
                        "OpenACC runs only the kernels that were built into its module");
    else if (variant->tile_pixels * variant->tile_groups * variant->slices * variant->unroll != 1)
        oc_program_fail(&program->base, OC_UNSUPPORTED, "OpenACC runs only 1x1 tiles");
}

static void build_programs(oc_device *device, oc_program *const *programs, int count) {
    for (int i = 0; i < count; i++)
        find_kernel((openacc_device *)device, (openacc_program *)programs[i]);
}

static void destroy_program(oc_program *program) {
    (void)program;
}

static size_t job_bytes(const oc_dispatch *dispatch) {
    int64_t bytes = (int64_t)(sizeof(openacc_job) + dispatch->program->call.params_bytes);
    return oc_round_up(bytes, _Alignof(openacc_job));
}

static void fill_job(openacc_job *job, const oc_dispatch *dispatch) {
    oc_kernel_call call = dispatch->program->call;
    call.params = memcpy(job + 1, call.params, call.params_bytes);
    for (int slot = 0; slot < oc_call_binding_count(&call); slot++)
        oc_call_binding(&call, slot)->memory.address =
            ((openacc_memory *)dispatch->bindings[slot])->address;
    *job = (openacc_job){call.launch, dispatch->first_block, dispatch->block_count,
                         (int)job_bytes(dispatch)};
}

static void upload_jobs(void *context) {
    oc_scope *scope = &((recording *)context)->scope;
    openacc_commands *commands = ((recording *)context)->commands;
    const oc_dispatch *dispatches = commands->base.dispatches;
    size_t bytes = 0;
    for (int i = 0; i < commands->base.count; i++)
        bytes += job_bytes(&dispatches[i]);
    char *jobs = oc_allocate(scope, bytes, 1);
    commands->starts = calloc(commands->base.count, sizeof(openacc_start));
    if (!commands->starts)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    char *job = jobs;
    for (int i = 0; i < commands->base.count; i++) {
        const openacc_program *program = (const openacc_program *)dispatches[i].program;
        commands->starts[i] = (openacc_start){program->kernel, dispatches[i].block_count};
        fill_job((openacc_job *)job, &dispatches[i]);
        job += job_bytes(&dispatches[i]);
    }
    oc_check(scope, allocate(commands->base.device, bytes, &commands->jobs, scope->error));
    module_of(commands->base.device)->write(commands->jobs, jobs, bytes);
}

static oc_status record(oc_commands *commands, oc_error *error) {
    recording list = {.commands = (openacc_commands *)commands};
    oc_status status = commands->count ? oc_try(&list.scope, upload_jobs, &list, error) : OC_OK;
    oc_scope_release(&list.scope);
    return status;
}

static void destroy_commands(oc_commands *commands) {
    module_of(commands->device)->release(((openacc_commands *)commands)->jobs);
    free(((openacc_commands *)commands)->starts);
}

static oc_status submit(oc_commands *base, oc_error *error) {
    (void)error;
    const openacc_commands *commands = (const openacc_commands *)base;
    module_of(base->device)->submit(commands->jobs, commands->starts, base->count);
    return OC_OK;
}

static oc_status wait_for_queue(oc_device *device, oc_error *error) {
    (void)error;
    module_of(device)->wait();
    return OC_OK;
}

const oc_backend oc_openacc_backend = {
    .name = "openacc",
    .language = OC_LANGUAGE_OPENACC,
    .device_bytes = sizeof(openacc_device),
    .memory_bytes = sizeof(openacc_memory),
    .program_bytes = sizeof(openacc_program),
    .commands_bytes = sizeof(openacc_commands),
    .open = open_device,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .create_memory = create_memory,
    .destroy_memory = destroy_memory,
    .write_memory = write_memory,
    .read_memory = read_memory,
    .build_programs = build_programs,
    .destroy_program = destroy_program,
    .record = record,
    .destroy_commands = destroy_commands,
    .submit = submit,
    .wait = wait_for_queue,
};
