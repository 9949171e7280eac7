// Counting the levels of an image.
#pragma once

#include "ops/filter/filter.h"
#include "ops/filter/levels.kernel.h"

// For each tile and channel of an 8-bit image: int32 in the layout (histograms, 256, parts), with
// at most `most_parts` that are still to be added.
oc_storage *oc_count_bytes(oc_builder *builder, oc_view image, const tiling *tiles, int most_parts);
// For each row of a view (rows, samples) of uint16: int32 (rows, 65536).
oc_view oc_count_wide_levels(oc_builder *builder, oc_view rows);
// The counts of each level of a grey image of either depth, in the plain layout.
oc_storage *oc_count_levels(oc_builder *builder, oc_view image);
// One of MAP_*, with the table or the level that it needs.
oc_view oc_map_levels(oc_builder *builder, oc_view image, int rule, oc_storage *level,
                      uint32_t value);

// For the operators that take no floats.
static inline void oc_check_depth(const oc_composing *node, oc_depth deepest) {
    if (node->source.depth > deepest)
        oc_throw(node->scope, OC_INVALID, "it takes %s images, and this one is %s",
                 deepest == OC_DEPTH_8 ? "8-bit" : "8-bit and 16-bit",
                 oc_type_name(oc_depth_type(node->source.depth)));
}
