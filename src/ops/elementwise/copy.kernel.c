// Passes its input, which has the output's layout, to the epilogue. Every elementwise operator is
// this kernel until it is fused into another.
#include "ops/elementwise/copy.kernel.h"
#include "kernel/gather.kernel.h"

static inline uint4 gather_vector(const copy_params *p, int outer, int group, int inner) {
    return load_bits4(&p->input, outer, group, inner);
}

#include "kernel/entry_vector.kernel.h"
