#include "ops/micro/epilogue.h"
#include "ops/movement/movement.kernel.h"

typedef struct join_job {
    oc_job job;
    epilogue ending;
} join_job;

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const join_params *p = job->call->params;
    for (int k = 0; k < p->count; k++) {
        const tensor *input = &p->inputs[k];
        int start = k > 0 ? p->ends[k - 1] / 4 : 0;
        oc_part piece = *part;
        piece.group = (int)oc_max(part->group, start);
        piece.size.groups =
            (int)oc_min(part->group + part->size.groups, start + groups_of(input)) - piece.group;
        if (piece.size.groups > 0)
            finish_part(&((const join_job *)job)->ending, &piece, decoder_of(input),
                        oc_planes_of(input, part->outer), piece.group - start);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    if (has_halves(request->call))
        return NULL;
    join_job *join = OC_NEW(request->scope, join_job, 1);
    join->job = job_over_output(request, "runs", run, 2);
    prepare_epilogue(request, &join->ending);
    return &join->job;
}
