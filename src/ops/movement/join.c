#include "base/numbers.h"
#include "ops/movement/movement.h"
#include "ops/movement/movement.kernel.h"
#include "ops/operator.h"

#include <string.h>

extern const oc_kernel oc_kernel_join, oc_kernel_join_channels;

static oc_shape joined_shape(oc_builder *builder, const oc_view *parts, int count, int axis) {
    int64_t sizes[OC_MAX_RANK] = {0};
    for (int i = 0; i < parts[0].shape.rank; i++)
        sizes[i] = i == axis ? 0 : parts[0].shape.size[i];
    for (int k = 0; k < count; k++) {
        oc_shape others = parts[k].shape;
        others.size[axis] = parts[0].shape.size[axis];
        if (!oc_same_shape(others, parts[0].shape) || oc_type_of(parts[k]) != oc_type_of(parts[0]))
            OC_INVALID_MODEL(
                builder, "%s %s and %s %s cannot be joined along axis %d",
                oc_type_name(oc_type_of(parts[0])), oc_shape_text(builder, parts[0].shape),
                oc_type_name(oc_type_of(parts[k])), oc_shape_text(builder, parts[k].shape), axis);
        sizes[axis] += parts[k].shape.size[axis];
    }
    return oc_make_shape(builder, parts[0].shape.rank, sizes);
}

// In the order that the largest part is stored in, so that channels stay channels.
static oc_view emit_join(oc_builder *builder, const oc_view *parts, int count, int given_axis) {
    oc_view largest = parts[0];
    for (int k = 1; k < count; k++)
        if (parts[k].shape.size[given_axis] > largest.shape.size[given_axis])
            largest = parts[k];
    oc_order order = oc_stored_order(largest);
    oc_order inverse = oc_inverse_order(order, parts[0].shape.rank);
    int axis = inverse.axis[given_axis];
    oc_view joined =
        oc_permute((oc_view){.shape = joined_shape(builder, parts, count, given_axis)}, order);
    tensor_layout layout = oc_layout_at(joined.shape, axis);
    join_params params = {.count = count, .inner = layout.inner};
    oc_storage *inputs[MAX_JOINED];
    bool by_vectors = true;
    for (int k = 0, end = 0; k < count; k++) {
        oc_view part = oc_permute(parts[k], order);
        by_vectors &= end % 4 == 0 && oc_is_whole(part) &&
                      oc_same_layout(part.storage->layout, oc_layout_at(part.shape, axis));
        params.ends[k] = end += part.shape.size[axis];
        params.maps[k] = oc_index_map(part);
        inputs[k] = part.storage;
    }
    oc_step step = oc_new_step(by_vectors ? &oc_kernel_join_channels : &oc_kernel_join, &params,
                               sizeof params, inputs, count);
    step.traits.any_layout = !by_vectors;
    step.traits.keeps_values = true;
    if (!by_vectors) {
        oc_view alike = oc_permute(largest, order);
        alike.shape = joined.shape;
        layout = oc_natural_layout(alike);
    }
    oc_storage *output = oc_emit(builder, &step, oc_type_of(parts[0]), layout);
    return oc_permute(oc_whole(output, joined.shape), inverse);
}

// Whether `next` goes on where `part` ends, as the parts of a split do.
static bool continues(oc_view part, oc_view next, int axis) {
    return part.storage == next.storage &&
           !memcmp(part.stride, next.stride, part.shape.rank * sizeof(int)) &&
           next.offset == part.offset + (int64_t)part.shape.size[axis] * part.stride[axis];
}

oc_view oc_join(oc_builder *builder, const oc_view *parts, int count, int axis) {
    oc_shape shape = joined_shape(builder, parts, count, axis);
    if (oc_count(shape) == 0)
        return oc_filled(builder, oc_type_of(parts[0]), shape, 0);
    oc_view *remaining = OC_NEW(builder->scope, oc_view, count);
    int left = 0;
    for (int k = 0; k < count; k++) {
        if (left > 0 && continues(remaining[left - 1], parts[k], axis))
            remaining[left - 1].shape.size[axis] += parts[k].shape.size[axis];
        else if (parts[k].shape.size[axis] > 0)
            remaining[left++] = parts[k];
    }
    // More parts than one step can bind are joined in rounds.
    int most = (int)oc_min(builder->max_bindings - 1, MAX_JOINED);
    while (left > 1) {
        int made = 0;
        for (int first = 0; first < left; first += most) {
            int taken = (int)oc_min(most, left - first);
            remaining[made++] =
                taken > 1 ? emit_join(builder, remaining + first, taken, axis) : remaining[first];
        }
        left = made;
    }
    return remaining[0];
}

static void lower_concat(const oc_lowering *op) {
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 1), oc_input(op, 0).shape.rank);
    for (int i = 1; i < op->input_count; i++)
        oc_input(op, i);
    op->outputs[0] = oc_join(op->builder, op->inputs, op->input_count, axis);
}

const oc_operator oc_join_operators[] = {
    {"Concat", lower_concat, {0}},
    {0},
};
