#pragma once

#include "base/map.h"
#include "graph/graph.h"

// Maps a file for reading until the graph is destroyed. Thrown messages leave out the path.
oc_bytes oc_map_file(oc_graph *graph, const char *path);

// Maps a file that the model at `model_path` names. It must lie inside the model's folder, so that
// a model cannot read its user's other files. `mapped` keeps a file from being mapped twice.
oc_bytes oc_map_companion(oc_graph *graph, oc_map *mapped, const char *model_path,
                          const char *relative_path);
