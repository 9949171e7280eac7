// From a graph to the list of steps that a device runs.
#pragma once

#include "graph/graph.h"
#include "ops/operator.h"

// Throws one error that names every operator that is not supported.
void oc_check_operators(oc_scope *scope, const oc_graph *graph);

// Lowers each node in turn. `inputs` and `outputs` are in the graph's order.
void oc_lower_graph(oc_builder *builder, const oc_graph *graph, const oc_view *inputs,
                    oc_view *outputs);

// After a node is lowered: has each run check its indices, and the 64-bit values that it narrows.
void oc_guard_node(const oc_lowering *op, const oc_operator *row);

// A row-major storage with the view's elements, which a step writes in every run. The rows of an
// image stay padded to whole vectors.
oc_storage *oc_mark_output(oc_builder *builder, oc_view view, const char *name);

// Drops the steps that no output depends on, and counts each storage's readers.
void oc_prune_steps(oc_builder *builder);

// Moves elementwise steps into the epilogues of their producers, and constant scales into weights.
void oc_fuse_steps(oc_builder *builder);

// After fusion: makes one stage of a GELU that the model spells out.
void oc_join_gelus(oc_builder *builder);

// After fusion: drops the steps that only dequantise, so that 8-bit tensors stay 8-bit in memory.
void oc_keep_quantised(oc_builder *builder);

// Whether an earlier plan has put that constant on the device.
typedef bool oc_upload_test(oc_device *device, const oc_storage *constant);

// Stores activations and weights as halves, but for those at risk. It comes after fusion.
void oc_store_halves(oc_builder *builder, oc_device *device, oc_upload_test *is_uploaded);

// Reorders the steps, and numbers their waves: the steps of one wave do not depend on each other.
void oc_group_in_waves(oc_builder *builder);

// For the cpu device: marks the steps that may run as one chain, and makes each chain a wave.
void oc_link_steps(oc_builder *builder);
