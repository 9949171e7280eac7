// ONNX's operator sets, names and nodes.
#include "base/numbers.h"
#include "import/onnx/reader.h"

#include <limits.h>
#include <string.h>

enum {
    DEEPEST_NESTING = 32
};

// A node whose inputs and subgraphs are still to be read, since later nodes may define them.
typedef struct open_node {
    oc_node node;
    oc_bytes message;
    oc_onnx_function *callee;
    OC_LIST(oc_onnx_source) subgraphs;
} open_node;

static const oc_value left_out;

void oc_onnx_bind(oc_scope *scope, oc_onnx_frame *frame, const char *name, const oc_value *value) {
    if (!*name)
        oc_throw(scope, OC_INVALID, "a tensor has no name");
    void **place = oc_map_place(scope, &frame->values, name, strlen(name));
    if (*place)
        oc_throw(scope, OC_INVALID, "'%s' is defined twice", name);
    *place = (void *)(value ? value : &left_out);
}

const oc_value *oc_onnx_lookup(oc_scope *scope, const oc_onnx_frame *frame, const char *name) {
    for (; frame; frame = frame->outer) {
        const oc_value *value = oc_map_get(&frame->values, name, strlen(name));
        if (value)
            return value == &left_out ? NULL : value;
    }
    oc_throw(scope, OC_INVALID, "'%s' is not defined", name);
}

void oc_onnx_descend(oc_onnx_reader *reader) {
    if (++reader->depth > DEEPEST_NESTING)
        oc_throw(reader->scope, OC_UNSUPPORTED,
                 "subgraphs and functions are nested more than %d deep", DEEPEST_NESTING);
}

const char *oc_onnx_domain(oc_scope *scope, oc_bytes message, int field) {
    const char *domain = oc_wire_text(scope, message, field);
    return strcmp(domain, "ai.onnx") != 0 ? domain : "";
}

void oc_onnx_versions(oc_scope *scope, oc_bytes message, int field, oc_map *versions) {
    for (oc_bytes opset; oc_wire_next(scope, &message, field, &opset);) {
        const char *domain = oc_onnx_domain(scope, opset, OPSET_DOMAIN);
        void **place = oc_map_place(scope, versions, domain, strlen(domain));
        if (!*place)
            *place = OC_NEW(scope, int, 1);
        // Of a domain that is imported twice, the highest version counts.
        int *version = *place;
        *version =
            (int)oc_clamp(oc_wire_integer(scope, opset, OPSET_VERSION, 0), *version, INT_MAX);
    }
}

static void read_operator(oc_onnx_reader *reader, const oc_onnx_frame *frame, oc_bytes message,
                          oc_node *node) {
    oc_scope *scope = reader->scope;
    const char *domain = oc_onnx_domain(scope, message, NODE_DOMAIN);
    const char *type = oc_wire_text(scope, message, NODE_OP_TYPE);
    const int *version =
        frame->call ? oc_map_get(&frame->call->function->versions, domain, strlen(domain)) : NULL;
    if (!version)
        version = oc_map_get(&reader->versions, domain, strlen(domain));
    if (!*type)
        oc_throw(scope, OC_INVALID, "it has no operator");
    if (!version)
        oc_throw(scope, OC_INVALID, "the model imports no opset for the domain '%s'",
                 *domain ? domain : "ai.onnx");
    if (!*domain && (*version < OC_OLDEST_OPSET || *version > OC_NEWEST_OPSET))
        oc_throw(scope, OC_UNSUPPORTED,
                 "opset %d is not supported; convert the model to one from %d to %d", *version,
                 OC_OLDEST_OPSET, OC_NEWEST_OPSET);
    node->operator_name = *domain ? oc_format(scope, "%s.%s", domain, type) : type;
    node->version = *version;
    if (oc_is_tflite_operator(node->operator_name))
        oc_throw(scope, OC_UNSUPPORTED, "%.200s is in the domain that is kept for TFLite models",
                 node->operator_name);
}

static const char *read_node_name(oc_scope *scope, oc_bytes message) {
    const char *name = oc_wire_text(scope, message, NODE_NAME);
    for (oc_bytes output; !*name && oc_wire_next(scope, &message, NODE_OUTPUT, &output);)
        name = oc_wire_to_text(scope, output);
    return *name ? name : "unnamed";
}

