// Thresholds at a given level, or at one that is chosen on the device.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/filter/histogram.h"
#include "ops/reduce/reduce.h"

#include <float.h>
#include <math.h>

extern const oc_kernel oc_kernel_choose_level;

enum {
    MOST_WIDE_PIXELS = 1 << 26 // whose sums of 6-bit digits fit a word
};

static oc_storage *emit_choice(oc_builder *builder, choose_level_params params, oc_storage *sums,
                               oc_storage *candidates, int count) {
    oc_step step = OC_STEP(choose_level, params, sums, candidates);
    step.traits.turns = OC_MAX_TURNS;
    return oc_emit(builder, &step, OC_INT32, (tensor_layout){1, 1, count});
}

static oc_storage *choose_level(oc_builder *builder, oc_view image, oc_level_method method) {
    oc_storage *counts = oc_count_levels(builder, image);
    if (method == OC_LEVEL_TRIANGLE)
        return emit_choice(builder, (choose_level_params){0}, counts, counts, 1);
    int levels = counts->layout.channels;
    choose_level_params params = {.digit_bits = levels == BYTE_LEVELS ? 3 : 6};
    oc_shape shape = OC_SHAPE(builder, 4, levels);
    int32_t *factors = OC_NEW(builder->scope, int32_t, oc_count(shape));
    for (int level = 0; level < levels; level++) {
        factors[level] = 1;
        for (int digit = 0; digit < 3; digit++)
            factors[(1 + digit) * levels + level] =
                (level >> digit * params.digit_bits) % (1 << params.digit_bits);
    }
    oc_view terms = oc_apply(builder, OP_MULTIPLY, oc_constant(builder, OC_INT32, shape, factors),
                             oc_whole(counts, OC_SHAPE(builder, levels)));
    oc_storage *sums =
        oc_arrange(builder, oc_scan(builder, OP_ADD, terms, 1, false), oc_layout_at(shape, 0));
    oc_storage *best = sums;
    for (int count = levels; count > 1; count /= OTSU_RUN) {
        params.is_first = count == levels;
        best = emit_choice(builder, params, sums, best, count / OTSU_RUN);
    }
    return best;
}

static void check_method(const oc_composing *node, oc_level_method method, oc_level_method least) {
    oc_check_range(node, "method", method, least, OC_LEVEL_TRIANGLE);
    if (method != OC_LEVEL_GIVEN)
        oc_check_depth(node, method == OC_LEVEL_OTSU ? OC_DEPTH_16 : OC_DEPTH_8);
    if (method == OC_LEVEL_OTSU && node->source.depth == OC_DEPTH_16)
        oc_check_range(node, "number of 16-bit pixels",
                       (double)node->source.width * node->source.height, 1, MOST_WIDE_PIXELS);
}

static void describe_threshold(oc_composing *node) {
    oc_threshold_params *params = node->params;
    oc_check_range(node, "type", params->type, OC_THRESHOLD_BINARY, OC_THRESHOLD_TO_ZERO_INVERTED);
    oc_check_range(node, "level", params->level, -FLT_MAX, FLT_MAX);
    oc_check_range(node, "value", params->value, -FLT_MAX, FLT_MAX);
    check_method(node, params->method, OC_LEVEL_GIVEN);
    oc_type type = oc_depth_type(node->source.depth);
    float top = oc_is_float(type) ? 1 : (float)oc_top_level(type);
    params->value = params->value == 0 ? top : params->value;
    uint32_t level = to_bits(params->level);
    if (!oc_is_float(type)) {
        params->value = fminf(fmaxf(rintf(params->value), 0), top);
        level = (uint32_t)(int)fminf(fmaxf(floorf(params->level), -1), top);
    }
    params->level = 0;
    if (params->method == OC_LEVEL_GIVEN)
        oc_compose_setting(
            node, (oc_tensor){.type = oc_is_float(type) ? OC_FLOAT32 : OC_INT32, .data = &level});
}

static void lower_threshold(const oc_lowering *op) {
    const oc_threshold_params *params = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    oc_storage *level = params->method == OC_LEVEL_GIVEN
                            ? oc_input(op, 1).storage
                            : choose_level(op->builder, image, params->method);
    op->outputs[0] = oc_map_levels(op->builder, image, (int)params->type, level,
                                   oc_bits_of(oc_type_of(image), params->value));
}

oc_stage oc_then_threshold(oc_stage image, const oc_threshold_params *params) {
    static const oc_vision_operator forms[] = {
        {{"ocellus.Threshold", lower_threshold, {0}},
         sizeof *params,
         describe_threshold,
         OC_TAKES_PIXELS},
        {{"ocellus.Threshold", lower_threshold, {0}},
         sizeof *params,
         describe_threshold,
         OC_TAKES_GREY},
    };
    return oc_then(image, &forms[params && params->method != OC_LEVEL_GIVEN], params);
}

static void describe_level(oc_composing *node) {
    check_method(node, ((const oc_threshold_params *)node->params)->method, OC_LEVEL_OTSU);
    node->gives_tensor = true;
}

static void lower_level(const oc_lowering *op) {
    const oc_threshold_params *params = oc_params_of(op);
    op->outputs[0] =
        oc_whole(choose_level(op->builder, oc_input(op, 0), params->method), (oc_shape){0});
}

OC_FILTER(threshold_level, "ThresholdLevel", oc_threshold_params, lower_level, describe_level,
          OC_TAKES_GREY, 0)
