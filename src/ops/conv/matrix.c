// A matrix product is a convolution with a window of one: rows are positions, and a batch of
// right-hand sides is the sets.
#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

static oc_shape with_matrix(oc_builder *builder, oc_shape batch, int first, int second) {
    int64_t sizes[OC_MAX_RANK + 2] = {0};
    for (int axis = 0; axis < batch.rank; axis++)
        sizes[axis] = batch.size[axis];
    sizes[batch.rank] = first;
    sizes[batch.rank + 1] = second;
    return oc_make_shape(builder, batch.rank + 2, sizes);
}

static oc_shape batch_of(oc_view matrices) {
    matrices.shape.rank -= 2;
    return matrices.shape;
}

static oc_view transposed(oc_view matrices) {
    return oc_swap_axes(matrices, matrices.shape.rank - 2, matrices.shape.rank - 1);
}

// The convolution kernels sum floats, so integers are multiplied out and then summed.
static oc_view multiply_integers(oc_builder *builder, oc_view a, oc_view b, oc_shape result) {
    int depth = a.shape.size[a.shape.rank - 1];
    a = oc_reshape(builder, a, oc_with_axis(builder, a.shape, a.shape.rank, 1));
    b = oc_reshape(builder, b,
                   with_matrix(builder, oc_with_axis(builder, batch_of(b), b.shape.rank - 2, 1),
                               depth, result.size[result.rank - 1]));
    oc_view terms = oc_apply(builder, OP_MULTIPLY, a, b);
    return oc_reshape(builder, oc_reduce(builder, OP_INT_ADD, terms, 1u << (terms.shape.rank - 2)),
                      result);
}

// The columns of each set are padded to whole vectors, and to whole tiles where that adds little.
static int padded_columns(int columns) {
    for (int multiple = 4 * MAX_TILE_GROUPS; multiple > 4; multiple /= 2)
        if (columns % 4 != 0 && oc_round_up(columns, multiple) <= columns + columns / 8)
            return (int)oc_round_up(columns, multiple);
    return (int)oc_round_up(columns, 4);
}

// Where the rows lie along a storage's positions, and those go on through the batch, as in a
// picture whose channels were moved last, they are all one matrix.
static oc_view join_rows(oc_builder *builder, oc_view matrices) {
    for (int axis = matrices.shape.rank - 2; axis > 0; axis--) {
        oc_shape shape = matrices.shape;
        if (matrices.stride[axis] != 1 || matrices.stride[axis - 1] != shape.size[axis] ||
            shape.size[axis - 1] == 1)
            break;
        shape.size[axis] *= shape.size[axis - 1];
        matrices = oc_reshape(builder, matrices, oc_without_axis(shape, axis - 1));
    }
    return matrices;
}

