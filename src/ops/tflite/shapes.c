// TFLite's operators that move elements, where ONNX has no equal or a translation needs shapes.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/tflite/tflite.h"

#include <stdlib.h>
#include <string.h>

oc_ints oc_tflite_read_list(const oc_lowering *op, int input, int count) {
    oc_ints list = oc_read_ints(op->builder, oc_input(op, input));
    if (list.count != count)
        OC_INVALID_MODEL(op->builder, "it has %d sizes or positions where it needs %d", list.count,
                         count);
    return list;
}

static void lower_adjoint(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 2, OC_MAX_RANK);
    op->outputs[0] = oc_swap_axes(input, input.shape.rank - 2, input.shape.rank - 1);
}

// TFLite lets an axis stand twice, and ignores the axes of a scalar.
static void lower_distinct_axes(const oc_lowering *op) {
    int rank = oc_input(op, 0).shape.rank;
    oc_ints given = oc_read_ints(op->builder, oc_input(op, 1));
    unsigned named = 0;
    for (int i = 0; rank > 0 && i < given.count; i++)
        named |= 1u << oc_axis(op, given.items[i], rank);
    int64_t axes[OC_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (named >> axis & 1)
            axes[count++] = axis;
    op->outputs[0] = oc_constant(op->builder, OC_INT64, OC_SHAPE(op->builder, count), axes);
}

static void lower_rank_if_single(const oc_lowering *op) {
    static const int64_t ones[OC_MAX_RANK] = {1, 1, 1, 1, 1, 1};
    oc_view view = oc_input(op, 0);
    oc_shape single = oc_make_shape(op->builder, (int)oc_int_attribute(op, "rank", 0), ones);
    op->outputs[0] = oc_count(view.shape) == 1 ? oc_reshape(op->builder, view, single) : view;
}

static oc_view cut(const oc_lowering *op, oc_view view, int axis, int64_t start, int64_t count) {
    if (start < 0 || count < 0 || start + count > view.shape.size[axis])
        OC_INVALID_MODEL(op->builder, "%lld elements from %lld on are outside axis %d of %s",
                         (long long)count, (long long)start, axis,
                         oc_shape_text(op->builder, view.shape));
    return oc_slice(view, axis, (int)start, (int)count, 1);
}

static void lower_slice(const oc_lowering *op) {
    oc_view view = oc_input(op, 0);
    const int64_t *starts = oc_tflite_read_list(op, 1, view.shape.rank).items;
    const int64_t *sizes = oc_tflite_read_list(op, 2, view.shape.rank).items;
    for (int axis = 0; axis < view.shape.rank; axis++)
        view = cut(op, view, axis, starts[axis],
                   sizes[axis] == -1 ? view.shape.size[axis] - starts[axis] : sizes[axis]);
    op->outputs[0] = view;
}

// Into equal parts, or parts of given sizes, of which one may be -1 for the rest.
static void lower_split(const oc_lowering *op) {
    oc_view whole = oc_input(op, 0);
    int axis = oc_axis(op, oc_tflite_read_list(op, 2, 1).items[0], whole.shape.rank);
    int length = whole.shape.size[axis];
    const int64_t *sizes =
        oc_has_input(op, 1) ? oc_tflite_read_list(op, 1, op->output_count).items : NULL;
    int64_t rest = length;
    for (int i = 0; sizes && i < op->output_count; i++)
        rest -= oc_max(sizes[i], 0);
    int64_t start = 0;
    for (int i = 0; i < op->output_count; i++) {
        int64_t size = !sizes ? length / op->output_count : sizes[i] == -1 ? rest : sizes[i];
        op->outputs[i] = cut(op, whole, axis, start, size);
        start += size;
    }
    if (start != length)
        OC_INVALID_MODEL(op->builder, "its parts cover %lld of %d elements", (long long)start,
                         length);
}

static bool has_bit(const oc_lowering *op, const char *mask, int entry) {
    return oc_int_attribute(op, mask, 0) >> entry & 1;
}

// As Python's slices. With the attribute `offset`, the end counts from the beginning.
static oc_view stride_axis(const oc_lowering *op, oc_view view, int axis, int entry,
                           const oc_ints bounds[3]) {
    int length = view.shape.size[axis];
    int64_t begin = bounds[0].items[entry];
    int64_t end = bounds[1].items[entry];
    int64_t step = bounds[2].items[entry];
    if (step == 0)
        OC_INVALID_MODEL(op->builder, "it has a stride of 0");
    int first = step > 0 ? 0 : -1;
    int last = length + first;
    begin += begin < 0 ? length : 0;
    if (has_bit(op, "begin_mask", entry))
        begin = step > 0 ? first : last;
    if (has_bit(op, "shrink_axis_mask", entry))
        return cut(op, view, axis, begin, 1);
    begin = oc_clamp(begin, first, last);
    end += oc_int_attribute(op, "offset", 0) ? begin : 0;
    end = oc_clamp(end < 0 ? end + length : end, first, last);
    if (has_bit(op, "end_mask", entry))
        end = step > 0 ? last : first;
    int64_t count = oc_divide_up(oc_max(step > 0 ? end - begin : begin - end, 0), llabs(step));
    return oc_slice(view, axis, (int)begin, (int)count, (int)step);
}

static void lower_strided_slice(const oc_lowering *op) {
    oc_view view = oc_input(op, 0);
    int rank = view.shape.rank;
    int entries = (int)oc_min(oc_count(oc_input(op, 1).shape), 2 * OC_MAX_RANK + 1);
    oc_ints bounds[3];
    for (int i = 0; i < 3; i++)
        bounds[i] = oc_tflite_read_list(op, 1 + i, entries);
    int unnamed = rank; // the axes that an ellipsis stands for
    for (int entry = 0; entry < entries; entry++)
        unnamed -= !has_bit(op, "ellipsis_mask", entry) && !has_bit(op, "new_axis_mask", entry);
    if (unnamed < 0)
        OC_INVALID_MODEL(op->builder, "it slices more axes than the %d of its input", rank);
    int64_t sizes[3 * OC_MAX_RANK + 1] = {0};
    int kept = 0;
    int axis = 0;
    for (int entry = 0; entry <= entries; entry++) {
        if (entry == entries || has_bit(op, "ellipsis_mask", entry)) {
            for (; unnamed > 0; unnamed--)
                sizes[kept++] = view.shape.size[axis++];
        } else if (has_bit(op, "new_axis_mask", entry)) {
            sizes[kept++] = 1;
        } else {
            view = stride_axis(op, view, axis, entry, bounds);
            if (!has_bit(op, "shrink_axis_mask", entry))
                sizes[kept++] = view.shape.size[axis];
            axis++;
        }
    }
    op->outputs[0] = oc_reshape(op->builder, view, oc_make_shape(op->builder, kept, sizes));
}

static void lower_symmetric_pad(const oc_lowering *op) {
    oc_view view = oc_input(op, 0);
    int rank = view.shape.rank;
    const int64_t *pads = oc_tflite_read_list(op, 1, 2 * rank).items;
    for (int axis = 0; axis < rank; axis++) {
        int length = view.shape.size[axis];
        oc_view mirrored = oc_slice(view, axis, length - 1, length, -1);
        oc_view parts[] = {cut(op, mirrored, axis, length - pads[axis], pads[axis]), view,
                           cut(op, mirrored, axis, 0, pads[rank + axis])};
        view = oc_join(op->builder, parts, OC_COUNT(parts), axis);
    }
    op->outputs[0] = view;
}

// Of an input with one or two spatial axes; with one, the width is 1.
typedef struct block_grid {
    int64_t batch, height, width, channels;
    int64_t block_height, block_width;
} block_grid;

static block_grid read_grid(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 3, 4);
    bool has_width = input.shape.rank == 4;
    const int *size = input.shape.size;
    oc_shape block =
        oc_make_shape(op->builder, 1 + has_width, oc_tflite_read_list(op, 1, 1 + has_width).items);
    if (oc_count(block) == 0)
        OC_INVALID_MODEL(op->builder, "its block is empty");
    return (block_grid){size[0],
                        size[1],
                        has_width ? size[2] : 1,
                        size[2 + has_width],
                        block.size[0],
                        has_width ? block.size[1] : 1};
}

