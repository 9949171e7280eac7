#pragma once

#include "device/backend.h"

extern const oc_backend oc_reference_backend;

// How the host deals out tiles of at most that size.
kernel_variant oc_host_variant(tensor_layout layout, int tile_pixels, int tile_groups);

// Runs some blocks of a call whose bindings hold addresses.
void oc_host_run(pthreadpool_t threads, const oc_kernel_call *call, int first_block, int count);
