#include "support/graphs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void seed_random(long seed) {
    srand48(seed);
}

int random_int(int lowest, int highest) {
    return lowest + (int)(drand48() * (highest - lowest + 1));
}

static oc_tensor float_tensor(const int64_t *shape, int rank) {
    oc_tensor described = {.name = "x", .type = OC_FLOAT32, .rank = rank};
    memcpy(described.shape, shape, rank * sizeof *shape);
    return described;
}

static float *seeded_values(oc_scope *scope, int64_t count, int seed) {
    unsigned short state[3] = {1, seed, 3};
    float *values = OC_NEW(scope, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(2 * erand48(state) - 1);
    return values;
}

const oc_value *float_input(oc_graph *graph, const int64_t *shape, int rank) {
    return oc_compose_input(graph, float_tensor(shape, rank));
}

const oc_value *random_constant(oc_graph *graph, const int64_t *shape, int rank) {
    oc_tensor constant = float_tensor(shape, rank);
    constant.data = seeded_values(&graph->scope, oc_tensor_count(&constant), random_int(100, 9999));
    return oc_compose_constant(graph, constant);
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
    assert_int_equal(plan->info.cpu_steps, 0);
    return plan;
}

static void poison_and_run(void *context) {
    oc_plan *plan = context;
    oc_scope *scope = &plan->scope;
    for (int i = 0; i < plan->info.steps; i++) {
        oc_memory *memory = placement_of(plan, plan->steps[i].step->bindings[0])->memory;
        if (!memory)
            continue;
        void *poison =
            memset(oc_allocate(scope, memory->shape.bytes, 1), 0xff, memory->shape.bytes);
        oc_check(scope, oc_memory_write(memory, poison, memory->shape.bytes, scope->error));
    }
    for (int i = 0; i < plan->input_count; i++) {
        const oc_tensor *input = oc_plan_input(plan, i);
        const float *values = seeded_values(scope, oc_tensor_count(input), i);
        oc_check(scope, oc_plan_bind_input(plan, i, values, input->bytes, scope->error));
    }
    oc_check(scope, oc_plan_run(plan, scope->error));
}

void run_poisoned(oc_plan *plan) {
    oc_error error;
    oc_status status = oc_device_enter(plan->device, &error);
    if (status == OC_OK)
        status = oc_try(&plan->scope, poison_and_run, plan, &error);
    oc_device_leave(plan->device);
    assert_ok(status, error);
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
