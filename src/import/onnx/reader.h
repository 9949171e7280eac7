// What the parts of the ONNX reader share.
#pragma once

#include "base/map.h"
#include "graph/graph.h"
#include "import/onnx/fields.h"
#include "import/onnx/wire.h"

typedef struct oc_onnx_reader {
    oc_graph *graph;
    oc_scope *scope;  // the graph's
    const char *path; // null for a model in memory
    oc_map versions;  // of the operator sets, by domain
    oc_map functions;
    oc_map weight_files;
    int depth; // of subgraphs and calls
    int open_calls;
    int expanded_nodes; // what calls have added so far
    size_t expanded_bytes;
} oc_onnx_reader;

// Where names are looked up: a graph, a subgraph or one call of a function.
typedef struct oc_onnx_frame {
    const struct oc_onnx_frame *outer; // whose values it sees too
    const struct oc_onnx_call *call;   // that it is part of, if any
    oc_map values;                     // by name
    oc_nodes *nodes;                   // where its nodes go
} oc_onnx_frame;

typedef struct oc_onnx_function {
    oc_bytes message;
    oc_map versions;
    bool was_called;
} oc_onnx_function;

typedef struct oc_onnx_call {
    const oc_onnx_function *function;
    const struct oc_onnx_call *caller;
    const char *name;
    oc_map attributes; // by name
} oc_onnx_call;

// An AttributeProto, and the frame that it was written in.
typedef struct oc_onnx_source {
    oc_bytes message;
    const oc_onnx_frame *frame;
} oc_onnx_source;

// ---- nodes.c

const char *oc_onnx_domain(oc_scope *scope, oc_bytes message, int field); // "" for ONNX's own
void oc_onnx_versions(oc_scope *scope, oc_bytes message, int field, oc_map *versions);
// A null value stands for an input that a call leaves out.
void oc_onnx_bind(oc_scope *scope, oc_onnx_frame *frame, const char *name, const oc_value *value);
const oc_value *oc_onnx_lookup(oc_scope *scope, const oc_onnx_frame *frame, const char *name);
// Counts a level of nesting; the caller lowers `depth` again.
void oc_onnx_descend(oc_onnx_reader *reader);
void oc_onnx_nodes(oc_onnx_reader *reader, oc_onnx_frame *frame, oc_bytes message, int field);

// ---- functions.c

void oc_onnx_functions(oc_onnx_reader *reader, oc_bytes model);
// Null unless the node calls one of the model's functions.
oc_onnx_function *oc_onnx_callee(oc_onnx_reader *reader, oc_bytes node);
// Follows a reference to the call's attribute. The message has no data if there is none.
oc_onnx_source oc_onnx_resolve(oc_onnx_reader *reader, const oc_onnx_frame *frame,
                               oc_bytes attribute);
// Inside a call, counts what it reads or adds, and throws past the limits.
void oc_onnx_charge(oc_onnx_reader *reader, int nodes, size_t bytes);
// Adds the function's nodes to the frame in place of `node`.
void oc_onnx_inline(oc_onnx_reader *reader, const oc_onnx_frame *frame, oc_onnx_function *function,
                    oc_bytes message, const oc_node *node);

// ---- onnx.c

// Adds what it reads from outside to `captures`.
const oc_subgraph *oc_onnx_subgraph(oc_onnx_reader *reader, oc_onnx_source source,
                                    oc_values *captures);

// ---- tensor.c

oc_tensor oc_onnx_tensor(oc_onnx_reader *reader, oc_bytes message);
oc_tensor oc_onnx_sparse_tensor(oc_onnx_reader *reader, oc_bytes message); // made dense
// Sets the type and shape from a ValueInfoProto. False if that declares no type.
bool oc_onnx_declared_type(oc_scope *scope, oc_bytes value_info, oc_tensor *tensor);

// ---- attribute.c

// A subgraph is left for oc_onnx_subgraph.
oc_attribute oc_onnx_attribute(oc_onnx_reader *reader, oc_bytes message);
// The value, still unnamed, of a Constant node with this attribute.
oc_tensor oc_onnx_constant(oc_scope *scope, const oc_attribute *attribute);