static oc_view regroup(const oc_lowering *op, oc_shape split, oc_order order, block_grid result) {
    oc_builder *builder = op->builder;
    oc_view view = oc_permute(oc_reshape(builder, op->inputs[0], split), order);
    return oc_reshape(
        builder, view,
        op->inputs[0].shape.rank == 4
            ? OC_SHAPE(builder, result.batch, result.height, result.width, result.channels)
            : OC_SHAPE(builder, result.batch, result.height, result.channels));
}

// The input is padded already.
static void lower_space_to_batch(const oc_lowering *op) {
    block_grid grid = read_grid(op);
    grid.height /= grid.block_height;
    grid.width /= grid.block_width;
    oc_shape split = OC_SHAPE(op->builder, grid.batch, grid.height, grid.block_height, grid.width,
                              grid.block_width, grid.channels);
    grid.batch *= grid.block_height * grid.block_width;
    op->outputs[0] = regroup(op, split, (oc_order){{2, 4, 0, 1, 3, 5}}, grid);
}

static void lower_batch_to_space(const oc_lowering *op) {
    block_grid grid = read_grid(op);
    grid.batch /= grid.block_height * grid.block_width;
    oc_shape split = OC_SHAPE(op->builder, grid.block_height, grid.block_width, grid.batch,
                              grid.height, grid.width, grid.channels);
    grid.height *= grid.block_height;
    grid.width *= grid.block_width;
    oc_view view = regroup(op, split, (oc_order){{2, 3, 0, 4, 1, 5}}, grid);
    const int64_t *crops = oc_tflite_read_list(op, 2, 2 * (view.shape.rank - 2)).items;
    for (int axis = 1; axis < view.shape.rank - 1; axis++, crops += 2)
        view = cut(op, view, axis, crops[0], view.shape.size[axis] - crops[0] - crops[1]);
    op->outputs[0] = view;
}

