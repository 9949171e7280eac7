// The cache on disk: entries by key, each a file. Whatever goes wrong with it is only a miss, so
// nothing here fails. Processes may share a folder.
#pragma once

#include "base/scope.h"

#include <limits.h>

typedef struct oc_cache {
    char folder[PATH_MAX - 64]; // empty if the cache is off
    uint64_t identity;          // of the driver and this library; part of every key
    bool has_grown;
} oc_cache;

typedef struct oc_blob {
    const void *data; // null for a miss
    size_t bytes;
} oc_blob;

// `folder` is as in oc_device_params. This touches no file.
void oc_cache_open(oc_cache *cache, const char *folder, const char *backend,
                   const oc_device_info *info);

oc_blob oc_cache_get(oc_scope *scope, const oc_cache *cache, uint64_t key);
// Without reading it, so it may yet turn out damaged.
bool oc_cache_has(const oc_cache *cache, uint64_t key);
void oc_cache_put(oc_cache *cache, uint64_t key, oc_blob entry);

// If it has grown past its bound, removes the entries that were used longest ago.
void oc_cache_trim(oc_scope *scope, oc_cache *cache);

// Makes the folder and a new file in it, whose name is `key`, six random letters and `suffix`.
// Returns its descriptor, or -1.
int oc_cache_create_file(const oc_cache *cache, uint64_t key, const char *suffix,
                         char path[PATH_MAX]);
