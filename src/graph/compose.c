#include "graph/compose.h"

static const char *copy_text(oc_graph *graph, const char *text) {
    return oc_format(&graph->scope, "%s", text ? text : "");
}

const oc_value *oc_compose_input(oc_graph *graph, oc_tensor tensor) {
    tensor.name = copy_text(graph, tensor.name);
    tensor.data = NULL;
    const oc_value *value = oc_graph_add_value(graph, tensor);
    OC_PUSH(&graph->scope, graph->inputs, value);
    return value;
}

const oc_value *oc_compose_constant(oc_graph *graph, oc_tensor tensor) {
    tensor.name = copy_text(graph, tensor.name);
    tensor.bytes = oc_tensor_count(&tensor) * oc_type_size(tensor.type);
    tensor.data = oc_copy(&graph->scope, tensor.data, tensor.bytes);
    return oc_graph_add_value(graph, tensor);
}

const oc_value *oc_compose_node(oc_graph *graph, const char *operator_name,
                                const oc_value *const *inputs, int input_count) {
    oc_scope *scope = &graph->scope;
    oc_graph_count_node(graph);
    oc_node node = {.name = oc_format(scope, "%s_%d", operator_name, graph->nodes.count),
                    .operator_name = copy_text(graph, operator_name),
                    .version = OC_NEWEST_OPSET};
    for (int i = 0; i < input_count; i++)
        OC_PUSH(scope, node.inputs, inputs[i]);
    OC_PUSH(scope, graph->nodes, node);
    return oc_compose_next_output(graph);
}

const oc_value *oc_compose_next_output(oc_graph *graph) {
    oc_node *node = &graph->nodes.items[graph->nodes.count - 1];
    const char *name = node->outputs.count
                           ? oc_format(&graph->scope, "%s_%d", node->name, node->outputs.count)
                           : node->name;
    const oc_value *output = oc_graph_add_value(graph, (oc_tensor){.name = name, .rank = -1});
    OC_PUSH(&graph->scope, node->outputs, output);
    return output;
}

static oc_attribute *add_attribute(oc_graph *graph, const char *name, oc_attribute_kind kind,
                                   int count) {
    oc_node *node = &graph->nodes.items[graph->nodes.count - 1];
    OC_PUSH(&graph->scope, node->attributes,
            (oc_attribute){.name = copy_text(graph, name), .kind = kind, .count = count});
    return &node->attributes.items[node->attributes.count - 1];
}

void oc_compose_ints(oc_graph *graph, const char *name, const int64_t *values, int count) {
    add_attribute(graph, name, OC_ATTRIBUTE_INTS, count)->ints =
        oc_copy(&graph->scope, values, count * sizeof *values);
}

void oc_compose_float(oc_graph *graph, const char *name, float value) {
    add_attribute(graph, name, OC_ATTRIBUTE_FLOATS, 1)->floats =
        oc_copy(&graph->scope, &value, sizeof value);
}

void oc_compose_text(oc_graph *graph, const char *name, const char *text) {
    const char *copy = copy_text(graph, text);
    add_attribute(graph, name, OC_ATTRIBUTE_TEXTS, 1)->texts =
        oc_copy(&graph->scope, &copy, sizeof copy);
}

void oc_compose_output(oc_graph *graph, const oc_value *value) {
    OC_PUSH(&graph->scope, graph->outputs, value);
}