// The batch is joined to the axis that is indexed, and each index is moved to its own part of it.
static void lower_batch_gather(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view data = oc_input(op, 0);
    oc_view indices = oc_input(op, 1);
    oc_shape given = data.shape;
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), given.rank);
    int64_t shared = oc_int_attribute(op, "batch_dims", 0);
    shared += shared < 0 ? indices.shape.rank : 0;
    if (shared < 0 || shared > oc_min(axis, indices.shape.rank) ||
        memcmp(given.size, indices.shape.size, shared * sizeof(int)) != 0)
        OC_INVALID_MODEL(builder, "its batch_dims do not fit the shapes %s and %s",
                         oc_shape_text(builder, given), oc_shape_text(builder, indices.shape));
    int64_t sizes[2 * OC_MAX_RANK] = {0};
    int rank = 0;
    for (int i = 0; i < given.rank; i++) {
        for (int j = (int)shared; i == axis && j < indices.shape.rank; j++)
            sizes[rank++] = indices.shape.size[j];
        if (i != axis)
            sizes[rank++] = given.size[i];
    }
    int batch = oc_product(given, 0, (int)shared);
    int outer = oc_product(given, (int)shared, axis);
    int inner = oc_product(given, axis + 1, given.rank);
    int32_t *origins = OC_NEW(builder->scope, int32_t, batch * outer);
    for (int i = 0; i < batch * outer; i++)
        origins[i] = i * given.size[axis];
    oc_guard_range(builder, indices, 0, given.size[axis] - 1, "an index");
    int taken = oc_product(indices.shape, (int)shared, indices.shape.rank);
    indices = oc_apply(builder, OP_INT_ADD,
                       oc_reshape(builder, indices, OC_SHAPE(builder, batch, 1, taken)),
                       oc_constant(builder, OC_INT32, OC_SHAPE(builder, batch, outer, 1), origins));
    data = oc_reshape(builder, data, OC_SHAPE(builder, oc_product(given, 0, axis + 1), inner));
    op->outputs[0] = oc_reshape(builder, oc_take(builder, data, indices, 0),
                                oc_make_shape(builder, rank, sizes));
}

// Puts constant values at their row-major positions among zeros.
static void lower_densify(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view values = oc_input(op, 0);
    oc_type type = oc_type_of(values);
    if (!values.storage->is_constant || oc_needs_conversion(type))
        OC_NOT_SUPPORTED(builder, "a sparse tensor of %s is not supported", oc_type_name(type));
    oc_ints sizes = oc_ints_of(op, "shape", -1);
    oc_shape shape = oc_make_shape(builder, sizes.count, sizes.items);
    oc_ints positions = oc_tflite_read_list(op, 1, oc_count(values.shape));
    oc_storage *plain = oc_arrange(builder, values, oc_plain_layout(positions.count));
    oc_scope *scratch = oc_subscope(builder->scope);
    const char *sparse = oc_evaluate(builder, plain, scratch);
    size_t width = oc_type_size(type);
    char *dense = oc_allocate(scratch, oc_count(shape), width);
    for (int i = 0; i < positions.count; i++) {
        if (positions.items[i] < 0 || positions.items[i] >= oc_count(shape))
            OC_INVALID_MODEL(builder, "a sparse tensor's indices do not fit its shape");
        memcpy(dense + positions.items[i] * width, sparse + i * width, width);
    }
    op->outputs[0] = oc_constant(builder, type, shape, dense);
    oc_scope_release(scratch);
}

const oc_operator oc_tflite_shape_operators[] = {
    {"tflite.Adjoint", lower_adjoint, {0}},
    {"tflite.BatchGather", lower_batch_gather, {0}},
    {"tflite.BatchToSpace", lower_batch_to_space, {0}},
    {"tflite.Densify", lower_densify, {0}},
    {"tflite.DistinctAxes", lower_distinct_axes, {0}},
    {"tflite.RankIfSingle", lower_rank_if_single, {0}},
    {"tflite.Slice", lower_slice, {0}},
    {"tflite.SpaceToBatch", lower_space_to_batch, {0}},
    {"tflite.Split", lower_split, {0}},
    {"tflite.StridedSlice", lower_strided_slice, {0}},
    {"tflite.SymmetricPad", lower_symmetric_pad, {0}},
    {0},
};
