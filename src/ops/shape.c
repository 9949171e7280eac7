#include "base/numbers.h"
#include "ops/view.h"

oc_shape oc_make_shape(oc_builder *builder, int rank, const int64_t *sizes) {
    if (rank > OC_MAX_RANK)
        OC_NOT_SUPPORTED(builder, "it needs a tensor of rank %d, and the limit is %d", rank,
                         OC_MAX_RANK);
    oc_shape shape = {.rank = rank};
    double count = 1; // an empty tensor's other sizes are bounded too, since they are multiplied
    for (int axis = 0; axis < rank; axis++) {
        if (sizes[axis] < 0)
            OC_INVALID_MODEL(builder, "axis %d of a tensor would have the size %lld", axis,
                             (long long)sizes[axis]);
        count *= (double)oc_max(sizes[axis], 1);
        shape.size[axis] = (int)sizes[axis];
    }
    if (count > OC_MAX_ELEMENTS)
        OC_NOT_SUPPORTED(builder, "it needs a tensor of %.0f elements, and the limit is %d", count,
                         OC_MAX_ELEMENTS);
    return shape;
}

int oc_product(oc_shape shape, int first, int end) {
    int product = 1;
    for (int axis = first; axis < end; axis++)
        product *= shape.size[axis];
    return product;
}

int oc_count(oc_shape shape) {
    return oc_product(shape, 0, shape.rank);
}

bool oc_same_shape(oc_shape a, oc_shape b) {
    bool same = a.rank == b.rank;
    for (int axis = 0; same && axis < a.rank; axis++)
        same = a.size[axis] == b.size[axis];
    return same;
}

oc_shape oc_broadcast_shapes(oc_builder *builder, oc_shape a, oc_shape b) {
    int rank = (int)oc_max(a.rank, b.rank);
    int64_t sizes[OC_MAX_RANK] = {0};
    for (int back = 1; back <= rank; back++) {
        int left = back <= a.rank ? a.size[a.rank - back] : 1;
        int right = back <= b.rank ? b.size[b.rank - back] : 1;
        if (left != right && left != 1 && right != 1)
            OC_INVALID_MODEL(builder, "the shapes %s and %s do not broadcast",
                             oc_shape_text(builder, a), oc_shape_text(builder, b));
        sizes[rank - back] = left == 1 ? right : left;
    }
    return oc_make_shape(builder, rank, sizes);
}

oc_shape oc_with_axis(oc_builder *builder, oc_shape shape, int axis, int size) {
    int64_t sizes[OC_MAX_RANK + 1] = {0};
    for (int i = 0; i <= shape.rank; i++)
        sizes[i] = i == axis ? size : shape.size[i - (i > axis)];
    return oc_make_shape(builder, shape.rank + 1, sizes);
}

oc_shape oc_without_axis(oc_shape shape, int axis) {
    shape.rank--;
    for (int i = axis; i < shape.rank; i++)
        shape.size[i] = shape.size[i + 1];
    return shape;
}

const char *oc_shape_text(oc_builder *builder, oc_shape shape) {
    oc_text text = {0};
    oc_append(builder->scope, &text, "[");
    for (int axis = 0; axis < shape.rank; axis++)
        oc_append(builder->scope, &text, axis ? ", %d" : "%d", shape.size[axis]);
    oc_append(builder->scope, &text, "]");
    return text.chars;
}

tensor_layout oc_layout_at(oc_shape shape, int axis) {
    return (tensor_layout){oc_product(shape, 0, axis), shape.size[axis],
                           oc_product(shape, axis + 1, shape.rank)};
}

oc_order oc_inverse_order(oc_order order, int rank) {
    oc_order inverse = {{0}};
    for (int axis = 0; axis < rank; axis++)
        inverse.axis[order.axis[axis]] = axis;
    return inverse;
}