static void read_attributes(oc_onnx_reader *reader, const oc_onnx_frame *frame, open_node *open) {
    oc_scope *scope = reader->scope;
    for (oc_bytes rest = open->message, item; oc_wire_next(scope, &rest, NODE_ATTRIBUTE, &item);) {
        oc_onnx_source source = oc_onnx_resolve(reader, frame, item);
        if (!source.message.data)
            continue;
        oc_onnx_charge(reader, 0, sizeof(oc_attribute));
        oc_attribute attribute = oc_onnx_attribute(reader, source.message);
        attribute.name = oc_wire_text(scope, item, ATTRIBUTE_NAME);
        OC_PUSH(scope, open->node.attributes, attribute);
        if (attribute.kind == OC_ATTRIBUTE_GRAPH)
            OC_PUSH(scope, open->subgraphs, source);
    }
}

// False for a Constant, which is a value.
static bool begin_node(oc_onnx_reader *reader, oc_onnx_frame *frame, open_node *open) {
    oc_scope *scope = reader->scope;
    oc_node *node = &open->node;
    node->name = read_node_name(scope, open->message);
    if (frame->call)
        node->name = oc_format(scope, "%.200s/%s", frame->call->name, node->name);
    scope->subject = oc_format(scope, "node '%s'", node->name);
    oc_onnx_charge(reader, 1, 0);
    oc_graph_count_node(reader->graph);
    open->callee = oc_onnx_callee(reader, open->message);
    if (!open->callee) {
        read_operator(reader, frame, open->message, node);
        read_attributes(reader, frame, open);
    }

    bool is_constant = !open->callee && !strcmp(node->operator_name, "Constant");
    if (is_constant && node->attributes.count != 1)
        oc_throw(scope, OC_INVALID, "a Constant needs exactly one value");
    oc_tensor output =
        is_constant ? oc_onnx_constant(scope, node->attributes.items) : (oc_tensor){.rank = -1};
    for (oc_bytes rest = open->message, name; oc_wire_next(scope, &rest, NODE_OUTPUT, &name);) {
        output.name = oc_wire_to_text(scope, name);
        const oc_value *value = name.size ? oc_graph_add_value(reader->graph, output) : NULL;
        if (value)
            oc_onnx_bind(scope, frame, output.name, value);
        OC_PUSH(scope, node->outputs, value);
    }
    return !is_constant;
}

static void finish_node(oc_onnx_reader *reader, const oc_onnx_frame *frame, open_node *open) {
    oc_scope *scope = reader->scope;
    oc_node *node = &open->node;
    scope->subject = oc_format(scope, "node '%s'", node->name);
    for (oc_bytes rest = open->message, name; oc_wire_next(scope, &rest, NODE_INPUT, &name);)
        OC_PUSH(scope, node->inputs,
                name.size ? oc_onnx_lookup(scope, frame, oc_wire_to_text(scope, name)) : NULL);
    for (int i = 0, read = 0; read < open->subgraphs.count; i++)
        if (node->attributes.items[i].kind == OC_ATTRIBUTE_GRAPH)
            node->attributes.items[i].graph =
                oc_onnx_subgraph(reader, open->subgraphs.items[read++], &node->captures);
    if (open->callee)
        oc_onnx_inline(reader, frame, open->callee, open->message, node);
    else
        OC_PUSH(scope, *frame->nodes, *node);
}

void oc_onnx_nodes(oc_onnx_reader *reader, oc_onnx_frame *frame, oc_bytes message, int field) {
    oc_scope *scope = reader->scope;
    const char *subject = scope->subject;
    OC_LIST(open_node) pending = {0};
    for (oc_bytes item; oc_wire_next(scope, &message, field, &item);) {
        open_node open = {.message = item};
        if (begin_node(reader, frame, &open))
            OC_PUSH(scope, pending, open);
        scope->subject = subject;
    }
    for (int i = 0; i < pending.count; i++)
        finish_node(reader, frame, &pending.items[i]);
    scope->subject = subject;
}
