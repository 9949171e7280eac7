#include "ops/vision/pipeline.h"

#include <string.h>

enum {
    LONGEST_SIDE = 1 << 20
};

bool oc_pipeline_try(oc_pipeline *pipeline, void (*body)(void *context), void *context) {
    if (!pipeline || pipeline->error.status != OC_OK)
        return false;
    oc_scope *scope = &pipeline->graph->scope;
    if (pipeline->throws)
        body(context);
    else
        oc_try(scope, body, context, &pipeline->error);
    scope->subject = NULL;
    return pipeline->error.status == OC_OK;
}

// Refuses a size that no plan could hold before any table is made for it.
static void check_description(oc_scope *scope, const oc_image *image) {
    oc_error why;
    if (oc_check_description(image, &why) != OC_OK)
        oc_throw(scope, why.status, "%s", why.message);
    oc_tensor samples = oc_image_tensor(image);
    if (oc_tensor_count(&samples) > OC_MAX_ELEMENTS || image->width > LONGEST_SIDE ||
        image->height > LONGEST_SIDE)
        oc_throw(scope, OC_UNSUPPORTED,
                 "an image of %dx%d is over the limits of %d samples, and %d pixels a side",
                 image->width, image->height, OC_MAX_ELEMENTS, LONGEST_SIDE);
}

void oc_make_image(oc_scope *scope, const oc_value *value, const oc_image *image) {
    check_description(scope, image);
    oc_image plain = oc_without_gaps(image);
    ((oc_value *)value)->image = oc_copy(scope, &plain, sizeof plain);
}

typedef struct input_job {
    oc_stage stage;
    const oc_image *image;
} input_job;

static void add_input(void *context) {
    input_job *job = context;
    oc_pipeline *pipeline = job->stage.pipeline;
    oc_graph *graph = pipeline->graph;
    oc_scope *scope = &graph->scope;
    oc_check(scope, pipeline->is_call ? oc_image_check(job->image, scope->error)
                                      : oc_check_description(job->image, scope->error));
    oc_tensor described = oc_image_tensor(job->image);
    if (graph->inputs.count)
        described.name = oc_format(scope, "image_%d", graph->inputs.count);
    job->stage.value = oc_compose_input(graph, described);
    oc_make_image(scope, job->stage.value, job->image);
    OC_PUSH(scope, pipeline->bound, job->image);
}

oc_stage oc_pipeline_input(oc_stage stage, const oc_image *input) {
    input_job job = {{stage.pipeline, NULL}, input};
    oc_pipeline_try(stage.pipeline, add_input, &job);
    return job.stage;
}

static void place_pipeline(oc_graph *graph, void *context) {
    oc_stage *stage = context;
    stage->pipeline = OC_NEW(&graph->scope, oc_pipeline, 1);
    stage->pipeline->graph = graph;
}

oc_stage oc_begin_empty(bool is_call) {
    // It has failed already, so nothing writes to it or frees it.
    static const oc_pipeline unmade = {.error = {OC_OUT_OF_MEMORY, "out of memory"}};
    oc_stage stage = {0};
    if (!oc_graph_build(place_pipeline, &stage, NULL))
        return (oc_stage){(oc_pipeline *)&unmade, NULL};
    stage.pipeline->is_call = is_call;
    return stage;
}

oc_stage oc_pipeline_begin(const oc_image *input) {
    return oc_pipeline_input(oc_begin_empty(false), input);
}

oc_stage oc_begin_call(const oc_image *input) {
    return oc_pipeline_input(oc_begin_empty(true), input);
}

oc_stage oc_compose_image(oc_graph *graph, const oc_image *input) {
    oc_stage stage = {0};
    place_pipeline(graph, &stage);
    stage.pipeline->throws = true;
    return oc_pipeline_input(stage, input);
}

const oc_image *oc_stage_image(oc_stage stage) {
    return stage.value ? stage.value->image : NULL;
}

static void add_to_node(oc_composing *node, const oc_value *input) {
    oc_nodes *nodes = &node->pipeline->graph->nodes;
    OC_PUSH(node->scope, nodes->items[nodes->count - 1].inputs, input);
}

void oc_compose_table(oc_composing *node, oc_tensor table) {
    add_to_node(node, oc_compose_constant(node->pipeline->graph, table));
}

void oc_compose_setting(oc_composing *node, oc_tensor setting) {
    oc_pipeline *pipeline = node->pipeline;
    if (!pipeline->is_call) {
        oc_compose_table(node, setting);
        return;
    }
    setting.bytes = oc_tensor_count(&setting) * oc_type_size(setting.type);
    add_to_node(node, oc_compose_input(pipeline->graph, setting));
    OC_PUSH(node->scope, pipeline->bound, oc_copy(node->scope, setting.data, setting.bytes));
}

void oc_describe_sampling(oc_composing *node, int width, int height, oc_interpolation filter) {
    if ((unsigned)filter > OC_CUBIC)
        oc_throw(node->scope, OC_INVALID, "its filter is out of range");
    node->result.format = oc_decoded_format(node->source.format);
    node->result.width = width;
    node->result.height = height;
    check_description(node->scope, &node->result);
}