oc_view oc_multiply_matrices(oc_builder *builder, oc_view a, oc_view b) {
    int rows = a.shape.size[a.shape.rank - 2];
    int depth = a.shape.size[a.shape.rank - 1];
    int columns = b.shape.size[b.shape.rank - 1];
    if (b.shape.size[b.shape.rank - 2] != depth)
        OC_INVALID_MODEL(builder, "the shapes %s and %s cannot be multiplied",
                         oc_shape_text(builder, a.shape), oc_shape_text(builder, b.shape));
    oc_shape batch = oc_broadcast_shapes(builder, batch_of(a), batch_of(b));
    oc_shape result = with_matrix(builder, batch, rows, columns);
    if (oc_count(result) == 0 || depth == 0)
        return oc_filled(builder, oc_type_of(a), result, 0);
    if (!oc_is_float(oc_type_of(a)))
        return multiply_integers(builder, a, b, result);
    oc_view joined = b.shape.rank == 2 ? join_rows(builder, a) : a;
    if (joined.shape.rank < a.shape.rank)
        return oc_reshape(builder, oc_multiply_matrices(builder, joined, b), result);
    int sets = oc_count(batch_of(b)) == 1 ? 1 : oc_count(batch);
    a = oc_broadcast(builder, a, with_matrix(builder, batch, rows, depth));
    if (sets > 1)
        b = oc_broadcast(builder, b, with_matrix(builder, batch, depth, columns));
    // No vector may straddle two sets: it would forbid tiles, and pass one's NaN on to the other.
    if (sets > 1 && depth * columns > 1 && !b.storage->axis_scales) {
        int width = padded_columns(columns);
        oc_view product = oc_convolve_matrices(builder, transposed(a), transposed(b), width);
        product = oc_reshape(builder, product, with_matrix(builder, batch, width, rows));
        return transposed(oc_slice(product, batch.rank, 0, columns, 1));
    }
    oc_view weights =
        oc_reshape(builder, transposed(b), OC_SHAPE(builder, sets, columns, depth, 1, 1, 1));

    // Rows that are stored one after the other, as after pooling, are taken as a batch.
    tensor_layout stored = a.storage->layout;
    if (sets == 1 && oc_is_whole(a) && stored.channels == depth && stored.inner == 1) {
        oc_window window = oc_point_window(1);
        oc_view input = oc_reshape(builder, a, OC_SHAPE(builder, stored.outer, depth, 1));
        return oc_reshape(builder, oc_convolve(builder, input, weights, &window), result);
    }
    oc_window window = oc_point_window(rows);
    oc_view input =
        oc_reshape(builder, transposed(a),
                   OC_SHAPE(builder, oc_count(batch) / sets, (int64_t)sets * depth, rows));
    return transposed(oc_reshape(builder, oc_convolve(builder, input, weights, &window),
                                 with_matrix(builder, batch, columns, rows)));
}

// Either side may be a vector.
static oc_view multiply(const oc_lowering *op, oc_view a, oc_view b) {
    oc_builder *builder = op->builder;
    if (oc_is_float(oc_type_of(a)) != oc_is_float(oc_type_of(b)))
        OC_INVALID_MODEL(builder, "it multiplies %s by %s", oc_type_name(oc_type_of(a)),
                         oc_type_name(oc_type_of(b)));
    oc_check_rank(op, a, 1, OC_MAX_RANK);
    oc_check_rank(op, b, 1, OC_MAX_RANK);
    bool is_row = a.shape.rank == 1;
    bool is_column = b.shape.rank == 1;
    oc_view product = oc_multiply_matrices(
        builder, is_row ? oc_reshape(builder, a, OC_SHAPE(builder, 1, a.shape.size[0])) : a,
        is_column ? oc_reshape(builder, b, OC_SHAPE(builder, b.shape.size[0], 1)) : b);
    oc_shape shape = product.shape;
    if (is_row)
        shape = oc_without_axis(shape, shape.rank - 2);
    if (is_column)
        shape = oc_without_axis(shape, shape.rank - 1);
    return oc_reshape(builder, product, shape);
}

static void lower_matmul(const oc_lowering *op) {
    oc_view a = oc_input(op, 0);
    op->outputs[0] = multiply(op, a, oc_input(op, 1));
}

static oc_view scaled(oc_builder *builder, oc_view view, float factor) {
    return factor == 1 ? view : oc_apply_number(builder, OP_MULTIPLY, view, factor);
}

static void lower_gemm(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view a = oc_float_input(op, 0);
    oc_view b = oc_float_input(op, 1);
    if (op->node->version < 29)
        oc_check_rank(op, a, 2, 2);
    oc_check_rank(op, b, 2, 2);
    oc_view result =
        multiply(op, oc_int_attribute(op, "transA", 0) && a.shape.rank > 1 ? transposed(a) : a,
                 oc_int_attribute(op, "transB", 0) ? transposed(b) : b);
    result = scaled(builder, result, oc_float_attribute(op, "alpha", 1));
    float beta = oc_float_attribute(op, "beta", 1);
    if (oc_has_input(op, 2) && beta != 0) {
        oc_view bias = scaled(builder, oc_float_input(op, 2), beta);
        result = oc_apply(builder, OP_ADD, result, oc_broadcast(builder, bias, result.shape));
    }
    op->outputs[0] = result;
}

const oc_operator oc_matrix_operators[] = {
    {"Gemm", lower_gemm, {0}},
    {"MatMul", lower_matmul, {0}},
    {0},
};
