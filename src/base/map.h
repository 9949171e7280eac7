// A hash table from byte strings to pointers, in a scope. A zeroed one is empty.
#pragma once

#include "base/scope.h"

typedef struct oc_map {
    struct oc_map_entry *entries;
    size_t count;
    size_t capacity;
} oc_map;

// Null if the key is not there.
void *oc_map_get(const oc_map *map, const void *key, size_t key_bytes);
// Where the key's value is kept, until the next call; a new key is copied and its value is null.
void **oc_map_place(oc_scope *scope, oc_map *map, const void *key, size_t key_bytes);
