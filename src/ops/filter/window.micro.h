// Windows as joins of whole lines. A line is a row of the image with its margins, as bytes or
// words.
#pragma once

#include "ops/filter/window.kernel.h"
#include "ops/vision/rows.micro.h"

// The latest lines, each made once.
typedef struct line_ring {
    char *lines;
    int *rows; // that they hold
    int count;
    size_t line_bytes;
} line_ring;

static inline int samples_in_row(const window_rule *rule) {
    return rule->size.width * rule->size.channels;
}

static inline size_t margin_bytes(const window_rule *rule, int bytes) {
    return oc_whole_lines((size_t)rule->reach_x * rule->size.channels * bytes);
}

static inline size_t line_bytes(const window_rule *rule, int bytes) {
    return 2 * margin_bytes(rule, bytes) + spare_bytes((ptrdiff_t)samples_in_row(rule) * bytes);
}

static inline int ring_count(const window_rule *rule) {
    return min(2 * rule->reach_y + 1, rule->size.height);
}

static inline size_t ring_bytes(const window_rule *rule, int bytes) {
    return oc_whole_lines(ring_count(rule) * (line_bytes(rule, bytes) + sizeof(int)));
}

static inline line_ring open_ring(const window_rule *rule, int bytes, char *scratch) {
    size_t each = line_bytes(rule, bytes);
    int count = ring_count(rule);
    return (line_ring){scratch + margin_bytes(rule, bytes),
                       memset(scratch + count * each, -1, count * sizeof(int)), count, each};
}

// Sets where the line of row y begins, and says whether it is still to be made.
static inline bool claim_line(const line_ring *ring, int y, uint8_t **line) {
    int slot = y % ring->count;
    bool is_new = ring->rows[slot] != y;
    ring->rows[slot] = y;
    *line = (uint8_t *)ring->lines + slot * ring->line_bytes;
    return is_new;
}

// `line` is where the row's first sample goes. Samples have 1 or 4 bytes.
void add_margins(const window_rule *rule, uint8_t *line, int bytes) IN_EACH_SET(add_margins);
// Copies a row, widens it if need be, and adds its margins.
void make_line(const window_rule *rule, const uint8_t *row, int row_bytes, uint8_t *line, int bytes)
    IN_EACH_SET(make_line);
void join_bytes(const window_rule *rule, const uint8_t *const *lines, int count, uint8_t *target)
    IN_EACH_SET(join_bytes);
// With a size for the results, it finishes them as the rule says; with 0 they are the totals.
void join_words(const window_rule *rule, int join, const uint8_t *const *lines, const uint *weights,
                int count, uint8_t *target, int result_bytes) IN_EACH_SET(join_words);
