// A model as its file describes it: named values, and nodes with the meaning of ONNX's operators.
// Data only; sizes may still be open. A graph does not change once it is finished.
#pragma once

#include "base/bounds.h"
#include "base/scope.h"

// Of ONNX's operator sets.
enum {
    OC_OLDEST_OPSET = 7,  // before it, broadcasting had other rules
    OC_NEWEST_OPSET = 29, // a later one may add attributes or change what an operator means
};

typedef struct oc_bytes {
    const uint8_t *data;
    size_t size;
} oc_bytes;

typedef enum oc_attribute_kind {
    OC_ATTRIBUTE_INTS, // a single int is a list of one; so for floats and texts
    OC_ATTRIBUTE_FLOATS,
    OC_ATTRIBUTE_TEXTS,
    OC_ATTRIBUTE_TENSOR,
    OC_ATTRIBUTE_GRAPH,
    OC_ATTRIBUTE_OTHER, // one that no operator can read
} oc_attribute_kind;

typedef struct oc_attribute {
    const char *name;
    oc_attribute_kind kind;
    int count;
    const int64_t *ints;
    const float *floats;
    const char *const *texts;
    const oc_tensor *tensor;
    const struct oc_subgraph *graph;
} oc_attribute;

typedef struct oc_value {
    // Type and shape hold for constants and for the graph's inputs and outputs. `data` is set for
    // constants alone; it may be unaligned, and has exactly the bytes that the shape needs.
    oc_tensor tensor;
    int index;             // among the graph's values
    const oc_image *image; // if it is one; its description, with no gaps
} oc_value;

typedef OC_LIST(const oc_value *) oc_values;

typedef struct oc_node {
    const char *name; // never empty: a node without one takes its first output's
    const char *operator_name;
    const struct oc_operator *own_operator; // for one that is in no table
    const void *own_params;                 // for that operator
    size_t own_params_bytes;                // that a key may hash
    const char *file_operator; // for messages, if the node translates part of another operator
    int version;               // of the operator set
    oc_values inputs;          // null for one that is left out; so for outputs
    oc_values outputs;
    oc_values captures; // what its subgraphs read from outside
    OC_LIST(oc_attribute) attributes;
} oc_node;

typedef OC_LIST(oc_node) oc_nodes;

// A branch or a loop's body. Its values are numbered among those of the whole graph.
typedef struct oc_subgraph {
    oc_nodes nodes;
    oc_values inputs;
    oc_values outputs;
} oc_subgraph;

typedef struct oc_metadata {
    const char *key;
    const char *text;
} oc_metadata;

typedef OC_LIST(oc_operator_use) oc_operator_uses;

struct oc_graph {
    oc_scope scope;          // owns all of it, the file's mapping too
    uint64_t identity;       // differs between all graphs of a process
    OC_LIST(oc_bytes) files; // that are mapped
    int value_count;
    int node_count; // with those of subgraphs
    oc_nodes nodes; // each after those that it reads from
    oc_values inputs;
    oc_values outputs;
    OC_LIST(oc_metadata) metadata;
    oc_operator_uses operators;      // of the nodes
    oc_operator_uses file_operators; // what users see instead, if the nodes translate those
    // In a pipeline that ends in a network: how its last image goes in.
    const oc_photo_params *photo;
    const oc_photo_frame *photo_frame;
};

// Calls `fill` on an empty graph under its scope, then counts the operators. Null if it threw.
oc_graph *oc_graph_build(void (*fill)(oc_graph *graph, void *context), void *context,
                         oc_error *error);
// Sorts `names`, and keeps pointers to the texts.
oc_operator_uses oc_count_operators(oc_scope *scope, const char **names, int count);
// For a graph whose nodes have changed since oc_graph_build.
void oc_recount_operators(oc_graph *graph);
// Operators named "tflite." trust the translations that use them, so nothing else may name one.
bool oc_is_tflite_operator(const char *name);
bool oc_is_float(oc_type type);
// From the number that ONNX gives a type; false if there is no such oc_type.
bool oc_type_from_onnx(int64_t code, oc_type *type);
// These two throw past the limits.
void oc_graph_count_node(oc_graph *graph);
oc_value *oc_graph_add_value(oc_graph *graph, oc_tensor tensor);
// Whether `data` lies in one of its files.
bool oc_graph_maps(const oc_graph *graph, const void *data);
// Takes what has been read of its files out of the process's memory.
void oc_graph_release_files(const oc_graph *graph);
