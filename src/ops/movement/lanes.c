// Finds out whether a step can copy whole vectors. Every offset is split into channels and inner
// positions; lanes stay together if the channels come in fours and no sum carries.
#include "base/numbers.h"
#include "ops/movement/remap.h"

#include <stdlib.h>

typedef struct reach {
    tensor_layout layout;
    int64_t start; // the lowest source
    int64_t channels;
    int64_t inner;
    bool is_aligned;
} reach;

static int64_t channel_of(reach *sum, int64_t offset) {
    int64_t channel = offset / sum->layout.inner % sum->layout.channels;
    sum->is_aligned &= channel % 4 == 0;
    return channel;
}

static void add_axis(reach *sum, int stride, int length) {
    if (length <= 1)
        return;
    int64_t last = length - 1;
    sum->start += oc_min(stride, 0) * last;
    sum->channels += channel_of(sum, abs(stride)) * last;
    sum->inner += abs(stride) % sum->layout.inner * last;
}

static void add_table(reach *sum, const oc_lookup *table, int step) {
    int64_t lowest = INT32_MAX;
    for (int i = 0; i < table->length; i += step)
        if (table->offsets[i] != NO_SOURCE)
            lowest = oc_min(lowest, table->offsets[i]);
    int64_t channels = 0;
    int64_t inner = 0;
    for (int i = 0; i < table->length; i += step) {
        if (table->offsets[i] == NO_SOURCE)
            continue;
        channels = oc_max(channels, channel_of(sum, table->offsets[i] - lowest));
        inner = oc_max(inner, (table->offsets[i] - lowest) % sum->layout.inner);
    }
    sum->start += lowest;
    sum->channels += channels + step - 1;
    sum->inner += inner;
}

// Whether each four entries are neighbouring channels, or all filled.
static bool comes_in_vectors(const oc_lookup *table, int inner) {
    bool does = table->offsets && table->length % 4 == 0;
    for (int i = 0; does && i < table->length; i++) {
        int32_t first = table->offsets[i - i % 4];
        does = table->offsets[i] == (first == NO_SOURCE ? first : first + (int64_t)(i % 4) * inner);
    }
    return does;
}

static bool keeps_lanes(const oc_remap *remap, int lanes) {
    const oc_view *base = &remap->base;
    reach sum = {.layout = base->storage->layout, .start = base->offset, .is_aligned = true};
    bool follows_channels = base->stride[lanes] == sum.layout.inner;
    if (follows_channels)
        sum.channels = base->shape.size[lanes] - 1;
    for (int axis = 0; axis < base->shape.rank; axis++)
        if (axis != lanes)
            add_axis(&sum, base->stride[axis], base->shape.size[axis]);
    for (int k = 0; k < remap->lookup_count; k++) {
        const oc_lookup *lookup = &remap->lookups[k];
        bool varies = lookup->indices.stride[lanes] != 0;
        if (varies && !comes_in_vectors(lookup, sum.layout.inner))
            return false;
        follows_channels |= varies;
        if (lookup->offsets)
            add_table(&sum, lookup, varies ? 4 : 1);
        else
            add_axis(&sum, lookup->stride, lookup->length);
    }
    int64_t last_channel = channel_of(&sum, sum.start) + sum.channels;
    return follows_channels && sum.is_aligned && last_channel < sum.layout.channels &&
           sum.start % sum.layout.inner + sum.inner < sum.layout.inner;
}

lane_axis oc_find_lanes(const oc_remap *remap) {
    oc_shape shape = remap->base.shape;
    if (oc_count(shape) == 0 || oc_storage_count(remap->base.storage) == 0)
        return (lane_axis){0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.size[axis] > 1 && keeps_lanes(remap, axis))
            return (lane_axis){shape.size[axis], oc_product(shape, axis + 1, shape.rank)};
    return (lane_axis){0};
}
