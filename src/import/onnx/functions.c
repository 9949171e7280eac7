// A model's own functions. Each call is replaced by the function's nodes while the file is read.
#include "import/onnx/reader.h"

#include <string.h>

// Calls within calls let a small file stand for a graph of any size.
enum {
    MOST_EXPANDED_NODES = 1 << 17,
    MOST_EXPANDED_MEBIBYTES = 64,
};

static const char *key_of(oc_scope *scope, oc_bytes message, int domain, int name, int overload) {
    return oc_format(scope, "%s\n%s\n%s", oc_onnx_domain(scope, message, domain),
                     oc_wire_text(scope, message, name), oc_wire_text(scope, message, overload));
}

void oc_onnx_functions(oc_onnx_reader *reader, oc_bytes model) {
    oc_scope *scope = reader->scope;
    for (oc_bytes message; oc_wire_next(scope, &model, MODEL_FUNCTIONS, &message);) {
        oc_onnx_function *function = OC_NEW(scope, oc_onnx_function, 1);
        function->message = message;
        oc_onnx_versions(scope, message, FUNCTION_OPSET_IMPORT, &function->versions);
        const char *key = key_of(scope, message, FUNCTION_DOMAIN, FUNCTION_NAME, FUNCTION_OVERLOAD);
        // Merged models repeat their common functions; the last one counts.
        *oc_map_place(scope, &reader->functions, key, strlen(key)) = function;
    }
}

oc_onnx_function *oc_onnx_callee(oc_onnx_reader *reader, oc_bytes node) {
    if (reader->functions.count == 0)
        return NULL;
    const char *key = key_of(reader->scope, node, NODE_DOMAIN, NODE_OP_TYPE, NODE_OVERLOAD);
    return oc_map_get(&reader->functions, key, strlen(key));
}

void oc_onnx_charge(oc_onnx_reader *reader, int nodes, size_t bytes) {
    if (reader->open_calls == 0)
        return;
    reader->expanded_nodes += nodes;
    reader->expanded_bytes += bytes;
    if (reader->expanded_nodes > MOST_EXPANDED_NODES ||
        reader->expanded_bytes >> 20 >= MOST_EXPANDED_MEBIBYTES)
        oc_throw(reader->scope, OC_UNSUPPORTED,
                 "the model's functions expand to more than %d nodes or %d MiB",
                 MOST_EXPANDED_NODES, MOST_EXPANDED_MEBIBYTES);
}

oc_onnx_source oc_onnx_resolve(oc_onnx_reader *reader, const oc_onnx_frame *frame,
                               oc_bytes attribute) {
    const char *name = oc_wire_text(reader->scope, attribute, ATTRIBUTE_REF_ATTR_NAME);
    if (!*name)
        return (oc_onnx_source){attribute, frame};
    if (!frame->call)
        oc_throw(reader->scope, OC_INVALID, "it refers to the attribute '%s' outside a function",
                 name);
    const oc_onnx_source *source = oc_map_get(&frame->call->attributes, name, strlen(name));
    if (!source)
        return (oc_onnx_source){0};
    oc_onnx_charge(reader, 0, source->message.size);
    return *source;
}

// Later ones replace earlier ones.
static void bind_attributes(oc_onnx_reader *reader, const oc_onnx_frame *frame, oc_bytes message,
                            int field, oc_onnx_call *call) {
    oc_scope *scope = reader->scope;
    for (oc_bytes item; oc_wire_next(scope, &message, field, &item);) {
        oc_onnx_source source = oc_onnx_resolve(reader, frame, item);
        const char *name = oc_wire_text(scope, item, ATTRIBUTE_NAME);
        if (source.message.data)
            *oc_map_place(scope, &call->attributes, name, strlen(name)) =
                oc_copy(scope, &source, sizeof source);
    }
}

static void bind_inputs(oc_scope *scope, oc_onnx_frame *body, const oc_node *node) {
    oc_bytes rest = body->call->function->message;
    int count = 0;
    for (oc_bytes name; oc_wire_next(scope, &rest, FUNCTION_INPUT, &name); count++)
        oc_onnx_bind(scope, body, oc_wire_to_text(scope, name),
                     count < node->inputs.count ? node->inputs.items[count] : NULL);
    if (node->inputs.count > count)
        oc_throw(scope, OC_INVALID, "it has %d inputs, and its function %d", node->inputs.count,
                 count);
}

static void pass_outputs(oc_scope *scope, const oc_onnx_frame *body, const oc_node *node) {
    oc_bytes rest = body->call->function->message;
    for (int i = 0; i < node->outputs.count; i++) {
        oc_bytes name;
        if (!oc_wire_next(scope, &rest, FUNCTION_OUTPUT, &name))
            oc_throw(scope, OC_INVALID, "it has %d outputs, and its function %d",
                     node->outputs.count, i);
        oc_node link = {.name = node->name, .operator_name = "Identity"};
        OC_PUSH(scope, link.inputs, oc_onnx_lookup(scope, body, oc_wire_to_text(scope, name)));
        OC_PUSH(scope, link.outputs, node->outputs.items[i]);
        if (node->outputs.items[i])
            OC_PUSH(scope, *body->nodes, link);
    }
}

void oc_onnx_inline(oc_onnx_reader *reader, const oc_onnx_frame *frame, oc_onnx_function *function,
                    oc_bytes message, const oc_node *node) {
    oc_scope *scope = reader->scope;
    for (const oc_onnx_call *open = frame->call; open; open = open->caller)
        if (open->function == function)
            oc_throw(scope, OC_INVALID, "the function '%s' calls itself",
                     oc_wire_text(scope, function->message, FUNCTION_NAME));
    oc_onnx_descend(reader);
    reader->open_calls++;
    // The first call reads no more than the file holds, weights included.
    oc_onnx_charge(reader, 0, function->was_called ? function->message.size : 0);
    function->was_called = true;
    oc_onnx_call call = {.function = function, .caller = frame->call, .name = node->name};
    oc_onnx_frame body = {.call = &call, .nodes = frame->nodes};
    bind_attributes(reader, &body, function->message, FUNCTION_ATTRIBUTE_PROTO, &call);
    bind_attributes(reader, frame, message, NODE_ATTRIBUTE, &call);
    bind_inputs(scope, &body, node);
    oc_onnx_nodes(reader, &body, function->message, FUNCTION_NODE);
    pass_outputs(scope, &body, node);
    reader->open_calls--;
    reader->depth--;
}
