// Operators that choose by comparing positions.
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"

#include <math.h>

// A matrix that is 1 on the diagonals from `first` to `last`, and 0 elsewhere. It is a view of a
// vector with an element for each diagonal.
static oc_view band(oc_builder *builder, oc_type type, int rows, int columns, int64_t first,
                    int64_t last) {
    oc_shape shape = OC_SHAPE(builder, (int64_t)rows + columns + 1);
    uint8_t *diagonals = OC_NEW(builder->scope, uint8_t, shape.size[0]);
    for (int k = -rows; k <= columns; k++)
        diagonals[rows + k] = k >= first && k <= last;
    oc_view line = oc_cast(builder, oc_constant(builder, OC_BOOL, shape, diagonals), type);
    return (oc_view){line.storage, OC_SHAPE(builder, rows, columns), {-1, 1}, .offset = rows};
}

static void lower_eye_like(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 2, 2);
    int64_t code = oc_int_attribute(op, "dtype", 0);
    oc_type type = code ? oc_named_type(op, code) : oc_type_of(input);
    int64_t k = oc_int_attribute(op, "k", 0);
    op->outputs[0] = band(op->builder, type, input.shape.size[0], input.shape.size[1], k, k);
}

static void lower_trilu(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 2, OC_MAX_RANK);
    const int *size = &input.shape.size[input.shape.rank - 2];
    int64_t k = oc_has_input(op, 1) ? (int32_t)oc_scalar_bits(op, 1) : 0;
    bool is_upper = oc_int_attribute(op, "upper", 1);
    oc_view kept = band(builder, OC_BOOL, size[0], size[1], is_upper ? k : INT64_MIN,
                        is_upper ? INT64_MAX : k);
    op->outputs[0] =
        oc_where(builder, kept, input, oc_filled(builder, oc_type_of(input), (oc_shape){0}, 0));
}

static void lower_one_hot(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view indices = oc_cast(builder, oc_input(op, 0), OC_INT32);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", -1), indices.shape.rank + 1);
    oc_shape classes = OC_SHAPE(builder, (int64_t)fmin(fmax(oc_scalar_number(op, 1), -1), 0x1p62));
    oc_view values = oc_reshape(builder, oc_input(op, 2), OC_SHAPE(builder, 2));
    oc_view zero = oc_filled(builder, OC_INT32, (oc_shape){0}, 0);
    if (op->node->version >= 11) // before that, a negative index sets nothing
        indices = oc_where(builder, oc_compare(builder, OP_LESS, indices, zero),
                           oc_apply_number(builder, OP_INT_ADD, indices, classes.size[0]), indices);
    oc_view positions =
        oc_positions(builder, oc_with_axis(builder, indices.shape, axis, classes.size[0]), axis);
    indices = oc_reshape(builder, indices, oc_with_axis(builder, indices.shape, axis, 1));
    op->outputs[0] = oc_take(builder, values, oc_compare(builder, OP_EQUAL, indices, positions), 0);
}

static void lower_reverse_sequence(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 2, OC_MAX_RANK);
    int batch = oc_axis(op, oc_int_attribute(op, "batch_axis", 1), 2);
    int time = oc_axis(op, oc_int_attribute(op, "time_axis", 0), 2);
    if (batch == time)
        OC_INVALID_MODEL(builder, "its batch_axis and time_axis are the same");
    oc_view lengths =
        oc_along_axis(builder, oc_cast(builder, oc_input(op, 1), OC_INT32), input.shape, batch);
    oc_guard_range(builder, lengths, 0, input.shape.size[time], "a sequence's length");
    oc_view times =
        oc_along_axis(builder, oc_positions(builder, OC_SHAPE(builder, input.shape.size[time]), 0),
                      input.shape, time);
    oc_view mirrored =
        oc_apply(builder, OP_INT_SUBTRACT, lengths, oc_apply_number(builder, OP_INT_ADD, times, 1));
    oc_view sources =
        oc_where(builder, oc_compare(builder, OP_LESS, times, lengths), mirrored, times);
    op->outputs[0] =
        oc_take_elements(builder, input, oc_broadcast(builder, sources, input.shape), time);
}

const oc_operator oc_select_operators[] = {
    {"EyeLike", lower_eye_like, {0}},
    {"OneHot", lower_one_hot, {0}},
    {"ReverseSequence", lower_reverse_sequence, {0}},
    {"Trilu", lower_trilu, {0}},
    {0},
};
