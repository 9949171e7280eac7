// The step behind all that moves elements of one tensor: views, padding and indexing.
#pragma once

#include "ops/movement/movement.kernel.h"
#include "ops/view.h"

// Adds to the source of each element: an index into an axis, or an offset from a table.
typedef struct oc_lookup {
    oc_view indices; // with the result's shape; those of one step share a storage
    int length;      // of the axis, or of the table
    int stride;
    const int32_t *offsets; // the table; null for an axis
} oc_lookup;

typedef struct oc_remap {
    oc_view base; // with the result's shape, and no stride where lookups choose
    oc_lookup lookups[OC_MAX_RANK];
    int lookup_count;
    uint32_t fill; // for an offset of NO_SOURCE
} oc_remap;

oc_storage *oc_emit_remap(oc_builder *builder, const oc_remap *remap, tensor_layout layout);

// ---- lanes.c

// The axis of the result, if any, along which whole vectors of the source can be copied.
lane_axis oc_find_lanes(const oc_remap *remap);
