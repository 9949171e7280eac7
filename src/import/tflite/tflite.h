#pragma once

#include "graph/graph.h"
#include "import/file.h"

// Fills an empty graph from a model's first subgraph. Constants and names point into `file`.
void oc_tflite_read(oc_graph *graph, oc_bytes file);

bool oc_tflite_translates(const char *name);
// The operators that can be translated, as "tflite.ADD" or "tflite.custom.NAME"; null past the
// last one.
const char *oc_tflite_operator(int index);
