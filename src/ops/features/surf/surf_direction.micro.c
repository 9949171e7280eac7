// A lane for each of some windows of one point.
#include "ops/features/surf/surf_direction.kernel.h"
#include "ops/features/surf/wavelets.h"

static int4 longest_sum(const surf_params *p, int index) {
    const int(*table)[SURF_SECTORS] = p->inputs[2].memory.address;
    int slopes[2 * SURF_SAMPLE_PAIRS][2];
    for (ptrdiff_t pair = 0; pair < SURF_SAMPLE_PAIRS; pair++)
        store_quad(slopes[2 * pair],
                   (float4)vector_at(&p->inputs[1], pair * p->inputs[1].layout.inner + index));
    int4 best = {0};
    for (int first = 0; first < SURF_SECTORS; first += WIDE_LANES) {
        wide_ints bounds[4];
        inline_for (int i = 0; i < 4; i++)
            bounds[i] = load_ints(&table[i][first]);
        wide_ints across = {0};
        wide_ints down = {0};
        for (int i = 0; i < OC_COUNT(slopes); i++) {
            int x = slopes[i][0];
            int y = slopes[i][1];
            wide_ints is_inside =
                (bounds[0] * y >= bounds[1] * x) & (bounds[2] * y < bounds[3] * x);
            across += is_inside & x;
            down += is_inside & y;
        }
        for (int lane = 0; lane < WIDE_LANES; lane++)
            best = longer_sum(best, across[lane], down[lane]);
    }
    return best;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const surf_params *p = job->call->params;
    for (int i = part->row; i < part->row + part->size.rows; i++) {
        int4 best = vector_at(&p->inputs[0], i)[2] != 0 ? longest_sum(p, i) : (int4){0};
        store_quad((char *)job->call->launch.output.memory.address + i * QUAD_BYTES,
                   (float4)unit_vector(best[0], best[1]));
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    return job_over_points(request, run, request->call->launch.output.layout.inner);
}
