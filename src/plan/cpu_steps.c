// Steps that a GPU's plan leaves to the CPU: those with no kernel text, and those that the driver
// cannot run. Their tensors cross over in row-major order.
#include "device/cpu/team.h"
#include "device/host/host.h"
#include "plan/plan.h"

#include <string.h>

oc_kernel_call oc_host_call(oc_scope *scope, const oc_step *step) {
    oc_kernel_call call = oc_step_call(scope, step);
    bool has_tiles = step->traits.pixel_loads > 0;
    call.launch.variant =
        oc_host_variant(call.launch.output.layout, has_tiles ? 4 : 1,
                        has_tiles && step->traits.group_multiple % 2 == 0 ? 2 : 1);
    return call;
}

static void give_host_copy(oc_plan *plan, oc_builder *builder, oc_storage *storage) {
    placement *place = placement_of(plan, storage);
    if (place->host)
        return;
    place->host = oc_allocate(&plan->scope, oc_storage_bytes(storage), 1);
    if (storage->is_constant) {
        oc_scope *scratch = oc_subscope(&plan->scope);
        memcpy(place->host, oc_evaluate(builder, storage, scratch), oc_storage_bytes(storage));
        oc_scope_release(scratch);
    }
}

void oc_plan_cpu_steps(oc_plan *plan, oc_builder *builder) {
    plan->info.cpu_steps = 0;
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        plan->info.cpu_steps += planned->is_on_cpu;
        if (!planned->is_on_cpu || planned->team)
            continue;
        oc_kernel_call call = oc_host_call(&plan->scope, planned->step);
        oc_job_request request = {.scope = &plan->scope};
        for (int slot = 0; slot < oc_call_binding_count(&call); slot++) {
            oc_storage *storage = planned->step->bindings[slot];
            give_host_copy(plan, builder, storage);
            oc_call_binding(&call, slot)->memory.address = placement_of(plan, storage)->host;
            request.settled |= (unsigned)storage->is_constant << slot;
        }
        request.call = oc_copy(&plan->scope, &call, sizeof call);
        planned->team = oc_team_for(&request, plan->device->cpu_set, plan->device->threads);
    }
}

oc_status oc_run_cpu_step(const oc_plan *plan, const planned_step *planned, oc_error *error) {
    const oc_kernel_call *call = &planned->step->call;
    oc_storage *const *bindings = planned->step->bindings;
    oc_status status = OC_OK;
    for (int slot = 1; slot < oc_call_binding_count(call) && status == OC_OK; slot++) {
        const placement *input = placement_of(plan, bindings[slot]);
        if (input->is_written_on_device)
            status =
                oc_memory_read(input->memory, input->host, oc_storage_bytes(bindings[slot]), error);
    }
    if (status != OC_OK)
        return status;
    oc_run_team(planned->team);
    const placement *output = placement_of(plan, bindings[0]);
    return output->memory
               ? oc_memory_write(output->memory, output->host, oc_storage_bytes(bindings[0]), error)
               : OC_OK;
}
