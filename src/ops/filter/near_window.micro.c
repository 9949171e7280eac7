// Extremes join the rows first, and sums the samples along each row.
#include "ops/filter/window.micro.h"

// The taps of one axis that have a weight.
typedef struct tap_list {
    int count;
    int places[MOST_NEAR_TAPS];
    uint weights[MOST_NEAR_TAPS];
} tap_list;

typedef struct near_job {
    oc_job job;
    tap_list across;
    tap_list down;
    bool blurs_bytes;
    // If a blur's totals fit 16 bits, a product and a shift divide them. Else the factor is 0.
    uint16_t half;
    uint16_t factor;
    int shift;
    size_t tail_at;
    size_t line_at;
    size_t spare_at;
} near_job;

static void join_extremes(const window_rule *rule, int bytes, const uint8_t *const *lines,
                          int count, uint8_t *target) {
    static const uint no_weights[MOST_NEAR_TAPS * MOST_NEAR_TAPS];
    if (bytes == 1)
        join_bytes(rule, lines, count, target);
    else
        join_words(rule, rule->join, lines, no_weights, count, target, 0);
}

// Rows of the element that are alike are joined into one line.
static void take_extremes(const near_window_params *p, const source_rows *source, int y,
                          char *scratch, uint8_t *target) {
    const window_rule *rule = &p->rule;
    int bytes = sample_bytes(&p->image);
    uint8_t *line = (uint8_t *)scratch + margin_bytes(rule, bytes);
    const uint8_t *taps[MOST_NEAR_TAPS * MOST_NEAR_TAPS];
    int tap_count = 0;
    int first = max(rule->reach_y - y, 0);
    int end = min(2 * rule->reach_y + 1, rule->size.height + rule->reach_y - y);
    for (uint done = 0; first < end; first++) {
        if (done >> first & 1)
            continue;
        const uint8_t *rows[MOST_NEAR_TAPS];
        int count = 0;
        for (int row = first; row < end; row++) {
            if (p->masks[row] == p->masks[first]) {
                rows[count++] = source_row(source, y + row - rule->reach_y);
                done |= 1u << row;
            }
        }
        join_extremes(rule, bytes, rows, count, line);
        add_margins(rule, line, bytes);
        for (int tap = 0; tap <= 2 * rule->reach_x; tap++)
            if (p->masks[first] >> tap & 1)
                taps[tap_count++] =
                    line + (ptrdiff_t)(tap - rule->reach_x) * rule->size.channels * bytes;
        line += line_bytes(rule, bytes);
    }
    join_extremes(rule, bytes, taps, tap_count, target);
}

// A blur's weights add up to at most 256, so these sums fit 16 bits. Those of the even and the odd
// bytes have a register each, so that no byte changes its place.
static void blur_across(const tap_list *taps, const uint8_t *const *lines, ptrdiff_t length,
                        wide_shorts *sums) {
    for (ptrdiff_t x = 0; x < length; x += 2 * WIDE_BYTES) {
        wide_shorts pairs[2] = {0}; // the even sums, plus 256 times the odd ones
        wide_shorts odd[2] = {0};
        for (int k = 0; k < taps->count; k++) {
            inline_for (int i = 0; i < 2; i++) {
                wide_shorts both =
                    (wide_shorts)in_register(load_wide(lines[k] + x + i * WIDE_BYTES));
                pairs[i] += both * (uint16_t)taps->weights[k];
                odd[i] += (both >> 8) * (uint16_t)taps->weights[k];
            }
        }
        inline_for (int i = 0; i < 2; i++) {
            *sums++ = pairs[i] - (odd[i] << 8);
            *sums++ = odd[i];
        }
    }
}

// Totals that do not fit 16 bits have their high and low bytes weighed apart.
INLINED void blur_down(const near_job *own, const uint8_t *const *lines, ptrdiff_t length,
                       uint8_t *target, bool fits) {
    uint16_t half = own->half;
    uint16_t factor = own->factor;
    int shift = own->shift;
    for (ptrdiff_t x = 0; x < length; x += 2 * WIDE_BYTES) {
        wide_shorts high[4] = {0};
        wide_shorts whole[4] = {0};
        for (int k = 0; k < own->down.count; k++) {
            inline_for (int i = 0; i < 4; i++) {
                wide_shorts sums = (wide_shorts)load_ints(lines[k] + 2 * x + i * WIDE_BYTES);
                whole[i] += sums * (uint16_t)own->down.weights[k];
                high[i] += (sums >> 8) * (uint16_t)own->down.weights[k];
            }
        }
        inline_for (int i = 0; i < 4; i++)
            whole[i] = fits ? multiply_high(whole[i] + half, factor) >> shift
                            : (high[i] + ((whole[i] - (high[i] << 8)) >> 8) + 128) >> 8;
        store_ints(target + x, (wide_ints)(whole[0] | whole[1] << 8));
        store_ints(target + x + WIDE_BYTES, (wide_ints)(whole[2] | whole[3] << 8));
    }
}

