#include "ops/conv/conv.kernel.h"
#include "ops/movement/runs.h"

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

oc_job *prepare_job(const oc_job_request *request) {
    const pack_weights_params *p = request->call->params;
    return prepare_runs(request, (run_finder){.locate = locate, .fill = p->zero});
}
