// What a user's shader asks for, read from its text. A driver that refuses it does not say, and
// OpenGL ES has no query for shared memory. Whatever this cannot work out counts as nothing.
#pragma once

#include "base/map.h"
#include "device/backend.h"

typedef OC_LIST(const char *) oc_words;

typedef struct oc_source_needs {
    oc_source_kind kind;
    int version; // 0 without a #version
    bool is_es;
    bool has_version_first;
    oc_words extensions;  // that it enables or requires
    oc_words unqualified; // types that it uses with no precision, and that have none by default
    int64_t group[3];     // all 0 if it states none
    int64_t shared_bytes;
    int storage_blocks;
} oc_source_needs;

// Without a byte order mark, and with plain line ends.
const char *oc_clean_source(oc_scope *scope, const char *text);
oc_source_kind oc_kind_of_source(const char *text);
oc_source_needs oc_scan_source(oc_scope *scope, const char *text);
