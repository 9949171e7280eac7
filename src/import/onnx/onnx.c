// An ONNX model's operator sets, names and nodes.
#include "import/onnx/onnx.h"

#include "base/numbers.h"
#include "import/onnx/reader.h"
#include "import/sort.h"

#include <limits.h>
#include <string.h>

// Before it, broadcasting had other rules.
enum {
    OLDEST_OPSET = 7
};

static oc_value *find_value(const oc_onnx_reader *reader, const char *name) {
    return oc_map_get(&reader->values, name, strlen(name));
}

static oc_value *require_value(oc_onnx_reader *reader, const char *name) {
    oc_value *value = find_value(reader, name);
    if (!value)
        oc_throw(reader->scope, OC_INVALID, "'%s' is not defined", name);
    return value;
}

static oc_value *define_value(oc_onnx_reader *reader, oc_tensor tensor) {
    if (!*tensor.name)
        oc_throw(reader->scope, OC_INVALID, "a tensor has no name");
    void **place = oc_map_place(reader->scope, &reader->values, tensor.name, strlen(tensor.name));
    if (*place)
        oc_throw(reader->scope, OC_INVALID, "'%s' is defined twice", tensor.name);
    return *place = oc_graph_add_value(reader->graph, tensor);
}

// ONNX's own is "".
static const char *read_domain(oc_scope *scope, oc_bytes message, int field) {
    const char *domain = oc_wire_text(scope, message, field);
    return strcmp(domain, "ai.onnx") != 0 ? domain : "";
}

static void read_versions(oc_onnx_reader *reader, oc_bytes model) {
    oc_scope *scope = reader->scope;
    for (oc_bytes opset; oc_wire_next(scope, &model, MODEL_OPSET_IMPORT, &opset);) {
        const char *domain = read_domain(scope, opset, OPSET_DOMAIN);
        void **place = oc_map_place(scope, &reader->versions, domain, strlen(domain));
        if (!*place)
            *place = OC_NEW(scope, int, 1);
        // Of a domain that is imported twice, the highest version counts.
        int *version = *place;
        *version =
            (int)oc_clamp(oc_wire_integer(scope, opset, OPSET_VERSION, 0), *version, INT_MAX);
    }
    if (reader->versions.count == 0)
        oc_throw(scope, OC_INVALID, "the file is cut short or damaged (it names no opset)");
}

static void read_operator(oc_onnx_reader *reader, oc_bytes message, oc_node *node) {
    oc_scope *scope = reader->scope;
    const char *domain = read_domain(scope, message, NODE_DOMAIN);
    const char *type = oc_wire_text(scope, message, NODE_OP_TYPE);
    const int *version = oc_map_get(&reader->versions, domain, strlen(domain));
    if (!*type)
        oc_throw(scope, OC_INVALID, "it has no operator");
    if (!version)
        oc_throw(scope, OC_INVALID, "the model imports no opset for the domain '%s'",
                 *domain ? domain : "ai.onnx");
    if (!*domain && *version < OLDEST_OPSET)
        oc_throw(scope, OC_UNSUPPORTED,
                 "opset %d is not supported; convert the model to opset %d or later", *version,
                 OLDEST_OPSET);
    node->operator_name = *domain ? oc_format(scope, "%s.%s", domain, type) : type;
    node->version = *version;
}

static const char *read_node_name(oc_scope *scope, oc_bytes message) {
    const char *name = oc_wire_text(scope, message, NODE_NAME);
    for (oc_bytes output; !*name && oc_wire_next(scope, &message, NODE_OUTPUT, &output);)
        name = oc_wire_to_text(scope, output);
    return *name ? name : "unnamed";
}

