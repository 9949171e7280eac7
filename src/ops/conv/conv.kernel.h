#pragma once

#include "kernel/types.kernel.h"
#include "ops/window.kernel.h"

// Which input vectors an output vector sums over. Channels fall into `sets` that do not mix (ONNX's
// groups). Where a vector straddles sets it reads them all, and the weights between them are zero.
typedef struct channel_span {
    int sets;
    int set_inputs;
    int set_outputs;
    int first; // counted from the first vector of the set, for a pass that does part of the sum
    int count;
    int is_stacked; // each set's input is an `outer` of its own, and the output has one
} channel_span;

// The weights have the output's channels. Along `inner` they run over taps, then the span's
// vectors, then their four lanes.
typedef struct conv_params {
    tensor input;
    tensor weights;
    sliding_window window;
    channel_span span;
} conv_params;

// The weights have the output's channels, and the taps along `inner`.
typedef struct depthwise_params {
    tensor input;
    tensor weights;
    sliding_window window;
} depthwise_params;

// Where one tap of the window lies for each pixel of a tile.
typedef struct tap_sources {
    int position[MAX_TILE_PIXELS];
    bool inside[MAX_TILE_PIXELS];
} tap_sources;

typedef struct pack_weights_params {
    tensor weights;
    index_map sets; // to where each one's weights begin
    int stride[5];  // along output, input, and the window's three axes
    int size[3];
    channel_span span; // a count of 0 packs for the depthwise kernel
    int outputs;       // of each set, that the weights have; the span may have more
    int inputs;
    uint zero; // the bits of a weight of 0
} pack_weights_params;

static inline int span_start(const channel_span *span, int output_group) {
    if (span->sets == 1)
        return span->first;
    return output_group * 4 / span->set_outputs * span->set_inputs / 4 + span->first;
}

// These two give the input vector that an output vector's sum begins with.
static inline int input_outer(const channel_span *span, int outer, int output_group) {
    return span->is_stacked != 0 ? output_group * 4 / span->set_outputs : outer;
}

static inline int input_group(const channel_span *span, int output_group) {
    return span->is_stacked != 0 ? span->first : span_start(span, output_group);
}
