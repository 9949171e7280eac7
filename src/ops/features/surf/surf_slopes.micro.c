// A lane for each of some samples of one point.
#include "ops/features/surf/wavelets.h"

enum {
    SAMPLES = 2 * SURF_SAMPLE_PAIRS
};

static void fill_point(const surf_params *p, int index, oc_planes output) {
    const int(*circle)[4] = p->inputs[2].memory.address;
    uint4 point = vector_at(&p->inputs[0], index);
    int scale = scale_of(point);
    int reach = wavelet_reach(&p->grid, point, 4);
    for (int first = 0; first < SAMPLES; first += WIDE_LANES) {
        int count = min(SAMPLES - first, (int)WIDE_LANES);
        wavelet_samples samples = {0};
        if (point[2] != 0) {
            for (int lane = 0; lane < count; lane++) {
                samples.x[lane] = circle[first + lane][0] * scale;
                samples.y[lane] = circle[first + lane][1] * scale;
            }
            find_wavelets(p, point, reach, &samples);
        }
        for (int lane = 0, i = first; lane < count; lane++, i++) {
            int *slopes = (int *)(output.address + i / 2 * output.group_bytes + index * QUAD_BYTES +
                                  i % 2 * QUAD_BYTES / 2);
            slopes[0] = weighted_slope(samples.x[lane], reach, circle[i][2]);
            slopes[1] = weighted_slope(samples.y[lane], reach, circle[i][2]);
        }
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    for (int i = part->row; i < part->row + part->size.rows; i++)
        fill_point(job->call->params, i, oc_planes_of(&job->call->launch.output, 0));
}

oc_job *prepare_job(const oc_job_request *request) {
    return job_over_points(request, run, request->call->launch.output.layout.inner);
}
