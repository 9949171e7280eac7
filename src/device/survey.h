// What can be learnt of this machine's GPUs and drivers without loading one.
#pragma once

#include "base/scope.h"

// False if there is no file through which a driver could reach a GPU, and no setting names a
// driver.
bool oc_may_have_gpu(void);

// Of those files, the system's kernel, and the settings that pick drivers.
uint64_t oc_hash_surroundings(void);

// Adds those that are missing, one a line: the libraries that the process has loaded, and the
// places that change when a driver is installed.
void oc_list_driver_files(oc_scope *scope, oc_text *paths);
// Of the size and the age of each.
uint64_t oc_hash_driver_files(const char *paths);
