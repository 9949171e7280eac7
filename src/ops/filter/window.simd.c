#include "ops/filter/window.micro.h"

void add_margins(const window_rule *rule, uint8_t *line, int bytes) {
    int width = rule->size.width;
    ptrdiff_t channels = rule->size.channels;
    if (bytes == 1 && !is_sum(rule) && rule->reach_x * channels <= WIDE_BYTES) {
        wide_ints identity = splat_ints(rule->identity ? -1 : 0);
        if (rule->reach_x > 0)
            store_ints(line - WIDE_BYTES, identity);
        store_ints(line + width * channels, identity);
        return;
    }
    for (int i = 0; i < 2 * rule->reach_x; i++) {
        int x = i < rule->reach_x ? -1 - i : width + i - rule->reach_x;
        uint8_t *to = line + x * channels * bytes;
        const uint8_t *from = line + reflect(x, width, rule->reach_x) * channels * bytes;
        for (ptrdiff_t k = 0; k < channels && k < 4; k++)
            if (bytes == 1)
                to[k] = is_sum(rule) ? from[k] : (uint8_t)rule->identity;
            else
                memcpy(to + 4 * k, is_sum(rule) ? from + 4 * k : (const void *)&rule->identity, 4);
    }
}

void make_line(const window_rule *rule, const uint8_t *row, int row_bytes, uint8_t *line,
               int bytes) {
    ptrdiff_t length = samples_in_row(rule);
    if (row_bytes == bytes)
        memcpy(line, row, length * bytes);
    for (ptrdiff_t x = 0; row_bytes != bytes && x < length; x += WIDE_LANES)
        store_ints(line + 4 * x, load_pixels(row + x, 1));
    add_margins(rule, line, bytes);
}

INLINED void join_extreme_bytes(const window_rule *rule, bool is_minimum,
                                const uint8_t *const *lines, int count, uint8_t *target) {
    for (ptrdiff_t x = 0, length = samples_in_row(rule); x < length; x += 4 * WIDE_BYTES) {
        wide_bytes totals[4];
        inline_for (int i = 0; i < 4; i++)
            totals[i] = (wide_bytes)splat_ints(is_minimum ? -1 : 0);
        for (int k = 0; k < count; k++)
            inline_for (int i = 0; i < 4; i++)
                totals[i] = extreme_bytes(is_minimum, totals[i],
                                          (wide_bytes)load_ints(lines[k] + x + i * WIDE_BYTES));
        inline_for (int i = 0; i < 4; i++)
            store_ints(target + x + i * WIDE_BYTES, (wide_ints)totals[i]);
    }
}

void join_bytes(const window_rule *rule, const uint8_t *const *lines, int count, uint8_t *target) {
    if (rule->join == JOIN_MINIMUM)
        join_extreme_bytes(rule, true, lines, count, target);
    else
        join_extreme_bytes(rule, false, lines, count, target);
}

// join_tap, for weights that are not zero.
INLINED wide_bits join_wide(int join, bool is_float, wide_bits total, wide_bits value,
                            uint weight) {
    if (is_float)
        return (wide_bits)(join == JOIN_MINIMUM   ? lower((wide)value, (wide)total)
                           : join == JOIN_MAXIMUM ? higher((wide)value, (wide)total)
                                                  : (wide)total + (wide)value * from_bits(weight));
    if (join == JOIN_FRACTIONS)
        return total + (value >> 16) * weight + ((value & 65535) * weight >> 16);
    if (join == JOIN_SUM)
        return total + value * weight;
    return (wide_bits)(join == JOIN_MINIMUM ? lower_ints((wide_ints)total, (wide_ints)value)
                                            : higher_ints((wide_ints)total, (wide_ints)value));
}

// A quotient has at most 16 bits, so floats find it to within one.
INLINED wide_bits divide_rounding(wide_bits total, uint divisor, float inverse) {
    total += divisor / 2;
    if (divisor == 1 << 16)
        return total >> 16;
    wide_ints near = round_to_ints(ints_to_floats((wide_ints)(total >> 1)) * (2 * inverse));
    return (wide_bits)(near + ((wide_ints)(total - (wide_bits)near * divisor) >> 31));
}

INLINED void join_words_by(const window_rule *given, int join, bool is_float,
                           const uint8_t *const *lines, const uint *weights, int count,
                           uint8_t *target, int result_bytes) {
    const window_rule rule = *given;
    float inverse = 1 / (float)max(rule.divisor, 1u);
    for (ptrdiff_t x = 0, length = samples_in_row(&rule); x < length; x += STRIP) {
        wide_bits totals[4];
        inline_for (int i = 0; i < 4; i++)
            totals[i] = (wide_bits)splat_ints((int)rule.identity);
        for (int k = 0; k < count; k++)
            inline_for (int i = 0; i < 4; i++)
                totals[i] =
                    join_wide(join, is_float, totals[i],
                              (wide_bits)load_ints(lines[k] + 4 * x + i * WIDE_BYTES), weights[k]);
        inline_for (ptrdiff_t i = 0; i < 4; i++) {
            if (!is_float && result_bytes && rule.gives_float)
                totals[i] = (wide_bits)ints_to_floats((wide_ints)totals[i]);
            else if (!is_float && result_bytes && rule.divisor > 1)
                totals[i] = divide_rounding(totals[i], rule.divisor, inverse);
            if (!is_float && result_bytes == 1)
                store_bytes(target + x + i * WIDE_LANES, (wide_ints)totals[i]);
            else
                store_ints(target + 4 * x + i * WIDE_BYTES, (wide_ints)totals[i]);
        }
    }
}

void join_words(const window_rule *rule, int join, const uint8_t *const *lines, const uint *weights,
                int count, uint8_t *target, int result_bytes) {
    if (join == JOIN_SUM && !rule->is_float)
        join_words_by(rule, JOIN_SUM, false, lines, weights, count, target, result_bytes);
    else if (join == JOIN_SUM)
        join_words_by(rule, JOIN_SUM, true, lines, weights, count, target, result_bytes);
    else
        join_words_by(rule, join, rule->is_float, lines, weights, count, target, result_bytes);
}
