#include "base/map.h"

#include "base/hash.h"

#include <string.h>

typedef struct oc_map_entry {
    const void *key;
    size_t key_bytes;
    void *value;
} oc_map_entry;

static oc_map_entry *find(const oc_map *map, const void *key, size_t key_bytes) {
    for (uint64_t position = oc_hash(0, key, key_bytes);; position++) {
        oc_map_entry *entry = &map->entries[position & (map->capacity - 1)];
        if (!entry->key || (entry->key_bytes == key_bytes && !memcmp(entry->key, key, key_bytes)))
            return entry;
    }
}

void *oc_map_get(const oc_map *map, const void *key, size_t key_bytes) {
    return map->count ? find(map, key, key_bytes)->value : NULL;
}

static void grow(oc_scope *scope, oc_map *map) {
    oc_map old = *map;
    size_t capacity = old.capacity ? 2 * old.capacity : 16;
    *map = (oc_map){OC_NEW(scope, oc_map_entry, capacity), old.count, capacity};
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *find(map, old.entries[i].key, old.entries[i].key_bytes) = old.entries[i];
}

void **oc_map_place(oc_scope *scope, oc_map *map, const void *key, size_t key_bytes) {
    if (2 * map->count >= map->capacity)
        grow(scope, map);
    oc_map_entry *entry = find(map, key, key_bytes);
    if (!entry->key) {
        *entry = (oc_map_entry){oc_copy(scope, key, key_bytes), key_bytes, NULL};
        map->count++;
    }
    return &entry->value;
}
