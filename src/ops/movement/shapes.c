// Operators that only make another view.
#include "base/numbers.h"
#include "ops/operator.h"

static void lower_identity(const oc_lowering *op) {
    op->outputs[0] = oc_input(op, 0);
}

static void lower_dropout(const oc_lowering *op) {
    if (oc_has_input(op, 2) &&
        *oc_read_bits(op->builder, oc_reshape(op->builder, op->inputs[2], (oc_shape){0})))
        OC_NOT_SUPPORTED(op->builder, "training mode is not supported");
    oc_view input = op->outputs[0] = oc_input(op, 0);
    if (oc_wants_output(op, 1))
        op->outputs[1] = oc_filled(
            op->builder, op->node->version < 10 ? oc_type_of(input) : OC_BOOL, input.shape, 1);
}

// A bound of a range of `length`, which counts from the end if it is negative.
static int64_t bound_within(int64_t bound, int length, int lowest, int highest) {
    return oc_clamp(bound < 0 ? bound + length : bound, lowest, highest);
}

static void lower_shape(const oc_lowering *op) {
    oc_shape shape = oc_input(op, 0).shape;
    int64_t start = bound_within(oc_int_attribute(op, "start", 0), shape.rank, 0, shape.rank);
    int64_t end = bound_within(oc_int_attribute(op, "end", shape.rank), shape.rank, 0, shape.rank);
    int64_t sizes[OC_MAX_RANK] = {0};
    for (int64_t axis = start; axis < end; axis++)
        sizes[axis - start] = shape.size[axis];
    op->outputs[0] =
        oc_constant(op->builder, OC_INT64, OC_SHAPE(op->builder, oc_max(end - start, 0)), sizes);
}

static int count_without_zeros(oc_shape shape) {
    int count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (int)oc_max(shape.size[axis], 1);
    return count;
}

// Beside a size of 0, the open one is what it would be without the empty axes.
static void lower_reshape(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    oc_ints wanted = oc_read_ints(builder, oc_input(op, 1));
    int64_t *sizes = oc_copy(builder->scope, wanted.items, wanted.count * sizeof(int64_t));
    int open_axis = -1;
    for (int axis = 0; axis < wanted.count; axis++) {
        if (sizes[axis] == 0 && axis < input.shape.rank && !oc_int_attribute(op, "allowzero", 0))
            sizes[axis] = input.shape.size[axis];
        if (sizes[axis] == -1 && open_axis < 0) {
            open_axis = axis;
            sizes[axis] = 1;
        }
    }
    oc_shape shape = oc_make_shape(builder, wanted.count, sizes);
    if (open_axis >= 0)
        shape.size[open_axis] = oc_count(shape) > 0
                                    ? oc_count(input.shape) / oc_count(shape)
                                    : count_without_zeros(input.shape) / count_without_zeros(shape);
    op->outputs[0] = oc_reshape(builder, input, shape);
}

static void lower_flatten(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    int rank = input.shape.rank;
    int64_t given = oc_int_attribute(op, "axis", 1);
    int axis = given == rank ? rank : oc_axis(op, given, rank);
    op->outputs[0] = oc_reshape(op->builder, input,
                                OC_SHAPE(op->builder, oc_product(input.shape, 0, axis),
                                         oc_product(input.shape, axis, rank)));
}

static void lower_squeeze(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_ints axes = oc_ints_of(op, "axes", 1);
    unsigned named = oc_axis_set(op, axes, input.shape.rank);
    oc_shape shape = {0};
    for (int axis = 0; axis < input.shape.rank; axis++)
        if (axes.count ? !(named >> axis & 1) : input.shape.size[axis] != 1)
            shape.size[shape.rank++] = input.shape.size[axis];
    op->outputs[0] = oc_reshape(op->builder, input, shape);
}

static void lower_unsqueeze(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_ints axes = oc_ints_of(op, "axes", 1);
    static const int64_t ones[] = {1, 1, 1, 1, 1, 1};
    oc_shape shape = oc_make_shape(op->builder, input.shape.rank + axes.count, ones);
    unsigned added = oc_axis_set(op, axes, shape.rank);
    for (int axis = 0, source = 0; axis < shape.rank; axis++)
        if (!(added >> axis & 1))
            shape.size[axis] = input.shape.size[source++];
    op->outputs[0] = oc_reshape(op->builder, input, shape);
}

static void lower_transpose(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    int rank = input.shape.rank;
    oc_ints given = oc_ints_of(op, "perm", -1);
    if (given.items && oc_axis_set(op, given, rank) != (1u << rank) - 1)
        OC_INVALID_MODEL(op->builder, "its perm has %d axes, and its input %d", given.count, rank);
    oc_order order = {{0}};
    for (int axis = 0; axis < rank; axis++)
        order.axis[axis] = given.items ? oc_axis(op, given.items[axis], rank) : rank - 1 - axis;
    op->outputs[0] = oc_permute(input, order);
}

static oc_view slice_axis(oc_view view, int axis, int64_t start, int64_t end, int64_t step) {
    int length = view.shape.size[axis];
    int last = step > 0 ? length : length - 1;
    start = bound_within(start, length, 0, last);
    end = bound_within(end, length, step > 0 ? 0 : -1, last);
    int64_t count =
        oc_divide_up(oc_max(step > 0 ? end - start : start - end, 0), step > 0 ? step : -step);
    return oc_slice(view, axis, (int)start, (int)count, (int)step);
}

