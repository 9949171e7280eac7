#include "base/numbers.h"
#include "ops/movement/movement.h"
#include "ops/movement/remap.h"
#include "ops/quantise/quantise.h"

#include <string.h>

extern const oc_kernel oc_kernel_remap;

oc_storage *oc_emit_remap(oc_builder *builder, const oc_remap *remap, tensor_layout layout) {
    const oc_storage *source = remap->base.storage;
    if (source->is_constant && source->integers && remap->fill == 0) {
        oc_remap bytes = *remap;
        bytes.base.storage = source->integers;
        bytes.fill = (uint32_t)source->quantised.zero_point;
        return oc_read_as_floats(builder, oc_emit_remap(builder, &bytes, layout),
                                 source->quantised);
    }
    remap_params params = {.map = oc_index_map(remap->base),
                           .lanes = oc_find_lanes(remap),
                           .lookup_count = remap->lookup_count,
                           .fill = remap->fill};
    for (int k = 0; k < remap->lookup_count; k++) {
        const oc_lookup *lookup = &remap->lookups[k];
        params.lookups[k] = (remap_lookup){oc_index_map(lookup->indices),
                                           lookup->offsets ? 0 : lookup->length, lookup->stride};
    }
    oc_storage *inputs[] = {remap->base.storage, remap->lookups[0].indices.storage};
    oc_step step =
        oc_new_step(&oc_kernel_remap, &params, sizeof params, inputs, remap->lookup_count ? 2 : 1);
    step.traits.any_layout = true;
    step.traits.keeps_values = remap->fill == 0; // every quantised type has a zero
    return oc_emit(builder, &step, inputs[0]->type, layout);
}

oc_storage *oc_arrange(oc_builder *builder, oc_view view, tensor_layout layout) {
    oc_storage *storage = view.storage;
    if (oc_is_whole(view) && oc_same_layout(storage->layout, layout))
        return storage;
    // The first layout was only a guess; if nothing else reads it, its step is dropped.
    if (oc_is_whole(view) && storage->producer && storage->producer->traits.any_layout) {
        oc_storage *again = oc_emit(builder, storage->producer, storage->type, layout);
        again->stays_wide |= storage->stays_wide;
        return again;
    }
    return oc_emit_remap(builder, &(oc_remap){.base = view}, layout);
}

oc_view oc_pick(oc_builder *builder, oc_view view, const oc_picks *picks) {
    oc_remap remap = {.base = view, .fill = picks->fill};
    int64_t entries = 0;
    for (int axis = 0; axis < view.shape.rank; axis++)
        entries += picks->offsets[axis] ? view.shape.size[axis] : 0;
    oc_shape table_shape = OC_SHAPE(builder, entries);
    int32_t *table = OC_NEW(builder->scope, int32_t, entries);
    for (int axis = 0, start = 0; axis < view.shape.rank; axis++) {
        if (!picks->offsets[axis])
            continue;
        oc_lookup *lookup = &remap.lookups[remap.lookup_count++];
        *lookup = (oc_lookup){.indices = {.shape = view.shape, .offset = start},
                              .length = view.shape.size[axis],
                              .offsets = picks->offsets[axis]};
        lookup->indices.stride[axis] = 1;
        remap.base.stride[axis] = 0;
        memcpy(table + start, lookup->offsets, lookup->length * sizeof *table);
        start += lookup->length;
    }
    remap.lookups[0].indices.storage = oc_constant(builder, OC_INT32, table_shape, table).storage;
    return oc_whole(oc_emit_remap(builder, &remap, oc_natural_layout(view)), view.shape);
}
