// Seeded graphs, and running them.
#pragma once

#include "graph/compose.h"
#include "plan/plan.h"
#include "support/test.h"

// From `lowest` to `highest`, both included. The sequence follows from the last seed.
void seed_random(long seed);
int random_int(int lowest, int highest);

// Float tensors. A constant's values are from -1 to 1.
#define FLOAT_INPUT(graph, ...) float_input(graph, OC_ARRAY(int64_t, __VA_ARGS__))
#define RANDOM_CONSTANT(graph, ...) random_constant(graph, OC_ARRAY(int64_t, __VA_ARGS__))
const oc_value *float_input(oc_graph *graph, const int64_t *shape, int rank);
const oc_value *random_constant(oc_graph *graph, const int64_t *shape, int rank);

// These fail the test on an error.
oc_graph *compose_graph(void (*fill)(oc_graph *graph, void *context), void *context);
oc_plan *plan_graph(oc_device *device, const oc_graph *graph, plan_advice advice);
// Runs on inputs from -1 to 1 that depend on their position alone, with all working memory set to
// NaN beforehand.
void run_poisoned(oc_plan *plan);

// The outputs agree to 1e-5 of the expected one's largest value.
void assert_same_outputs(const oc_plan *actual, const oc_plan *expected);
