// Direct convolution, and so the matrix product too. Input and output are (batch, channels,
// positions). A tile's groups share their input vectors; slices divide the input channels.
#include "ops/conv/conv.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/window_position.kernel.h"

typedef struct tap_sources {
    int position[MAX_TILE_PIXELS];
    bool inside[MAX_TILE_PIXELS];
} tap_sources;

static inline void add_term(const conv_params *p, const tile *t, const tap_sources *sources,
                            int tap, int term, float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS]) {
    int group = span_start(&p->span, t->group[0]) + term;
    if (p->span.sets > 1)
        group = min(group, group_count(&p->input) - 1);
    float4 values[MAX_TILE_PIXELS];
    unrolled_for (int i = 0; i < t->pixels; i++) {
        float4 loaded = load4(&p->input, t->outer[i], group, sources->position[i]);
        values[i] = sources->inside[i] ? loaded : splat(0.0f);
    }
    unrolled_for (int j = 0; j < t->groups; j++) {
        float4 weights[4];
        unrolled_for (int lane = 0; lane < 4; lane++)
            weights[lane] =
                load4(&p->weights, 0, t->group[j], (tap * p->span.count + term) * 4 + lane);
        unrolled_for (int i = 0; i < t->pixels; i++) {
            float4 sum = sums[i][j];
            unrolled_for (int lane = 0; lane < 4; lane++)
                if (lane < p->input.layout.channels)
                    sum += weights[lane] * values[i][lane];
            sums[i][j] = sum;
        }
    }
}

static inline void add_tap(const conv_params *p, const tile *t, const tap_sources *sources, int tap,
                           float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS]) {
    for (int first = 0; first < p->span.count; first += t->slices * t->unroll) {
        unrolled_for (int turn = 0; turn < t->unroll; turn++) {
            int term = first + turn * t->slices + t->slice;
            if (term < p->span.count)
                add_term(p, t, sources, tap, term, sums);
        }
    }
}

static inline void gather(const conv_params *p, const tile *t, tile_values *out) {
    const sliding_window *window = &p->window;
    float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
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
                add_tap(p, t, &sources, (z * window->size[1] + y) * window->size[2] + x, sums);
            }
        }
    }
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = to_bits4(sums[i][j]);
}

static inline uint4 combine(const conv_params *p, uint4 a, uint4 b) {
    (void)p;
    return apply4(OP_ADD, a, b);
}

#include "kernel/entry_sum.kernel.h"

#include "ops/conv/conv_matrices.kernel.h"
