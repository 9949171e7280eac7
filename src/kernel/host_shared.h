// Tiles, epilogues and the rare operations are most of a kernel's code. With OC_SHARES_CODE, as in
// the library, all kernels use the one copy of them in host_shared.c.
#pragma once

#include "kernel/call.h"

struct tile;
struct tile_values;

// oc_any_kernel stands in for the kernel that these describe.
typedef struct any_params {
    void (*gather)(const void *params, const struct tile *t, struct tile_values *out);
    const void *params;
} any_params;

extern const oc_kernel oc_any_kernel;

__attribute__((const)) uint oc_apply_operation(int operation, uint a, uint b);

#ifdef OC_SHARES_CODE
#define apply oc_apply_operation
#endif
