// Which variant a step runs in: the fastest that its faults and the driver's crashes leave.
#include "base/numbers.h"
#include "device/trial.h"
#include "plan/plan.h"
#include "plan/search.h"

static int most_threads(const planned_step *planned) {
    static const int limits[] = {
        [RETREAT_SMALL_GROUP] = 64, [RETREAT_GATHER] = 64, [RETREAT_PLAIN] = 16};
    int limit = limits[planned->retreat];
    return limit && planned->thread_limit ? (int)oc_min(limit, planned->thread_limit)
                                          : limit + planned->thread_limit;
}

static bool is_left(const planned_step *planned, kernel_variant variant) {
    return (planned->retreat < RETREAT_GATHER ||
            (variant.slices == 1 && !variant.matrix.threads && !variant.blocks)) &&
           (planned->retreat < RETREAT_PLAIN ||
            variant.tile_pixels * variant.tile_groups * variant.unroll == 1);
}

void oc_note_fault(oc_plan *plan, planned_step *planned, oc_status status, const char *fault) {
    const oc_device_info *device = &plan->device->info;
    if (plan->is_strict)
        oc_throw(&plan->scope, status, "on %s (%s), step \"%.200s\" (%s) %s", device->gpu,
                 device->driver, planned->step->name, planned->step->call.kernel->name, fault);
    if (!planned->fault)
        planned->fault = oc_format(&plan->scope, "%s", fault);
}

bool oc_has_shown_fault(const oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++)
        if (plan->steps[i].fault)
            return true;
    return plan->is_serial;
}

// Null if there is none. The list is in the order of the estimate.
static const kernel_variant *pick(oc_plan *plan, oc_scope *scope, planned_step *planned,
                                  const oc_tuned_step *tuned, bool all) {
    oc_variants listed =
        oc_list_variants(scope, plan->device, planned->step, most_threads(planned), all);
    int count = 0;
    for (int i = 0; i < listed.count; i++) {
        const char *form = oc_form_of(planned->step->call.kernel, listed.items[i]);
        bool has_crashed = !plan->advice.forgets && oc_has_crashed_in(plan->device, form);
        if (has_crashed && i == 0)
            oc_note_fault(
                plan, planned, OC_DEVICE_FAILED,
                oc_format(scope,
                          "is of a form (%s) that was being tried when an earlier process died",
                          form));
        if (!has_crashed && is_left(planned, listed.items[i]))
            listed.items[count++] = listed.items[i];
    }
    const plan_advice *advice = &plan->advice;
    if (count == 0)
        return NULL;
    listed.count = count;
    int position = tuned ? oc_find_variant(listed, tuned->variant) : -1;
    planned->is_tuned = position >= 0;
    if (planned->is_tuned)
        return &listed.items[position];
    return &listed.items[advice->choose
                             ? advice->choose(advice->context, planned->step, listed.items, count)
                             : 0];
}

static void choose_variant(oc_plan *plan, planned_step *planned) {
    const oc_kernel *kernel = planned->step->call.kernel;
    oc_language language = plan->device->backend->language;
    planned->is_on_cpu = planned->retreat == RETREAT_TO_CPU ||
                         (!kernel->path && language != OC_LANGUAGE_HOST) ||
                         (kernel->surroundings && language == OC_LANGUAGE_OPENACC);
    if (planned->is_on_cpu && plan->is_strict)
        oc_throw(&plan->scope, OC_UNSUPPORTED,
                 "step \"%.200s\" (%s) runs only on the CPU, which strict mode forbids",
                 planned->step->name, kernel->name);
    if (planned->is_on_cpu)
        return;
    oc_scope *scope = oc_subscope(&plan->scope);
    const oc_tuned_step *tuned =
        oc_find_tuning(&plan->tunings, oc_step_signature(scope, planned->step));
    const kernel_variant *chosen =
        plan->advice.choose || tuned ? NULL : pick(plan, scope, planned, NULL, false);
    chosen = chosen ? chosen : pick(plan, scope, planned, tuned, true);
    planned->wants_textures =
        tuned ? tuned->wants_textures : oc_family_of(&plan->device->info)->likes_textures;
    planned->is_on_cpu = !chosen;
    planned->variant = chosen ? *chosen : (kernel_variant){0};
    oc_scope_release(scope);
}

// From the last step back, since what the CPU reads must be written in row-major order.
void oc_choose_variants(oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++)
        plan->steps[i].step->bindings[0]->is_read_back = false;
    for (int i = plan->info.steps - 1; i >= 0; i--) {
        planned_step *planned = &plan->steps[i];
        const oc_step *step = planned->step;
        if (!planned->program || planned->program->status != OC_OK ||
            planned->retreat == RETREAT_TO_CPU || step->bindings[0]->is_read_back)
            choose_variant(plan, planned);
        for (int slot = 1; planned->is_on_cpu && slot < oc_call_binding_count(&step->call); slot++)
            step->bindings[slot]->is_read_back = true;
    }
}
