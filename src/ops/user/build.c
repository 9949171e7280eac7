// The calls of builder.h. They check what the caller gives, as the readers of files do.
#include "ops/user/user.h"
#include "ops/vision/pipeline.h"

#include <ocellus/builder.h>

#include <string.h>

typedef struct build_job {
    oc_stage stage; // that was given, and then the result
    const char *name;
    const oc_tensor *tensor;
    const oc_stage *others;
    int other_count;
    oc_attribute attribute;
} build_job;

static oc_scope *scope_of(const build_job *job) {
    return &job->stage.pipeline->graph->scope;
}

static oc_stage attempt(void (*body)(void *job), build_job job) {
    if (!oc_pipeline_try(job.stage.pipeline, body, &job))
        job.stage.value = NULL;
    return job.stage;
}

static const char *copy_name(const build_job *job) {
    if (!job->name || !*job->name)
        oc_throw(scope_of(job), OC_INVALID, "a name is null or empty");
    return oc_format(scope_of(job), "%s", job->name);
}

oc_tensor oc_checked_tensor(oc_scope *scope, const oc_tensor *given, bool has_data) {
    if (!given)
        oc_throw(scope, OC_INVALID, "a tensor is null");
    if (!oc_type_size(given->type) || given->rank < -1 || given->rank > OC_MAX_RANK)
        oc_throw(scope, OC_INVALID, "a tensor's type or rank is out of range");
    oc_tensor checked = *given;
    for (int axis = 0; axis < OC_MAX_RANK; axis++)
        checked.shape[axis] = axis >= given->rank ? 0 : given->shape[axis];
    if (!has_data)
        return checked;
    int64_t count = oc_tensor_count(given);
    if (count < 0 || count > OC_MAX_ELEMENTS)
        oc_throw(scope, OC_INVALID, "a tensor with data has known sizes, and at most %d elements",
                 OC_MAX_ELEMENTS);
    size_t bytes = count * oc_type_size(given->type);
    if (given->bytes != bytes || (bytes && !given->data))
        oc_throw(scope, OC_INVALID, "a tensor of %lld %s elements takes %zu bytes, not %zu",
                 (long long)count, oc_type_name(given->type), bytes,
                 given->data ? given->bytes : 0);
    return checked;
}

static void check_new_input_name(oc_graph *graph, const char *name) {
    for (int i = 0; i < graph->inputs.count; i++)
        if (!strcmp(graph->inputs.items[i]->tensor.name, name))
            oc_throw(&graph->scope, OC_INVALID, "there is an input \"%.200s\" already", name);
}

static void add_input(void *context) {
    build_job *job = context;
    oc_pipeline *pipeline = job->stage.pipeline;
    oc_graph *graph = pipeline->graph;
    graph->scope.subject = oc_format(&graph->scope, "input %d", graph->inputs.count);
    oc_tensor input = oc_checked_tensor(&graph->scope, job->tensor, pipeline->is_call);
    if (!input.name || !*input.name)
        input.name = oc_format(&graph->scope, "input_%d", graph->inputs.count);
    check_new_input_name(graph, input.name);
    job->stage.value = oc_compose_input(graph, input);
    OC_PUSH(&graph->scope, pipeline->bound, input.data);
}

oc_stage oc_build_input(oc_stage stage, const oc_tensor *input) {
    return attempt(add_input, (build_job){.stage = stage, .tensor = input});
}

oc_stage oc_build_begin(const oc_tensor *input) {
    return oc_build_input(oc_begin_empty(false), input);
}

static void add_constant(void *context) {
    build_job *job = context;
    oc_scope *scope = scope_of(job);
    scope->subject = job->tensor && job->tensor->name
                         ? oc_format(scope, "constant \"%.200s\"", job->tensor->name)
                         : "a constant";
    job->stage.value = oc_compose_constant(job->stage.pipeline->graph,
                                           oc_checked_tensor(scope, job->tensor, true));
}

oc_stage oc_build_constant(oc_stage stage, const oc_tensor *constant) {
    return attempt(add_constant, (build_job){.stage = stage, .tensor = constant});
}

static void add_node(void *context) {
    build_job *job = context;
    oc_scope *scope = scope_of(job);
    const char *name = copy_name(job);
    if (!oc_find_operator(name) || oc_is_tflite_operator(name))
        oc_throw(scope, OC_UNSUPPORTED, "%.200s is not among the supported operators of ONNX",
                 name);
    scope->subject = name;
    if (job->other_count < 0 || (job->other_count && !job->others))
        oc_throw(scope, OC_INVALID, "its list of other inputs is null or of negative length");
    const oc_value **inputs = OC_NEW(scope, const oc_value *, (size_t)job->other_count + 1);
    for (int i = 0; i <= job->other_count; i++) {
        oc_stage input = i ? job->others[i - 1] : job->stage;
        if (input.pipeline)
            oc_check_stage(job->stage.pipeline, input);
        inputs[i] = input.value;
    }
    job->stage.value =
        oc_compose_node(job->stage.pipeline->graph, name, inputs, job->other_count + 1);
}

