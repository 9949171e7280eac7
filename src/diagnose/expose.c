#include "base/map.h"
#include "graph/graph.h"

#include <ocellus/diagnose.h>

#include <string.h>

typedef void value_visitor(void *context, const oc_value *value);

static void visit_named(const oc_values *values, value_visitor *visit, void *context) {
    for (int i = 0; i < values->count; i++)
        if (values->items[i] && values->items[i]->tensor.name && values->items[i]->tensor.name[0])
            visit(context, values->items[i]);
}

static void visit_tensors(const oc_graph *graph, value_visitor *visit, void *context) {
    visit_named(&graph->inputs, visit, context);
    for (int i = 0; i < graph->nodes.count; i++)
        visit_named(&graph->nodes.items[i].outputs, visit, context);
}

typedef struct name_list {
    const char **names;
    int capacity;
    int count;
} name_list;

static void list_name(void *context, const oc_value *value) {
    name_list *list = context;
    if (list->count < list->capacity)
        list->names[list->count] = value->tensor.name;
    list->count++;
}

int oc_graph_tensor_names(const oc_graph *graph, const char **names, int capacity) {
    name_list list = {names, capacity, 0};
    visit_tensors(graph, list_name, &list);
    return list.count;
}

typedef struct exposure {
    const oc_graph *original;
    const char *const *names;
    int count;
    oc_scope *scope;
    oc_map values; // by name; of nodes that translate one operator, the last has its result
} exposure;

static void index_value(void *context, const oc_value *value) {
    exposure *job = context;
    *oc_map_place(job->scope, &job->values, value->tensor.name, strlen(value->tensor.name)) =
        (void *)value;
}

static void fill_exposed(oc_graph *graph, void *context) {
    exposure *job = context;
    oc_scope own = graph->scope;
    *graph = *job->original; // its identity too, so that plans of both share their weights
    graph->scope = own;
    job->scope = &graph->scope;
    graph->outputs = (oc_values){0};
    for (int i = 0; i < job->original->outputs.count; i++)
        OC_PUSH(job->scope, graph->outputs, job->original->outputs.items[i]);
    visit_tensors(graph, index_value, job);
    for (int i = 0; i < job->count; i++) {
        const oc_value *value = oc_map_get(&job->values, job->names[i], strlen(job->names[i]));
        if (!value)
            oc_throw(job->scope, OC_INVALID, "the model computes no tensor \"%.200s\"",
                     job->names[i]);
        OC_PUSH(job->scope, graph->outputs, value);
    }
}

oc_graph *oc_graph_expose(const oc_graph *graph, const char *const *names, int count,
                          oc_error *error) {
    return oc_graph_build(fill_exposed,
                          &(exposure){.original = graph, .names = names, .count = count}, error);
}
