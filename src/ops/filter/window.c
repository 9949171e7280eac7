// A small window is one step. A large one is a step for its row and one for its column, or goes tap
// by tap if it is no such product.
#include "ops/filter/window.h"

#define OC_KERNEL_NAME "large_box"
#include "base/numbers.h"
#include "kernel/micro_list.h"

#include <float.h>
#include <math.h>
#include <string.h>

extern const oc_kernel oc_kernel_near_window;
extern const oc_kernel oc_kernel_far_window;
static const oc_kernel oc_kernel_large_box = {.name = OC_KERNEL_NAME, .prepare_job = MICRO_KERNELS};

typedef OC_LIST(uint32_t) tap_list;

const uint32_t *oc_flat_weights(oc_builder *builder, int before, int after, uint32_t weight) {
    int reach = (int)oc_max(before, after);
    uint32_t *weights = OC_NEW(builder->scope, uint32_t, 2 * reach + 1);
    for (int tap = reach - before; tap <= reach + after; tap++)
        weights[tap] = weight;
    return weights;
}

static bool has_tap(const oc_filter_window *window, int column, int row) {
    if (window->element)
        return window->element[row * (2 * window->reach_x + 1) + column];
    return window->across[column] && window->down[row];
}

static window_rule rule_of(oc_view image, const oc_filter_window *window) {
    oc_type type = oc_type_of(image);
    window_rule rule = {.size = oc_image_size_of(image),
                        .join = window->join,
                        .is_float = oc_is_float(type),
                        .reach_x = window->reach_x,
                        .reach_y = window->reach_y};
    // Without its centre a window may lie wholly outside the image, and OpenCV then gives FLT_MAX.
    float far = has_tap(window, window->reach_x, window->reach_y) ? INFINITY : FLT_MAX;
    if (window->join == JOIN_MINIMUM)
        rule.identity = rule.is_float ? to_bits(far) : oc_top_level(type);
    if (window->join == JOIN_MAXIMUM && rule.is_float)
        rule.identity = to_bits(-far);
    if (!rule.is_float) {
        rule.divisor = window->divisor;
        rule.gives_float = window->gives_float;
    }
    return rule;
}

static oc_storage *fold_weights(oc_builder *builder, near_window_params *params,
                                const uint32_t *across) {
    const window_rule *rule = &params->rule;
    int channels = rule->size.channels;
    int taps = 2 * rule->reach_x + 1;
    int margin = divide_up(rule->reach_x * channels, 4);
    int groups = divide_up(rule->size.width * channels, 4);
    params->plain_groups = (int)oc_max(groups - 2 * margin - 1, 1);
    int entries = groups - params->plain_groups + 1;
    oc_shape shape = OC_SHAPE(builder, entries, taps, 4);
    uint32_t *table = OC_NEW(builder->scope, uint32_t, oc_count(shape));
    for (int place = 0; place < 4 * entries; place++) {
        int entry = place / 4;
        int x = (place + (entry > margin ? 4 * (params->plain_groups - 1) : 0)) / channels;
        for (int tap = 0; tap < taps && x < rule->size.width; tap++) {
            int source = reflect(x + tap - rule->reach_x, rule->size.width, rule->reach_x);
            uint32_t *sum = &table[(entry * taps + source - x + rule->reach_x) * 4 + place % 4];
            *sum = rule->is_float ? to_bits(from_bits(*sum) + from_bits(across[tap]))
                                  : *sum + across[tap];
        }
    }
    return oc_constant(builder, OC_INT32, shape, table).storage;
}