// Reads all but the inputs, which later nodes may define. False for a Constant, which is a value.
static bool read_node(oc_onnx_reader *reader, oc_bytes message, oc_node *node) {
    oc_scope *scope = reader->scope;
    node->name = read_node_name(scope, message);
    scope->subject = oc_format(scope, "node '%s'", node->name);
    read_operator(reader, message, node);
    for (oc_bytes rest = message, item; oc_wire_next(scope, &rest, NODE_ATTRIBUTE, &item);)
        OC_PUSH(scope, node->attributes, oc_onnx_attribute(reader, item));

    bool is_constant = !strcmp(node->operator_name, "Constant");
    if (is_constant && node->attributes.count != 1)
        oc_throw(scope, OC_INVALID, "a Constant needs exactly one value");
    oc_tensor output =
        is_constant ? oc_onnx_constant(scope, node->attributes.items) : (oc_tensor){.rank = -1};
    for (oc_bytes name; oc_wire_next(scope, &message, NODE_OUTPUT, &name);) {
        output.name = oc_wire_to_text(scope, name);
        OC_PUSH(scope, node->outputs, name.size ? define_value(reader, output) : NULL);
    }
    scope->subject = NULL;
    return !is_constant;
}

static void connect_inputs(oc_onnx_reader *reader, oc_bytes message, oc_node *node) {
    oc_scope *scope = reader->scope;
    scope->subject = oc_format(scope, "node '%s'", node->name);
    for (oc_bytes name; oc_wire_next(scope, &message, NODE_INPUT, &name);)
        OC_PUSH(scope, node->inputs,
                name.size ? require_value(reader, oc_wire_to_text(scope, name)) : NULL);
    scope->subject = NULL;
}

static void read_nodes(oc_onnx_reader *reader, oc_bytes graph) {
    oc_scope *scope = reader->scope;
    OC_LIST(oc_bytes) messages = {0};
    for (oc_bytes message; oc_wire_next(scope, &graph, GRAPH_NODE, &message);) {
        oc_node node = {0};
        if (read_node(reader, message, &node)) {
            OC_PUSH(scope, reader->graph->nodes, node);
            OC_PUSH(scope, messages, message);
        }
    }
    for (int i = 0; i < messages.count; i++)
        connect_inputs(reader, messages.items[i], &reader->graph->nodes.items[i]);
}

static void read_initializers(oc_onnx_reader *reader, oc_bytes graph) {
    oc_scope *scope = reader->scope;
    for (oc_bytes rest = graph, item; oc_wire_next(scope, &rest, GRAPH_INITIALIZER, &item);)
        define_value(reader, oc_onnx_tensor(reader, item));
    for (oc_bytes item; oc_wire_next(scope, &graph, GRAPH_SPARSE_INITIALIZER, &item);)
        define_value(reader, oc_onnx_sparse_tensor(reader, item));
}

static void read_inputs(oc_onnx_reader *reader, oc_bytes graph) {
    oc_scope *scope = reader->scope;
    for (oc_bytes input; oc_wire_next(scope, &graph, GRAPH_INPUT, &input);) {
        oc_tensor tensor = {.name = oc_wire_text(scope, input, VALUE_INFO_NAME)};
        const oc_value *known = find_value(reader, tensor.name);
        if (known && known->tensor.data)
            continue; // older exporters list the weights as inputs too
        scope->subject = oc_format(scope, "input '%s'", tensor.name);
        if (!oc_onnx_declared_type(scope, input, &tensor))
            oc_throw(scope, OC_INVALID, "it has no type");
        scope->subject = NULL;
        OC_PUSH(scope, reader->graph->inputs, define_value(reader, tensor));
    }
}

// Values from `first_computed` on are defined by nodes.
static void read_outputs(oc_onnx_reader *reader, oc_bytes graph, int first_computed) {
    oc_scope *scope = reader->scope;
    for (oc_bytes output; oc_wire_next(scope, &graph, GRAPH_OUTPUT, &output);) {
        const char *name = oc_wire_text(scope, output, VALUE_INFO_NAME);
        scope->subject = oc_format(scope, "output '%s'", name);
        oc_value *value = require_value(reader, name);
        if (value->index >= first_computed && !value->tensor.data)
            oc_onnx_declared_type(scope, output, &value->tensor);
        scope->subject = NULL;
        OC_PUSH(scope, reader->graph->outputs, value);
    }
    if (reader->graph->outputs.count == 0)
        oc_throw(scope, OC_INVALID, "the model has no outputs");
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
    read_versions(&reader, model);
    read_metadata(&reader, model);
    read_initializers(&reader, message);
    read_inputs(&reader, message);
    int first_computed = graph->value_count;
    read_nodes(&reader, message);
    read_outputs(&reader, message, first_computed);
    oc_sort_nodes(graph);
}
