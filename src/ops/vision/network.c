// From images to tensors: normalising, and the way into a network.
#define OC_KERNEL_NAME "normalise"
#include "kernel/micro_list.h"
#include "ops/resize/photo.h"
#include "ops/vision/colour.h"
#include "ops/vision/pipeline.h"
#include "ops/vision/taps.kernel.h"

#include <math.h>
#include <string.h>

static const oc_kernel oc_kernel_normalise = {.name = OC_KERNEL_NAME, .prepare_job = MICRO_KERNELS};

static void describe_normalise(oc_composing *node) {
    oc_normalise_params *params = node->params;
    bool is_unscaled = params->std[0] == 0 && params->std[1] == 0 && params->std[2] == 0;
    for (int i = 0; i < 3; i++) {
        bool is_unused = i > 0 && oc_is_grey(node->source.format);
        params->std[i] = is_unscaled || is_unused ? 1 : params->std[i];
        if (!isfinite(params->mean[i]) || !isnormal(params->std[i]))
            oc_throw(node->scope, OC_INVALID, "it cannot take mean %g and std %g", params->mean[i],
                     params->std[i]);
    }
    if ((unsigned)params->order > OC_ORDER_BGR)
        oc_throw(node->scope, OC_INVALID, "its channel order is out of range");
    node->gives_tensor = true;
}

static oc_view normalise_bytes(const oc_lowering *op, const oc_tensor *planes) {
    const oc_normalise_params *given = oc_params_of(op);
    oc_image image = *oc_input_image(op, 0);
    oc_view pixels = oc_decode_for_sampling(op->builder, oc_input(op, 0), &image, INT32_MAX);
    photo_params params = {.reader.coding = oc_colour_coding(&image),
                           .width = image.width,
                           .gives_bgr = given->order == OC_ORDER_BGR};
    memcpy(params.mean, given->mean, sizeof params.mean);
    memcpy(params.std, given->std, sizeof params.std);
    oc_step step = OC_STEP(normalise, params, oc_rows(op->builder, pixels));
    oc_shape shape = oc_make_shape(op->builder, planes->rank, planes->shape);
    return oc_whole(oc_emit(op->builder, &step, OC_FLOAT32, oc_plain_layout(oc_count(shape))),
                    shape);
}

static void lower_normalise(const oc_lowering *op) {
    const oc_normalise_params *params = oc_params_of(op);
    const oc_image *image = oc_input_image(op, 0);
    oc_photo_params photo = {.width = image->width,
                             .height = image->height,
                             .fit = OC_FIT_STRETCH,
                             .model_order = params->order};
    for (int i = 0; i < 3; i++) {
        photo.mean[i] = params->mean[i];
        photo.std[i] = params->std[i];
    }
    oc_tensor planes = {
        .type = OC_FLOAT32,
        .rank = 4,
        .shape = {1, oc_is_grey(image->format) ? 1 : 3, image->height, image->width}};
    bool is_planar = !params->has_channels_last || planes.shape[1] == 1;
    oc_view view = op->builder->has_micro_kernels && image->depth == OC_DEPTH_8 && is_planar
                       ? normalise_bytes(op, &planes)
                       : oc_photo_to_tensor(op->builder, oc_input(op, 0), image, &photo, &planes);
    op->outputs[0] = params->has_channels_last ? oc_permute(view, (oc_order){{0, 2, 3, 1}}) : view;
}

oc_stage oc_then_normalise(oc_stage image, const oc_normalise_params *params) {
    static const oc_vision_operator normalise = {{"ocellus.Normalise", lower_normalise, {0}},
                                                 sizeof *params,
                                                 describe_normalise,
                                                 OC_TAKES_ANY};
    return oc_then(image, &normalise, params);
}

typedef struct way_in {
    const oc_graph *model;
    oc_photo_params photo;
    oc_photo_frame frame;
    oc_tensor input;
} way_in;

static void describe_way_in(oc_composing *node) {
    way_in *way = node->params;
    if (!way->model || way->model->inputs.count == 0 || way->model->inputs.items[0]->image)
        oc_throw(node->scope, OC_INVALID, "it needs a model whose first input is a tensor");
    oc_builder builder = {.scope = node->scope};
    way->photo.format = node->source.format;
    way->photo.width = node->source.width;
    way->photo.height = node->source.height;
    way->photo.matrix = node->source.matrix;
    way->photo.range = node->source.range;
    way->input = way->model->inputs.items[0]->tensor;
    oc_size_for_photo(&builder, &way->input, &way->photo);
    oc_make_shape(&builder, way->input.rank, way->input.shape); // checks the sizes
    way->photo = oc_settle_photo(&builder, way->model, &way->input, &way->photo);
    way->frame = oc_frame_photo(&builder, &way->input, &way->photo);
    node->gives_tensor = true;
}

static void lower_way_in(const oc_lowering *op) {
    const way_in *way = oc_params_of(op);
    op->outputs[0] = oc_photo_to_tensor(op->builder, oc_input(op, 0), oc_input_image(op, 0),
                                        &way->photo, &way->input);
}

// Several nodes may read one value, which must move only once.
static void renumber(oc_scope *scope, oc_map *moved, const oc_values *values, int offset) {
    for (int i = 0; i < values->count; i++) {
        oc_value *value = (oc_value *)values->items[i];
        void **place = oc_map_place(scope, moved, &value, sizeof(oc_value *));
        if (value && !*place)
            value->index += offset;
        *place = value;
    }
}

// The model's values keep their numbers, and the pipeline's follow them.
static void append_model(void *context) {
    oc_graph *graph = context;
    oc_node *last = &graph->nodes.items[graph->nodes.count - 1];
    const way_in *way = last->own_params;
    const oc_graph *model = way->model;
    last->own_params_bytes = 0; // they hold addresses
    oc_map moved = {0};
    renumber(&graph->scope, &moved, &graph->inputs, model->value_count);
    for (int i = 0; i < graph->nodes.count; i++) {
        renumber(&graph->scope, &moved, &graph->nodes.items[i].inputs, model->value_count);
        renumber(&graph->scope, &moved, &graph->nodes.items[i].outputs, model->value_count);
    }
    graph->value_count += model->value_count;
    last->outputs.items[0] = model->inputs.items[0];
    for (int i = 0; i < model->nodes.count; i++)
        OC_PUSH(&graph->scope, graph->nodes, model->nodes.items[i]);
    for (int i = 1; i < model->inputs.count; i++)
        OC_PUSH(&graph->scope, graph->inputs, model->inputs.items[i]);
    graph->outputs = model->outputs;
    graph->metadata = model->metadata;
    oc_recount_operators(graph);
    graph->file_operators = model->file_operators;
    graph->photo = &way->photo;
    graph->photo_frame = &way->frame;
}

oc_graph *oc_pipeline_finish_in_network(oc_stage image, const oc_graph *model,
                                        const oc_photo_params *photo, oc_error *error) {
    static const oc_vision_operator to_network = {
        {"ocellus.ToNetwork", lower_way_in, {0}}, sizeof(way_in), describe_way_in, OC_TAKES_ANY};
    way_in way = {.model = model, .photo = photo ? *photo : (oc_photo_params){0}};
    if (oc_then(image, &to_network, &way).value)
        oc_pipeline_try(image.pipeline, append_model, image.pipeline->graph);
    return oc_pipeline_end(image.pipeline, error);
}
