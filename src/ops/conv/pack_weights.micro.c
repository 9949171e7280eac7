#include "ops/conv/conv.kernel.h"
#include "ops/movement/runs.h"

enum {
    BAND_GROUPS = 16,
    BAND_TERMS = 4
};

static source_run locate(const void *params, int index, int wanted) {
    (void)wanted;
    const pack_weights_params *p = params;
    const channel_span *span = &p->span;
    int terms = (int)oc_max(4 * (int64_t)span->count, 1);
    int taps = p->size[0] * p->size[1] * p->size[2];
    int term = index % terms;
    int tap = index / terms % taps;
    int output = index / terms / taps;
    int set = output / span->set_outputs;
    int input = span->count ? span_start(span, output / 4) * 4 + term - set * span->set_inputs : 0;
    output -= set * span->set_outputs;
    if (input < 0)
        return (source_run){.input = -1, .count = (int)oc_min(-input, terms - term)};
    if (input >= p->inputs || output >= p->outputs)
        return (source_run){.input = -1, .count = terms - term};
    int row = tap / p->size[2];
    source_run run = {.index = p->offset + set * p->stride[0] + output * p->stride[1] +
                               input * p->stride[2] + row / p->size[1] * p->stride[3] +
                               row % p->size[1] * p->stride[4] + tap % p->size[2] * p->stride[5],
                      .stride = p->stride[span->count ? 2 : 5],
                      .count = p->size[2] - tap % p->size[2]};
    if (span->count)
        run.count = (int)oc_min(p->inputs - input, terms - term);
    return run;
}

// A matrix whose rows are the terms. Reading it a group at a time would use a quarter of each line
// of the cache, and a new page for each.
static void run_rows(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const pack_weights_params *p = job->call->params;
    ptrdiff_t pitch = 4 * (ptrdiff_t)p->stride[2];
    const char *first = part->input.address + 4 * (ptrdiff_t)p->offset + 4 * pitch * p->span.first;
    for (ptrdiff_t term = part->column; term < part->column + part->size.columns;
         term += BAND_TERMS)
        for (ptrdiff_t group = part->group; group < part->group + part->size.groups; group++)
            inline_for (ptrdiff_t i = 0; i < BAND_TERMS; i++)
                store_quad(part->output.address + group * part->output.group_bytes +
                               (term + i) * QUAD_BYTES,
                           load_quad(first + (term + i) * pitch + group * QUAD_BYTES));
}

static bool is_plain_matrix(const oc_kernel_call *call) {
    const pack_weights_params *p = call->params;
    tensor_layout layout = call->launch.output.layout;
    return p->weights.layout.outer == 1 && p->weights.layout.inner == 1 &&
           p->weights.format == FORMAT_WORD && call->launch.output.format == FORMAT_WORD &&
           call->launch.stage_count == 0 && p->span.sets == 1 && p->stride[1] == 1 &&
           layout.inner == 4 * p->span.count && 4 * (p->span.first + p->span.count) <= p->inputs &&
           layout.channels == p->outputs && p->outputs % 4 == 0;
}

oc_job *prepare_job(const oc_job_request *request) {
    const pack_weights_params *p = request->call->params;
    if (is_plain_matrix(request->call)) {
        oc_job job = job_over_output(request, "rows", run_rows, 2 * (int64_t)WIDE_QUADS);
        job.most.groups = BAND_GROUPS;
        job.shares_groups = true;
        job.is_over_pixels = false; // so that no chain cuts it inside a band
        return oc_copy(request->scope, &job, sizeof job);
    }
    return prepare_runs(request, (run_finder){.locate = locate, .fill = p->zero});
}
