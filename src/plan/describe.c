// What a plan tells of itself.
#include "ops/elementwise/elementwise.h"
#include "plan/plan.h"
#include "plan/variant.h"

static const char *kernel_text(oc_scope *scope, const oc_kernel_call *call) {
    oc_text text = {0};
    oc_append(scope, &text, "%s", call->kernel->name);
    for (int i = 0; i < call->launch.stage_count; i++)
        oc_append(scope, &text, "+%s", oc_operation_name(scope, call->launch.stages[i].operation));
    return text.chars;
}

static const char *variant_text(oc_scope *scope, kernel_variant variant) {
    oc_text text = {0};
    oc_append(scope, &text, "tile %dx%d, group %dx%d", variant.tile_pixels, variant.tile_groups,
              variant.pixel_threads, variant.group_threads);
    if (variant.slices > 1)
        oc_append(scope, &text, ", split %d", variant.slices);
    if (variant.unroll > 1)
        oc_append(scope, &text, ", unroll %d", variant.unroll);
    return text.chars;
}

// A driver may round a half either way, by up to 2^-10 of it. Such errors add up like a random
// walk, so the hundred or so roundings on a path through a deep network reach ten times that.
// Floats are 2^13 times finer, but their sums are long, and differ in order between devices.
static double tolerance_of(const oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        for (int slot = 0; slot < oc_call_binding_count(&step->call); slot++)
            if (step->bindings[slot]->format == FORMAT_HALF)
                return 1e-2;
    }
    return 1e-4;
}

void oc_describe_steps(oc_plan *plan) {
    plan->info.tolerance = tolerance_of(plan);
    oc_map programs = {0};
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        const void *program = planned->program;
        if (!planned->is_on_cpu)
            oc_map_place(&plan->scope, &programs, &program, sizeof program);
        planned->info = (oc_step_info){
            .name = planned->step->name,
            .kernel = kernel_text(&plan->scope, &planned->step->call),
            .variant =
                planned->is_on_cpu ? "on the CPU" : variant_text(&plan->scope, planned->variant),
            .source = planned->is_on_cpu ? NULL : planned->program->shader.code,
            .source_bytes = planned->program->shader.code_bytes,
            .source_is_binary = planned->program->device->backend->language == OC_LANGUAGE_SPIRV,
            .output_count = oc_storage_count(planned->step->bindings[0]),
            .work = oc_step_work(planned->step)};
    }
    plan->info.programs = (int)programs.count;
}

const oc_plan_info *oc_plan_describe(const oc_plan *plan) {
    return &plan->info;
}

const oc_step_info *oc_plan_step(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->info.steps ? &plan->steps[index].info : NULL;
}

const oc_tensor *oc_plan_input(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->input_count ? &plan->inputs[index].tensor : NULL;
}

const oc_tensor *oc_plan_output(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->output_count ? &plan->outputs[index].tensor : NULL;
}

const oc_photo_params *oc_plan_photo(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->input_count ? plan->inputs[index].photo : NULL;
}
