// A lane for each of some of a point's 16 squares.
#include "ops/features/surf/wavelets.h"
#include "simd/functions.h"

enum {
    SQUARES = 16,
    SAMPLES = 25
};

typedef struct describe_job {
    oc_job job;
    int u[SAMPLES][SQUARES];
    int v[SAMPLES][SQUARES];
    float weights[SAMPLES][SQUARES];
} describe_job;

// Into the first two sums where `other` is negative, and else into the next two.
INLINED void add_by_sign(wide *sums, wide value, wide_ints other) {
    wide zero = splat_wide(0);
    inline_for (int i = 0; i < 4; i++) {
        wide term = i % 2 ? magnitude_of(value) : value;
        sums[i] += i < 2 ? select_wide(other < 0, term, zero) : select_wide(other < 0, zero, term);
    }
}

static void describe_squares(const describe_job *tables, int row, int first, wide sums[8]) {
    const surf_params *p = tables->job.call->params;
    uint4 point = vector_at(&p->inputs[0], row);
    uint4 direction = p->is_upright ? (uint4){SURF_UNIT} : vector_at(&p->inputs[2], row);
    int cosine = (int)direction[0];
    int sine = (int)direction[1];
    int scale = scale_of(point);
    int reach = wavelet_reach(&p->grid, point, 2);
    for (int sample = 0; sample < SAMPLES && point[2] != 0; sample++) {
        wide_ints u = load_ints(&tables->u[sample][first]);
        wide_ints v = load_ints(&tables->v[sample][first]);
        wavelet_samples slope = {(u * cosine - v * sine) * scale / (2 * SURF_UNIT),
                                 (u * sine + v * cosine) * scale / (2 * SURF_UNIT)};
        find_wavelets(p, point, reach, &slope);
        wide_ints dx = slope.x / 128 * cosine + slope.y / 128 * sine;
        wide_ints dy = slope.y / 128 * cosine - slope.x / 128 * sine;
        wide weight = load_wide(&tables->weights[sample][first]);
        wide across = ints_to_floats(dx) * weight;
        wide down = ints_to_floats(dy) * weight;
        if (p->is_extended) {
            add_by_sign(sums, across, dy);
            add_by_sign(sums + 4, down, dx);
        } else {
            sums[0] += across;
            sums[1] += down;
            sums[2] += magnitude_of(across);
            sums[3] += magnitude_of(down);
        }
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const tensor *output = &job->call->launch.output;
    int values = output->layout.channels / SQUARES;
    float *descriptor = (float *)oc_planes_of(output, part->row).address;
    for (int row = part->row; row < part->row + part->size.rows; row++) {
        for (int first = 0; first < SQUARES; first += WIDE_LANES) {
            wide sums[8] = {0};
            describe_squares((const describe_job *)job, row, first, sums);
            for (int lane = 0; lane < WIDE_LANES; lane++)
                for (int i = 0; i < values; i++)
                    *descriptor++ = sums[i][lane];
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const oc_job *plain = job_over_points(request, run, request->call->launch.output.layout.outer);
    if (!plain)
        return NULL;
    describe_job *tables = OC_NEW(request->scope, describe_job, 1);
    tables->job = *plain;
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int square = 0; square < SQUARES; square++) {
            int4 place = place_in_descriptor(square, sample);
            tables->u[sample][square] = place[0];
            tables->v[sample][square] = place[1];
            tables->weights[sample][square] = weight_in_descriptor(place);
        }
    }
    return &tables->job;
}
