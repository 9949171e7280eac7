// Rewrites that pay on some devices and sizes only, and so go by the estimate: a 1x1 convolution
// joined with the step before it, Winograd's method for a 3x3 one, and a norm in one step.
#include "ops/conv/conv.h"
#include "ops/reduce/reduce.h"
#include "passes/passes.h"
#include "plan/plan.h"
#include "plan/variant.h"

// Winograd's method also takes more memory and more programs, so it must win clearly.
static const double winograd_share = 0.75;

static kernel_variant best_variant(oc_plan *plan, const oc_step *step) {
    oc_scope *scope = oc_subscope(&plan->scope);
    kernel_variant best = oc_list_variants(scope, plan->device, step, 0, false).items[0];
    oc_scope_release(scope);
    return best;
}

static double least_cycles(oc_plan *plan, const oc_step *step) {
    return oc_estimate_cycles(&plan->device->info, step, best_variant(plan, step));
}

// Of the step and of as many more on the way to its first input.
static double chain_cycles(oc_plan *plan, const oc_step *step, int more) {
    return least_cycles(plan, step) +
           (more ? chain_cycles(plan, step->bindings[1]->producer, more - 1) : 0);
}

static void rewrite_step(oc_plan *plan, oc_step *step) {
    const oc_device_info *info = &plan->device->info;
    oc_step other;
    // The estimate is of a GPU, and says little of a driver that runs on the CPU.
    bool is_gpu = info->is_gpu || info->profile[0];
    if (oc_join_pointwise(plan->builder, step, &other)) {
        if (least_cycles(plan, &other) < chain_cycles(plan, step, 1))
            *step = other;
    } else if (is_gpu && oc_join_rows(plan->builder, step, &other)) {
        if (best_variant(plan, &other).blocks)
            *step = other;
    } else if (is_gpu &&
               oc_split_by_winograd(plan->builder, step, info->limits.buffer_bytes, &other)) {
        if (chain_cycles(plan, &other, 2) < winograd_share * least_cycles(plan, step))
            *step = other;
    }
}

void oc_rewrite_steps(oc_plan *plan) {
    oc_builder *builder = plan->builder;
    if (oc_is_on_host(plan) || oc_uses_textures(plan->device))
        return;
    oc_steps given = builder->steps;
    builder->steps = (oc_steps){0}; // so that what a rewrite emits comes before its step
    for (int i = 0; i < given.count; i++) {
        rewrite_step(plan, given.items[i]);
        OC_PUSH(builder->scope, builder->steps, given.items[i]);
    }
    oc_prune_steps(builder);
}
