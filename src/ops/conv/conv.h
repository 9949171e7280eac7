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

// As numpy.matmul, for ranks of 2 and above.
oc_view oc_multiply_matrices(oc_builder *builder, oc_view a, oc_view b);
