// A window of any size and shape, from a table of its taps.
#include "ops/filter/window.kernel.h"

static inline uint4 load_shifted(const far_window_params *p, int y, int group, int by) {
    const window_rule *rule = &p->rule;
    int width = rule->size.width;
    int channels = rule->size.channels;
    if (rule->reach_x == 0)
        return load_bits4(&p->image, y, group, 0);
    if (channels == 4) {
        int source = reflect(group + by, width, rule->reach_x);
        uint4 pixel = load_bits4(&p->image, y, source, 0);
        return is_sum(rule) || source == group + by ? pixel : splat_bits(rule->identity);
    }
    uint4 samples = splat_bits(0u);
    unrolled_for (int lane = 0; lane < 4; lane++) {
        int index = min(4 * group + lane, width * channels - 1);
        int x = index / channels + by;
        int source = reflect(x, width, rule->reach_x);
        uint sample = load_sample(&p->image, y, source * channels + index % channels);
        samples[lane] = is_sum(rule) || source == x ? sample : rule->identity;
    }
    return samples;
}

static inline uint4 gather_vector(const far_window_params *p, int outer, int group, int inner) {
    const window_rule *rule = &p->rule;
    uint4 total = splat_bits(rule->identity);
    if (p->first > 0)
        total = load_bits4(&p->earlier, outer, group, inner);
    for (int k = 0; k < p->count; k++) {
        uint4 tap = load_bits4(&p->taps, 0, p->first + k, 0);
        int y = outer + (int)tap[TAP_Y];
        int source = rule->reach_y == 0 ? outer : reflect(y, rule->size.height, rule->reach_y);
        uint4 value = load_shifted(p, source, group, (int)tap[TAP_X]);
        total = join_tap(rule, rule->join, total,
                         is_sum(rule) || source == y ? value : splat_bits(rule->identity),
                         splat_bits(tap[TAP_FACTOR]));
    }
    return finish_window(rule, total);
}

#include "kernel/entry_vector.kernel.h"
