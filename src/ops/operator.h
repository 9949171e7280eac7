// An operator is a table row and a function that checks a node, works out its shapes and emits its
// steps. Meanings and names are ONNX's.
#pragma once

#include "graph/graph.h"
#include "ops/view.h"

// The walk over a graph's nodes, for operators that have subgraphs.
typedef struct oc_walk {
    // Lowers the nodes once more, and returns the outputs.
    oc_view *(*lower_subgraph)(struct oc_walk *walk, const oc_subgraph *graph,
                               const oc_view *inputs);
} oc_walk;

typedef struct oc_floats {
    const float *items;
    int count;
} oc_floats;

typedef struct oc_lowering {
    oc_builder *builder;
    const oc_node *node;
    const int *settings; // from the operator's row
    const oc_view *inputs;
    int input_count;
    oc_view *outputs; // to be set; those that the node leaves out need not be
    int output_count;
    oc_walk *walk;
} oc_lowering;

typedef struct oc_operator {
    const char *name;
    void (*lower)(const oc_lowering *op);
    int settings[2]; // for functions that serve several operators
} oc_operator;

// Each family has a table, ended by a null name, and a line in operators.c.
const oc_operator *oc_find_operator(const char *name);
// Null past the last one.
const oc_operator *oc_operator_at(int index);

// ---- node.c: a node's inputs and attributes. What is missing or of the wrong kind throws.

bool oc_has_input(const oc_lowering *op, int index);
bool oc_wants_output(const oc_lowering *op, int index);
oc_view oc_input(const oc_lowering *op, int index);
oc_view oc_float_input(const oc_lowering *op, int index);
// One that must have the type of input `model`.
oc_view oc_input_like(const oc_lowering *op, int index, int model);
void oc_check_rank(const oc_lowering *op, oc_view view, int lowest, int highest);

// Null if the node does not have it.
const oc_attribute *oc_attribute_of(const oc_lowering *op, const char *name,
                                    oc_attribute_kind kind);
int64_t oc_int_attribute(const oc_lowering *op, const char *name, int64_t absent);
float oc_float_attribute(const oc_lowering *op, const char *name, float absent);
// From the number that ONNX gives a type.
oc_type oc_named_type(const oc_lowering *op, int64_t code);
// The position of its text among `choices`, which end with null; 0 if it is absent.
int oc_choice_attribute(const oc_lowering *op, const char *name, const char *const *choices);
// From the attribute, or from the input that later versions have in its place (-1 for none).
// `items` is null if neither is there.
oc_ints oc_ints_of(const oc_lowering *op, const char *name, int input);
oc_floats oc_floats_of(const oc_lowering *op, const char *name); // empty if it is absent

// An axis from -rank to rank - 1, counted from the front.
int oc_axis(const oc_lowering *op, int64_t axis, int rank);
// A bit for each axis; none may stand twice.
unsigned oc_axis_set(const oc_lowering *op, oc_ints axes, int rank);
oc_ints oc_every_axis(int rank);
// What oc_ints_of gives for "axes", checked; all of them if the node has no such list.
oc_ints oc_axes_or_all(const oc_lowering *op, int input, int rank);