static void lower_slice(const oc_lowering *op) {
    oc_view view = oc_input(op, 0);
    oc_ints starts = oc_ints_of(op, "starts", 1);
    oc_ints ends = oc_ints_of(op, "ends", 2);
    oc_ints axes = oc_ints_of(op, "axes", 3);
    oc_ints steps = oc_has_input(op, 4) ? oc_read_ints(op->builder, op->inputs[4]) : (oc_ints){0};
    if (!starts.items || ends.count != starts.count || (axes.items && axes.count != starts.count) ||
        (steps.items && steps.count != starts.count))
        OC_INVALID_MODEL(op->builder, "its starts, ends, axes and steps differ in length");
    oc_axis_set(op, axes, view.shape.rank);
    for (int i = 0; i < starts.count; i++) {
        if (steps.items && steps.items[i] == 0)
            OC_INVALID_MODEL(op->builder, "it has a step of 0");
        view = slice_axis(view, oc_axis(op, axes.items ? axes.items[i] : i, view.shape.rank),
                          starts.items[i], ends.items[i], steps.items ? steps.items[i] : 1);
    }
    op->outputs[0] = view;
}

// Whether the channel changes more slowly along the depth than the place in the block.
static bool has_channels_first(const oc_lowering *op) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    return oc_choice_attribute(op, "mode", modes);
}

static void lower_depth_to_space(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view view = oc_input(op, 0);
    oc_check_rank(op, view, 4, 4);
    const oc_shape given = view.shape;
    int64_t block = oc_int_attribute(op, "blocksize", 0);
    if (block < 1 || block > OC_MAX_ELEMENTS || given.size[1] % (block * block) != 0)
        OC_INVALID_MODEL(builder, "its blocksize %lld does not fit %d channels", (long long)block,
                         given.size[1]);
    int64_t channels = given.size[1] / (block * block);
    bool channels_first = has_channels_first(op);
    view = oc_reshape(builder, view,
                      OC_SHAPE(builder, given.size[0], channels_first ? channels : block, block,
                               channels_first ? block : channels, given.size[2], given.size[3]));
    view = oc_permute(view, channels_first ? (oc_order){{0, 1, 4, 2, 5, 3}}
                                           : (oc_order){{0, 3, 4, 1, 5, 2}});
    op->outputs[0] = oc_reshape(
        builder, view,
        OC_SHAPE(builder, given.size[0], channels, given.size[2] * block, given.size[3] * block));
}

static void lower_space_to_depth(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view view = oc_input(op, 0);
    oc_check_rank(op, view, 4, 4);
    const oc_shape given = view.shape;
    int64_t block = oc_int_attribute(op, "blocksize", 0);
    if (block < 1 || given.size[2] % block != 0 || given.size[3] % block != 0)
        OC_INVALID_MODEL(builder, "its blocksize %lld does not fit the input %s", (long long)block,
                         oc_shape_text(builder, given));
    int64_t rows = given.size[2] / block;
    int64_t columns = given.size[3] / block;
    view = oc_reshape(builder, view,
                      OC_SHAPE(builder, given.size[0], given.size[1], rows, block, columns, block));
    view = oc_permute(view, has_channels_first(op) ? (oc_order){{0, 1, 3, 5, 2, 4}}
                                                   : (oc_order){{0, 3, 5, 1, 2, 4}});
    op->outputs[0] =
        oc_reshape(builder, view,
                   OC_SHAPE(builder, given.size[0], oc_product(view.shape, 1, 4), rows, columns));
}

static void lower_expand(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    oc_ints sizes = oc_read_ints(builder, oc_input(op, 1));
    oc_shape wanted = oc_make_shape(builder, sizes.count, sizes.items);
    op->outputs[0] =
        oc_broadcast(builder, input, oc_broadcast_shapes(builder, input.shape, wanted));
}

static void lower_split(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), input.shape.rank);
    int length = input.shape.size[axis];
    oc_ints sizes = oc_ints_of(op, "split", 1);
    int64_t parts =
        sizes.count ? sizes.count : oc_int_attribute(op, "num_outputs", op->output_count);
    if (parts != op->output_count)
        OC_INVALID_MODEL(op->builder, "it has %d outputs for %lld parts", op->output_count,
                         (long long)parts);
    for (int i = 0, start = 0; i < parts; i++) {
        int rest = length - start;
        int64_t size = sizes.count ? sizes.items[i] : oc_min(oc_divide_up(length, parts), rest);
        if (size < 0 || size > rest || (i == parts - 1 && size != rest))
            OC_INVALID_MODEL(op->builder, "its parts do not add up to the axis of %d", length);
        op->outputs[i] = oc_slice(input, axis, start, (int)size, 1);
        start += (int)size;
    }
}

const oc_operator oc_shape_operators[] = {
    {"DepthToSpace", lower_depth_to_space, {0}},
    {"Dropout", lower_dropout, {0}},
    {"Expand", lower_expand, {0}},
    {"Flatten", lower_flatten, {0}},
    {"Identity", lower_identity, {0}},
    {"Reshape", lower_reshape, {0}},
    {"Shape", lower_shape, {0}},
    {"Slice", lower_slice, {0}},
    {"SpaceToDepth", lower_space_to_depth, {0}},
    {"Split", lower_split, {0}},
    {"Squeeze", lower_squeeze, {0}},
    {"Transpose", lower_transpose, {0}},
    {"Unsqueeze", lower_unsqueeze, {0}},
    {0},
};
