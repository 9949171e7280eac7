// The sums down the columns gain a row and lose one. Along the row, they are added in short runs
// first, so a width of n takes about twice its root in loads.
#include "ops/filter/window.micro.h"

enum {
    MOST_TAPS = 64 // in either sum, for a width of 1023
};

static void move_sums(const large_box_params *p, const source_rows *source, int gained, int lost,
                      bool loses, uint8_t *sums) {
    const window_rule *rule = &p->rule;
    const uint8_t *rows[] = {
        source_row(source, reflect(gained, rule->size.height, rule->reach_y + 1)),
        source_row(source, reflect(lost, rule->size.height, rule->reach_y + 1))};
    bool has_bytes = sample_bytes(&p->image) == 1;
    for (ptrdiff_t x = 0, length = samples_in_row(rule); x < length; x += WIDE_LANES) {
        wide_bits terms[2];
        inline_for (int i = 0; i < 2; i++)
            terms[i] =
                (wide_bits)(has_bytes ? load_pixels(rows[i] + x, 1) : load_ints(rows[i] + 4 * x));
        wide_bits total = (wide_bits)load_ints(sums + 4 * x) + terms[0];
        store_ints(sums + 4 * x, (wide_ints)(loses ? total - terms[1] : total));
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const large_box_params *p = job->call->params;
    const window_rule *rule = &p->rule;
    const tensor *output = &job->call->launch.output;
    size_t room = line_bytes(rule, 4);
    ptrdiff_t pixel = 4 * (ptrdiff_t)rule->size.channels;
    source_rows source = open_source(&p->image, row_stride(&p->image), scratch + 2 * room);
    uint8_t *sums = (uint8_t *)memset(scratch, 0, room) + margin_bytes(rule, 4);
    uint8_t *runs = (uint8_t *)scratch + room;
    const uint8_t *first = sums - rule->reach_x * pixel;
    int length = (int)sqrt(p->width);
    window_rule of_runs = *rule;
    of_runs.size.width += p->width - length;
    const uint8_t *taps[2][MOST_TAPS];
    uint ones[MOST_TAPS];
    int count = 0;
    for (int x = 0; x < length; x++)
        taps[0][x] = first + x * pixel;
    for (int x = 0; x < p->width; x += x + length <= p->width ? length : 1, count++) {
        taps[1][count] = (x + length <= p->width ? runs : first) + x * pixel;
        ones[count] = 1;
    }
    int top = part->row - rule->reach_y;
    for (int y = top; y < top + p->height - 1; y++)
        move_sums(p, &source, y, y, false, sums);
    for (int y = part->row; y < part->row + part->size.rows; y++, top++) {
        move_sums(p, &source, top + p->height - 1, top - 1, y > part->row, sums);
        add_margins(rule, sums, 4);
        join_words(&of_runs, JOIN_SUM, taps[0], ones, length, runs, 0);
        uint8_t *target = open_row(output, part, y, scratch + 3 * room);
        join_words(rule, JOIN_SUM, taps[1], ones, count, target, sample_bytes(output));
        close_row(output, y, target);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const window_rule *rule = &((const large_box_params *)request->call->params)->rule;
    oc_job *job = job_over_items(request, run, rule->size.height, samples_in_row(rule),
                                 4 * line_bytes(rule, 4));
    job->is_costly_to_cut = true;
    return job;
}
