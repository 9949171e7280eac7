// Graphs that are composed in code rather than read from a file. All of this works under
// oc_graph_build, copies what it is given, and follows the newest operator set.
#pragma once

#include "graph/graph.h"

const oc_value *oc_compose_input(oc_graph *graph, oc_tensor tensor);
const oc_value *oc_compose_constant(oc_graph *graph, oc_tensor tensor);
// Returns the node's one output, which has its name. Attributes go to the latest node.
const oc_value *oc_compose_node(oc_graph *graph, const char *operator_name,
                                const oc_value *const *inputs, int input_count);
// Gives the latest node another output.
const oc_value *oc_compose_next_output(oc_graph *graph);
void oc_compose_ints(oc_graph *graph, const char *name, const int64_t *values, int count);
void oc_compose_float(oc_graph *graph, const char *name, float value);
void oc_compose_text(oc_graph *graph, const char *name, const char *text);
void oc_compose_output(oc_graph *graph, const oc_value *value);

#define OC_ARRAY(type, ...)                                                                        \
    (type[]){__VA_ARGS__}, (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define OC_NODE(graph, operator_name, ...)                                                         \
    oc_compose_node(graph, operator_name, OC_ARRAY(const oc_value *, __VA_ARGS__))
#define OC_INTS(graph, name, ...) oc_compose_ints(graph, name, OC_ARRAY(int64_t, __VA_ARGS__))
