// The three transforms of Winograd's F(2x2, 3x3), which leaves 16 products for 4 outputs where the
// direct sum has 36. The products are a 1x1 convolution in 16 sets.
#include "ops/conv/winograd.kernel.h"
#include "kernel/gather.kernel.h"
#include "ops/window_position.kernel.h"

static inline float weight_factor(int row, int tap) {
    if (row == 0 || row == 3)
        return (float)(tap == (row == 0 ? 0 : 2));
    return row == 2 && tap == 1 ? -0.5f : 0.5f;
}

// From weights as conv_params has them.
static inline float4 transform_weights(const winograd_params *p, int set, int group, int term) {
    int terms = p->input.layout.inner / 9;
    float4 sum = splat(0.0f);
    unrolled_for (int tap = 0; tap < 9; tap++)
        sum += load4(&p->input, 0, group, tap * terms + term) *
               (weight_factor(set / 4, tap / 3) * weight_factor(set % 4, tap % 3));
    return sum;
}

// Rows 0 to 3 are d0 - d2, d1 + d2, d2 - d1 and d1 - d3.
static inline int input_offset(int row, int part) {
    if (part == 0)
        return row == 3 ? 1 : row;
    return row < 2 ? 2 : 2 * row - 3;
}

static inline float input_sign(int row, int part) {
    return part == 0 || row == 1 ? 1.0f : -1.0f;
}

static inline float4 transform_input(const winograd_params *p, int outer, int set, int group,
                                     int patch) {
    int across = divide_up(p->window.output[2], 2);
    int corner[3] = {0, patch / across * 2 - p->window.pad[1],
                     patch % across * 2 - p->window.pad[2]};
    float4 sum = splat(0.0f);
    unrolled_for (int y = 0; y < 2; y++) {
        unrolled_for (int x = 0; x < 2; x++) {
            int position;
            bool inside = locate_tap(&p->window, corner, 0, input_offset(set / 4, y),
                                     input_offset(set % 4, x), &position);
            float4 value = load4(&p->input, outer, group, position);
            sum +=
                (inside ? value : splat(0.0f)) * (input_sign(set / 4, y) * input_sign(set % 4, x));
        }
    }
    return sum;
}

// Even outputs are m0 + m1 + m2, and odd ones m1 - m2 - m3.
static inline float4 transform_output(const winograd_params *p, int outer, int group,
                                      int position) {
    int row = position / p->window.output[2];
    int column = position % p->window.output[2];
    int patch = row / 2 * divide_up(p->window.output[2], 2) + column / 2;
    float4 sum = splat(0.0f);
    unrolled_for (int y = 0; y < 3; y++) {
        unrolled_for (int x = 0; x < 3; x++) {
            int set = (row % 2 + y) * 4 + column % 2 + x;
            float sign =
                (y > 0 && row % 2 == 1 ? -1.0f : 1.0f) * (x > 0 && column % 2 == 1 ? -1.0f : 1.0f);
            sum += load4(&p->input, outer, set * p->groups + group, patch) * sign;
        }
    }
    return sum;
}

static inline uint4 gather_vector(const winograd_params *p, int outer, int group, int inner) {
    if (p->transform == WINOGRAD_WEIGHTS)
        return to_bits4(transform_weights(p, group / p->groups, group % p->groups, inner));
    if (p->transform == WINOGRAD_INPUT)
        return to_bits4(transform_input(p, outer, group / p->groups, group % p->groups, inner));
    return to_bits4(transform_output(p, outer, group, inner));
}

#include "kernel/entry_vector.kernel.h"
