// A 1x1 convolution that computes its own input: a depthwise convolution, a squeeze-and-excite
// scaling or a join, that would otherwise be a step before it. Slices divide the input channels.
#include "ops/conv/pointwise.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/window_position.kernel.h"

static inline float4 depthwise_at(const pointwise_params *p, int outer, int group, int inner) {
    const sliding_window *window = &p->window;
    int corner[3];
    window_corner(window, inner, corner);
    float4 sum = splat(0.0f);
    unrolled_for (int y = 0; y < window->size[1]; y++) {
        unrolled_for (int x = 0; x < window->size[2]; x++) {
            int position;
            bool inside = locate_tap(window, corner, 0, y, x, &position);
            float4 value = load4(&p->input, outer, group, position);
            sum += (inside ? value : splat(0.0f)) *
                   load4(&p->extras[0], 0, group, y * window->size[2] + x);
        }
    }
    return sum;
}

static inline int term_count(const pointwise_params *p) {
    return p->weights.layout.inner / 4;
}

// Part 0 is the input, and any others are the extras.
static inline int part_start(const pointwise_params *p, int part) {
    if (part > p->part_count)
        return term_count(p);
    return part == 0 ? 0 : p->part_starts[max(part - 1, 0)];
}

static inline float4 input_at(const pointwise_params *p, int part, int outer, int group,
                              int inner) {
    if (part > 0)
        return load4(&p->extras[part - 1], outer, group - part_start(p, part), inner);
    uint4 value = to_bits4(p->has_window != 0 ? depthwise_at(p, outer, group, inner)
                                              : load4(&p->input, outer, group, inner));
    uint4 kept = value;
    unrolled_for (int i = 0; i < p->stage_count; i++) {
        const epilogue_stage *stage = &p->stages[i];
        value = apply_stage(stage, &p->extras[max(stage->operand, 0)], outer, group, inner, value,
                            &kept);
    }
    return from_bits4(clear_spare_lanes(&p->input, group, value));
}

static inline void add_term(const pointwise_params *p, const tile *t, int part, int term,
                            float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS]) {
    unrolled_for (int i = 0; i < t->pixels; i++) {
        float4 value = input_at(p, part, t->outer[i], term, t->inner[i]);
        unrolled_for (int j = 0; j < t->groups; j++)
            unrolled_for (int lane = 0; lane < 4; lane++)
                sums[i][j] += load4(&p->weights, 0, t->group[j], term * 4 + lane) * value[lane];
    }
}

static inline void gather(const pointwise_params *p, const tile *t, tile_values *out) {
    float4 sums[MAX_TILE_PIXELS][MAX_TILE_GROUPS];
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            sums[i][j] = splat(0.0f);
    // Each part has a loop of its own, since loads that a condition picks wait for each other.
    int step = t->slices * t->unroll;
    unrolled_for (int part = 0; part <= p->part_count; part++) {
        int start = part_start(p, part);
        int end = part_start(p, part + 1);
        for (int first = start / step * step; first < end; first += step) {
            unrolled_for (int turn = 0; turn < t->unroll; turn++) {
                int term = first + turn * t->slices + t->slice;
                if (term >= start && term < end)
                    add_term(p, t, part, term, sums);
            }
        }
    }
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = to_bits4(sums[i][j]);
}

static inline uint4 combine(const pointwise_params *p, uint4 a, uint4 b) {
    (void)p;
    return apply4(OP_ADD, a, b);
}

#include "kernel/entry_sum.kernel.h"
