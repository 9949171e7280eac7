#pragma once

#include "base/scope.h"

#include <stdio.h>

// Writes the contents of file number `index`. It need not check the stream, and may throw. It
// starts with `errno` at 0.
typedef void oc_file_filler(oc_scope *scope, FILE *stream, int index, const void *context);

// Writes each file under a temporary name, then renames them all. After a failure every path holds
// what it held before.
oc_status oc_write_files(const char *const *paths, int count, oc_file_filler *fill,
                         const void *context, oc_error *error);
