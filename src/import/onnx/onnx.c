// An ONNX model's graph and subgraphs.
#include "import/onnx/onnx.h"

#include "import/onnx/reader.h"
#include "import/sort.h"

#include <string.h>

static const oc_value *define_value(oc_onnx_reader *reader, oc_onnx_frame *frame,
                                    oc_tensor tensor) {
    const oc_value *value = oc_graph_add_value(reader->graph, tensor);
    oc_onnx_bind(reader->scope, frame, tensor.name, value);
    return value;
}

static void read_initializers(oc_onnx_reader *reader, oc_onnx_frame *frame, oc_bytes graph) {
    oc_scope *scope = reader->scope;
    for (oc_bytes rest = graph, item; oc_wire_next(scope, &rest, GRAPH_INITIALIZER, &item);)
        define_value(reader, frame, oc_onnx_tensor(reader, item));
    for (oc_bytes item; oc_wire_next(scope, &graph, GRAPH_SPARSE_INITIALIZER, &item);)
        define_value(reader, frame, oc_onnx_sparse_tensor(reader, item));
}

// A subgraph's inputs take their types from the node that runs it.
static void read_inputs(oc_onnx_reader *reader, oc_onnx_frame *frame, oc_bytes graph,
                        oc_values *inputs) {
    oc_scope *scope = reader->scope;
    const char *subject = scope->subject;
    for (oc_bytes input; oc_wire_next(scope, &graph, GRAPH_INPUT, &input);) {
        oc_tensor tensor = {.name = oc_wire_text(scope, input, VALUE_INFO_NAME), .rank = -1};
        const oc_value *known = oc_map_get(&frame->values, tensor.name, strlen(tensor.name));
        if (known && known->tensor.data)
            continue; // older exporters list the weights as inputs too
        scope->subject = oc_format(scope, "input '%s'", tensor.name);
        if (!frame->outer && !oc_onnx_declared_type(scope, input, &tensor))
            oc_throw(scope, OC_INVALID, "it has no type");
        scope->subject = subject;
        OC_PUSH(scope, *inputs, define_value(reader, frame, tensor));
    }
}

// Values from `first_computed` on are defined by nodes.
static void read_outputs(oc_onnx_reader *reader, const oc_onnx_frame *frame, oc_bytes graph,
                         int first_computed, oc_values *outputs) {
    oc_scope *scope = reader->scope;
    const char *subject = scope->subject;
    for (oc_bytes output; oc_wire_next(scope, &graph, GRAPH_OUTPUT, &output);) {
        const char *name = oc_wire_text(scope, output, VALUE_INFO_NAME);
        scope->subject = oc_format(scope, "output '%s'", name);
        oc_value *value = (oc_value *)oc_onnx_lookup(scope, frame, name);
        if (!value)
            oc_throw(scope, OC_INVALID, "the function's caller leaves it out");
        if (!frame->outer && value->index >= first_computed && !value->tensor.data)
            oc_onnx_declared_type(scope, output, &value->tensor);
        scope->subject = subject;
        OC_PUSH(scope, *outputs, value);
    }
}

// `outer` is null for the model's own graph.
static oc_subgraph read_graph(oc_onnx_reader *reader, const oc_onnx_frame *outer,
                              oc_bytes message) {
    oc_subgraph graph = {0};
    oc_onnx_frame frame = {
        .outer = outer, .call = outer ? outer->call : NULL, .nodes = &graph.nodes};
    read_initializers(reader, &frame, message);
    read_inputs(reader, &frame, message, &graph.inputs);
    int first_computed = reader->graph->value_count;
    oc_onnx_nodes(reader, &frame, message, GRAPH_NODE);
    read_outputs(reader, &frame, message, first_computed, &graph.outputs);
    oc_sort_nodes(reader->graph, &graph.nodes, first_computed);
    return graph;
}

static void capture(oc_scope *scope, oc_values read, int first_own, oc_values *captures) {
    for (int i = 0; i < read.count; i++)
        if (read.items[i] && read.items[i]->index < first_own)
            OC_PUSH(scope, *captures, read.items[i]);
}

const oc_subgraph *oc_onnx_subgraph(oc_onnx_reader *reader, oc_onnx_source source,
                                    oc_values *captures) {
    oc_scope *scope = reader->scope;
    int first_own = reader->graph->value_count;
    oc_onnx_descend(reader);
    oc_subgraph graph =
        read_graph(reader, source.frame, oc_wire_bytes(scope, source.message, ATTRIBUTE_GRAPH));
    reader->depth--;
    for (int i = 0; i < graph.nodes.count; i++) {
        capture(scope, graph.nodes.items[i].inputs, first_own, captures);
        capture(scope, graph.nodes.items[i].captures, first_own, captures);
    }
    capture(scope, graph.outputs, first_own, captures);
    return oc_copy(scope, &graph, sizeof graph);
}

static void read_metadata(oc_onnx_reader *reader, oc_bytes model) {
    oc_scope *scope = reader->scope;
    for (oc_bytes entry; oc_wire_next(scope, &model, MODEL_METADATA_PROPS, &entry);) {
        oc_bytes text = oc_wire_bytes(scope, entry, ENTRY_VALUE);
        OC_PUSH(scope, reader->graph->metadata,
                (oc_metadata){oc_wire_text(scope, entry, ENTRY_KEY),
                              oc_copy(scope, text.data, text.size)});
    }
}

void oc_onnx_read(oc_graph *graph, oc_bytes model, const char *path) {
    oc_onnx_reader reader = {.graph = graph, .scope = &graph->scope, .path = path};
    oc_bytes message = oc_wire_bytes(reader.scope, model, MODEL_GRAPH);
    if (!message.data)
        oc_throw(reader.scope, OC_INVALID,
                 "the file is cut short or not an ONNX model (it holds no graph)");
    oc_onnx_versions(reader.scope, model, MODEL_OPSET_IMPORT, &reader.versions);
    if (reader.versions.count == 0)
        oc_throw(reader.scope, OC_INVALID, "the file is cut short or damaged (it names no opset)");
    read_metadata(&reader, model);
    oc_onnx_functions(&reader, model);
    oc_subgraph whole = read_graph(&reader, NULL, message);
    if (whole.outputs.count == 0)
        oc_throw(reader.scope, OC_INVALID, "the model has no outputs");
    graph->nodes = whole.nodes;
    graph->inputs = whole.inputs;
    graph->outputs = whole.outputs;
}
