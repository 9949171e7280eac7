#include "ops/view.h"

#include <stdlib.h>

oc_view oc_whole(oc_storage *storage, oc_shape shape) {
    oc_view view = {.storage = storage, .shape = shape};
    for (int axis = 0; axis < shape.rank; axis++)
        view.stride[axis] = oc_product(shape, axis + 1, shape.rank);
    return view;
}

// Axes of size 1 are dropped, and neighbours that one stride can walk are joined.
index_map oc_index_map(oc_view view) {
    index_map map = {.offset = view.offset};
    for (int axis = 0; axis < view.shape.rank; axis++) {
        int size = view.shape.size[axis];
        if (size == 1)
            continue;
        if (map.rank == 0 || map.stride[map.rank - 1] != (int64_t)view.stride[axis] * size)
            map.shape[map.rank++] = 1;
        map.shape[map.rank - 1] *= size;
        map.stride[map.rank - 1] = view.stride[axis];
    }
    if (map.rank == 0)
        map = (index_map){.rank = 1, .offset = view.offset, .shape = {1}, .stride = {1}};
    return map;
}

bool oc_is_whole(oc_view view) {
    index_map map = oc_index_map(view);
    return map.rank == 1 && map.stride[0] == 1 && map.shape[0] == oc_storage_count(view.storage);
}

static bool has_place(const oc_view *view, int axis) {
    return view->shape.size[axis] > 1 && view->stride[axis] != 0;
}

// Axes of size 1 and repeated ones have no place in the storage, and stay where they are.
oc_order oc_stored_order(oc_view view) {
    oc_order order = {{0, 1, 2, 3, 4, 5}};
    for (int first = 0; first < view.shape.rank; first++) {
        for (int second = first + 1; second < view.shape.rank; second++) {
            int early = order.axis[first];
            int late = order.axis[second];
            if (has_place(&view, early) && has_place(&view, late) &&
                abs(view.stride[early]) < abs(view.stride[late])) {
                order.axis[first] = late;
                order.axis[second] = early;
            }
        }
    }
    return order;
}

oc_view oc_permute(oc_view view, oc_order order) {
    oc_view permuted = view;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        permuted.shape.size[axis] = view.shape.size[order.axis[axis]];
        permuted.stride[axis] = view.stride[order.axis[axis]];
    }
    return permuted;
}

oc_view oc_swap_axes(oc_view view, int first, int second) {
    oc_order order = {{0, 1, 2, 3, 4, 5}};
    order.axis[first] = second;
    order.axis[second] = first;
    return oc_permute(view, order);
}

oc_view oc_slice(oc_view view, int axis, int start, int count, int step) {
    view.offset += count > 0 ? start * view.stride[axis] : 0;
    view.stride[axis] *= count > 1 ? step : 1;
    view.shape.size[axis] = count;
    return view;
}

oc_view oc_broadcast(oc_builder *builder, oc_view view, oc_shape shape) {
    if (!oc_same_shape(oc_broadcast_shapes(builder, view.shape, shape), shape))
        OC_INVALID_MODEL(builder, "the shape %s does not broadcast to %s",
                         oc_shape_text(builder, view.shape), oc_shape_text(builder, shape));
    oc_view repeated = {.storage = view.storage, .shape = shape, .offset = view.offset};
    int added = shape.rank - view.shape.rank;
    for (int axis = 0; axis < view.shape.rank; axis++)
        repeated.stride[added + axis] = view.shape.size[axis] == 1 ? 0 : view.stride[axis];
    return repeated;
}

oc_view oc_without_repeats(oc_view view) {
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (view.stride[axis] == 0 && view.shape.size[axis] > 0)
            view.shape.size[axis] = 1;
    return view;
}

// Succeeds if each run of the map is a whole number of the new axes.
static bool restride(index_map map, oc_view *reshaped) {
    int run = map.rank - 1;
    int covered = 1;
    for (int axis = reshaped->shape.rank - 1; axis >= 0; axis--) {
        int size = reshaped->shape.size[axis];
        if (covered == map.shape[run] && run > 0 && size > 1) {
            run--;
            covered = 1;
        }
        reshaped->stride[axis] = size > 1 ? map.stride[run] * covered : 0;
        covered *= size;
        if (map.shape[run] % covered != 0)
            return false;
    }
    return true;
}

// Whether the last axis runs along the storage's channels, and `shape` leaves it alone.
static bool keeps_channels_last(oc_view view, oc_shape shape) {
    int last = view.shape.rank - 1;
    return shape.rank > 1 && shape.size[shape.rank - 1] == view.shape.size[last] &&
           view.shape.size[last] >= 4 && view.stride[last] == view.storage->layout.inner &&
           view.stride[last] > 1;
}

// Copies whole vectors, where a row-major copy would transpose them.
static oc_view regroup_positions(oc_builder *builder, oc_view view, oc_shape shape) {
    int last = view.shape.rank - 1;
    oc_order channels_first = {{last, 0, 1, 2, 3, 4}};
    int channels = view.shape.size[last];
    oc_shape matrix = {2, {channels, oc_count(shape) / channels}};
    oc_storage *copy =
        oc_arrange(builder, oc_permute(view, channels_first), oc_layout_at(matrix, 0));
    return oc_reshape(builder, oc_swap_axes(oc_whole(copy, matrix), 0, 1), shape);
}

oc_view oc_reshape(oc_builder *builder, oc_view view, oc_shape shape) {
    if (oc_count(shape) != oc_count(view.shape))
        OC_INVALID_MODEL(builder, "the shape %s cannot become %s",
                         oc_shape_text(builder, view.shape), oc_shape_text(builder, shape));
    oc_view reshaped = {.storage = view.storage, .shape = shape, .offset = view.offset};
    if (oc_count(shape) == 0 || restride(oc_index_map(view), &reshaped))
        return reshaped;
    if (keeps_channels_last(view, shape))
        return regroup_positions(builder, view, shape);
    return oc_whole(oc_arrange(builder, view, oc_plain_layout(oc_count(shape))), shape);
}

tensor_layout oc_natural_layout(oc_view view) {
    int inner = view.storage->layout.inner;
    for (int axis = 0; inner > 1 && axis < view.shape.rank; axis++)
        if (view.stride[axis] == inner && view.shape.size[axis] > 1)
            return oc_layout_at(view.shape, axis);
    return oc_plain_layout(oc_count(view.shape));
}
