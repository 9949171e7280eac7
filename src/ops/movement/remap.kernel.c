// Copies a view into any layout.
#include "kernel/gather.kernel.h"
#include "ops/movement/movement.kernel.h"

static inline uint gather_element(const remap_params *p, int index) {
    return load_bits(&p->input, map_index(&p->map, index));
}

#include "kernel/entry_element.kernel.h"
