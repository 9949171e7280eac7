#include "ops/counted/marks.kernel.h"
#include "ops/vision/rows.micro.h"

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const tensor *marks = &((const marks_params *)job->call->params)->marks;
    const uint *words = marks->memory.address;
    ptrdiff_t step = oc_vector_bytes(marks) / 4;
    char *counts = job->call->launch.output.memory.address;
    for (int row = part->row; row < part->row + part->size.rows; row++) {
        int end = min((row + 1) * MARK_RUN, marks->layout.inner);
        int count = 0;
        for (int i = row * MARK_RUN; i < end; i++)
            count += words[i * step] != 0;
        store_quad(counts + row * QUAD_BYTES, (float4)(int4){count});
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const marks_params *p = request->call->params;
    return p->marks.layout.channels == 1 ? job_over_items(request, run, p->runs, MARK_RUN, 0)
                                         : NULL;
}
