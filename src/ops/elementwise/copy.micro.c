#include "ops/elementwise/copy.kernel.h"
#include "ops/micro/epilogue.h"

typedef struct copy_job {
    oc_job job;
    epilogue ending;
} copy_job;

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const tensor *input = &((const copy_params *)job->call->params)->input;
    bool is_along_groups = input->layout.inner == 1;
    for (int g = 0; g < (is_along_groups ? 1 : part->size.groups); g++)
        finish_run(&((const copy_job *)job)->ending, part, part->group + g, part->column,
                   is_along_groups ? part->size.groups : part->size.columns, decoder_of(input),
                   part->input.address + (part->group + g) * part->input.group_bytes +
                       part->column * oc_vector_bytes(input));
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
