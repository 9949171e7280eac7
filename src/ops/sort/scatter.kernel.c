// Each element of the data takes the update in its slot, if it has one.
#include "kernel/gather.kernel.h"
#include "ops/sort/sort.kernel.h"

static inline uint gather_element(const scatter_params *p, int index) {
    uint old = load_bits(&p->data, map_index(&p->data_map, index));
    int slot = (int)load_bits(&p->slots, map_index(&p->slots_map, index));
    if (slot < 0 || slot >= p->slot_count)
        return old;
    // The map leaves the updates where they are narrower than the data, and no slot should be set.
    const tensor_layout *layout = &p->updates.layout;
    int source = map_index(&p->updates_map, index) + slot * p->stride;
    uint update = load_bits(&p->updates,
                            clamp(source, 0, layout->outer * layout->channels * layout->inner - 1));
    if (p->operation == SCATTER_REPLACES)
        return update;
    uint4 joined = apply4(p->operation, splat_bits(old), splat_bits(update));
    return joined[0];
}

#include "kernel/entry_element.kernel.h"
