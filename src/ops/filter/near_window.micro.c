// Each row of the result joins the rows around it first, and then runs along what that gives.
#include "ops/filter/rows.micro.h"
#include "ops/filter/window.kernel.h"

enum {
    MARGIN = 4 * MOST_NEAR_REACH,
    SHORTS = STRIP / 2
};

typedef uint16_t wide_shorts __attribute__((vector_size(2 * SHORTS)));
typedef uint8_t narrow_bytes __attribute__((vector_size(SHORTS)));

// The last strip overlaps the one before it.
INLINED void join_bytes(bool is_minimum, const uint8_t *const *sources, int count, int length,
                        uint8_t *target) {
    for (int next = 0; next < length; next += STRIP) {
        int x = min(next, length - STRIP);
        uint8_t strip[STRIP];
        memcpy(strip, sources[0] + x, STRIP);
        for (int k = 1; k < count; k++) {
            uint8_t other[STRIP];
            memcpy(other, sources[k] + x, STRIP);
            for (int i = 0; i < STRIP; i++)
                strip[i] =
                    (is_minimum ? other[i] < strip[i] : other[i] > strip[i]) ? other[i] : strip[i];
        }
        memcpy(target + x, strip, STRIP);
    }
}

static void join_extremes(const window_rule *rule, const uint8_t *const *sources, int count,
                          uint8_t *target) {
    int length = rule->size.width * rule->size.channels;
    if (count == 0)
        memset(target, (int)rule->identity, length);
    else if (rule->join == JOIN_MINIMUM)
        join_bytes(true, sources, count, length, target);
    else
        join_bytes(false, sources, count, length, target);
}

// Rows of the element that are alike are joined into one line.
static void take_extremes(const near_window_params *p, int y, uint8_t *line, uint8_t *target) {
    const window_rule *rule = &p->rule;
    int length = rule->size.width * rule->size.channels;
    const uint8_t *taps[MOST_NEAR_TAPS * MOST_NEAR_TAPS];
    int tap_count = 0;
    int first = max(rule->reach_y - y, 0);
    int end = min(2 * rule->reach_y + 1, rule->size.height + rule->reach_y - y);
    for (uint done = 0; first < end; first++) {
        const uint8_t *rows[MOST_NEAR_TAPS];
        int count = 0;
        for (int row = first; row < end && !(done >> first & 1); row++)
            if (p->masks[row] == p->masks[first])
                rows[count++] = byte_row(&p->image, y + row - rule->reach_y);
        for (int row = first; row < end; row++)
            done |= (uint)(p->masks[row] == p->masks[first]) << row;
        if (count == 0)
            continue;
        memset(line, (int)rule->identity, MARGIN);
        join_extremes(rule, rows, count, line + MARGIN);
        memset(line + MARGIN + length, (int)rule->identity, MARGIN);
        for (int tap = 0; tap <= 2 * rule->reach_x; tap++)
            if (p->masks[first] >> tap & 1)
                taps[tap_count++] =
                    line + MARGIN + (ptrdiff_t)(tap - rule->reach_x) * rule->size.channels;
        line += length + 2 * MARGIN;
    }
    join_extremes(rule, taps, tap_count, target);
}

// A blur's weights add up to at most 256, so these sums fit 16 bits.
static void sum_down(const near_window_params *p, int y, uint16_t *line) {
    const window_rule *rule = &p->rule;
    int channels = rule->size.channels;
    int length = rule->size.width * channels;
    const uint8_t *rows[MOST_NEAR_TAPS];
    for (int k = 0; k <= 2 * rule->reach_y; k++)
        rows[k] =
            byte_row(&p->image, reflect(y + k - rule->reach_y, rule->size.height, rule->reach_y));
    for (int next = 0; next < length; next += STRIP) {
        int x = min(next, length - STRIP);
        wide_shorts sums[2] = {0};
        for (int k = 0; k <= 2 * rule->reach_y; k++) {
            for (ptrdiff_t half = 0; half < 2; half++) {
                narrow_bytes bytes;
                memcpy(&bytes, rows[k] + x + half * SHORTS, sizeof bytes);
                sums[half] +=
                    __builtin_convertvector(bytes, wide_shorts) * (uint16_t)p->row_weights[k];
            }
        }
        memcpy(line + x, sums, sizeof sums);
    }
    for (int distance = 1; distance <= rule->reach_x; distance++) {
        const int outside[] = {-distance, rule->size.width - 1 + distance};
        for (int side = 0; side < 2; side++)
            memcpy(line + (ptrdiff_t)outside[side] * channels,
                   line + (ptrdiff_t)reflect(outside[side], rule->size.width, rule->reach_x) *
                              channels,
                   channels * sizeof *line);
    }
}

// The sums' high and low bytes are weighed apart, which keeps everything in 16 bits.
static void sum_across(const near_window_params *p, const uint16_t *line, uint8_t *target) {
    const window_rule *rule = &p->rule;
    int length = rule->size.width * rule->size.channels;
    bool is_box = rule->divisor != 1 << 16;
    float offset = (float)(rule->divisor >> 1) + 0.5f; // keeps a quotient away from whole numbers
    float inverse = 1.0f / (float)rule->divisor;
    for (int next = 0; next < length; next += STRIP) {
        int x = min(next, length - STRIP);
        wide_shorts high[2] = {0};
        wide_shorts whole[2] = {0}; // wraps round, unless it is a box's
        for (int k = 0; k <= 2 * rule->reach_x; k++) {
            const uint16_t *tap = line + x + (ptrdiff_t)(k - rule->reach_x) * rule->size.channels;
            for (ptrdiff_t half = 0; half < 2; half++) {
                wide_shorts sums;
                memcpy(&sums, tap + half * SHORTS, sizeof sums);
                high[half] += (sums >> 8) * (uint16_t)p->column_weights[k];
                whole[half] += sums * (uint16_t)p->column_weights[k];
            }
        }
        if (is_box) {
            uint16_t sums[STRIP];
            const wide_shorts both[] = {whole[0], whole[1]};
            memcpy(sums, both, sizeof sums);
            for (int i = 0; i < STRIP; i++)
                target[x + i] = (uint8_t)(int)(((float)sums[i] + offset) * inverse);
            continue;
        }
        for (ptrdiff_t half = 0; half < 2; half++) {
            wide_shorts low = whole[half] - (high[half] << 8);
            narrow_bytes bytes =
                __builtin_convertvector((high[half] + (low >> 8) + 128) >> 8, narrow_bytes);
            memcpy(target + x + half * SHORTS, &bytes, sizeof bytes);
        }
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const near_window_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        if (is_sum(&p->rule)) {
            sum_down(p, y, (uint16_t *)scratch + MARGIN);
            sum_across(p, (uint16_t *)scratch + MARGIN, byte_row(output, y));
        } else {
            take_extremes(p, y, (uint8_t *)scratch, byte_row(output, y));
        }
        clear_row_end(output, y);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const tensor *output = &request->call->launch.output;
    size_t length = output->layout.channels;
    if (output->format != FORMAT_UNSIGNED_BYTE || length < STRIP)
        return NULL;
    return job_over_items(request, run, output->layout.outer, (int64_t)length / 2,
                          MOST_NEAR_TAPS * (length + (size_t)2 * MARGIN));
}
