// The one list of operator cases: small graphs that between them use every kernel. Each runs on
// seeded inputs, and is compared with the reference device.
//
// To add one, write a function that composes a few nodes and give it a row in its family's table.
// Every result that no node reads becomes an output. Each step costs a program on every device.
#pragma once

#include "graph/compose.h"

typedef struct oc_case {
    const char *name;
    void (*compose)(oc_graph *graph);
    const oc_photo_params *photo; // if the first input takes an image
    int levels;                   // by which integers that are rounded from floats may differ
} oc_case;

// Null past the last one.
const oc_case *oc_case_at(int index);

oc_graph *oc_case_graph(const oc_case *chosen, oc_error *error);
// The case's plan, after one run by oc_run_seeded. `params` may be null; its inputs are ignored.
oc_plan *oc_case_run(const oc_case *chosen, oc_device *device, const oc_plan_params *params,
                     oc_error *error);
// OC_WRONG_RESULT if the device disagrees with `reference`. No step may be left to the CPU.
oc_status oc_case_check(const oc_case *chosen, oc_device *device, const oc_plan_params *params,
                        oc_error *error);

// ---- For composing. Seeded values are those of oc_seeded_values.

// These two take a shape.
#define OC_INPUT(graph, type, ...) oc_case_input(graph, type, OC_ARRAY(int64_t, __VA_ARGS__))
#define OC_SEEDED(graph, type, ...) oc_case_seeded(graph, type, OC_ARRAY(int64_t, __VA_ARGS__))
// Constants of rank 1, from their values.
#define OC_INT_LIST(graph, ...) oc_case_list(graph, OC_INT64, OC_ARRAY(int64_t, __VA_ARGS__))
#define OC_FLOAT_LIST(graph, ...) oc_case_list(graph, OC_FLOAT32, OC_ARRAY(float, __VA_ARGS__))

const oc_value *oc_case_input(oc_graph *graph, oc_type type, const int64_t *shape, int rank);
const oc_value *oc_case_seeded(oc_graph *graph, oc_type type, const int64_t *shape, int rank);
const oc_value *oc_case_list(oc_graph *graph, oc_type type, const void *values, int count);
