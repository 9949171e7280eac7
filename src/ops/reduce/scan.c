// Running sums and products. The totals of short runs are scanned in turn, so the work is linear.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"
#include "ops/reduce/reduce.h"

extern const oc_kernel oc_kernel_scan;

enum {
    RUN = 32
};

static oc_storage *scan_positions(oc_builder *builder, int operation, oc_storage *input,
                                  bool is_exclusive) {
    scan_params params = {.operation = oc_checked_operation(operation, input->type),
                          .identity = oc_identity_of(operation),
                          .length = (int)oc_min(input->layout.inner, RUN),
                          .is_exclusive = is_exclusive};
    oc_storage *inputs[2] = {input};
    if (input->layout.inner > RUN)
        inputs[1] =
            scan_positions(builder, operation, oc_join_runs(builder, operation, input, RUN), true);
    oc_step step = oc_new_step(&oc_kernel_scan, &params, sizeof params, inputs, inputs[1] ? 2 : 1);
    step.traits.turns = params.length;
    oc_type type = oc_is_float(input->type) ? OC_FLOAT32 : input->type;
    return oc_keep_wide((oc_view){.storage = oc_emit(builder, &step, type, input->layout)}).storage;
}

oc_view oc_scan(oc_builder *builder, int operation, oc_view view, int axis, bool is_exclusive) {
    if (oc_count(view.shape) == 0)
        return view;
    int last = view.shape.rank - 1;
    int length = view.shape.size[axis];
    oc_view rows = oc_swap_axes(view, axis, last);
    oc_storage *input =
        oc_arrange(builder, rows, (tensor_layout){1, oc_count(view.shape) / length, length});
    oc_storage *scanned =
        scan_positions(builder, oc_operation_for(operation, input->type), input, is_exclusive);
    oc_view result = oc_cast(builder, oc_whole(scanned, rows.shape), oc_type_of(view));
    return oc_swap_axes(oc_wrap(builder, result), axis, last);
}

static void lower_scan(const oc_lowering *op) {
    oc_view x = oc_input(op, 0);
    oc_ints axes = oc_read_ints(op->builder, oc_input(op, 1));
    if (axes.count != 1)
        OC_INVALID_MODEL(op->builder, "it has %d axes instead of one", axes.count);
    int axis = oc_axis(op, axes.items[0], x.shape.rank);
    int length = x.shape.size[axis];
    int step = oc_int_attribute(op, "reverse", 0) ? -1 : 1;
    int start = step < 0 ? length - 1 : 0;
    oc_view result = oc_scan(op->builder, op->settings[0], oc_slice(x, axis, start, length, step),
                             axis, oc_int_attribute(op, "exclusive", 0));
    op->outputs[0] = oc_slice(result, axis, start, length, step);
}

static void lower_log_scan(const oc_lowering *op) {
    oc_view x = oc_float_input(op, 0);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), x.shape.rank);
    op->outputs[0] = oc_scan(op->builder, OP_LOG_ADD_EXP, x, axis, false);
}

const oc_operator oc_scan_operators[] = {
    {"CumProd", lower_scan, {OP_MULTIPLY}},
    {"CumSum", lower_scan, {OP_ADD}},
    {"LogCumSumExp", lower_log_scan, {0}},
    {0},
};
