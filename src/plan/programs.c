// Each step gets a variant and a program. A built program may turn out to allow a smaller
// work-group than its device does; its step is then fitted to that and built again.
#include "plan/plan.h"
#include "plan/variant.h"

typedef OC_LIST(oc_program *) program_list;

static void choose_variant(oc_plan *plan, planned_step *planned) {
    const plan_advice *advice = &plan->advice;
    oc_variants variants = oc_list_variants(&plan->scope, plan->device, planned->step,
                                            planned->thread_limit, advice->choose);
    int chosen = advice->choose ? advice->choose(advice->context, planned->step, variants.items,
                                                 variants.count)
                                : 0;
    planned->variant = variants.items[chosen];
}

// Steps that differ only in their memory share a program.
static void find_program(oc_plan *plan, planned_step *planned, program_list *unbuilt) {
    const oc_storage *output = planned->step->bindings[0];
    if (planned->is_on_cpu) {
        placement_of(plan, output)->texture = oc_texture_layout(plan->device, output->layout, 1, 1);
        return;
    }
    oc_kernel_call call = oc_step_call(&plan->scope, planned->step);
    call.launch.variant = planned->variant;
    plan->scope.subject = oc_format(&plan->scope, "step \"%.200s\"", planned->step->name);
    for (int slot = 0; slot < oc_call_binding_count(&call); slot++) {
        const oc_storage *storage = planned->step->bindings[slot];
        texture_layout *texture = &placement_of(plan, storage)->texture;
        if (slot == 0)
            *texture =
                oc_texture_layout(plan->device, storage->layout, planned->variant.tile_pixels,
                                  planned->variant.tile_groups);
        else if (storage->is_constant || storage->is_input)
            *texture = oc_texture_layout(plan->device, storage->layout, 1, 1);
        oc_call_binding(&call, slot)->texture = *texture;
        oc_memory_check_shape(&plan->scope, plan->device, oc_memory_shape_of(storage, *texture));
    }
    plan->scope.subject = NULL;
    uint64_t key = oc_call_hash(&call);
    void **known = oc_map_place(&plan->scope, &plan->programs, &key, sizeof key);
    if (!*known) {
        *known = oc_program_create(&plan->scope, plan->device, &call);
        OC_PUSH(&plan->scope, *unbuilt, *known);
    }
    planned->program = *known;
}

// Returns whether the step needed another variant.
static bool refit(oc_plan *plan, planned_step *planned) {
    const oc_program *program = planned->program;
    if (planned->is_on_cpu || program->status == OC_OK)
        return false;
    if (program->thread_limit < 1 || program->thread_limit >= program->shader.threads)
        oc_throw(&plan->scope, program->status, "step \"%.200s\" (%s) does not build on %s: %s",
                 planned->step->name, program->call.kernel->name, plan->device->info.gpu,
                 program->log ? program->log : "out of memory");
    planned->thread_limit = program->thread_limit;
    choose_variant(plan, planned);
    return true;
}

void oc_plan_programs(oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++)
        choose_variant(plan, &plan->steps[i]);
    for (bool changed = true; changed;) {
        program_list unbuilt = {0};
        for (int i = 0; i < plan->info.steps; i++)
            find_program(plan, &plan->steps[i], &unbuilt);
        oc_programs_build(&plan->scope, plan->device, unbuilt.items, unbuilt.count);
        changed = false;
        for (int i = 0; i < plan->info.steps; i++)
            changed |= refit(plan, &plan->steps[i]);
    }
}
