#include "ops/movement/movement.kernel.h"
#include "ops/quantise/quantise.h"

extern const oc_kernel oc_kernel_remap;

oc_storage *oc_arrange(oc_builder *builder, oc_view view, tensor_layout layout) {
    oc_storage *storage = view.storage;
    if (oc_is_whole(view) && oc_same_layout(storage->layout, layout))
        return storage;
    if (storage->is_constant && storage->integers) {
        view.storage = storage->integers;
        return oc_read_as_floats(builder, oc_arrange(builder, view, layout), storage->quantised);
    }
    // The first layout was only a guess; if nothing else reads it, its step is dropped.
    if (oc_is_whole(view) && storage->producer && storage->producer->traits.any_layout) {
        oc_storage *again = oc_emit(builder, storage->producer, storage->type, layout);
        again->stays_wide |= storage->stays_wide;
        return again;
    }
    remap_params params = {.map = oc_index_map(view)};
    oc_step step = OC_STEP(remap, params, storage);
    step.traits.any_layout = step.traits.keeps_values = true;
    return oc_emit(builder, &step, storage->type, layout);
}
