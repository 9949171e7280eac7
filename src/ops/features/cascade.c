// A cascade's steps: the atlas and its integrals, the first stage, the other stages, and the list.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/features/cascade.kernel.h"
#include "ops/features/features.h"
#include "ops/filter/integral.h"
#include "ops/movement/movement.h"

#include <math.h>

extern const oc_kernel oc_kernel_cascade_boxes;
extern const oc_kernel oc_kernel_cascade_stages;

enum {
    // Stages are trained to reject half of what reaches them, so few windows see more nodes.
    USUAL_NODES = 128,
    USUAL_CAPACITY = 4096,
    SPREAD_BITS = 24, // of a state, which a float holds exactly
};

// A node's parameters. Its tables are the stages and the nodes.
typedef struct detect_node {
    oc_detect_params params;
    int is_lbp;
    oc_extent window;
    int unused;
} detect_node;

static oc_cascade read_cascade(const oc_lowering *op) {
    const detect_node *own = oc_params_of(op);
    const oc_tensor *stages = &op->node->inputs.items[1]->tensor;
    const oc_tensor *nodes = &op->node->inputs.items[2]->tensor;
    return (oc_cascade){.is_lbp = own->is_lbp,
                        .width = own->window.width,
                        .height = own->window.height,
                        .stages = stages->data,
                        .stage_count = (int)stages->shape[0],
                        .nodes = nodes->data,
                        .node_count = (int)nodes->shape[0]};
}

static bool has_tilted(const oc_cascade *cascade) {
    for (int i = 0; i < cascade->node_count; i++)
        if (cascade->nodes[i].is_tilted)
            return true;
    return false;
}

static uint4 place_rectangle(oc_cascade_rectangle part, bool is_tilted, int stride, int plane) {
    int corner = part.y * stride + part.x;
    if (is_tilted)
        return (uint4){plane + corner, part.width * (stride + 1), part.height * (stride - 1),
                       part.weight};
    return (uint4){corner, part.width, part.height * stride, part.weight};
}

// Scores become integers, in the finest unit in which the stage's sum cannot overflow.
static void write_stage(const oc_cascade *cascade, int index, const cascade_params *params,
                        int plane, uint4 *vectors) {
    oc_cascade_stage stage = cascade->stages[index];
    int first = index ? cascade->stages[index - 1].end : 0;
    double bound = 1e-30 + fabs((double)stage.threshold);
    for (const oc_cascade_node *node = cascade->nodes + first; node < cascade->nodes + stage.end;
         node++)
        bound += fmaxf(fabsf(node->score[0]), fabsf(node->score[1]));
    double unit = (1 << 30) / bound;
    for (int i = first; i < stage.end; i++) {
        const oc_cascade_node *node = &cascade->nodes[i];
        uint4 *entry = vectors + (size_t)i * NODE_VECTORS;
        for (int part = 0; part < 3; part++)
            entry[part] = place_rectangle(node->rectangles[part], node->is_tilted,
                                          params->levels.stride, plane);
        for (int word = 0; cascade->is_lbp && word < 8; word++)
            entry[1 + word / 4][word % 4] = node->codes[word];
        entry[3] = (uint4){node->next[0], node->next[1], (int)rint(node->score[0] * unit),
                           (int)rint(node->score[1] * unit)};
        entry[4] = (uint4){to_bits(ldexpf(node->threshold, -params->spread_bits)), stage.end,
                           (int)rint(stage.threshold * unit), 0};
    }
}

// Also counts the windows. The tilted integral lies `plane` elements after the upright one.
static oc_storage *write_table(oc_builder *builder, const oc_cascade *cascade,
                               const oc_pyramid *pyramid, int plane, cascade_params *params) {
    cascade_levels *levels = &params->levels;
    int count = levels->count * LEVEL_VECTORS + cascade->node_count * NODE_VECTORS;
    uint4 *vectors = OC_NEW(builder->scope, uint4, count);
    uint4 *entry = vectors;
    for (int i = 0; i < levels->count; i++, entry += LEVEL_VECTORS) {
        const oc_level *level = &pyramid->levels.items[i];
        int first = levels->windows;
        levels->windows += level->columns * level->rows;
        entry[0] = (uint4){levels->windows, first, level->columns, level->step};
        entry[1] = (uint4){level->y * levels->stride + level->x, to_bits(level->scale),
                           level->window.width, level->window.height};
    }
    for (int stage = 0; stage < cascade->stage_count; stage++)
        write_stage(cascade, stage, params, plane, entry);
    return oc_word_table(builder, vectors, 4 * (int64_t)count);
}

static oc_storage *run_stages(oc_builder *builder, cascade_params *params, oc_storage *inputs[3]) {
    oc_step step =
        oc_new_step(&oc_kernel_cascade_stages, params, sizeof *params, inputs, inputs[2] ? 3 : 2);
    step.traits.turns = 8 + 4 * (int)oc_min(params->end_node - params->first_node, USUAL_NODES);
    return oc_emit(builder, &step, OC_UINT8, (tensor_layout){1, 4, params->levels.windows});
}

// The first stage has a step of its own, because the next looks at the failures of other windows.
static oc_storage *run_all_stages(oc_builder *builder, const oc_cascade *cascade,
                                  const oc_pyramid *pyramid, cascade_params params,
                                  oc_storage *inputs[3]) {
    params.end_node = cascade->stages[0].end;
    inputs[2] = run_stages(builder, &params, inputs);
    for (int i = 0; i < pyramid->levels.count; i++)
        params.longest_row = (int)oc_max(params.longest_row, pyramid->levels.items[i].columns);
    int stage = 1;
    do {
        params.first_node = params.end_node;
        while (stage < cascade->stage_count &&
               cascade->stages[stage].end - params.first_node <= OC_MAX_STAGE_NODES)
            params.end_node = cascade->stages[stage++].end;
        inputs[2] = run_stages(builder, &params, inputs);
        params.longest_row = 0;
    } while (stage < cascade->stage_count);
    return inputs[2];
}

