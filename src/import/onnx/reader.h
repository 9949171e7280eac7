// What the parts of the ONNX reader share.
#pragma once

#include "graph/graph.h"
#include "import/onnx/fields.h"
#include "import/onnx/wire.h"

typedef struct oc_onnx_reader {
    oc_graph *graph;
    oc_scope *scope;  // the graph's
    const char *path; // null for a model in memory
    oc_map values;    // by name
    oc_map versions;  // of the operator sets, by domain
    oc_map weight_files;
} oc_onnx_reader;

oc_tensor oc_onnx_tensor(oc_onnx_reader *reader, oc_bytes message);
oc_tensor oc_onnx_sparse_tensor(oc_onnx_reader *reader, oc_bytes message); // made dense
// Sets the type and shape from a ValueInfoProto. False if that declares no type.
bool oc_onnx_declared_type(oc_scope *scope, oc_bytes value_info, oc_tensor *tensor);

oc_attribute oc_onnx_attribute(oc_onnx_reader *reader, oc_bytes message);
// The value, still unnamed, of a Constant node with this attribute.
oc_tensor oc_onnx_constant(oc_scope *scope, const oc_attribute *attribute);
