#include "ops/filter/window.micro.h"

typedef struct far_job {
    oc_job job;
    int bytes; // of a line's samples
    size_t tails_at[2];
    size_t spare_at;
    size_t lines_at;
    size_t weights_at;
} far_job;

static bool needs_lines(const far_job *own, const far_window_params *p) {
    return p->rule.reach_x > 0 || own->bytes != sample_bytes(&p->image);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const far_job *own = (const far_job *)job;
    const far_window_params *p = job->call->params;
    const window_rule *rule = &p->rule;
    const tensor *output = &job->call->launch.output;
    line_ring ring = needs_lines(own, p) ? open_ring(rule, own->bytes, scratch) : (line_ring){0};
    source_rows source = open_source(&p->image, row_stride(&p->image), scratch + own->tails_at[0]);
    source_rows earlier =
        p->first ? open_source(&p->earlier, row_stride(output), scratch + own->tails_at[1])
                 : source;
    const uint8_t **lines = (const uint8_t **)(scratch + own->lines_at);
    uint *weights = (uint *)(scratch + own->weights_at);
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        int count = 0;
        if (p->first)
            lines[count++] = source_row(&earlier, y);
        const int *tap = (const int *)p->taps.memory.address + 4 * (ptrdiff_t)p->first;
        for (int k = 0; k < p->count; k++, tap += 4) {
            int row = reflect(y + tap[TAP_Y], rule->size.height, rule->reach_y);
            if (!is_sum(rule) && row != y + tap[TAP_Y])
                continue;
            uint8_t *line = (uint8_t *)source_row(&source, row);
            if (ring.count && claim_line(&ring, row, &line))
                make_line(rule, source_row(&source, row), sample_bytes(&p->image), line,
                          own->bytes);
            weights[count] = (uint)tap[TAP_FACTOR];
            lines[count++] = line + (ptrdiff_t)tap[TAP_X] * rule->size.channels * own->bytes;
        }
        uint8_t *target = open_row(output, part, y, scratch + own->spare_at);
        if (own->bytes == 1)
            join_bytes(rule, lines, count, target);
        else
            join_words(rule, rule->join, lines, weights, count, target, sample_bytes(output));
        close_row(output, y, target);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const far_window_params *p = request->call->params;
    const tensor *output = &request->call->launch.output;
    if (request->call->launch.stage_count || has_halves(request->call))
        return NULL;
    far_job *own = OC_NEW(request->scope, far_job, 1);
    own->bytes = is_sum(&p->rule) ? 4 : sample_bytes(&p->image);
    oc_job *job = &own->job;
    *job = row_job(request, run, p->rule.size.height,
                   (int64_t)samples_in_row(&p->rule) * own->bytes * (p->count + 4) / WIDE_BYTES);
    oc_reserve_scratch(job, needs_lines(own, p) ? ring_bytes(&p->rule, own->bytes) : 0);
    own->tails_at[0] = oc_reserve_scratch(job, spare_bytes(row_stride(&p->image)));
    own->tails_at[1] = oc_reserve_scratch(job, spare_bytes(row_stride(output)));
    own->spare_at = oc_reserve_scratch(job, spare_bytes(row_stride(output)));
    own->lines_at = oc_reserve_scratch(job, (p->count + 1) * sizeof(uint8_t *));
    own->weights_at = oc_reserve_scratch(job, (p->count + 1) * sizeof(uint));
    return job;
}
