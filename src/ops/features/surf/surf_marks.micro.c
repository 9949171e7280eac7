// Most samples are weak, or lose to the next one in their row, and so need no closer look.
#include "ops/features/surf/surf_marks.kernel.h"
#include "ops/vision/rows.micro.h"

static __attribute__((cold, noinline)) bool look_closely(const surf_params *p, int number) {
    return gives_keypoint(p, number);
}

static bool may_be_maximum(const uint4 *responses, int number, int samples) {
    int layer = best_layer(responses[number]);
    int own = (int)responses[number][layer];
    return number > 0 && number + 1 < samples && own > (int)responses[number - 1][layer] &&
           own >= (int)responses[number + 1][layer];
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const surf_params *p = job->call->params;
    const uint4 *responses = p->inputs[0].memory.address;
    uint *marks = job->call->launch.output.memory.address;
    for (int i = part->row; i < part->row + part->size.rows; i++)
        marks[i] = is_above_threshold(p, responses[i]) &&
                   may_be_maximum(responses, i, p->grid.samples) && look_closely(p, i);
}

oc_job *prepare_job(const oc_job_request *request) {
    return job_over_items(request, run, request->call->launch.output.layout.inner, 4, 0);
}
