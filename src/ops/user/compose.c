// The calls that put a user's kernel into a graph.
#include "ops/user/user.h"
#include "ops/vision/pipeline.h"

#include <math.h>
#include <string.h>

typedef struct kernel_job {
    oc_stage stage; // the first input, and then the result
    const oc_user_kernel *kernel;
    const oc_stage *others;
    int other_count;
    const oc_kernel_params *params;
} kernel_job;

// Whole numbers stay exact beyond the 24 bits of a float.
static void add_numbers(oc_scope *scope, oc_node *node, const oc_kernel_number *numbers, int count,
                        const char *name) {
    int64_t *ints = OC_NEW(scope, int64_t, count);
    float *floats = OC_NEW(scope, float, count);
    oc_attribute added = {.name = oc_format(scope, "%s", name), .ints = ints, .floats = floats};
    for (int i = 0; i < count; i++) {
        if (strcmp(numbers[i].name, name) != 0)
            continue;
        bool is_whole =
            fabs(numbers[i].value) < 0x1p53 && numbers[i].value == floor(numbers[i].value);
        added.kind = is_whole ? added.kind : OC_ATTRIBUTE_FLOATS;
        ints[added.count] = is_whole ? (int64_t)numbers[i].value : 0;
        floats[added.count++] = (float)numbers[i].value;
    }
    OC_PUSH(scope, node->attributes, added);
}

static void set_numbers(oc_scope *scope, oc_node *node, const oc_kernel_params *params) {
    enum {
        MOST_NUMBERS = 1024
    };
    const oc_kernel_number *numbers = params->numbers;
    int count = params->number_count;
    if (count < 0 || count > MOST_NUMBERS || (count && !numbers))
        oc_throw(scope, OC_INVALID, "it takes a list of 0 to %d numbers", MOST_NUMBERS);
    for (int i = 0; i < count; i++)
        if (!numbers[i].name)
            oc_throw(scope, OC_INVALID, "its number %d has no name", i);
    oc_map seen = {0};
    for (int i = 0; i < count; i++) {
        void **place = oc_map_place(scope, &seen, numbers[i].name, strlen(numbers[i].name));
        if (!*place)
            add_numbers(scope, node, numbers + i, count - i, numbers[i].name);
        *place = node;
    }
}

static const oc_value *as_pixels(oc_pipeline *pipeline, oc_stage stage) {
    oc_check_stage(pipeline, stage);
    if (!stage.value->image || !oc_is_yuv(stage.value->image->format))
        return stage.value;
    stage = oc_then_convert(stage, &(oc_convert_params){.format = OC_PIXELS_RGB});
    if (!stage.value)
        oc_throw(&pipeline->graph->scope, pipeline->error.status, "%s", pipeline->error.message);
    return stage.value;
}

static void describe_result(oc_scope *scope, oc_value *result, const oc_value *first,
                            const oc_kernel_params *params) {
    if (params->image && params->tensor)
        oc_throw(scope, OC_INVALID, "its result is an image or a tensor, not both");
    const oc_image *image = params->image || params->tensor ? params->image : first->image;
    if (image)
        oc_make_image(scope, result, image);
    if (image && oc_is_yuv(image->format))
        oc_throw(scope, OC_INVALID, "its result cannot be YUV; convert it afterwards");
    if (params->tensor) {
        oc_tensor stated = oc_checked_tensor(scope, params->tensor, false);
        if (stated.rank >= 0 && oc_tensor_count(&stated) < 0)
            oc_throw(scope, OC_INVALID, "its result has known sizes, or else the rank -1");
        result->tensor.type = stated.type;
        result->tensor.rank = stated.rank;
        memcpy(result->tensor.shape, stated.shape, sizeof stated.shape);
    }
}

