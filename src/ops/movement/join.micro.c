#include "ops/movement/movement.kernel.h"
#include "ops/movement/runs.h"

static source_run locate(const void *params, int index, int wanted) {
    (void)wanted;
    const join_params *p = params;
    int row = p->ends[p->count - 1] * p->inner;
    int offset = index % row;
    int k = 0;
    while (offset >= p->ends[k] * p->inner)
        k++;
    int start = k > 0 ? p->ends[k - 1] * p->inner : 0;
    int length = p->ends[k] * p->inner - start;
    source_run run = run_in_map(&p->maps[k], index / row * length + offset - start);
    run.input = k;
    run.count = (int)oc_min(run.count, start + length - offset);
    return run;
}

oc_job *prepare_job(const oc_job_request *request) {
    return prepare_runs(request, (run_finder){.locate = locate, .is_settled = true});
}
