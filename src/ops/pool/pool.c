#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/pool/pool.kernel.h"
#include "ops/reduce/reduce.h"
#include "ops/window.h"

extern const oc_kernel oc_kernel_pool, oc_kernel_pool_indices;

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

static oc_window window_of(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_check_rank(op, input, 3, OC_MAX_RANK);
    return oc_read_window(op, input.shape, oc_ints_of(op, "kernel_shape", -1));
}

static oc_view pool(oc_builder *builder, oc_view input, const oc_window *window,
                    pool_params params) {
    params.window = window->slide;
    params.identity = oc_identity_of(params.operation);
    params.tap_count = oc_window_taps(&window->slide);
    oc_shape shape = oc_window_output(builder, window, input.shape.size[0], input.shape.size[1]);
    return emit_passes(builder, oc_arrange(builder, input, oc_layout_at(input.shape, 1)), params,
                       shape, oc_type_of(input));
}

// All axes after the channels.
static unsigned position_axes(const oc_lowering *op) {
    oc_view input = oc_float_input(op, 0);
    oc_check_rank(op, input, 2, OC_MAX_RANK);
    return (1u << input.shape.rank) - 4;
}

static bool is_whole_input(const oc_window *window) {
    const sliding_window *slide = &window->slide;
    for (int axis = 0; axis < 3; axis++)
        if (slide->size[axis] != slide->input[axis] || slide->output[axis] != 1 ||
            slide->dilation[axis] != 1 || slide->pad[axis] || window->pad_after[axis])
            return false;
    return true;
}

static void lower_average_pool(const oc_lowering *op) {
    oc_window window = window_of(op);
    // TFLite spells a global pool so. A reduction spreads it over many more threads.
    if (is_whole_input(&window)) {
        op->outputs[0] = oc_mean(op->builder, op->inputs[0], position_axes(op));
        return;
    }
    pool_params params = {.operation = OP_ADD};
    bool counts_padding = oc_int_attribute(op, "count_include_pad", 0);
    for (int axis = 0; axis < 3; axis++) {
        params.counted_from[axis] = counts_padding ? -window.slide.pad[axis] : 0;
        params.counted_to[axis] =
            window.slide.input[axis] + (counts_padding ? window.pad_after[axis] : 0);
    }
    op->outputs[0] = pool(op->builder, oc_float_input(op, 0), &window, params);
}

static void lower_max_pool(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_window window = window_of(op);
    oc_view input = op->inputs[0];
    int operation = oc_operation_for(OP_MAXIMUM, oc_type_of(input));
    op->outputs[0] = pool(builder, input, &window, (pool_params){.operation = operation});
    if (!oc_wants_output(op, 1))
        return;
    int taps = oc_window_taps(&window.slide);
    if (taps > OC_MAX_TURNS)
        OC_NOT_SUPPORTED(builder, "it gives indices for a window of %d, and the limit is %d", taps,
                         OC_MAX_TURNS);
    pool_indices_params params = {.window = window.slide,
                                  .is_float = oc_is_float(oc_type_of(input)),
                                  .is_column_major = oc_int_attribute(op, "storage_order", 0) != 0};
    oc_step step =
        OC_STEP(pool_indices, params, oc_arrange(builder, input, oc_layout_at(input.shape, 1)));
    step.traits.turns = taps;
    oc_shape shape = op->outputs[0].shape;
    op->outputs[1] = oc_whole(oc_emit(builder, &step, OC_INT64, oc_layout_at(shape, 1)), shape);
}

static void lower_global_pool(const oc_lowering *op) {
    unsigned positions = position_axes(op);
    op->outputs[0] = op->settings[0] == OP_ADD
                         ? oc_mean(op->builder, op->inputs[0], positions)
                         : oc_reduce(op->builder, OP_MAXIMUM, op->inputs[0], positions);
}

static void lower_lp_pool(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_float_input(op, 0);
    double p = (double)oc_int_attribute(op, "p", 2);
    if (p < 1)
        OC_INVALID_MODEL(builder, "its p is %g", p);
    oc_view sums = oc_apply_number(builder, OP_ABSOLUTE, oc_cast(builder, input, OC_FLOAT32), 0);
    sums = oc_keep_wide(oc_apply_number(builder, OP_POWER, sums, p));
    if (op->settings[0]) {
        sums = oc_reduce(builder, OP_ADD, sums, position_axes(op));
    } else {
        oc_window window = window_of(op);
        sums = pool(builder, sums, &window, (pool_params){.operation = OP_ADD});
    }
    op->outputs[0] = oc_cast(builder, oc_apply_number(builder, OP_POWER, oc_keep_wide(sums), 1 / p),
                             oc_type_of(input));
}

const oc_operator oc_pool_operators[] = {
    {"AveragePool", lower_average_pool, {0}},
    {"GlobalAveragePool", lower_global_pool, {OP_ADD}},
    {"GlobalLpPool", lower_lp_pool, {true}},
    {"GlobalMaxPool", lower_global_pool, {OP_MAXIMUM}},
    {"LpPool", lower_lp_pool, {false}},
    {"MaxPool", lower_max_pool, {0}},
    {0},
};
