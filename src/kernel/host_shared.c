#undef OC_SHARES_CODE
#define OC_KERNEL_SYMBOL oc_any_kernel
#define OC_KERNEL_NAME "any"
#define OC_KERNEL_PATH NULL

#include "kernel/host_shared.h"

#include "kernel/gather.kernel.h"

uint oc_apply_operation(int operation, uint a, uint b) {
    return apply(operation, a, b);
}

static inline void gather(const any_params *p, const tile *t, tile_values *out) {
    p->gather(p->params, t, out);
}

#include "kernel/entry_tile.kernel.h"
