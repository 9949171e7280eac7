// Direct convolution, and so the matrix product too. Input and output are (batch, channels,
// positions). A tile's groups share their input vectors; slices divide the input channels.
#include "ops/conv/conv.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/conv/conv_bytes.kernel.h"
#include "ops/window_position.kernel.h"

#include <ops/conv/conv_usual.h>

// 1 in the lanes of an output vector whose set has that input channel.
static inline int4 lanes_reading(const channel_span *span, int output_group, int channel) {
    int4 reads = (int4){0, 0, 0, 0};
    unrolled_for (int lane = 0; lane < 4; lane++) {
        int output = output_group * 4 + (span->set_outputs % 4 != 0 ? lane : 0);
        int first = output / span->set_outputs * span->set_inputs;
        reads[lane] = (int)(channel >= first && channel < first + span->set_inputs);
    }
    return reads;
}

// Where sets share a vector, the weights between them are zero, which would still pass on a NaN
// or an infinity. So those terms are left out: once for each load if only inputs share, once for
// each four products if only outputs do, and else one by one.
static inline void add_term(const conv_params *p, const tile *t, const tap_sources *sources,
                            int tap, int term, float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS]) {
    const channel_span *span = &p->span;
    bool inputs_share = span->sets > 1 && span->set_inputs % 4 != 0;
    bool outputs_share = span->sets > 1 && span->set_outputs % 4 != 0;
    int wanted = input_group(span, t->group[0]) + term;
    int group = span->sets > 1 ? min(wanted, group_count(&p->input) - 1) : wanted;
    float4 values[MAX_TILE_PIXELS];
    unrolled_for (int i = 0; i < t->pixels; i++) {
        float4 loaded = load4(&p->input, input_outer(span, t->outer[i], t->group[0]), group,
                              sources->position[i]);
        unrolled_for (int lane = 0; lane < (inputs_share && !outputs_share ? 4 : 0); lane++) {
            int4 reads = lanes_reading(span, t->group[0], wanted * 4 + lane);
            loaded[lane] = reads[0] != 0 ? loaded[lane] : 0.0f;
        }
        values[i] = sources->inside[i] ? loaded : splat(0.0f);
    }
    unrolled_for (int j = 0; j < t->groups; j++) {
        float4 weights[4];
        unrolled_for (int lane = 0; lane < 4; lane++)
            weights[lane] =
                load4(&p->weights, 0, t->group[j], (tap * span->count + term) * 4 + lane);
        unrolled_for (int i = 0; i < t->pixels; i++) {
            float4 sum = sums[i][j];
            unrolled_for (int lane = 0; lane < 4; lane++) {
                if (lane < p->input.layout.channels)
                    sum += weights[lane] * values[i][lane];
                if (outputs_share && (inputs_share || lane == 3)) {
                    int channel = wanted * 4 + (inputs_share ? lane : 0);
                    sum = choose(lanes_reading(span, t->group[j], channel), sum, sums[i][j]);
                    sums[i][j] = sum;
                }
            }
            sums[i][j] = sum;
        }
    }
}

static inline void add_tap(const conv_params *p, const tile *t, const tap_sources *sources, int tap,
                           float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS], byte_sums *dots) {
    for (int first = 0; first < p->span.count; first += t->slices * t->unroll) {
        unrolled_for (int turn = 0; turn < t->unroll; turn++) {
            int term = first + turn * t->slices + t->slice;
            if (term < p->span.count) {
                if (HAS_FEATURES != 0 && takes_dots(p, t)) // so that an unoptimised build links
                    add_dots(p, t, sources, tap, term, dots);
                else
                    add_term(p, t, sources, tap, term, sums);
            }
        }
    }
}

static inline void gather(const conv_params *p, const tile *t, tile_values *out) {
    const sliding_window *window = &p->window;
    float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
    byte_sums dots;
    if (takes_dots(p, t))
        clear_byte_sums(t, &dots);
    int corners[MAX_TILE_PIXELS][3];
    unrolled_for (int i = 0; i < t->pixels; i++) {
        window_corner(window, t->inner[i], corners[i]);
        unrolled_for (int j = 0; j < t->groups; j++)
            sums[i][j] = splat(0.0f);
    }
    for (int z = 0; z < window->size[0]; z++) {
        for (int y = 0; y < window->size[1]; y++) {
            for (int x = 0; x < window->size[2]; x++) {
                tap_sources sources;
                unrolled_for (int i = 0; i < t->pixels; i++)
                    sources.inside[i] =
                        locate_tap(window, corners[i], z, y, x, &sources.position[i]);
                add_tap(p, t, &sources, (z * window->size[1] + y) * window->size[2] + x, sums,
                        &dots);
            }
        }
    }
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = to_bits4(takes_dots(p, t) ? total_of_dots(p, &dots, i, j) : sums[i][j]);
}

static inline uint4 combine(const conv_params *p, uint4 a, uint4 b) {
    (void)p;
    return apply4(OP_ADD, a, b);
}

#include "kernel/entry_sum.kernel.h"

#include "ops/conv/conv_matrices.kernel.h"