static void add_kernel(void *context) {
    kernel_job *job = context;
    oc_pipeline *pipeline = job->stage.pipeline;
    oc_graph *graph = pipeline->graph;
    oc_scope *scope = &graph->scope;
    if (job->other_count < 0 || job->other_count >= OC_MAX_KERNEL_INPUTS ||
        (job->other_count && !job->others))
        oc_throw(scope, OC_INVALID, "a kernel has from 1 to %d inputs", OC_MAX_KERNEL_INPUTS);
    const oc_value *inputs[OC_MAX_KERNEL_INPUTS];
    for (int i = 0; i <= job->other_count; i++)
        inputs[i] = as_pixels(pipeline, i ? job->others[i - 1] : job->stage);
    scope->subject = "kernel";
    job->stage.value = oc_compose_node(graph, "kernel", inputs, job->other_count + 1);
    oc_node *node = &graph->nodes.items[graph->nodes.count - 1];
    oc_give_kernel(scope, node, job->kernel, true);
    set_numbers(scope, node, job->params);
    describe_result(scope, (oc_value *)job->stage.value, inputs[0], job->params);
}

oc_stage oc_then_kernel(oc_stage first, const oc_user_kernel *kernel, const oc_stage *others,
                        int other_count, const oc_kernel_params *params) {
    static const oc_kernel_params defaults;
    kernel_job job = {first, kernel, others, other_count, params ? params : &defaults};
    if (!oc_pipeline_try(first.pipeline, add_kernel, &job))
        job.stage.value = NULL;
    return job.stage;
}

typedef struct definition {
    oc_graph *graph;
    const char *name;
    const oc_user_kernel *kernel;
    oc_node defined; // only its own operator and parameters
    int count;
} definition;

// An operator that a file's translation uses is not the file's own.
static void define_in(definition *job, const oc_nodes *nodes) {
    for (int index = 0; index < nodes->count; index++) {
        oc_node *node = &nodes->items[index];
        if (!strcmp(node->operator_name, job->name) && node->inputs.count > 0 &&
            (!node->file_operator || !strcmp(node->file_operator, job->name))) {
            node->own_operator = job->defined.own_operator;
            node->own_params = job->defined.own_params;
            node->own_params_bytes = job->defined.own_params_bytes;
            job->count++;
        }
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i].graph)
                define_in(job, &node->attributes.items[i].graph->nodes);
    }
}

static const char *list_lacking(oc_graph *graph) {
    oc_text text = {0};
    for (int i = 0; i < graph->operators.count; i++)
        if (!oc_find_operator(graph->operators.items[i].name))
            oc_append(&graph->scope, &text, "%s%.200s", text.chars ? ", " : "; it needs ",
                      graph->operators.items[i].name);
    return text.chars ? text.chars : "";
}

static void define(void *context) {
    definition *job = context;
    oc_graph *graph = job->graph;
    oc_give_kernel(&graph->scope, &job->defined, job->kernel, false);
    bool is_listed = false;
    for (int i = 0; oc_graph_operator(graph, i); i++)
        is_listed |= !strcmp(oc_graph_operator(graph, i)->name, job->name);
    if (is_listed)
        define_in(job, &graph->nodes);
    if (!job->count)
        oc_throw(&graph->scope, OC_INVALID,
                 "the model has no operator %.200s that a kernel can serve%s", job->name,
                 list_lacking(graph));
    // Users go on seeing the operator in the list.
    if (!graph->file_operators.count)
        graph->file_operators = graph->operators;
    oc_recount_operators(graph);
}

oc_status oc_graph_define_operator(oc_graph *graph, const char *name, const oc_user_kernel *kernel,
                                   oc_error *error) {
    if (!graph || !name)
        return oc_fail(error, OC_INVALID, "the graph, or the operator's name, is null");
    return oc_try(&graph->scope, define,
                  &(definition){.graph = graph, .name = name, .kernel = kernel}, error);
}

static bool has_kernel(const oc_nodes *nodes, const char *name) {
    bool found = false;
    for (int index = 0; index < nodes->count && !found; index++) {
        const oc_node *node = &nodes->items[index];
        found = node->own_operator && !strcmp(node->operator_name, name);
        for (int i = 0; i < node->attributes.count && !found; i++)
            found = node->attributes.items[i].graph &&
                    has_kernel(&node->attributes.items[i].graph->nodes, name);
    }
    return found;
}

bool oc_graph_has_kernel(const oc_graph *graph, const char *name) {
    return graph && name && has_kernel(&graph->nodes, name);
}