// Sets the list of boxes, and returns the total.
static oc_view find_windows(oc_builder *builder, const oc_cascade *cascade,
                            const oc_pyramid *pyramid, int capacity, oc_view *boxes) {
    oc_view sums = oc_wrapping_integral(builder, pyramid->atlas, OC_SUM_OF_VALUES);
    int rows = sums.shape.size[0];
    if (has_tilted(cascade))
        sums = oc_join(
            builder,
            (oc_view[]){sums, oc_wrapping_integral(builder, pyramid->atlas, OC_SUM_TILTED)}, 2, 0);
    oc_storage *inputs[3] = {NULL, oc_plain(builder, sums)};
    if (!cascade->is_lbp)
        inputs[2] =
            oc_plain(builder, oc_wrapping_integral(builder, pyramid->atlas, OC_SUM_OF_SQUARES));
    cascade_params params = {.levels = {.count = pyramid->levels.count,
                                        .rounds = oc_bisection_rounds(pyramid->levels.count),
                                        .stride = sums.shape.size[1]},
                             .is_lbp = cascade->is_lbp,
                             .inner_width = cascade->width - 2,
                             .inner_height = cascade->height - 2};
    params.spread_bits =
        SPREAD_BITS - 8 - oc_bisection_rounds(params.inner_width * params.inner_height);
    inputs[0] = write_table(builder, cascade, pyramid, rows * params.levels.stride, &params);
    oc_marked list =
        oc_list_marks(builder, run_all_stages(builder, cascade, pyramid, params, inputs), capacity);

    cascade_boxes_params placing = {.levels = params.levels};
    oc_step step = OC_STEP(cascade_boxes, placing, inputs[0], list.positions);
    step.traits = (oc_step_traits){.turns = params.levels.rounds, .any_layout = true};
    oc_shape shape = OC_SHAPE(builder, capacity, 4);
    oc_storage *placed = oc_emit(builder, &step, OC_INT32, oc_plain_layout(oc_count(shape)));
    *boxes = oc_with_count(builder, oc_whole(placed, shape), 0, list.count);
    return list.total;
}

static void lower_detect(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    const detect_node *own = oc_params_of(op);
    oc_cascade cascade = read_cascade(op);
    oc_pyramid pyramid = oc_build_pyramid(builder, oc_input(op, 0), own->window, &own->params);
    const oc_image *image = oc_input_image(op, 0);
    const int32_t facts[OC_SUMMARY_FIELDS - 1] = {image->width, image->height,
                                                  own->params.neighbours};
    oc_view summary[] = {oc_filled(builder, OC_INT32, OC_SHAPE(builder, 1), 0),
                         oc_constant(builder, OC_INT32, OC_SHAPE(builder, OC_COUNT(facts)), facts)};
    op->outputs[0] = oc_filled(builder, OC_INT32, OC_SHAPE(builder, 0, 4), 0);
    if (pyramid.levels.count > 0)
        summary[0] = find_windows(builder, &cascade, &pyramid, own->params.capacity, op->outputs);
    op->outputs[1] = oc_join(builder, summary, 2, 0);
}

static void compose_structs(oc_composing *node, const void *structs, int count, size_t size) {
    oc_compose_table(node, (oc_tensor){.type = OC_INT32,
                                       .rank = 2,
                                       .shape = {count, (int64_t)(size / sizeof(int32_t))},
                                       .data = structs});
}

static void describe_detect(oc_composing *node) {
    detect_node *own = node->params;
    oc_detect_params *params = &own->params;
    const oc_cascade *cascade = params->cascade;
    oc_check(node->scope, oc_cascade_check(cascade, node->scope->error));
    compose_structs(node, cascade->stages, cascade->stage_count, sizeof *cascade->stages);
    compose_structs(node, cascade->nodes, cascade->node_count, sizeof *cascade->nodes);
    own->is_lbp = cascade->is_lbp;
    own->window = (oc_extent){cascade->width, cascade->height};
    params->cascade = NULL;

    params->scale = params->scale == 0 ? 1.1 : params->scale;
    params->neighbours = params->neighbours ? params->neighbours : 3;
    params->max_width = params->max_width ? params->max_width : node->source.width;
    params->max_height = params->max_height ? params->max_height : node->source.height;
    if (!(params->scale > 1))
        oc_throw(node->scope, OC_INVALID, "the scale is %g, and must be above 1", params->scale);
    if (params->neighbours < OC_UNGROUPED || params->min_width < 0 || params->min_height < 0 ||
        params->max_width < 0 || params->max_height < 0)
        oc_throw(node->scope, OC_INVALID, "a size or the number of neighbours is negative");
    oc_describe_finder(node, &params->capacity, USUAL_CAPACITY, OC_DETECT_OUTPUTS);
}

void oc_then_detect(oc_stage image, const oc_detect_params *params,
                    oc_stage outputs[OC_DETECT_OUTPUTS]) {
    static const oc_vision_operator detect = {
        {"ocellus.Detect", lower_detect, {0}}, sizeof(detect_node), describe_detect, OC_TAKES_GREY};
    detect_node own = {.params = params ? *params : (oc_detect_params){0}};
    oc_list_outputs(oc_then(image, &detect, &own), outputs, OC_DETECT_OUTPUTS);
}
