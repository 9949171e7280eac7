// Each step gets a program. A built program may turn out to allow a smaller work-group than its
// device does, or may fail; its step then takes another variant and is built again.
#include "device/trial.h"
#include "plan/plan.h"

#include <string.h>

typedef OC_LIST(oc_program *) program_list;

static void lay_out_targets(oc_plan *plan, const planned_step *planned) {
    for (int slot = 0; slot < oc_call_binding_count(&planned->step->call); slot++) {
        const oc_storage *storage = planned->step->bindings[slot];
        bool is_tiled = slot == 0 && !planned->is_on_cpu;
        if (slot == 0 || storage->is_constant || storage->is_input)
            placement_of(plan, storage)->texture = oc_texture_layout(
                plan->device, storage, is_tiled ? planned->variant.tile_pixels : 1,
                is_tiled ? planned->variant.tile_groups : 1);
    }
}

// Steps that differ only in their memory share a program.
static void find_program(oc_plan *plan, oc_scope *scratch, planned_step *planned,
                         device_features features, program_list *unbuilt) {
    if (oc_uses_textures(plan->device))
        lay_out_targets(plan, planned);
    if (planned->is_on_cpu)
        return;
    oc_kernel_call call = oc_step_call(scratch, planned->step);
    call.launch.variant = planned->variant;
    call.launch.features = features;
    plan->scope.subject = oc_format(scratch, "step \"%.200s\"", planned->step->name);
    for (int slot = 0; slot < oc_call_binding_count(&call); slot++) {
        const oc_storage *storage = planned->step->bindings[slot];
        texture_layout texture = placement_of(plan, storage)->texture;
        oc_call_binding(&call, slot)->texture = texture;
        oc_memory_check_shape(&plan->scope, plan->device, oc_memory_shape_of(storage, texture));
    }
    plan->scope.subject = NULL;
    uint64_t key = oc_call_hash(&call);
    void **known = oc_map_place(&plan->scope, &plan->programs, &key, sizeof key);
    if (!*known) {
        *known = oc_program_reserve(&plan->scope, plan->device, &call);
        OC_PUSH(&plan->scope, *unbuilt, *known);
    }
    planned->program = *known;
}

static const char *form_of(const oc_program *program) {
    return oc_form_of(program->call.kernel, program->call.launch.variant);
}

// One form at a time, so that a crash is laid to the right one.
static void build_by_form(oc_plan *plan, program_list unbuilt) {
    for (int first = 0, end = 0; first < unbuilt.count; first = end) {
        const char *form = form_of(unbuilt.items[first]);
        for (int i = first; i < unbuilt.count; i++) {
            oc_program *program = unbuilt.items[i];
            if (strcmp(form_of(program), form) != 0)
                continue;
            unbuilt.items[i] = unbuilt.items[end];
            unbuilt.items[end++] = program;
        }
        oc_begin_trial(&plan->scope, plan->device, form);
        oc_programs_build(&plan->scope, plan->device, unbuilt.items + first, end - first);
        oc_end_trial(plan->device);
    }
}

// A lost device builds nothing, and that must not be remembered as a fault of its compiler.
static void require_live_device(oc_plan *plan) {
    oc_error why;
    oc_device_wait(plan->device, NULL); // takes the errors that are left
    if (oc_device_wait(plan->device, &why) != OC_OK)
        oc_throw(&plan->scope, why.status, "%s was lost: %s", plan->device->info.gpu, why.message);
}

// Returns whether the step needs another variant.
static bool retreats(oc_plan *plan, planned_step *planned) {
    const oc_program *program = planned->program;
    if (planned->is_on_cpu || program->status == OC_OK)
        return false;
    const char *log = program->log ? program->log : "out of memory";
    bool is_too_wide = program->thread_limit > 0 && program->thread_limit < program->shader.threads;
    bool is_drivers_fault =
        program->status == OC_DEVICE_FAILED || program->status == OC_WRONG_RESULT;
    if (is_drivers_fault) {
        require_live_device(plan);
        planned->failed_program = planned->failed_program ? planned->failed_program : program;
        oc_note_fault(
            plan, planned, program->status,
            oc_format(&plan->scope, program->was_launched ? "%s" : "does not build: %s", log));
    } else if (!is_too_wide) {
        oc_throw(&plan->scope, program->status, "step \"%.200s\" (%s) does not fit %s: %s",
                 planned->step->name, program->call.kernel->name, plan->device->info.gpu, log);
    }
    if (is_too_wide)
        planned->thread_limit = program->thread_limit;
    else
        planned->retreat++;
    return true;
}

void oc_plan_programs(oc_plan *plan) {
    for (;;) {
        program_list unbuilt = {0};
        device_features features =
            oc_has_shown_fault(plan) ? (device_features){0} : plan->device->features;
        oc_choose_textures(plan);
        oc_scope *scratch = oc_subscope(&plan->scope);
        for (int i = 0; i < plan->info.steps; i++)
            find_program(plan, scratch, &plan->steps[i], features, &unbuilt);
        oc_scope_release(scratch);
        oc_programs_compile(&plan->scope, plan->device, unbuilt.items, unbuilt.count);
        for (int i = 0; plan->takes_binaries && i < unbuilt.count; i++)
            oc_program_fetch(&plan->scope, unbuilt.items[i]);
        if (plan->is_recalled)
            oc_programs_build(&plan->scope, plan->device, unbuilt.items, unbuilt.count);
        else
            build_by_form(plan, unbuilt);
        bool changed = false;
        for (int i = 0; i < plan->info.steps; i++)
            changed |= retreats(plan, &plan->steps[i]);
        if (!changed)
            return;
        oc_choose_variants(plan);
    }
}
