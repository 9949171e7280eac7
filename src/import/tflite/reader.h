// What the parts of the TFLite reader share. Field numbers are those of TFLite's schema.fbs.
#pragma once

#include "graph/graph.h"
#include "import/tflite/flatbuffer.h"

typedef struct oc_tflite_tensor {
    oc_tensor tensor; // as the file states it; `data` is set for a constant
    oc_flat_table table;
    const char *problem;   // why it cannot be used, or null
    bool is_variable;      // which is a problem, except as the state of a single operator
    bool is_claimed;       // as such a state
    const oc_value *value; // null until an operator writes it, or a constant is first read
    // For a quantised tensor: one value each, or one for each position of `axis`.
    const oc_value *scale;
    const oc_value *zero_point;
    int axis;
} oc_tflite_tensor;

// ---- tensor.c

oc_tflite_tensor *oc_tflite_read_tensor(oc_graph *graph, oc_flat_table table, oc_flat_list buffers,
                                        int index);
oc_bytes oc_tflite_buffer(oc_flat_list buffers, int64_t index);
// The tensor as a graph's input or output shows it.
oc_tensor oc_tflite_describe(const oc_tflite_tensor *tensor);
// Throws if it has neither been written nor is a constant.
const oc_value *oc_tflite_value(oc_graph *graph, oc_tflite_tensor *tensor);

// ---- sparse.c

const oc_value *oc_tflite_densify(oc_graph *graph, oc_tensor tensor, oc_flat_table sparsity);

// ---- metadata.c

// `metadata` is the buffer named TFLITE_METADATA.
void oc_tflite_read_metadata(oc_graph *graph, oc_bytes metadata, oc_bytes file);
