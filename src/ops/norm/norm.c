#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"

static void lower_batch_normalization(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    if (oc_int_attribute(op, "training_mode", 0) || !oc_int_attribute(op, "spatial", 1))
        OC_NOT_SUPPORTED(builder, "only inference, with statistics for each channel, is supported");
    oc_view x = oc_float_input(op, 0);
    oc_check_rank(op, x, 2, OC_MAX_RANK);
    oc_view vectors[4];
    for (int i = 0; i < 4; i++)
        vectors[i] = oc_along_axis(builder, oc_cast(builder, oc_float_input(op, 1 + i), OC_FLOAT32),
                                   x.shape, 1);
    oc_view variance =
        oc_apply_number(builder, OP_ADD, vectors[3], oc_float_attribute(op, "epsilon", 1e-5f));
    oc_view scale =
        oc_apply(builder, OP_DIVIDE, vectors[0], oc_apply_number(builder, OP_SQRT, variance, 0));
    oc_view shift = oc_apply(builder, OP_SUBTRACT, vectors[1],
                             oc_apply(builder, OP_MULTIPLY, vectors[2], scale));
    op->outputs[0] = oc_apply(builder, OP_ADD, oc_apply(builder, OP_MULTIPLY, x, scale), shift);
}

const oc_operator oc_norm_operators[] = {
    {"BatchNormalization", lower_batch_normalization, {0}},
    {0},
};
