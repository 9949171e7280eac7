#pragma once

#include "ops/window.h"

// `input` is [batch, sets x set inputs, positions...] and `weights` is [sets, set outputs,
// set inputs, depth, height, width]. The result is [batch, sets x set outputs, positions...].
oc_view oc_convolve(oc_builder *builder, oc_view input, oc_view weights, const oc_window *window);

// `weights` is [sets, set inputs, set outputs, depth, height, width].
oc_view oc_convolve_transposed(oc_builder *builder, oc_view input, oc_view weights,
                               const oc_window *window);
// The same, as if each set's weights were padded with zeros: to `set_outputs`, and to the input's
// channels.
oc_view oc_convolve_padded(oc_builder *builder, oc_view input, oc_view weights,
                           const oc_window *window, int set_outputs);
// From [sets..., inputs, positions] and [sets..., outputs, inputs] to [1, sets x width, positions].
// `width` is a multiple of four; zeros follow each set's outputs.
oc_view oc_convolve_matrices(oc_builder *builder, oc_view input, oc_view weights, int width);

// Whether a set shares a vector with another, and can be given whole ones by the second function.
bool oc_splits_vectors(oc_view input, oc_view weights, const oc_window *window);
oc_view oc_convolve_whole_vectors(oc_builder *builder, oc_view input, oc_view weights,
                                  const oc_window *window);

// Checks a convolution's first two inputs, and gives its window and its weights as above.
oc_view oc_read_weights(const oc_lowering *op, bool is_transposed, oc_window *window);
// If the node has that input.
oc_view oc_add_bias(const oc_lowering *op, oc_view result, int input);

// As numpy.matmul, for ranks of 2 and above.
oc_view oc_multiply_matrices(oc_builder *builder, oc_view a, oc_view b);

// If `later` is a 1x1 convolution, and the only reader of a depthwise, elementwise or joining step,
// gives one step that does both. It comes after all other fusion.
bool oc_join_pointwise(oc_builder *builder, const oc_step *later, oc_step *joined);
// If `direct` is a 3x3 convolution in floats, emits the first two steps of Winograd's method for
// it, with tensors of at most `most_bytes`, and gives the third.
bool oc_split_by_winograd(oc_builder *builder, const oc_step *direct, int64_t most_bytes,
                          oc_step *last);