typedef struct node_job {
    oc_stage stage; // the first input, and then the result
    const oc_stage *inputs;
    int input_count;
    const oc_vision_operator *chosen;
    const void *params;
} node_job;

void oc_check_stage(const oc_pipeline *pipeline, oc_stage stage) {
    if (stage.pipeline != pipeline || !stage.value)
        oc_throw(&pipeline->graph->scope, OC_INVALID, "a stage belongs to another pipeline");
}

static void add_node(void *context) {
    node_job *job = context;
    oc_pipeline *pipeline = job->stage.pipeline;
    oc_graph *graph = pipeline->graph;
    oc_scope *scope = &graph->scope;
    const oc_vision_operator *chosen = job->chosen;
    scope->subject = chosen->row.name + strlen("ocellus.");
    const oc_image *source = oc_stage_image(job->stage);
    if (!source && chosen->intake != OC_TAKES_TENSOR)
        oc_throw(scope, OC_INVALID, "it takes an image, and the stage before it gives a tensor");
    oc_composing node = {.scope = scope,
                         .pipeline = pipeline,
                         .params = oc_allocate(scope, chosen->params_bytes, 1),
                         .source = source ? *source : (oc_image){0}};
    node.result = node.source;
    if (job->params)
        memcpy(node.params, job->params, chosen->params_bytes);

    const oc_value *result = oc_compose_node(graph, chosen->row.name, &job->stage.value, 1);
    oc_node *added = &graph->nodes.items[graph->nodes.count - 1];
    added->own_operator = &chosen->row;
    added->own_params = node.params;
    added->own_params_bytes = chosen->params_bytes;
    for (int i = 1; i < job->input_count; i++) {
        if (job->inputs[i].pipeline)
            oc_check_stage(pipeline, job->inputs[i]);
        add_to_node(&node, job->inputs[i].value);
    }
    if (chosen->describe)
        chosen->describe(&node);
    if (!node.gives_tensor)
        oc_make_image(scope, result, &node.result);
    for (int i = 0; i < node.more_outputs; i++)
        oc_compose_next_output(graph);
    job->stage.value = result;
}

static oc_stage take_in(oc_stage stage, oc_intake intake) {
    const oc_image *image = oc_stage_image(stage);
    if (image && intake == OC_TAKES_GREY && image->format != OC_PIXELS_GREY)
        return oc_then_convert(stage, &(oc_convert_params){.format = OC_PIXELS_GREY});
    if (image && intake == OC_TAKES_PIXELS && oc_is_yuv(image->format))
        return oc_then_convert(stage, &(oc_convert_params){.format = OC_PIXELS_RGB});
    return stage;
}

oc_stage oc_then_with(const oc_stage *inputs, int count, const oc_vision_operator *chosen,
                      const void *params) {
    node_job job = {take_in(inputs[0], chosen->intake), inputs, count, chosen, params};
    if (!oc_pipeline_try(job.stage.pipeline, add_node, &job))
        job.stage.value = NULL;
    return job.stage;
}

oc_stage oc_then(oc_stage image, const oc_vision_operator *chosen, const void *params) {
    return oc_then_with(&image, 1, chosen, params);
}

oc_stage oc_stage_output(oc_stage stage, int index) {
    for (int i = 0; stage.value && i < stage.pipeline->graph->nodes.count; i++) {
        const oc_values *outputs = &stage.pipeline->graph->nodes.items[i].outputs;
        if (outputs->items[0] == stage.value)
            return (oc_stage){stage.pipeline, outputs->items[index]};
    }
    return stage;
}

oc_graph *oc_pipeline_end(oc_pipeline *pipeline, oc_error *error) {
    if (!pipeline) {
        oc_fail(error, OC_INVALID, "there is no pipeline: it was never begun");
        return NULL;
    }
    if (pipeline->error.status == OC_OK)
        return pipeline->graph;
    oc_fail(error, pipeline->error.status, "%s", pipeline->error.message);
    oc_graph_destroy(pipeline->graph);
    return NULL;
}

typedef struct output_job {
    const oc_stage *outputs;
    int count;
} output_job;

static void add_outputs(void *context) {
    const output_job *job = context;
    const oc_pipeline *pipeline = job->outputs[0].pipeline;
    for (int i = 0; i < job->count; i++) {
        oc_check_stage(pipeline, job->outputs[i]);
        oc_compose_output(pipeline->graph, job->outputs[i].value);
    }
    oc_recount_operators(pipeline->graph);
}

oc_graph *oc_pipeline_finish(const oc_stage *outputs, int count, oc_error *error) {
    oc_pipeline *pipeline = outputs && count > 0 ? outputs[0].pipeline : NULL;
    oc_pipeline_try(pipeline, add_outputs, &(output_job){outputs, count});
    return oc_pipeline_end(pipeline, error);
}
