// Rearranges weights for the convolution kernels; see conv.kernel.h. For constant weights it runs
// once, when the plan is made.
#include "kernel/gather.kernel.h"
#include "ops/conv/conv.kernel.h"

static inline uint4 gather_vector(const pack_weights_params *p, int outer, int group, int inner) {
    (void)outer;
    const channel_span *span = &p->span;
    int terms = max(span->count * 4, 1);
    int tap = inner / terms;
    int tap_row = tap / p->size[2];
    int tap_offset = tap_row / p->size[1] * p->stride[2] + tap_row % p->size[1] * p->stride[3] +
                     tap % p->size[2] * p->stride[4];
    int channel = span_start(span, group) * 4 + inner % terms;

    uint4 lanes = splat_bits(p->zero);
    unrolled_for (int lane = 0; lane < 4; lane++) {
        int output = min(group * 4 + lane, span->sets * span->set_outputs - 1);
        int set = span->sets > 1 ? output / span->set_outputs : 0;
        int input = span->count > 0 ? channel - set * span->set_inputs : 0;
        if (input >= 0 && input < p->inputs && output - set * span->set_outputs < p->outputs)
            lanes[lane] =
                load_bits(&p->weights, tap_offset + map_index(&p->sets, set) +
                                           (output - set * span->set_outputs) * p->stride[0] +
                                           input * p->stride[1]);
    }
    return lanes;
}

#include "kernel/entry_vector.kernel.h"