oc_stage oc_then_operator(oc_stage first, const char *name, const oc_stage *others,
                          int other_count) {
    return attempt(
        add_node,
        (build_job){.stage = first, .name = name, .others = others, .other_count = other_count});
}

// Null for an input or a constant.
static oc_node *find_producer(const build_job *job) {
    const oc_nodes *nodes = &job->stage.pipeline->graph->nodes;
    for (int i = nodes->count - 1; i >= 0; i--)
        for (int output = 0; output < nodes->items[i].outputs.count; output++)
            if (nodes->items[i].outputs.items[output] == job->stage.value)
                return &nodes->items[i];
    return NULL;
}

static oc_node *producer(const build_job *job) {
    oc_node *node = find_producer(job);
    if (!node)
        oc_throw(scope_of(job), OC_INVALID, "an input or a constant has no attributes or outputs");
    scope_of(job)->subject = node->name;
    return node;
}

static void add_output(void *context) {
    build_job *job = context;
    oc_scope *scope = scope_of(job);
    oc_node *node = producer(job);
    if (node->own_operator)
        oc_throw(scope, OC_INVALID, "it has no further output");
    oc_tensor open = {.name = oc_format(scope, "%s_%d", node->name, node->outputs.count),
                      .rank = -1};
    job->stage.value = oc_graph_add_value(job->stage.pipeline->graph, open);
    OC_PUSH(scope, node->outputs, job->stage.value);
}

oc_stage oc_build_next_output(oc_stage stage) {
    return attempt(add_output, (build_job){.stage = stage});
}

static oc_attribute copy_attribute(const build_job *job) {
    oc_scope *scope = scope_of(job);
    oc_attribute copy = job->attribute;
    copy.name = copy_name(job);
    bool has_values = copy.ints || copy.floats || (copy.texts && copy.texts[0]) || copy.tensor;
    if (copy.count < 0 || copy.count > OC_MAX_ELEMENTS || (copy.count && !has_values))
        oc_throw(scope, OC_INVALID, "its attribute %.200s is null or has an impossible length",
                 copy.name);
    if (copy.kind == OC_ATTRIBUTE_INTS) {
        copy.ints = oc_copy(scope, copy.ints, copy.count * sizeof *copy.ints);
    } else if (copy.kind == OC_ATTRIBUTE_FLOATS) {
        copy.floats = oc_copy(scope, copy.floats, copy.count * sizeof *copy.floats);
    } else if (copy.texts) {
        const char *text = oc_format(scope, "%s", copy.texts[0]);
        copy.texts = oc_copy(scope, &text, sizeof text);
    } else {
        oc_tensor value = oc_checked_tensor(scope, copy.tensor, true);
        copy.tensor = &oc_compose_constant(job->stage.pipeline->graph, value)->tensor;
    }
    return copy;
}

static void add_attribute(void *context) {
    const build_job *job = context;
    oc_node *node = producer(job);
    oc_attribute added = copy_attribute(job);
    oc_check_attribute_name(scope_of(job), node, added.name);
    for (int i = 0; i < node->attributes.count; i++) {
        if (!strcmp(node->attributes.items[i].name, added.name)) {
            node->attributes.items[i] = added;
            return;
        }
    }
    OC_PUSH(scope_of(job), node->attributes, added);
}

static void set(oc_stage stage, const char *name, oc_attribute attribute) {
    attempt(add_attribute, (build_job){.stage = stage, .name = name, .attribute = attribute});
}

void oc_build_ints(oc_stage stage, const char *name, const int64_t *values, int count) {
    set(stage, name, (oc_attribute){.kind = OC_ATTRIBUTE_INTS, .count = count, .ints = values});
}

void oc_build_int(oc_stage stage, const char *name, int64_t value) {
    oc_build_ints(stage, name, &value, 1);
}

void oc_build_floats(oc_stage stage, const char *name, const float *values, int count) {
    set(stage, name, (oc_attribute){.kind = OC_ATTRIBUTE_FLOATS, .count = count, .floats = values});
}

void oc_build_float(oc_stage stage, const char *name, float value) {
    oc_build_floats(stage, name, &value, 1);
}

void oc_build_text(oc_stage stage, const char *name, const char *text) {
    set(stage, name, (oc_attribute){.kind = OC_ATTRIBUTE_TEXTS, .count = 1, .texts = &text});
}

void oc_build_tensor(oc_stage stage, const char *name, const oc_tensor *value) {
    set(stage, name, (oc_attribute){.kind = OC_ATTRIBUTE_TENSOR, .count = 1, .tensor = value});
}

static void rename_value(void *context) {
    const build_job *job = context;
    const char *name = copy_name(job);
    oc_check_stage(job->stage.pipeline, job->stage);
    oc_node *node = find_producer(job);
    if (!node && strcmp(name, job->stage.value->tensor.name) != 0)
        check_new_input_name(job->stage.pipeline->graph, name);
    if (node && node->outputs.items[0] == job->stage.value)
        node->name = name;
    ((oc_value *)job->stage.value)->tensor.name = name;
}

void oc_build_name(oc_stage stage, const char *name) {
    attempt(rename_value, (build_job){.stage = stage, .name = name});
}
