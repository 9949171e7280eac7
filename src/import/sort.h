#pragma once

#include "graph/graph.h"

// Puts each node after those that it reads from. An order that is right already stays as it is.
void oc_sort_nodes(oc_graph *graph);
