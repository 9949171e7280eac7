#include "ops/movement/stack.h"

#include "ops/movement/movement.h"

oc_view oc_stack(oc_builder *builder, const oc_view *parts, int count, int axis) {
    oc_view *raised = OC_NEW(builder->scope, oc_view, count);
    for (int i = 0; i < count; i++) {
        if (parts[i].shape.rank != parts[0].shape.rank)
            OC_INVALID_MODEL(builder, "%s and %s cannot be stacked",
                             oc_shape_text(builder, parts[0].shape),
                             oc_shape_text(builder, parts[i].shape));
        raised[i] = oc_reshape(builder, parts[i], oc_with_axis(builder, parts[i].shape, axis, 1));
    }
    return oc_join(builder, raised, count, axis);
}

oc_view oc_unstack(oc_builder *builder, oc_view view, int axis, int position) {
    oc_shape shape = oc_without_axis(view.shape, axis);
    if (view.storage->is_constant || view.shape.size[axis] == 1 || oc_count(shape) == 0)
        return oc_reshape(builder, oc_slice(view, axis, position, 1, 1), shape);
    int32_t offset = position * view.stride[axis];
    oc_picks picks = {0};
    picks.offsets[axis] = &offset;
    return oc_reshape(builder, oc_pick(builder, oc_slice(view, axis, 0, 1, 1), &picks), shape);
}

oc_view oc_iota(oc_builder *builder, int count) {
    return oc_positions(builder, OC_SHAPE(builder, count), 0);
}
