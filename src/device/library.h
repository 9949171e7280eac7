// Opening a driver's library at run time, so that one binary starts on any board.
#pragma once

#include "base/error.h"

typedef struct oc_library {
    const char *title;        // as messages call it
    const char *setting;      // the environment variable that gives its path
    const char *const *names; // tried in order where there is no setting; a null ends the list
    const char *entry_point;  // one that it must have; a vendor's library may lack an API
    const char *advice;       // how to get it
} oc_library;

// The path that the environment gives for the library, or null.
const char *oc_library_setting(const oc_library *library);

// Returns a handle for dlsym, or null with OC_NO_DEVICE. A library is never unloaded, because
// drivers leave threads and exit handlers behind.
void *oc_library_open(const oc_library *library, oc_error *error);

// From one X-macro list, a table of entry points and their names in the same order.
#define OC_ENTRY_POINT_FIELD(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define OC_ENTRY_POINT_NAME(name) #name,

// Fills `table` with what `find` returns for each name; a null ends the names.
oc_status oc_library_bind(void *table, const char *const *names,
                          void *(*find)(void *source, const char *name), void *source,
                          oc_error *error);
