// From steps to dispatches. Boards stop a job that runs too long (half a second on a Raspberry
// Pi 5), so the work in one dispatch and in one submission is bounded.
#include "base/numbers.h"
#include "plan/plan.h"
#include "plan/variant.h"

typedef struct recording {
    oc_scope *scope;
    const oc_plan *plan;
    OC_LIST(oc_dispatch) dispatches;
    int64_t job_work; // since the last flush
} recording;

static void add_dispatch(recording *list, oc_dispatch dispatch, int64_t work, int64_t most_work) {
    if (list->job_work > 0 && list->job_work + work > most_work) {
        list->dispatches.items[list->dispatches.count - 1].flushes = true;
        list->job_work = 0;
    }
    list->job_work += work;
    OC_PUSH(list->scope, list->dispatches, dispatch);
}

static void add_step(recording *list, const planned_step *planned) {
    const oc_device_info *info = &list->plan->device->info;
    const oc_kernel_call *call = &planned->program->call;
    oc_dispatch dispatch = {.program = planned->program, .feeds_next = planned->step->feeds_next};
    for (int slot = 0; slot < oc_call_binding_count(call); slot++)
        dispatch.bindings[slot] = placement_of(list->plan, planned->step->bindings[slot])->memory;

    int blocks = oc_call_blocks(call);
    int64_t block_work = oc_divide_up(oc_step_work(planned->step), blocks);
    int64_t most_work = oc_family_of(info)->job_work;
    int64_t most_blocks =
        oc_clamp(most_work / block_work, 1, info->limits.groups ? info->limits.groups : blocks);
    int page = oc_call_draws(call) ? call->launch.output.texture.height : blocks;
    for (int first = 0; first < blocks; first += dispatch.block_count) {
        dispatch.first_block = first;
        dispatch.block_count =
            (int)oc_min(oc_min(blocks - first, most_blocks), page - first % page);
        add_dispatch(list, dispatch, dispatch.block_count * block_work, most_work);
    }
}

static oc_commands *record(oc_scope *scope, const oc_plan *plan, const planned_step *steps,
                           int count, int repeats, bool is_unread) {
    recording list = {.scope = scope, .plan = plan};
    for (int i = 0; i < count * repeats; i++)
        add_step(&list, &steps[i % count]);
    for (int i = 0; i < list.dispatches.count; i++)
        list.dispatches.items[i].is_unread = is_unread;
    return oc_commands_record(scope, plan->device, list.dispatches.items, list.dispatches.count);
}

oc_commands *oc_record_steps(oc_scope *scope, const oc_plan *plan, const planned_step *steps,
                             int count, int repeats) {
    return record(scope, plan, steps, count, repeats, repeats > 1); // only timing repeats
}

oc_commands *oc_record_unread(oc_scope *scope, const oc_plan *plan) {
    return record(scope, plan, plan->steps, plan->info.steps, 1, true);
}

void oc_plan_commands(oc_plan *plan) {
    for (int first = 0, end; first < plan->info.steps; first = end + 1) {
        for (end = first; end < plan->info.steps && !plan->steps[end].is_on_cpu; end++)
            plan->steps[end].commands =
                plan->is_serial ? oc_record_steps(plan->arrangement, plan, &plan->steps[end], 1, 1)
                                : NULL;
        if (end > first && !plan->is_serial)
            plan->steps[first].commands =
                oc_record_steps(plan->arrangement, plan, &plan->steps[first], end - first, 1);
    }
}
