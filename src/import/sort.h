#pragma once

#include "graph/graph.h"

// Puts each node after those that it reads from. An order that is right already stays as it is.
// The nodes define no value before `first_value`.
void oc_sort_nodes(oc_graph *graph, oc_nodes *nodes, int first_value);
