// Seeded graphs, and running them.
#pragma once

#include "diagnose/cases.h"
#include "plan/plan.h"
#include "support/test.h"

void seed_random(long seed);
// From `lowest` to `highest`, both included. The sequence follows from the last seed.
int random_int(int lowest, int highest);

// Float tensors. A constant's values are from -1 to 1.
#define FLOAT_INPUT(graph, ...) OC_INPUT(graph, OC_FLOAT32, __VA_ARGS__)
#define RANDOM_CONSTANT(graph, ...) OC_SEEDED(graph, OC_FLOAT32, __VA_ARGS__)

// These fail the test on an error.
oc_graph *compose_graph(void (*fill)(oc_graph *graph, void *context), void *context);
oc_plan *plan_graph(oc_device *device, const oc_graph *graph, plan_advice advice);
// Runs on inputs from -1 to 1 that depend on their position alone, with all working memory set to
// NaN beforehand.
void run_poisoned(oc_plan *plan);

// Checks what graph.h promises, and reads both ends of every constant for the sanitizers' sake.
void assert_sound(const oc_graph *graph);

// The outputs agree to 1e-5 of the expected one's largest value.
void assert_same_outputs(const oc_plan *actual, const oc_plan *expected);
