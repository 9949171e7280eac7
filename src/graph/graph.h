// A model as its file describes it: named values, and nodes with the meaning of ONNX's operators.
// Data only; sizes may still be open. A graph does not change once it is finished.
#pragma once

#include "base/scope.h"

typedef enum oc_attribute_kind {
    OC_ATTRIBUTE_INTS, // a single int is a list of one; so for floats and texts
    OC_ATTRIBUTE_FLOATS,
    OC_ATTRIBUTE_TEXTS,
    OC_ATTRIBUTE_TENSOR,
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
} oc_attribute;

typedef struct oc_value {
    // Type and shape hold for constants and for the graph's inputs and outputs. `data` is set for
    // constants alone; it may be unaligned, and has exactly the bytes that the shape needs.
    oc_tensor tensor;
    int index; // among the graph's values
} oc_value;

typedef struct oc_node {
    const char *name; // never empty: a node without one takes its first output's
    const char *operator_name;
    const char *file_operator; // for messages, if the node translates part of another operator
    int version;               // of the operator set
    OC_LIST(const oc_value *) inputs; // null for one that is left out; so for outputs
    OC_LIST(const oc_value *) outputs;
    OC_LIST(oc_attribute) attributes;
} oc_node;

typedef struct oc_metadata {
    const char *key;
    const char *text;
} oc_metadata;

typedef OC_LIST(oc_operator_use) oc_operator_uses;

struct oc_graph {
    oc_scope scope;    // owns all of it, the file's mapping too
    uint64_t identity; // differs between all graphs of a process
    int value_count;
    OC_LIST(oc_node) nodes; // each after those that it reads from
    OC_LIST(const oc_value *) inputs;
    OC_LIST(const oc_value *) outputs;
    OC_LIST(oc_metadata) metadata;
    oc_operator_uses operators;      // of the nodes
    oc_operator_uses file_operators; // what users see instead, if the nodes translate those
};

// Calls `fill` on an empty graph under its scope, then counts the operators. Null if it threw.
oc_graph *oc_graph_build(void (*fill)(oc_graph *graph, void *context), void *context,
                         oc_error *error);
// Sorts `names`, and keeps pointers to the texts.
oc_operator_uses oc_count_operators(oc_scope *scope, const char **names, int count);
// From the number that ONNX gives a type; false if there is no such oc_type.
bool oc_type_from_onnx(int64_t code, oc_type *type);
oc_value *oc_graph_add_value(oc_graph *graph, oc_tensor tensor);
