#include "graph/graph.h"

#include "base/pages.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct graph_job {
    oc_graph *graph;
    void (*fill)(oc_graph *graph, void *context);
    void *context;
} graph_job;

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

oc_operator_uses oc_count_operators(oc_scope *scope, const char **names, int count) {
    oc_operator_uses uses = {0};
    if (count)
        qsort(names, count, sizeof *names, compare_names);
    for (int i = 0; i < count; i++) {
        if (i == 0 || strcmp(names[i], names[i - 1]) != 0)
            OC_PUSH(scope, uses, (oc_operator_use){.name = names[i]});
        uses.items[uses.count - 1].count++;
    }
    return uses;
}

typedef OC_LIST(const char *) name_list;

static void list_operators(oc_scope *scope, const oc_nodes *nodes, name_list *names) {
    for (int index = 0; index < nodes->count; index++) {
        const oc_node *node = &nodes->items[index];
        if (!node->own_operator)
            OC_PUSH(scope, *names, node->operator_name);
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i].graph)
                list_operators(scope, &node->attributes.items[i].graph->nodes, names);
    }
}

bool oc_is_tflite_operator(const char *name) {
    return !strncmp(name, "tflite.", strlen("tflite."));
}

void oc_recount_operators(oc_graph *graph) {
    name_list list = {0};
    list_operators(&graph->scope, &graph->nodes, &list);
    graph->operators = oc_count_operators(&graph->scope, list.items, list.count);
}

static void fill_graph(void *context) {
    graph_job *job = context;
    job->fill(job->graph, job->context);
    oc_recount_operators(job->graph);
    oc_graph_release_files(job->graph);
}

oc_graph *oc_graph_build(void (*fill)(oc_graph *graph, void *context), void *context,
                         oc_error *error) {
    static atomic_uint graphs_built;
    oc_graph *graph = calloc(1, sizeof *graph);
    if (!graph) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    graph->identity = ++graphs_built;
    if (oc_try(&graph->scope, fill_graph, &(graph_job){graph, fill, context}, error) != OC_OK) {
        oc_graph_destroy(graph);
        return NULL;
    }
    return graph;
}

void oc_graph_count_node(oc_graph *graph) {
    if (++graph->node_count > OC_MAX_NODES)
        oc_throw(&graph->scope, OC_UNSUPPORTED, "the model has more than %d nodes", OC_MAX_NODES);
}

oc_value *oc_graph_add_value(oc_graph *graph, oc_tensor tensor) {
    if (graph->value_count == OC_MAX_VALUES)
        oc_throw(&graph->scope, OC_UNSUPPORTED, "the model has more than %d tensors",
                 OC_MAX_VALUES);
    oc_value *value = OC_NEW(&graph->scope, oc_value, 1);
    *value = (oc_value){.tensor = tensor, .index = graph->value_count++};
    return value;
}

bool oc_graph_maps(const oc_graph *graph, const void *data) {
    for (int i = 0; i < graph->files.count; i++)
        if ((uintptr_t)data - (uintptr_t)graph->files.items[i].data < graph->files.items[i].size)
            return true;
    return false;
}

void oc_graph_release_files(const oc_graph *graph) {
    for (int i = 0; i < graph->files.count; i++)
        oc_release_pages(graph->files.items[i].data, graph->files.items[i].size);
}

void oc_graph_destroy(oc_graph *graph) {
    if (graph)
        oc_scope_release(&graph->scope);
    free(graph);
}

int oc_graph_input_count(const oc_graph *graph) {
    return graph->inputs.count;
}

int oc_graph_output_count(const oc_graph *graph) {
    return graph->outputs.count;
}

const oc_tensor *oc_graph_input(const oc_graph *graph, int index) {
    return index >= 0 && index < graph->inputs.count ? &graph->inputs.items[index]->tensor : NULL;
}

const oc_tensor *oc_graph_output(const oc_graph *graph, int index) {
    return index >= 0 && index < graph->outputs.count ? &graph->outputs.items[index]->tensor : NULL;
}

const oc_operator_use *oc_graph_operator(const oc_graph *graph, int index) {
    oc_operator_uses uses = graph->file_operators.count ? graph->file_operators : graph->operators;
    return index >= 0 && index < uses.count ? &uses.items[index] : NULL;
}

const char *oc_graph_metadata(const oc_graph *graph, const char *key) {
    for (int i = 0; i < graph->metadata.count; i++)
        if (!strcmp(graph->metadata.items[i].key, key))
            return graph->metadata.items[i].text;
    return NULL;
}
