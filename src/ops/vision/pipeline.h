// A pipeline is a graph that is still being composed. It lives in that graph's scope.
#pragma once

#include "ops/vision/vision.h"

typedef struct oc_pipeline {
    oc_graph *graph;
    oc_error error; // the first mistake
    bool throws;    // it is composed under the graph's own oc_try, which takes the mistakes
    // A single call keeps what is to be bound to each input: an oc_image, or a setting's bytes.
    bool is_call;
    bool has_micro_kernels; // of a single call's device, where it matters
    OC_LIST(const void *) bound;
} oc_pipeline;

// Begins a pipeline within a graph that oc_graph_build is filling.
oc_stage oc_compose_image(oc_graph *graph, const oc_image *input);
// Begins that of a single call. The images of its inputs are checked, and borrowed.
oc_stage oc_begin_call(const oc_image *input);
// Begins one with no input yet, and so with a null value.
oc_stage oc_begin_empty(bool is_call);

// These throw in the graph's scope.
void oc_check_stage(const oc_pipeline *pipeline, oc_stage stage);
// Makes the value an image of that description.
void oc_make_image(oc_scope *scope, const oc_value *value, const oc_image *image);
// A caller's tensor, with zeros past its rank (ops/user/build.c).
oc_tensor oc_checked_tensor(oc_scope *scope, const oc_tensor *given, bool has_data);

// Calls `body` under the graph's scope unless there has been a mistake, and keeps what it throws.
bool oc_pipeline_try(oc_pipeline *pipeline, void (*body)(void *context), void *context);
// Frees the pipeline and returns null after a mistake.
oc_graph *oc_pipeline_end(oc_pipeline *pipeline, oc_error *error);
