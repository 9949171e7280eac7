// The nearest descriptor by brute force, with the ratio test.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/features/features.h"
#include "ops/features/match.kernel.h"

extern const oc_kernel oc_kernel_match_join;
extern const oc_kernel oc_kernel_match_runs;

enum {
    SHORTEST_RUN = 16,
    LONGEST_RUN = 1024,
    USUAL_RUNS = 32
};

static oc_storage *in_whole_numbers(oc_builder *builder, oc_view rows) {
    oc_view values = oc_keep_wide(oc_cast(builder, rows, OC_FLOAT32));
    values = oc_apply_number(builder, OP_MAXIMUM, values, -1);
    values = oc_apply_number(builder, OP_MINIMUM, values, 1);
    values = oc_apply_number(builder, OP_MULTIPLY, values, MATCH_UNIT);
    values = oc_cast(builder, oc_apply_number(builder, OP_ROUND, values, 0), OC_INT32);
    return oc_arrange(builder, oc_swap_axes(values, 0, 1),
                      (tensor_layout){1, rows.shape.size[1], rows.shape.size[0]});
}

// Rows of 64 or 128, whose squared distances fit 32 bits. They may be those of a grey image.
static oc_view descriptor_input(const oc_lowering *op, int index) {
    oc_view rows = oc_float_input(op, index);
    int length = oc_product(rows.shape, 1, rows.shape.rank);
    if (length != 64 && length != 128)
        OC_INVALID_MODEL(op->builder, "it takes descriptors of 64 or 128 values, not %s",
                         oc_shape_text(op->builder, rows.shape));
    return oc_reshape(op->builder, rows, OC_SHAPE(op->builder, rows.shape.size[0], length));
}

static void lower_match(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view queries = descriptor_input(op, 0);
    oc_view candidates = descriptor_input(op, 1);
    int count = queries.shape.size[0];
    int length = queries.shape.size[1];
    if (length != candidates.shape.size[1])
        OC_INVALID_MODEL(builder, "the queries have %d values each, but the candidates %d", length,
                         candidates.shape.size[1]);
    if (count == 0 || candidates.shape.size[0] == 0) {
        op->outputs[0] = oc_filled(builder, OC_INT32, OC_SHAPE(builder, count, 2), -1);
        return;
    }
    float ratio = ((const oc_match_params *)oc_params_of(op))->ratio;
    match_params params = {
        .run = (int)oc_clamp(candidates.shape.size[0] / USUAL_RUNS, SHORTEST_RUN, LONGEST_RUN)};
    int runs = (int)oc_divide_up(candidates.shape.size[0], params.run);
    if (runs > OC_MAX_TURNS)
        OC_NOT_SUPPORTED(builder, "it takes at most %d candidates", OC_MAX_TURNS * LONGEST_RUN);
    oc_step search = OC_STEP(match_runs, params, in_whole_numbers(builder, queries),
                             in_whole_numbers(builder, candidates));
    search.traits.turns = params.run * (int)oc_divide_up(length, 4);
    match_join_params join_params = {.squared_ratio = ratio * ratio};
    oc_step join =
        OC_STEP(match_join, join_params,
                oc_emit(builder, &search, OC_INT32, (tensor_layout){1, 4 * runs, count}));
    join.traits.turns = runs;
    oc_view found = oc_whole(oc_emit(builder, &join, OC_INT32, (tensor_layout){1, 2, count}),
                             OC_SHAPE(builder, 2, count));
    op->outputs[0] = oc_swap_axes(found, 0, 1);
}

static void describe_match(oc_composing *node) {
    oc_match_params *params = node->params;
    params->ratio = params->ratio == 0 ? 0.7f : params->ratio;
    if (!(params->ratio > 0 && params->ratio <= 1))
        oc_throw(node->scope, OC_INVALID, "the ratio is %g, and must be above 0 and at most 1",
                 params->ratio);
    node->gives_tensor = true;
}

oc_stage oc_then_match(oc_stage queries, oc_stage candidates, const oc_match_params *params) {
    static const oc_vision_operator match = {
        {"ocellus.Match", lower_match, {0}}, sizeof *params, describe_match, OC_TAKES_TENSOR};
    return oc_then_with((oc_stage[]){queries, candidates}, 2, &match, params);
}
