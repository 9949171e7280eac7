// Making and destroying plans.
#include "base/numbers.h"
#include "ops/guard.h"
#include "passes/passes.h"
#include "plan/plan.h"

#include <stdlib.h>

typedef struct plan_job {
    oc_plan *plan;
    const oc_graph *graph;
    const oc_plan_params *params;
} plan_job;

// Where the model does not state it, its quantising operators do.
static void settle_quantisation(oc_tensor *described, const oc_storage *storage) {
    if (described->scale == 0 && !oc_is_float(described->type)) {
        described->scale = storage->quantised.scale;
        described->zero_point = storage->quantised.zero_point;
    }
}

static void add_output(oc_builder *builder, plan_output *output, const oc_value *value,
                       oc_view view) {
    const oc_tensor *stated = &value->tensor;
    const char *name = stated->name;
    oc_scope *scope = builder->scope;
    oc_type type = oc_type_of(view);
    output->tensor = (oc_tensor){.name = oc_format(scope, "%s", name),
                                 .type = type,
                                 .rank = view.shape.rank,
                                 .bytes = oc_count(view.shape) * oc_type_size(type),
                                 .scale = stated->scale,
                                 .zero_point = stated->zero_point};
    if (view.storage->has_pairs) {
        output->tensor.type = OC_UINT64;
        output->tensor.rank--;
    }
    settle_quantisation(&output->tensor, view.storage);
    for (int axis = 0; axis < output->tensor.rank; axis++)
        output->tensor.shape[axis] = view.shape.size[axis];
    scope->subject = oc_format(scope, "output \"%.200s\"", name);
    output->capacity = view.shape;
    output->counted_axis = view.counted_axis;
    if (view.count)
        output->count =
            oc_mark_output(builder, oc_whole(view.count, (oc_shape){0}), output->tensor.name);
    output->storage = oc_mark_output(builder, view, output->tensor.name);
    scope->subject = NULL;
    output->values =
        OC_NEW(scope, char, oc_max(output->tensor.bytes, oc_storage_bytes(output->storage)));
    if (oc_needs_conversion(type) && type != OC_UINT32)
        output->staging = OC_NEW(scope, char, oc_storage_bytes(output->storage));
    if (value->image)
        output->image = oc_copy(scope, value->image, sizeof *value->image);
}

static oc_precision precision_of(const plan_job *job) {
    if ((unsigned)job->params->precision > OC_PRECISION_FP16)
        oc_throw(&job->plan->scope, OC_INVALID, "the precision is out of range");
    return !oc_has_shaders(job->plan->device->backend->language) ? OC_PRECISION_FP32
                                                                 : job->params->precision;
}

static void lower_to_steps(const plan_job *job, oc_builder *builder) {
    oc_plan *plan = job->plan;
    const oc_graph *graph = job->graph;
    oc_check_operators(&plan->scope, graph);
    oc_view *results = OC_NEW(&plan->scope, oc_view, graph->outputs.count);
    oc_lower_graph(builder, graph, oc_plan_inputs(plan, builder, graph, job->params), results);
    plan->outputs = OC_NEW(&plan->scope, plan_output, graph->outputs.count);
    plan->output_count = graph->outputs.count;
    for (int i = 0; i < plan->output_count; i++)
        add_output(builder, &plan->outputs[i], graph->outputs.items[i], results[i]);
    if (builder->guards.count)
        plan->guards_verdict = oc_mark_output(builder, oc_guards_verdict(builder), "guards");
    oc_fuse_steps(builder);
    oc_join_gelus(builder);
    oc_keep_quantised(builder);
    if (precision_of(job) == OC_PRECISION_FP16)
        oc_store_halves(builder, plan->device, oc_is_uploaded);
    oc_rewrite_steps(plan);
    if (plan->device->backend->overlaps_dispatches)
        oc_group_in_waves(builder);
    if (plan->device->backend->chains_dispatches)
        oc_link_steps(builder);

    for (int i = 0; i < plan->input_count; i++) {
        plan_input *input = &plan->inputs[i];
        if (!input->photo)
            settle_quantisation(&input->tensor, input->storage);
        input->planned_values =
            input->storage->decides_shapes
                ? oc_copy(&plan->scope, input->planned_values, input->tensor.bytes)
                : NULL;
    }
}

static void make_plan(void *context) {
    const plan_job *job = context;
    oc_plan *plan = job->plan;
    oc_scope *scope = &plan->scope;
    int bindings = plan->device->info.limits.bindings;
    oc_builder *builder = plan->builder = OC_NEW(scope, oc_builder, 1);
    *builder = (oc_builder){.scope = scope,
                            .often_used = oc_subscope(scope),
                            .threads = plan->device->threads,
                            .cpu_set = plan->device->cpu_set,
                            .has_micro_kernels = plan->device->backend->has_micro_kernels,
                            .max_bindings = bindings ? bindings : OC_MAX_BINDINGS};
    lower_to_steps(job, builder);

    plan->info = (oc_plan_info){.device = &plan->device->info,
                                .steps = builder->steps.count,
                                .precision = precision_of(job)};
    plan->steps = OC_NEW(scope, planned_step, builder->steps.count);
    for (int i = 0; i < builder->steps.count; i++)
        plan->steps[i].step = builder->steps.items[i];
    plan->storage_count = builder->storage_count;
    plan->placements = OC_NEW(scope, placement, builder->storage_count);
    plan->is_strict = job->params->strict;
    oc_recall_tunings(scope, &plan->tunings, plan->device);
    if (job->params->tuning)
        oc_read_tunings(scope, &plan->tunings, plan->device, job->params->tuning);
    oc_settle_plan(plan, job->graph, !job->params->unchecked);
    oc_describe_steps(plan);
    oc_scope_release(builder->often_used);
    oc_graph_release_files(job->graph);
}

oc_plan *oc_plan_create_advised(oc_device *device, const oc_graph *graph,
                                const oc_plan_params *params, plan_advice advice, oc_error *error) {
    static const oc_plan_params defaults;
    if (!graph) {
        oc_fail(error, OC_INVALID, "there is no graph to plan");
        return NULL;
    }
    params = params ? params : &defaults;
    if (!device)
        return oc_plan_on_fastest(graph, params, error);
    oc_device_retain(device);
    oc_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        oc_device_close(device);
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *plan = (oc_plan){.device = device, .advice = advice};
    oc_status status = oc_device_enter(device, error);
    if (status == OC_OK)
        status = oc_try(&plan->scope, make_plan, &(plan_job){plan, graph, params}, error);
    // While the device is still ours, so that no other plan finds a constant that was never filled.
    if (status != OC_OK)
        oc_scope_release(&plan->scope);
    oc_device_leave(device);
    if (status == OC_OK)
        return plan;
    oc_plan_destroy(plan);
    return NULL;
}

oc_plan *oc_plan_create(oc_device *device, const oc_graph *graph, const oc_plan_params *params,
                        oc_error *error) {
    return oc_plan_create_advised(device, graph, params, (plan_advice){0}, error);
}

void oc_plan_destroy(oc_plan *plan) {
    if (!plan)
        return;
    oc_release_frames(plan);
    oc_device_enter(plan->device, NULL);
    oc_scope_release(&plan->scope);
    oc_device_leave(plan->device);
    oc_device_close(plan->device);
    free(plan);
}
