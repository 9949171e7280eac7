// A transposed convolution is an ordinary one for each phase of its stride, so it multiplies by no
// inserted zeros. Along an axis, phase p has the taps p, p + period, ..., and its result q lands
// on q x stride + p x dilation - pad. Phases with equally many taps share one convolution, and a
// last step interleaves them all.
#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/movement/movement.h"

typedef struct axis_phases {
    int period;
    int counts[2]; // of the first phases, which have one more tap, and of the rest
    int taps;      // of the rest
    int dilation;  // from one tap of a phase to the next, in the input
    int first;     // the range of results that any output needs
    int length;
    int *phase; // for each output; -1 where no tap lands
    int *result;
} axis_phases;

static int common_divisor(int a, int b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static axis_phases split_axis(oc_builder *builder, const sliding_window *slide, int axis) {
    int size = slide->size[axis];
    int outputs = slide->output[axis];
    int64_t stride = slide->stride[axis];
    int divisor = common_divisor(slide->stride[axis], slide->dilation[axis]);
    int period = slide->stride[axis] / divisor;
    axis_phases split = {.period = period,
                         .counts = {size % period, size < period ? 0 : period - size % period},
                         .taps = size / period,
                         .dilation = slide->dilation[axis] / divisor,
                         .first = INT32_MAX,
                         .phase = OC_NEW(builder->scope, int, outputs),
                         .result = OC_NEW(builder->scope, int, outputs)};
    for (int output = 0; output < outputs; output++)
        split.phase[output] = -1;
    int last = 0;
    for (int phase = 0; phase < oc_min(period, size); phase++) {
        int64_t start = (int64_t)phase * slide->dilation[axis] - slide->pad[axis];
        int64_t end = slide->input[axis] + (int64_t)((size - 1 - phase) / period) * split.dilation;
        for (int64_t result = oc_divide_up(oc_max(-start, 0), stride);
             result < end && start + result * stride < outputs; result++) {
            split.phase[start + result * stride] = phase;
            split.result[start + result * stride] = (int)result;
            split.first = (int)oc_min(split.first, result);
            last = (int)oc_max(last, result);
        }
    }
    split.length = (int)oc_max(last + 1 - split.first, 0);
    return split;
}

// The offsets of a box's elements, in row-major order.
static const int32_t *box_offsets(oc_builder *builder, const int size[3], const int64_t step[3]) {
    int32_t *offsets = OC_NEW(builder->scope, int32_t, (size_t)size[0] * size[1] * size[2]);
    int32_t *next = offsets;
    for (int z = 0; z < size[0]; z++)
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[2]; x++)
                *next++ = (int32_t)(z * step[0] + y * step[1] + x * step[2]);
    return offsets;
}

// `kind` has a bit for each axis, set for the phases with fewer taps. `weights` is [sets, set
// inputs, set outputs, depth, height, width], and the result [batch, sets, phases x set outputs,
// positions].
static oc_view convolve_phases(oc_builder *builder, oc_view input, oc_view weights,
                               oc_window window, const axis_phases axes[3], int kind) {
    sliding_window *slide = &window.slide;
    int counts[3];
    int64_t phase_steps[3];
    int64_t tap_steps[3];
    for (int axis = 0; axis < 3; axis++) {
        const axis_phases *split = &axes[axis];
        int fewer = kind >> axis & 1;
        int taps = slide->size[axis] = split->taps + !fewer;
        int reach = (taps - 1) * split->dilation;
        slide->stride[axis] = 1;
        slide->dilation[axis] = split->dilation;
        slide->output[axis] = split->length;
        slide->pad[axis] = reach - split->first;
        window.pad_after[axis] = split->first + split->length - slide->input[axis];
        counts[axis] = split->counts[fewer];
        phase_steps[axis] = weights.stride[3 + axis];
        tap_steps[axis] = -phase_steps[axis] * split->period;
        weights.offset +=
            (fewer * split->counts[0] + (taps - 1) * split->period) * weights.stride[3 + axis];
    }
    const int *size = weights.shape.size;
    int phases = counts[0] * counts[1] * counts[2];
    int outputs = phases * size[2];
    oc_view chosen = {weights.storage,
                      OC_SHAPE(builder, size[0], phases, size[2], size[1], oc_window_taps(slide)),
                      {weights.stride[0], 0, weights.stride[2], weights.stride[1]},
                      .offset = weights.offset};
    oc_picks picks = {.offsets = {[1] = box_offsets(builder, counts, phase_steps),
                                  [4] = box_offsets(builder, slide->size, tap_steps)}};
    chosen = oc_reshape(builder, oc_pick(builder, chosen, &picks),
                        OC_SHAPE(builder, size[0], outputs, size[1], slide->size[0], slide->size[1],
                                 slide->size[2]));
    oc_view result = oc_convolve(builder, input, chosen, &window);
    return oc_reshape(builder, result,
                      OC_SHAPE(builder, input.shape.size[0], size[0], outputs,
                               oc_product(result.shape, 2, result.shape.rank)));
}

// Where an output position lies among the joined phases. `starts` has each kind's first phase.
static int32_t source_of(const axis_phases axes[3], const int starts[8], const int position[3],
                         int phase_stride, int result_stride) {
    int kind = 0;
    int phase = 0;
    int result = 0;
    for (int axis = 0; axis < 3; axis++) {
        const axis_phases *split = &axes[axis];
        int own = split->phase[position[axis]];
        if (own < 0)
            return NO_SOURCE;
        int fewer = own >= split->counts[0];
        kind |= fewer << axis;
        phase = phase * split->counts[fewer] + own - fewer * split->counts[0];
        result = result * split->length + split->result[position[axis]] - split->first;
    }
    return (starts[kind] + phase) * phase_stride + result * result_stride;
}

oc_view oc_convolve_transposed(oc_builder *builder, oc_view input, oc_view weights,
                               const oc_window *window) {
    int sets = weights.shape.size[0];
    int set_outputs = weights.shape.size[2];
    oc_shape shape = oc_window_output(builder, window, input.shape.size[0], sets * set_outputs);
    axis_phases axes[3];
    for (int axis = 0; axis < 3; axis++) {
        axes[axis] = split_axis(builder, &window->slide, axis);
        if (axes[axis].length == 0 || oc_count(shape) == 0 || oc_count(input.shape) == 0)
            return oc_filled(builder, oc_type_of(input), shape, 0);
    }
    oc_view parts[8];
    int starts[9] = {0};
    int count = 0;
    for (int kind = 0; kind < 8; kind++) {
        int phases =
            axes[0].counts[kind & 1] * axes[1].counts[kind >> 1 & 1] * axes[2].counts[kind >> 2];
        starts[kind + 1] = starts[kind] + phases;
        if (phases > 0)
            parts[count++] = convolve_phases(builder, input, weights, *window, axes, kind);
    }
    oc_view joined = oc_join(builder, parts, count, 2);

    const int *output = window->slide.output;
    int positions = oc_product(shape, 2, shape.rank);
    int32_t *sources = OC_NEW(builder->scope, int32_t, positions);
    for (int i = 0; i < positions; i++) {
        int position[] = {i / output[2] / output[1], i / output[2] % output[1], i % output[2]};
        sources[i] =
            source_of(axes, starts, position, set_outputs * joined.stride[2], joined.stride[3]);
    }
    joined.shape = OC_SHAPE(builder, shape.size[0], sets, set_outputs, positions);
    oc_view result = oc_pick(builder, joined, &(oc_picks){.offsets = {[3] = sources}});
    return oc_whole(oc_arrange(builder, result, oc_layout_at(shape, 1)), shape);
}
