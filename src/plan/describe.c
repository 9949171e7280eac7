// What a plan tells of itself.
#include "kernel/operation_codes.kernel.h"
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

static bool ends_in_exponential(const oc_step *step) {
    bool has_one = step->traits.takes_exponential;
    for (int i = 0; i < step->call.launch.stage_count; i++) {
        int operation = step->call.launch.stages[i].operation;
        has_one |= operation == OP_EXP || operation == OP_SIGMOID;
    }
    return has_one && (step->bindings[0]->is_output || step->bindings[0]->stays_wide);
}

// A driver may round a half either way, by up to 2^-10 of it. Such errors add up like a random
// walk, so the hundred or so roundings on a path through a deep network reach ten times that. A
// final sigmoid or softmax turns the absolute error of a logit, whose size is about ten, into the
// relative error of a score. Floats are 2^13 times finer, but sums differ in order between devices.
static double tolerance_of(const oc_plan *plan) {
    bool has_halves = false;
    bool has_scores = false;
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        has_scores |= ends_in_exponential(step);
        for (int slot = 0; slot < oc_call_binding_count(&step->call); slot++)
            has_halves |= step->bindings[slot]->format == FORMAT_HALF;
    }
    return !has_halves ? 1e-4 : has_scores ? 1e-1 : 1e-2;
}

static bool jumps(const oc_step *step) {
    bool has_jump = !oc_is_float(step->bindings[0]->type) || step->traits.may_jump;
    for (int i = 0; i < step->call.launch.stage_count; i++) {
        int operation = step->call.launch.stages[i].operation;
        has_jump |= operation >= OP_TO_INT || operation == OP_ROUND || operation == OP_FLOOR ||
                    operation == OP_CEILING || operation == OP_SIGN;
    }
    return has_jump;
}

static const char *placing_text(oc_scope *scope, const planned_step *planned) {
    if (planned->is_on_cpu)
        return "on the CPU";
    const oc_program *program = planned->program;
    return oc_format(scope, "%s%s%s%s", oc_variant_text(scope, planned->variant),
                     program && program->shader.shuffles ? ", subgroups" : "",
                     program && program->shader.has_byte_dots ? ", byte dots" : "",
                     program && program->call.launch.output.texture.has_lanes ? ", textures" : "");
}

const char *oc_plan_notice(oc_plan *plan) {
    oc_scope *scope = &plan->scope;
    const planned_step *first = NULL;
    int others = 0;
    for (int i = 0; i < plan->info.steps; i++) {
        others += first && plan->steps[i].fault;
        first = first || !plan->steps[i].fault ? first : &plan->steps[i];
    }
    if (!first && !plan->is_serial)
        return NULL;
    oc_text text = {0};
    oc_append(scope, &text, "on %s (%s), ", plan->device->info.gpu, plan->device->info.driver);
    if (first)
        oc_append(scope, &text, "step \"%.200s\" (%s) %s; it now runs %s%s", first->step->name,
                  first->step->call.kernel->name, first->fault, first->is_on_cpu ? "" : "as ",
                  placing_text(scope, first));
    if (others)
        oc_append(scope, &text, ", and %d more step%s moved too", others,
                  others == 1 ? " was" : "s were");
    if (plan->is_serial && plan->info.cpu_steps < plan->info.steps)
        oc_append(scope, &text,
                  "%ssteps give other results when they are submitted together, so each is now "
                  "waited for",
                  first ? ". Also, " : "");
    return text.chars;
}

void oc_describe_steps(oc_plan *plan) {
    plan->info.tolerance = tolerance_of(plan);
    oc_map programs = {0};
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        const void *program = planned->program;
        if (!planned->is_on_cpu)
            oc_map_place(&plan->scope, &programs, &program, sizeof program);
        plan->info.tuned_steps += planned->is_tuned && !planned->is_on_cpu;
        plan->info.has_jumps |= jumps(planned->step);
        oc_shader shader = planned->is_on_cpu ? (oc_shader){0} : planned->program->shader;
        planned->info =
            (oc_step_info){.name = planned->step->name,
                           .kernel = kernel_text(&plan->scope, &planned->step->call),
                           .variant = placing_text(&plan->scope, planned),
                           .fault = planned->fault,
                           .source = shader.code,
                           .source_bytes = shader.code_bytes,
                           .source_is_binary = plan->device->backend->language == OC_LANGUAGE_SPIRV,
                           .output_count = oc_storage_count(planned->step->bindings[0]),
                           .work = oc_step_work(planned->step)};
    }
    plan->info.notice = oc_plan_notice(plan);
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

bool oc_plan_input_decides_shapes(const oc_plan *plan, int index) {
    return oc_plan_input(plan, index) && plan->inputs[index].planned_values;
}

const oc_tensor *oc_plan_output(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->output_count ? &plan->outputs[index].tensor : NULL;
}

const oc_photo_params *oc_plan_photo(const oc_plan *plan, int index) {
    return index >= 0 && index < plan->input_count ? plan->inputs[index].photo : NULL;
}

const oc_photo_frame *oc_plan_photo_frame(const oc_plan *plan, int index) {
    return oc_plan_photo(plan, index) ? &plan->inputs[index].frame : NULL;
}
