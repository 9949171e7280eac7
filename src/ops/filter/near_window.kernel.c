// A small window, along the rows and then down the columns. A tile is a patch of the image, and
// each of its rows is loaded and joined once.
#include "ops/filter/window.kernel.h"

typedef struct row_window {
    uint samples[4 * (MAX_TILE_GROUPS + 2 * MOST_NEAR_REACH)];
    uint4 weights[MAX_TILE_GROUPS][MOST_NEAR_TAPS];
    uint4 joined[MAX_TILE_GROUPS];
} row_window;

static inline int margin_groups(const window_rule *rule) {
    return divide_up(rule->reach_x * rule->size.channels, 4);
}

static inline void load_weights(const near_window_params *p, const tile *t, row_window *row) {
    int taps = 2 * p->rule.reach_x + 1;
    unrolled_for (int j = 0; j < t->groups; j++) {
        int group = t->group[j];
        int entry = group - clamp(group - margin_groups(&p->rule), 0, p->plain_groups - 1);
        unrolled_for (int tap = 0; tap < taps; tap++) {
            uint4 weights = splat_bits(0u);
            if (is_sum(&p->rule))
                weights = load_bits4(&p->weights, 0, entry * taps + tap, 0);
            row->weights[j][tap] = p->rule.size.channels == 4 ? splat_bits(weights[0]) : weights;
        }
    }
}

static inline void load_row(const near_window_params *p, const tile *t, int y, row_window *row) {
    const window_rule *rule = &p->rule;
    int margin = margin_groups(rule);
    int length = t->layout.channels;
    unrolled_for (int k = 0; k < t->groups + 2 * margin; k++) {
        int group = t->group[0] + k - margin;
        int within = clamp(group, 0, group_count(&p->image) - 1);
        uint4 samples = load_bits4(&p->image, y, within, 0);
        if (is_sum(rule)) {
            unrolled_for (int lane = 0; lane < 4; lane++)
                row->samples[4 * k + lane] = samples[lane];
        } else {
            unrolled_for (int lane = 0; lane < 4; lane++) {
                bool is_inside = group >= 0 && group < divide_up(length - lane, 4);
                row->samples[4 * k + lane] = is_inside ? samples[lane] : rule->identity;
            }
        }
    }
}

static inline void join_row(const window_rule *rule, const tile *t, uint mask, row_window *row) {
    unrolled_for (int j = 0; j < t->groups; j++) {
        uint4 total = splat_bits(rule->identity);
        unrolled_for (int tap = 0; tap <= 2 * rule->reach_x; tap++) {
            int at = 4 * (j + margin_groups(rule)) + (tap - rule->reach_x) * rule->size.channels;
            uint4 value = (uint4){row->samples[at], row->samples[at + 1], row->samples[at + 2],
                                  row->samples[at + 3]};
            if ((mask >> (uint)tap & 1u) != 0u)
                total =
                    join_tap(rule, min(rule->join, JOIN_SUM), total, value, row->weights[j][tap]);
        }
        row->joined[j] = total;
    }
}

static inline void gather(const near_window_params *p, const tile *t, tile_values *out) {
    const window_rule *rule = &p->rule;
    int height = rule->size.height;
    int last_tap = 2 * rule->reach_y;
    row_window row;
    load_weights(p, t, &row);
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = splat_bits(rule->identity);

    unrolled_for (int r = 0; r < t->pixels + last_tap; r++) {
        int y = t->outer[0] + r - rule->reach_y;
        int source = reflect(y, height, rule->reach_y + t->pixels);
        bool counts = is_sum(rule) || source == y;
        load_row(p, t, source, &row);
        uint joined_mask = 0u;
        unrolled_for (int i = max(r - last_tap, 0); i < min(r + 1, t->pixels); i++) {
            uint mask = p->masks[r - i];
            if (mask != 0u && mask != joined_mask) {
                join_row(rule, t, mask, &row);
                joined_mask = mask;
            }
            unrolled_for (int j = 0; j < (mask != 0u ? t->groups : 0); j++)
                out->at[i][j] = join_tap(rule, rule->join, out->at[i][j],
                                         counts ? row.joined[j] : splat_bits(rule->identity),
                                         splat_bits(p->row_weights[r - i]));
        }
    }
    unrolled_for (int i = 0; i < t->pixels; i++)
        unrolled_for (int j = 0; j < t->groups; j++)
            out->at[i][j] = finish_window(rule, out->at[i][j]);
}

#include "kernel/entry_tile.kernel.h"