static oc_view apply_near(oc_builder *builder, oc_view image, const oc_filter_window *window,
                          oc_type type) {
    near_window_params params = {.rule = rule_of(image, window), .plain_groups = 1};
    int taps = 2 * window->reach_x + 1;
    oc_storage *inputs[2] = {oc_rows(builder, image)};
    bool sums = is_sum(&params.rule);
    if (sums) {
        inputs[1] = fold_weights(builder, &params, window->across);
        memcpy(params.column_weights, window->across, taps * sizeof *window->across);
    }
    for (int row = 0; row <= 2 * window->reach_y; row++) {
        params.row_weights[row] = sums ? window->down[row] : 0;
        for (int tap = 0; tap < taps; tap++)
            if (sums ? window->down[row] != 0 : has_tap(window, tap, row))
                params.masks[row] |= 1u << tap;
    }
    oc_step step = oc_new_step(&oc_kernel_near_window, &params, sizeof params, inputs, 1 + sums);
    step.traits.turns = 3 * taps + 2 * window->reach_y;
    step.traits.patch_rows = MAX_TILE_PIXELS;
    step.traits.margin_rows = 2 * window->reach_y;
    step.traits.margin_groups = 2 * divide_up(window->reach_x * params.rule.size.channels, 4);
    return oc_emit_rows(builder, &step, type, image.shape);
}

// Only extremes have more taps than one step takes.
static oc_view apply_taps(oc_builder *builder, oc_view image, window_rule rule, tap_list taps,
                          oc_type type) {
    int count = taps.count / 4;
    oc_storage *inputs[3] = {
        oc_rows(builder, image),
        oc_constant(builder, OC_INT32, OC_SHAPE(builder, taps.count), taps.items).storage};
    for (int first = 0; first < count; first += OC_MAX_TURNS) {
        far_window_params params = {
            .rule = rule, .first = first, .count = (int)oc_min(count - first, OC_MAX_TURNS)};
        oc_step step =
            oc_new_step(&oc_kernel_far_window, &params, sizeof params, inputs, first ? 3 : 2);
        step.traits.turns = 4 * params.count;
        inputs[2] = oc_emit_rows(builder, &step, type, image.shape).storage;
    }
    return oc_whole(inputs[2], image.shape);
}

static void add_tap(oc_builder *builder, tap_list *taps, int x, int y, uint32_t weight) {
    const uint32_t tap[4] = {[TAP_X] = (uint32_t)x, [TAP_Y] = (uint32_t)y, [TAP_FACTOR] = weight};
    for (int lane = 0; lane < 4 && weight; lane++)
        OC_PUSH(builder->scope, *taps, tap[lane]);
}

oc_view oc_apply_window(oc_builder *builder, oc_view image, const oc_filter_window *window) {
    oc_type type = window->gives_float ? OC_FLOAT32 : oc_type_of(image);
    if (window->reach_x <= MOST_NEAR_REACH && window->reach_y <= MOST_NEAR_REACH)
        return apply_near(builder, image, window, type);
    window_rule rule = rule_of(image, window);
    if (builder->has_micro_kernels && window->is_box && !rule.is_float) {
        large_box_params params = {.rule = rule,
                                   .width = 2 * rule.reach_x + !!window->across[2 * rule.reach_x],
                                   .height = 2 * rule.reach_y + !!window->down[2 * rule.reach_y]};
        oc_step step = OC_STEP(large_box, params, oc_rows(builder, image));
        return oc_emit_rows(builder, &step, type, image.shape);
    }
    tap_list taps = {0};
    if (window->element) {
        for (int y = -rule.reach_y; y <= rule.reach_y; y++)
            for (int x = -rule.reach_x; x <= rule.reach_x; x++)
                add_tap(builder, &taps, x, y, has_tap(window, x + rule.reach_x, y + rule.reach_y));
        return apply_taps(builder, image, rule, taps, type);
    }
    window_rule along = rule;
    along.join = (int)oc_min(rule.join, JOIN_SUM);
    along.reach_y = along.gives_float = 0;
    along.divisor = 0;
    for (int x = -rule.reach_x; x <= rule.reach_x; x++)
        add_tap(builder, &taps, x, 0, window->across[x + rule.reach_x]);
    oc_view rows = apply_taps(builder, image, along, taps,
                              is_sum(&rule) && !rule.is_float ? OC_INT32 : oc_type_of(image));
    taps = (tap_list){0};
    for (int y = -rule.reach_y; y <= rule.reach_y; y++)
        add_tap(builder, &taps, 0, y, window->down[y + rule.reach_y]);
    rule.reach_x = 0;
    return apply_taps(builder, rows, rule, taps, type);
}
