#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/pool/pool.kernel.h"
#include "ops/reduce/reduce.h"
#include "ops/window.h"

extern const oc_kernel oc_kernel_pool;

// A window with too many taps for one step is halved.
static oc_view emit_passes(oc_builder *builder, oc_storage *input, pool_params params,
                           oc_shape shape, oc_type type) {
    if (params.tap_count <= OC_MAX_TURNS) {
        oc_step step = OC_STEP(pool, params, input);
        step.traits.terms = params.tap_count;
        step.traits.keeps_values = params.operation == OP_MAXIMUM;
        return oc_whole(oc_emit(builder, &step, type, oc_layout_at(shape, 1)), shape);
    }
    pool_params rest = params;
    params.tap_count /= 2;
    rest.first_tap += params.tap_count;
    rest.tap_count -= params.tap_count;
    oc_type partial = oc_is_float(type) ? OC_FLOAT32 : type;
    oc_view first = oc_keep_wide(emit_passes(builder, input, params, shape, partial));
    return oc_apply_as(builder, type, params.operation, first,
                       oc_keep_wide(emit_passes(builder, input, rest, shape, partial)));
}

static void lower_pool(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = op->settings[0] == OP_ADD ? oc_float_input(op, 0) : oc_input(op, 0);
    oc_check_rank(op, input, 3, OC_MAX_RANK);
    oc_window window = oc_read_window(op, input.shape, oc_ints_of(op, "kernel_shape", -1));
    int operation = op->settings[!oc_is_float(oc_type_of(input))];
    pool_params params = {.window = window.slide,
                          .operation = operation,
                          .identity = oc_identity_of(operation),
                          .tap_count = oc_window_taps(&window.slide)};
    bool counts_padding = oc_int_attribute(op, "count_include_pad", 0);
    for (int axis = 0; axis < 3; axis++) {
        params.counted_from[axis] = counts_padding ? -window.slide.pad[axis] : 0;
        params.counted_to[axis] =
            window.slide.input[axis] + (counts_padding ? window.pad_after[axis] : 0);
    }
    oc_shape shape = oc_window_output(builder, &window, input.shape.size[0], input.shape.size[1]);
    op->outputs[0] = emit_passes(builder, oc_arrange(builder, input, oc_layout_at(input.shape, 1)),
                                 params, shape, oc_type_of(input));
}

static void lower_global_pool(const oc_lowering *op) {
    oc_view input = oc_float_input(op, 0);
    oc_check_rank(op, input, 2, OC_MAX_RANK);
    unsigned positions = (1u << input.shape.rank) - 4;
    op->outputs[0] = op->settings[0] == OP_ADD
                         ? oc_mean(op->builder, input, positions)
                         : oc_reduce(op->builder, OP_MAXIMUM, input, positions);
}

const oc_operator oc_pool_operators[] = {
    {"AveragePool", lower_pool, {OP_ADD}},
    {"GlobalAveragePool", lower_global_pool, {OP_ADD}},
    {"GlobalMaxPool", lower_global_pool, {OP_MAXIMUM}},
    {"MaxPool", lower_pool, {OP_MAXIMUM, OP_INT_MAXIMUM}},
    {0},
};
