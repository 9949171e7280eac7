#pragma once

#include "device/backend.h"

extern const oc_backend oc_reference_backend;

// Runs some blocks of a call whose bindings hold addresses.
void oc_host_run(pthreadpool_t threads, const oc_kernel_call *call, int first_block, int count);
