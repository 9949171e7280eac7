// oc_verify, and its comparisons of whole tensors.
#include "diagnose/verify.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Of the largest value. Two engines that round to 8 bits drift apart by a few steps.
static const double quantised_tolerance = 0.05;

const char *oc_fault_name(oc_fault fault) {
    static const char *const names[] = {[OC_FAULT_NONE] = "none",
                                        [OC_FAULT_WRONG] = "wrong values",
                                        [OC_FAULT_ZEROS] = "all zeros",
                                        [OC_FAULT_NAN] = "NaN",
                                        [OC_FAULT_UNWRITTEN] = "unwritten",
                                        [OC_FAULT_SHIFTED] = "shifted",
                                        [OC_FAULT_OVERFLOW] = "fp16 overflow",
                                        [OC_FAULT_REFUSED] = "refused",
                                        [OC_FAULT_UNSTEADY] = "unsteady"};
    return (unsigned)fault < OC_COUNT(names) ? names[fault] : "unknown";
}

static void destroy_plan(void *plan) {
    oc_plan_destroy(plan);
}

static void close_device(void *device) {
    oc_device_close(device);
}

static void destroy_graph(void *graph) {
    oc_graph_destroy(graph);
}

// A plan of `graph` for the same inputs, after a run on what is bound to the original.
static const oc_plan *run_twin(oc_scope *scope, const oc_plan *original, oc_device *device,
                               const oc_graph *graph) {
    oc_input_params *inputs = OC_NEW(scope, oc_input_params, original->input_count);
    for (int i = 0; i < original->input_count; i++) {
        inputs[i] = (oc_input_params){original->inputs[i].tensor, original->inputs[i].photo};
        inputs[i].tensor.data = inputs[i].photo ? NULL : original->inputs[i].bound;
    }
    oc_plan_params params = {.inputs = inputs,
                             .input_count = original->input_count,
                             .unchecked = true,
                             .precision = original->info.precision};
    oc_plan *twin = oc_plan_create(device, graph, &params, scope->error);
    if (!twin)
        oc_throw(scope, scope->error->status, "%s", scope->error->message);
    oc_defer(scope, destroy_plan, twin);
    for (int i = 0; i < twin->input_count; i++) {
        twin->inputs[i].bound = original->inputs[i].bound;
        twin->inputs[i].bound_image = original->inputs[i].bound_image;
    }
    oc_check(scope, oc_plan_run(twin, scope->error));
    return twin;
}

static void note_finding(verification *job, const oc_finding *finding) {
    if (finding->fault != OC_FAULT_NONE && !job->report.first_wrong)
        job->report.first_wrong = finding;
}

static void verify_outputs(verification *job, oc_scope *scratch) {
    oc_plan *plan = job->plan;
    oc_scope *scope = &job->scope;
    uint64_t one_by_one = oc_hash_results(scratch, plan);
    oc_poison_results(scratch, plan);
    oc_error refusal;
    oc_status status = oc_plan_run(plan, &refusal);
    if (status != OC_OK && job->report.first_wrong)
        return; // that step has stopped the run
    if (status != OC_OK)
        oc_throw(scope, status, "%s", refusal.message);
    bool is_steady = job->report.first_wrong || oc_hash_results(scratch, plan) == one_by_one;

    oc_device_params params = {
        .name = "reference", .threads = (int)pthreadpool_get_threads_count(plan->device->threads)};
    oc_device *host = oc_device_open(&params, scope->error);
    oc_check(scope, host ? OC_OK : scope->error->status);
    oc_defer(scratch, close_device, host);
    const oc_plan *reference = run_twin(scratch, plan, host, job->graph);
    oc_finding *findings = OC_NEW(scope, oc_finding, plan->output_count);
    job->report.outputs = findings;
    job->report.output_count = plan->output_count;
    for (int i = 0; i < plan->output_count; i++) {
        const oc_tensor *output = oc_plan_output(plan, i);
        findings[i] = (oc_finding){.name = output->name,
                                   .error = oc_tensor_error(output, oc_plan_output(reference, i))};
        if (!is_steady) {
            findings[i].fault = OC_FAULT_UNSTEADY;
            findings[i].detail = "changes when the steps are submitted together";
        } else if (findings[i].error > plan->info.tolerance && !job->report.first_wrong) {
            findings[i].detail = "has drifted: each step is right, but their rounding adds up";
        }
        note_finding(job, &findings[i]);
    }
}

static double tolerance_for_other_engines(const oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        if ((step->bindings[0]->type == OC_INT8 || step->bindings[0]->type == OC_UINT8) &&
            step->call.launch.stage_count)
            return quantised_tolerance;
    }
    return plan->info.tolerance;
}