static void take_sums(const near_job *own, const source_rows *source, const line_ring *ring, int y,
                      char *scratch, uint8_t *target) {
    const near_window_params *p = own->job.call->params;
    const window_rule *rule = &p->rule;
    int bytes = own->blurs_bytes ? 1 : 4;
    int length = samples_in_row(rule);
    uint8_t *line = (uint8_t *)scratch + own->line_at + margin_bytes(rule, bytes);
    const uint8_t *taps[MOST_NEAR_TAPS];
    const uint8_t *rows[MOST_NEAR_TAPS];
    for (int k = 0; k < own->across.count; k++)
        taps[k] = line + (ptrdiff_t)own->across.places[k] * rule->size.channels * bytes;
    for (int k = 0; k < own->down.count; k++) {
        int row = reflect(y + own->down.places[k], rule->size.height, rule->reach_y);
        uint8_t *sums;
        if (claim_line(ring, row, &sums)) {
            make_line(rule, source_row(source, row), sample_bytes(&p->image), line, bytes);
            if (own->blurs_bytes)
                blur_across(&own->across, taps, length, (wide_shorts *)sums);
            else
                join_words(rule, JOIN_SUM, taps, own->across.weights, own->across.count, sums, 0);
        }
        rows[k] = sums;
    }
    if (!own->blurs_bytes)
        join_words(rule, rule->join, rows, own->down.weights, own->down.count, target, 4);
    else if (own->factor)
        blur_down(own, rows, length, target, true);
    else
        blur_down(own, rows, length, target, false);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const near_job *own = (const near_job *)job;
    const near_window_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->image, row_stride(&p->image), scratch + own->tail_at);
    line_ring ring = open_ring(&p->rule, own->blurs_bytes ? 2 : 4, scratch);
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        uint8_t *target = open_row(output, part, y, scratch + own->spare_at);
        if (is_sum(&p->rule))
            take_sums(own, &source, &ring, y, scratch, target);
        else
            take_extremes(p, &source, y, scratch, target);
        close_row(output, y, target);
    }
}

// Takes the factors of two that they share out of `divisor`, unless that is null.
static tap_list list_taps(const uint *weights, int reach, uint *divisor) {
    uint all = divisor ? *divisor : 1;
    for (int tap = 0; tap <= 2 * reach; tap++)
        all |= weights[tap];
    int twos = __builtin_ctz(all);
    if (divisor)
        *divisor >>= twos;
    tap_list taps = {0};
    for (int tap = 0; tap <= 2 * reach; tap++) {
        taps.places[taps.count] = tap - reach;
        taps.weights[taps.count] = weights[tap] >> twos;
        taps.count += weights[tap] != 0;
    }
    return taps;
}

// A divisor that is no power of two is a box's, whose totals have 15 bits: the product is exact.
static void choose_taps(near_job *own, const near_window_params *p) {
    uint divisor = p->rule.divisor;
    for (bool reduces = own->blurs_bytes;; reduces = false) {
        own->across = list_taps(p->column_weights, p->rule.reach_x, reduces ? &divisor : NULL);
        own->down = list_taps(p->row_weights, p->rule.reach_y, reduces ? &divisor : NULL);
        if (!reduces)
            return;
        if (divisor <= 256)
            break;
    }
    if (divisor == 1)
        own->down.weights[0] = divisor = 2;
    own->shift = 31 - __builtin_clz(divisor - 1);
    own->factor = (uint16_t)oc_divide_up((int64_t)1 << (16 + own->shift), divisor);
    own->half = (uint16_t)(divisor / 2);
}

oc_job *prepare_job(const oc_job_request *request) {
    const near_window_params *p = request->call->params;
    const window_rule *rule = &p->rule;
    const tensor *output = &request->call->launch.output;
    if (request->call->launch.stage_count || has_halves(request->call))
        return NULL;
    near_job *own = OC_NEW(request->scope, near_job, 1);
    own->blurs_bytes = is_sum(rule) && sample_bytes(output) == 1;
    choose_taps(own, p);
    oc_job *job = &own->job;
    *job = row_job(request, run, rule->size.height,
                   row_stride(output) * (2 + rule->reach_x + rule->reach_y) * 2 / WIDE_BYTES);
    oc_reserve_scratch(job, ring_bytes(rule, 4));
    own->tail_at = oc_reserve_scratch(job, spare_bytes(row_stride(&p->image)));
    own->line_at = oc_reserve_scratch(job, line_bytes(rule, 4));
    own->spare_at = oc_reserve_scratch(job, spare_bytes(row_stride(output)));
    return job;
}
