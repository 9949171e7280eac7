#include "ops/elementwise/copy.kernel.h"
#include "ops/micro/epilogue.h"

typedef struct copy_job {
    oc_job job;
    epilogue ending;
} copy_job;

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const tensor *input = &((const copy_params *)job->call->params)->input;
    finish_part(&((const copy_job *)job)->ending, part, decoder_of(input), part->input,
                part->group);
}

oc_job *prepare_job(const oc_job_request *request) {
    if (has_halves(request->call))
        return NULL;
    copy_job *copy = OC_NEW(request->scope, copy_job, 1);
    copy->job = job_over_output(request, "runs", run, 2);
    copy->job.reach = (oc_reach){.size = 1, .stride = 1, .is_pointwise = true};
    prepare_epilogue(request, &copy->ending);
    return &copy->job;
}
