// Micro-kernels take no set that splits a vector. One input for a few outputs is repeated, which
// makes a depthwise convolution; other sets are padded to whole vectors.
#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/movement/movement.h"
#include "ops/quantise/quantise.h"

enum {
    MOST_REPEATS = 8
};

// As [batch, sets, channels of a set, positions].
static oc_view split_sets(oc_builder *builder, oc_view view, int sets) {
    const int *size = view.shape.size;
    int positions = oc_product(view.shape, 2, view.shape.rank);
    return oc_reshape(builder, view, OC_SHAPE(builder, size[0], sets, size[1] / sets, positions));
}

// The reverse, to the positions of `shape`.
static oc_view join_sets(oc_builder *builder, oc_view view, oc_shape shape) {
    shape.size[1] = oc_product(view.shape, 1, 3);
    return oc_whole(oc_arrange(builder, view, oc_layout_at(shape, 1)), shape);
}

// Bytes are moved as bytes, so that they are still summed as integers. Channels that meet weights
// of zero must be zeros, not repeats, or an infinity would become NaN.
static oc_view widen_sets(oc_builder *builder, oc_view input, int sets, int channels,
                          bool repeats) {
    const oc_storage *floats = input.storage;
    if (floats->integers)
        input.storage = floats->integers;
    oc_view split = split_sets(builder, input, sets);
    oc_shape wider = split.shape;
    wider.size[2] = channels;
    split = repeats ? oc_broadcast(builder, split, wider)
                    : oc_pad(builder, split,
                             (oc_padding){.after = {[2] = channels - split.shape.size[2]}});
    oc_view widened = join_sets(builder, split, input.shape);
    if (floats->integers)
        widened.storage = oc_read_as_floats(builder, widened.storage, floats->quantised);
    return widened;
}

bool oc_splits_vectors(oc_view input, oc_view weights, const oc_window *window) {
    const int *size = weights.shape.size;
    const int *output = window->slide.output;
    double outputs =
        (double)input.shape.size[0] * size[0] * (size[1] + 3) * output[0] * output[1] * output[2];
    return size[0] > 1 && size[1] * size[2] > 1 && (size[1] | size[2]) % 4 != 0 && outputs > 0 &&
           outputs <= OC_MAX_ELEMENTS && oc_count(input.shape) > 0 &&
           oc_count(input.shape) <= OC_MAX_ELEMENTS / MOST_REPEATS;
}

oc_view oc_convolve_whole_vectors(oc_builder *builder, oc_view input, oc_view weights,
                                  const oc_window *window) {
    const int *size = weights.shape.size;
    int sets = size[0];
    int outputs = size[1];
    int inputs = size[2];
    if (inputs == 1 && outputs <= MOST_REPEATS) {
        oc_shape separate = {6, {sets * outputs, 1, 1, size[3], size[4], size[5]}};
        return oc_convolve_padded(builder, widen_sets(builder, input, sets, outputs, true),
                                  oc_reshape(builder, weights, separate), window, 1);
    }
    oc_view result = oc_convolve_padded(
        builder, widen_sets(builder, input, sets, (int)oc_round_up(inputs, 4), false), weights,
        window, (int)oc_round_up(outputs, 4));
    return join_sets(builder, oc_slice(split_sets(builder, result, sets), 2, 0, outputs, 1),
                     result.shape);
}