static oc_finding compare_tensor(oc_scope *scope, const oc_tensor *actual,
                                 const oc_tensor *expected, double tolerance) {
    oc_finding finding = {.error = oc_tensor_error(actual, expected)};
    if (finding.error <= tolerance)
        return finding;
    int64_t zeros = 0;
    int64_t nans = 0;
    for (int64_t i = 0; i < oc_tensor_count(actual); i++) {
        zeros += oc_tensor_element(actual, i) == 0;
        nans += isnan(oc_tensor_element(actual, i)) != 0;
    }
    finding.fault = nans                               ? OC_FAULT_NAN
                    : zeros == oc_tensor_count(actual) ? OC_FAULT_ZEROS
                                                       : OC_FAULT_WRONG;
    bool is_alike = actual->type == expected->type && actual->rank == expected->rank &&
                    !memcmp(actual->shape, expected->shape, actual->rank * sizeof actual->shape[0]);
    finding.detail = oc_format(scope, "gives a tensor \"%s\" %s", actual->name,
                               is_alike ? "with other values than expected"
                                        : "of another type or shape than expected");
    return finding;
}

// Compares those of `values` that have an expected tensor, under the name of their node.
static void compare_values(verification *job, const oc_map *positions, const oc_plan *exposed,
                           const oc_values *values, const char *node_name, oc_finding *findings) {
    for (int i = 0; i < values->count; i++) {
        const char *name = values->items[i] ? values->items[i]->tensor.name : NULL;
        const oc_tensor *expected = name ? oc_map_get(positions, name, strlen(name)) : NULL;
        int output = expected ? job->graph->outputs.count + (int)(expected - job->expected) : 0;
        if (!expected)
            continue;
        oc_finding *finding = &findings[job->report.tensor_count++];
        *finding = compare_tensor(&job->scope, oc_plan_output(exposed, output), expected,
                                  tolerance_for_other_engines(job->plan));
        finding->name = oc_format(&job->scope, "%s", node_name ? node_name : name);
        note_finding(job, finding);
    }
}

static void verify_expected(verification *job, oc_scope *scratch) {
    const oc_graph *graph = job->graph;
    const char **names = OC_NEW(scratch, const char *, job->expected_count);
    oc_map positions = {0};
    for (int i = 0; i < job->expected_count; i++) {
        names[i] = job->expected[i].name;
        if (!names[i] || oc_tensor_count(&job->expected[i]) < 0 ||
            (!job->expected[i].data && job->expected[i].bytes))
            oc_throw(scratch, OC_INVALID, "expected tensor %d needs a name, a shape and data", i);
        *oc_map_place(scratch, &positions, names[i], strlen(names[i])) = (void *)&job->expected[i];
    }
    oc_graph *exposed = oc_graph_expose(graph, names, job->expected_count, scratch->error);
    oc_check(scratch, exposed ? OC_OK : scratch->error->status);
    oc_defer(scratch, destroy_graph, exposed);
    const oc_plan *twin = run_twin(scratch, job->plan, job->plan->device, exposed);
    oc_finding *findings = OC_NEW(&job->scope, oc_finding, graph->value_count);
    job->report.tensors = findings;
    compare_values(job, &positions, twin, &graph->inputs, NULL, findings);
    for (int i = 0; i < graph->nodes.count; i++)
        compare_values(job, &positions, twin, &graph->nodes.items[i].outputs,
                       graph->nodes.items[i].name, findings);
}

static void verify(void *context) {
    verification *job = context;
    oc_verify_steps(job);
    oc_scope *scratch = oc_subscope(&job->scope);
    verify_outputs(job, scratch);
    if (job->expected_count > 0 && job->report.outputs)
        verify_expected(job, scratch);
    oc_scope_release(scratch);
    job->report.ok = !job->report.first_wrong;
}

oc_report *oc_verify(oc_plan *plan, const oc_graph *graph, const oc_tensor *expected,
                     int expected_count, oc_error *error) {
    verification *job = calloc(1, sizeof *job);
    if (!job) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *job = (verification){
        .plan = plan, .graph = graph, .expected = expected, .expected_count = expected_count};
    oc_status status = oc_device_enter(plan->device, error);
    if (status == OC_OK)
        status = oc_try(&job->scope, verify, job, error);
    if (status != OC_OK)
        oc_report_destroy(&job->report); // here, since it may hold the device's objects
    oc_device_leave(plan->device);
    return status == OC_OK ? &job->report : NULL;
}

void oc_report_destroy(oc_report *report) {
    if (report)
        oc_scope_release(&((verification *)report)->scope);
    free(report);
}
