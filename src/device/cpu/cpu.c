// The cpu device: the reference device's memory and programs, with micro-kernels.
#include "device/cpu/cpu.h"

#include "device/cpu/team.h"
#include "device/host/host.h"
#include "simd/sets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct cpu_device {
    oc_device base;
    int set;
} cpu_device;

typedef struct cpu_commands {
    oc_commands base;
    oc_scope scope;
    oc_team *team;
} cpu_commands;

static oc_status choose_set(int *set, oc_error *error) {
    const char *wanted = getenv("OCELLUS_CPU_SET");
    int best = *set = oc_best_set();
    if (!wanted || !*wanted)
        return OC_OK;
    for (*set = 0; *set <= best; ++*set)
        if (!strcmp(wanted, oc_set_name(*set)))
            return OC_OK;
    oc_error why;
    oc_fail(&why, OC_NO_DEVICE, "OCELLUS_CPU_SET is \"%.40s\", and this processor has", wanted);
    for (int i = 0; i <= best; i++)
        oc_fail(&why, OC_NO_DEVICE, "%s%s %s", why.message, i ? "," : "", oc_set_name(i));
    return oc_fail(error, OC_NO_DEVICE, "%s", why.message);
}

static oc_status open_cpu(oc_device *device, int index, int *count, oc_error *error) {
    int *set = &((cpu_device *)device)->set;
    oc_status status = oc_reference_backend.open(device, index, count, error);
    if (status == OC_OK)
        status = choose_set(set, error);
    if (status == OC_OK)
        snprintf(device->info.api, sizeof device->info.api, "%s", oc_set_name(*set));
    return status;
}

static void prepare_jobs(void *context) {
    cpu_commands *commands = context;
    oc_scope *scope = &commands->scope;
    const cpu_device *device = (const cpu_device *)commands->base.device;
    OC_LIST(oc_job *) jobs = {0};
    for (int i = 0; i < commands->base.count; i++) {
        const oc_dispatch *dispatch = &commands->base.dispatches[i];
        if (dispatch->first_block > 0)
            continue; // nothing stops a long job here, so a step runs whole
        oc_job_request request = {scope, oc_host_bind(scope, dispatch), 0, false};
        for (int slot = 1; slot < oc_call_binding_count(request.call); slot++)
            request.settled |= (unsigned)(dispatch->bindings[slot]->use == OC_MEMORY_CONSTANT)
                               << slot;
        OC_PUSH(scope, jobs, oc_prepare_job(&request, device->set));
    }
    commands->team = oc_form_team(scope, device->base.threads, jobs.items, jobs.count);
}

static oc_status record(oc_commands *commands, oc_error *error) {
    return oc_try(&((cpu_commands *)commands)->scope, prepare_jobs, commands, error);
}

static void destroy_commands(oc_commands *commands) {
    oc_scope_release(&((cpu_commands *)commands)->scope);
}

static oc_status submit(oc_commands *commands, oc_error *error) {
    (void)error;
    oc_run_team(((cpu_commands *)commands)->team);
    return OC_OK;
}

const oc_backend oc_cpu_backend = {
    .name = "cpu",
    .device_bytes = sizeof(cpu_device),
    .commands_bytes = sizeof(cpu_commands),
    .open = open_cpu,
    .record = record,
    .destroy_commands = destroy_commands,
    .submit = submit,
    OC_HOST_ENTRIES,
};
