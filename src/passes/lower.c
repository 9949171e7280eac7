#include "base/hash.h"
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"
#include "ops/reduce/reduce.h"
#include "passes/passes.h"

#include <string.h>

// Loops within loops multiply.
enum {
    MOST_UNROLLED_NODES = 1 << 16
};

typedef struct graph_walk {
    oc_walk walk;
    oc_builder *builder;
    const oc_graph *graph;
    oc_view *views; // by value
    const oc_node **producers;
    int64_t unrolled_nodes;
} graph_walk;

void oc_check_operators(oc_scope *scope, const oc_graph *graph) {
    oc_text names = {0};
    int count = 0;
    for (int i = 0; i < graph->operators.count; i++) {
        const oc_operator_use *use = &graph->operators.items[i];
        if (!oc_find_operator(use->name))
            oc_append(scope, &names, "%s%.80s (%d)", count++ ? ", " : "", use->name, use->count);
    }
    if (count)
        oc_throw(scope, OC_UNSUPPORTED, "the model has %d unsupported operator%s: %s", count,
                 count == 1 ? "" : "s", names.chars);
}

// Constants get their views when they are first used.
static oc_view view_of(const graph_walk *job, const oc_value *value) {
    oc_builder *builder = job->builder;
    oc_view *view = &job->views[value->index];
    if (!view->storage) {
        oc_shape shape = oc_make_shape(builder, value->tensor.rank, value->tensor.shape);
        uint64_t key = oc_hash(job->graph->identity, &value->index, sizeof value->index);
        *view = oc_whole(
            oc_add_constant(builder, value->tensor.type, oc_count(shape), value->tensor.data, key),
            shape);
        view->storage->is_mapped = oc_storage_bytes(view->storage) > OC_SMALL_BYTES &&
                                   oc_graph_maps(job->graph, view->storage->data);
    }
    return *view;
}

static const oc_node *made_by(const graph_walk *job, const oc_value *value, const char *name) {
    const oc_node *node = job->producers[value->index];
    return node && !node->own_operator && !strcmp(node->operator_name, name) ? node : NULL;
}

// What `value` is the square of, or null.
static const oc_value *root_of(const graph_walk *job, const oc_value *value) {
    const oc_node *product = made_by(job, value, "Mul");
    if (product)
        return product->inputs.items[0] == product->inputs.items[1] ? product->inputs.items[0]
                                                                    : NULL;
    const oc_node *power = made_by(job, value, "Pow");
    oc_view exponent = power ? view_of(job, power->inputs.items[1]) : (oc_view){0};
    bool is_square = power && exponent.storage->is_constant && oc_count(exponent.shape) == 1 &&
                     *oc_read_floats(job->builder, exponent) == 2;
    return is_square ? power->inputs.items[0] : NULL;
}

// Exporters spell a norm's variance out. As one reduction, it stores neither the squares nor the
// differences, and the rest of the norm then fuses into one step.
static bool lower_variance(const graph_walk *job, const oc_lowering *op, const oc_operator *row) {
    if (strcmp(row->name, "ReduceMean") != 0 || !oc_has_input(op, 0))
        return false;
    const oc_value *root = root_of(job, op->node->inputs.items[0]);
    if (!root)
        return false;
    const oc_node *difference = made_by(job, root, "Sub");
    return (difference && oc_lower_mean_square(op, view_of(job, difference->inputs.items[0]),
                                               view_of(job, difference->inputs.items[1]),
                                               &job->views[root->index])) ||
           oc_lower_mean_square(op, view_of(job, root), (oc_view){0}, NULL);
}

static void lower_node(graph_walk *job, const oc_node *node) {
    oc_builder *builder = job->builder;
    oc_scope *scope = builder->scope;
    builder->node_name = oc_format(scope, "%s", node->name);
    scope->subject = oc_format(scope, "node \"%.200s\" (%s)", node->name,
                               node->file_operator ? node->file_operator : node->operator_name);
    oc_view *inputs = OC_NEW(scope, oc_view, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i])
            inputs[i] = view_of(job, node->inputs.items[i]);
    oc_view *outputs = OC_NEW(scope, oc_view, node->outputs.count + 1);
    const oc_operator *row =
        node->own_operator ? node->own_operator : oc_find_operator(node->operator_name);
    oc_lowering op = {
        builder,   node, row->settings, inputs, node->inputs.count, outputs, node->outputs.count,
        &job->walk};
    if (oc_involves_counts(&op, row))
        oc_lower_counted(&op, row);
    else if (!lower_variance(job, &op, row))
        row->lower(&op);
    oc_guard_node(&op, row);
    for (int i = 0; i < node->outputs.count; i++) {
        if (node->outputs.items[i] && !outputs[i].storage)
            OC_NOT_SUPPORTED(builder, "its output %d is not supported", i);
        if (!node->outputs.items[i])
            continue;
        job->views[node->outputs.items[i]->index] = outputs[i];
        job->producers[node->outputs.items[i]->index] = node;
    }
}

static void lower_nodes(graph_walk *job, const oc_subgraph *graph, const oc_view *inputs,
                        oc_view *outputs) {
    oc_builder *builder = job->builder;
    const char *subject = builder->scope->subject;
    const char *node_name = builder->node_name;
    for (int i = 0; i < graph->inputs.count; i++)
        job->views[graph->inputs.items[i]->index] = inputs[i];
    for (int i = 0; i < graph->nodes.count; i++)
        lower_node(job, &graph->nodes.items[i]);
    builder->scope->subject = subject;
    builder->node_name = node_name;
    for (int i = 0; i < graph->outputs.count; i++)
        outputs[i] = view_of(job, graph->outputs.items[i]);
}

static oc_view *lower_subgraph(oc_walk *walk, const oc_subgraph *graph, const oc_view *inputs) {
    graph_walk *job = (graph_walk *)walk;
    job->unrolled_nodes += graph->nodes.count + graph->outputs.count;
    if (job->unrolled_nodes > MOST_UNROLLED_NODES)
        OC_NOT_SUPPORTED(job->builder,
                         "the model's loops and branches unroll to more than %d nodes",
                         MOST_UNROLLED_NODES);
    oc_view *outputs = OC_NEW(job->builder->scope, oc_view, graph->outputs.count);
    lower_nodes(job, graph, inputs, outputs);
    return outputs;
}

void oc_lower_graph(oc_builder *builder, const oc_graph *graph, const oc_view *inputs,
                    oc_view *outputs) {
    graph_walk job = {.walk = {lower_subgraph},
                      .builder = builder,
                      .graph = graph,
                      .views = OC_NEW(builder->scope, oc_view, graph->value_count),
                      .producers = OC_NEW(builder->scope, const oc_node *, graph->value_count)};
    lower_nodes(&job, &(oc_subgraph){graph->nodes, graph->inputs, graph->outputs}, inputs, outputs);
}

oc_storage *oc_mark_output(oc_builder *builder, oc_view view, const char *name) {
    builder->node_name = name;
    const oc_step *producer = view.storage->producer;
    bool has_rows = oc_is_whole(view) && view.storage->layout.inner == 1 && producer &&
                    producer->traits.row_spacing;
    oc_storage *storage =
        has_rows ? view.storage : oc_arrange(builder, view, oc_plain_layout(oc_count(view.shape)));
    if (oc_count(view.shape) > 0 && (storage->is_constant || storage->is_input)) {
        oc_step copy = oc_copy_step(storage);
        copy.traits.runs_every_time = true;
        storage = oc_emit(builder, &copy, storage->type, storage->layout);
    }
    storage->is_output = true;
    return storage;
}
