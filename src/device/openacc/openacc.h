// The kernels as the host compiler built them with -fopenacc.
#pragma once

#include "device/backend.h"

extern const oc_backend oc_openacc_backend;

kernel_variant oc_openacc_variant(tensor_layout layout);

// Returns the module's handle for dlsym, once a child process has survived opening device `index`.
void *oc_openacc_load(oc_scope *scope, int index);
