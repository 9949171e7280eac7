#pragma once

#include "base/map.h"

typedef struct oc_bytes {
    const uint8_t *data;
    size_t size;
} oc_bytes;

// Maps a file for reading until the scope is released. Thrown messages leave out the path.
oc_bytes oc_map_file(oc_scope *scope, const char *path);

// Maps a file that the model at `model_path` names. It must lie inside the model's folder, so that
// a model cannot read its user's other files. `mapped` keeps a file from being mapped twice.
oc_bytes oc_map_companion(oc_scope *scope, oc_map *mapped, const char *model_path,
                          const char *relative_path);
