#include "support/graphs.h"

#include "diagnose/seeded.h"

#include <math.h>
#include <stdlib.h>

void seed_random(long seed) {
    srand48(seed);
}

int random_int(int lowest, int highest) {
    return lowest + (int)(drand48() * (highest - lowest + 1));
}

oc_graph *compose_graph(void (*fill)(oc_graph *graph, void *context), void *context) {
    oc_error error = {0};
    oc_graph *graph = oc_graph_build(fill, context, &error);
    assert_ok(error.status, error);
    return graph;
}

oc_plan *plan_graph(oc_device *device, const oc_graph *graph, plan_advice advice) {
    oc_error error = {0};
    oc_plan *plan = oc_plan_create_advised(device, graph, NULL, advice, &error);
    assert_ok(error.status, error);
    if (plan->info.notice)
        fail_msg("%s", plan->info.notice);
    assert_int_equal(plan->info.cpu_steps, 0);
    return plan;
}

void run_poisoned(oc_plan *plan) {
    oc_error error;
    assert_ok(oc_run_seeded(plan, &error), error);
}

static void print_steps(const oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++)
        print_error("%s: %s\n", oc_plan_step(plan, i)->kernel, oc_plan_step(plan, i)->variant);
}

void assert_same_outputs(const oc_plan *actual, const oc_plan *expected) {
    for (int index = 0; index < expected->output_count; index++) {
        const float *values = oc_plan_output(actual, index)->data;
        const float *wanted = oc_plan_output(expected, index)->data;
        int64_t count = oc_tensor_count(oc_plan_output(expected, index));
        assert_int_equal(oc_tensor_count(oc_plan_output(actual, index)), count);
        float largest = 0;
        for (int64_t i = 0; i < count; i++)
            largest = fmaxf(largest, fabsf(wanted[i]));
        assert_true(largest > 0);
        for (int64_t i = 0; i < count; i++) {
            if (fabsf(values[i] - wanted[i]) <= 1e-5f * largest)
                continue;
            print_steps(actual);
            fail_msg("element %lld of output %d is %g instead of %g", (long long)i, index,
                     values[i], wanted[i]);
        }
    }
}

void assert_sound(const oc_graph *graph) {
    bool *known = test_calloc(graph->value_count + 1, sizeof *known);
    for (int i = 0; i < graph->inputs.count; i++)
        known[graph->inputs.items[i]->index] = true;
    for (int i = 0; i < graph->nodes.count; i++) {
        const oc_node *node = &graph->nodes.items[i];
        assert_true(*node->name && *node->operator_name);
        for (int j = 0; j < node->inputs.count; j++) {
            const oc_value *input = node->inputs.items[j];
            if (input && input->tensor.data) {
                const oc_tensor *constant = &input->tensor;
                assert_int_equal(constant->bytes,
                                 oc_tensor_count(constant) * oc_type_size(constant->type));
                const volatile char *data = constant->data;
                if (constant->bytes)
                    (void)(data[0] + data[constant->bytes - 1]);
            } else if (input) {
                assert_true(known[input->index]);
            }
        }
        for (int j = 0; j < node->outputs.count; j++)
            if (node->outputs.items[j])
                known[node->outputs.items[j]->index] = true;
    }
    test_free(known);
}
