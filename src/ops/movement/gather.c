#include "ops/movement/movement.h"
#include "ops/movement/movement.kernel.h"
#include "ops/operator.h"

extern const oc_kernel oc_kernel_take;

static oc_ints read_indices(oc_builder *builder, oc_view indices, int length) {
    oc_ints known = oc_read_ints(builder, indices);
    for (int i = 0; i < known.count; i++)
        if (known.items[i] < -length || known.items[i] >= length)
            OC_INVALID_MODEL(builder, "index %lld is outside an axis of %d",
                             (long long)known.items[i], length);
    return known;
}

oc_view oc_take(oc_builder *builder, oc_view data, oc_view indices, int axis) {
    if (oc_is_float(oc_type_of(indices)))
        OC_INVALID_MODEL(builder, "indices are integers, not %s",
                         oc_type_name(oc_type_of(indices)));
    int64_t sizes[2 * OC_MAX_RANK] = {0};
    int rank = 0;
    for (int i = 0; i < data.shape.rank; i++) {
        for (int j = 0; i == axis && j < indices.shape.rank; j++)
            sizes[rank++] = indices.shape.size[j];
        if (i != axis)
            sizes[rank++] = data.shape.size[i];
    }
    oc_shape shape = oc_make_shape(builder, rank, sizes);
    int length = data.shape.size[axis];
    if (indices.storage->is_constant) {
        oc_ints known = read_indices(builder, indices, length);
        if (known.count == 1)
            return oc_reshape(builder,
                              oc_slice(data, axis, (int)(known.items[0] + length) % length, 1, 1),
                              shape);
    }
    take_params params = {.data_map = oc_index_map(data),
                          .indices_map = oc_index_map(indices),
                          .length = length,
                          .inner = oc_product(data.shape, axis + 1, data.shape.rank),
                          .index_count = oc_count(indices.shape)};
    oc_step step = OC_STEP(take, params, data.storage, indices.storage);
    step.traits.any_layout = step.traits.keeps_values = true;
    return oc_whole(oc_emit(builder, &step, oc_type_of(data), oc_plain_layout(oc_count(shape))),
                    shape);
}

static void lower_gather(const oc_lowering *op) {
    oc_view data = oc_input(op, 0);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), data.shape.rank);
    op->outputs[0] = oc_take(op->builder, data, oc_input(op, 1), axis);
}

const oc_operator oc_gather_operators[] = {
    {"Gather", lower_gather, {0}},
    {0},
};
