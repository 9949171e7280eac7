// The cpu device: the reference device's memory and programs, with micro-kernels.
#include "device/cpu/cpu.h"

#include "device/cpu/chain.h"
#include "device/cpu/team.h"
#include "device/host/host.h"
#include "simd/sets.h"

#include <stdio.h>

// A call's tensor whose memory may be lent.
typedef struct movable {
    tensor *bound;
    const oc_host_memory *memory;
} movable;

enum {
    MOST_SHARED_ROWS = 10 // one in this many
};

typedef struct cpu_commands {
    oc_commands base;
    oc_scope scope;
    oc_team *team;
    OC_LIST(movable) movables;
} cpu_commands;

static oc_status open_cpu(oc_device *device, int index, int *count, oc_error *error) {
    oc_status status = oc_host_open(device, index, count, error);
    snprintf(device->info.api, sizeof device->info.api, "%s", oc_set_name(device->cpu_set));
    return status;
}

static void follow_or_pin(cpu_commands *commands, const oc_job *job, const oc_dispatch *dispatch) {
    for (int slot = 0; slot < oc_call_binding_count(job->call); slot++) {
        oc_host_memory *memory = (oc_host_memory *)dispatch->bindings[slot];
        if (!job->follows_memory && !(slot == 0 && job->is_over_pixels))
            memory->is_pinned = true;
        else if (memory->base.use == OC_MEMORY_INPUT || memory->base.use == OC_MEMORY_OUTPUT)
            OC_PUSH(&commands->scope, commands->movables,
                    (movable){oc_call_binding((oc_kernel_call *)job->call, slot), memory});
    }
}

// Fetching rows from another core is slow, and a depthwise window has too little arithmetic to hide
// that. Where many rows would be shared, it and the job that feeds it divide the groups instead.
static void divide_alike(oc_job *feeder, oc_job *job, int threads) {
    const tensor *input = job->call->params;
    if (job->keeps_groups && feeder->is_over_pixels && job->grid.groups >= 4 * threads &&
        feeder->call->launch.output.memory.address == input->memory.address &&
        (job->shares_groups ||
         (int64_t)(job->reach.size - job->reach.stride) * threads * MOST_SHARED_ROWS >
             (int64_t)job->grid.rows * job->reach.stride))
        feeder->shares_groups = job->shares_groups = true;
}

static void prepare_jobs(void *context) {
    cpu_commands *commands = context;
    oc_scope *scope = &commands->scope;
    const oc_device *device = commands->base.device;
    OC_LIST(oc_job *) jobs = {0};
    OC_LIST(const oc_dispatch *) steps = {0};
    for (int i = 0; i < commands->base.count; i++) {
        const oc_dispatch *dispatch = &commands->base.dispatches[i];
        if (dispatch->first_block > 0)
            continue; // nothing stops a long job here, so a step runs whole
        oc_job_request request = {scope, oc_host_bind(scope, dispatch), 0, false};
        for (int slot = 1; slot < oc_call_binding_count(request.call); slot++)
            request.settled |= (unsigned)(dispatch->bindings[slot]->use == OC_MEMORY_CONSTANT)
                               << slot;
        OC_PUSH(scope, jobs, oc_prepare_job(&request, device->cpu_set));
        OC_PUSH(scope, steps, dispatch);
        follow_or_pin(commands, jobs.items[jobs.count - 1], dispatch);
    }
    int count = 0;
    for (int i = 0, taken; i < jobs.count; i += taken)
        jobs.items[count++] =
            oc_chain_jobs(scope, jobs.items + i, steps.items + i, jobs.count - i, &taken);
    for (int i = 1; i < count; i++)
        divide_alike(jobs.items[i - 1], jobs.items[i], device->cores.threads);
    commands->team = oc_form_team(scope, device->threads, jobs.items, count);
}

static oc_status record(oc_commands *commands, oc_error *error) {
    return oc_try(&((cpu_commands *)commands)->scope, prepare_jobs, commands, error);
}

static void destroy_commands(oc_commands *commands) {
    oc_scope_release(&((cpu_commands *)commands)->scope);
}

static oc_status submit(oc_commands *commands, oc_error *error) {
    (void)error;
    oc_leave_little_core(&commands->device->cores);
    const cpu_commands *own = (cpu_commands *)commands;
    for (int i = 0; i < own->movables.count; i++)
        own->movables.items[i].bound->memory.address = own->movables.items[i].memory->bytes;
    oc_run_team(own->team);
    return OC_OK;
}

const oc_backend oc_cpu_backend = {
    .name = "cpu",
    .chains_dispatches = true,
    .has_micro_kernels = true,
    .commands_bytes = sizeof(cpu_commands),
    .open = open_cpu,
    .record = record,
    .destroy_commands = destroy_commands,
    .submit = submit,
    OC_HOST_ENTRIES,
};
