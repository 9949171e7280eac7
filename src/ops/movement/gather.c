// Picking elements by indices that may be known only in a run.
#include "ops/movement/movement.h"
#include "ops/movement/remap.h"

#include <string.h>

static void check_indices(oc_builder *builder, oc_view indices, int length) {
    if (oc_is_float(oc_type_of(indices)))
        OC_INVALID_MODEL(builder, "indices are integers, not %s",
                         oc_type_name(oc_type_of(indices)));
    if (length == 0 && oc_count(indices.shape) > 0)
        OC_INVALID_MODEL(builder, "it has indices into an empty axis");
    oc_ints known = indices.storage->is_constant ? oc_read_ints(builder, indices) : (oc_ints){0};
    for (int i = 0; i < known.count; i++)
        if (known.items[i] < -length || known.items[i] >= length)
            OC_INVALID_MODEL(builder, "index %lld is outside an axis of %d",
                             (long long)known.items[i], length);
}

// The axes from `first` up to `end` give way to `count` others, along which the view repeats.
static oc_view replace_axes(oc_builder *builder, oc_view view, int first, int end, const int *sizes,
                            int count) {
    int64_t all[2 * OC_MAX_RANK] = {0};
    int strides[2 * OC_MAX_RANK] = {0};
    int rank = view.shape.rank - (end - first) + count;
    for (int axis = 0; axis < rank; axis++) {
        bool is_new = axis >= first && axis < first + count;
        int old = axis < first ? axis : axis - count + (end - first);
        all[axis] = is_new ? sizes[axis - first] : view.shape.size[old];
        strides[axis] = is_new ? 0 : view.stride[old];
    }
    view.shape = oc_make_shape(builder, rank, all);
    memcpy(view.stride, strides, sizeof view.stride);
    return view;
}

// `indices` gives the axes of the result from `first` on, and repeats along the others.
static void add_lookup(oc_builder *builder, oc_remap *remap, oc_view indices, int first,
                       oc_view data, int axis) {
    check_indices(builder, indices, data.shape.size[axis]);
    oc_view spread = {indices.storage, remap->base.shape, .offset = indices.offset};
    memcpy(spread.stride + first, indices.stride, indices.shape.rank * sizeof(int));
    remap->lookups[remap->lookup_count++] =
        (oc_lookup){spread, data.shape.size[axis], data.stride[axis], NULL};
}

// In the order that the data is stored in.
static oc_view emit_take(oc_builder *builder, oc_remap remap) {
    oc_order order = oc_stored_order(remap.base);
    remap.base = oc_permute(remap.base, order);
    for (int k = 0; k < remap.lookup_count; k++)
        remap.lookups[k].indices = oc_permute(remap.lookups[k].indices, order);
    oc_storage *taken = oc_emit_remap(builder, &remap, oc_natural_layout(remap.base));
    return oc_permute(oc_whole(taken, remap.base.shape),
                      oc_inverse_order(order, remap.base.shape.rank));
}

oc_view oc_take(oc_builder *builder, oc_view data, oc_view indices, int axis) {
    oc_remap remap = {.base = replace_axes(builder, data, axis, axis + 1, indices.shape.size,
                                           indices.shape.rank)};
    add_lookup(builder, &remap, indices, axis, data, axis);
    if (!indices.storage->is_constant || oc_count(indices.shape) != 1)
        return emit_take(builder, remap);
    int position = wrap_index((int)oc_read_ints(builder, indices).items[0], data.shape.size[axis]);
    return oc_reshape(builder, oc_slice(data, axis, position, 1, 1), remap.base.shape);
}

oc_view oc_take_elements(oc_builder *builder, oc_view data, oc_view indices, int axis) {
    bool fits = indices.shape.rank == data.shape.rank;
    for (int other = 0; fits && other < data.shape.rank; other++)
        fits = other == axis || indices.shape.size[other] <= data.shape.size[other];
    if (!fits)
        OC_INVALID_MODEL(builder, "the indices %s do not fit the data %s",
                         oc_shape_text(builder, indices.shape), oc_shape_text(builder, data.shape));
    oc_remap remap = {.base = data};
    remap.base.shape = indices.shape;
    remap.base.stride[axis] = 0;
    add_lookup(builder, &remap, indices, 0, data, axis);
    return emit_take(builder, remap);
}

oc_view oc_take_slices(oc_builder *builder, oc_view data, oc_view indices, int batch_axes) {
    int last = indices.shape.rank - 1;
    bool fits = batch_axes <= last && batch_axes + indices.shape.size[last] <= data.shape.rank;
    for (int axis = 0; fits && axis < batch_axes; axis++)
        fits = data.shape.size[axis] == indices.shape.size[axis] || data.shape.size[axis] == 1;
    if (!fits)
        OC_INVALID_MODEL(builder, "the indices %s do not fit the data %s with %d batch axes",
                         oc_shape_text(builder, indices.shape), oc_shape_text(builder, data.shape),
                         batch_axes);
    int depth = indices.shape.size[last];
    oc_shape batched = data.shape;
    memcpy(batched.size, indices.shape.size, batch_axes * sizeof(int));
    oc_remap remap = {.base = replace_axes(builder, oc_broadcast(builder, data, batched),
                                           batch_axes, batch_axes + depth,
                                           indices.shape.size + batch_axes, last - batch_axes)};
    for (int k = 0; k < depth; k++) {
        oc_view part = oc_slice(indices, last, k, 1, 1);
        part.shape.rank--;
        add_lookup(builder, &remap, part, 0, data, batch_axes + k);
    }
    return emit_take(builder, remap);
}

static void lower_gather(const oc_lowering *op) {
    oc_view data = oc_input(op, 0);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), data.shape.rank);
    op->outputs[0] =
        (op->settings[0] ? oc_take_elements : oc_take)(op->builder, data, oc_input(op, 1), axis);
}

static void lower_gather_nd(const oc_lowering *op) {
    oc_view indices = oc_input(op, 1);
    int batch_axes = oc_axis(op, oc_int_attribute(op, "batch_dims", 0), indices.shape.rank);
    op->outputs[0] = oc_take_slices(op->builder, oc_input(op, 0), indices, batch_axes);
}

const oc_operator oc_gather_operators[] = {
    {"Gather", lower_gather, {false}},
    {"GatherElements", lower_gather, {true}},
    {"GatherND", lower_gather_nd, {0}},
    {0},
};
