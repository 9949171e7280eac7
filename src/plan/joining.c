// Joins pairs of steps where one program is estimated to beat two. The joined step repeats work for
// each tile of output channels, so it wins where steps are small or have few outputs.
#include "ops/conv/conv.h"
#include "passes/passes.h"
#include "plan/plan.h"
#include "plan/variant.h"

static double least_cycles(oc_scope *scope, const oc_device *device, const oc_step *step) {
    return oc_estimate_cycles(&device->info, step,
                              oc_list_variants(scope, device, step, 0, false).items[0]);
}

void oc_join_steps(oc_plan *plan) {
    oc_builder *builder = plan->builder;
    const oc_device *device = plan->device;
    if (device->backend->language == OC_LANGUAGE_HOST || oc_uses_textures(device))
        return;
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = builder->steps.items[i];
        oc_step joined;
        if (!oc_join_pointwise(builder, step, &joined))
            continue;
        oc_scope *scope = oc_subscope(&plan->scope);
        if (least_cycles(scope, device, &joined) <
            least_cycles(scope, device, step->bindings[1]->producer) +
                least_cycles(scope, device, step))
            *step = joined;
        oc_scope_release(scope);
    }
    oc_prune_steps(builder);
}
