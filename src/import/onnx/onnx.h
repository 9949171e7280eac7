#pragma once

#include "graph/graph.h"
#include "import/file.h"

// Fills an empty graph, which points into `model`. Weights in other files are looked for beside
// `path`, and refused if that is null.
void oc_onnx_read(oc_graph *graph, oc_bytes model, const char *path);
