// A lane for each of some neighbouring samples. An item is a row of the image, with the samples
// that each octave has there.
#include "ops/features/surf/surf.kernel.h"
#include "ops/vision/rows.micro.h"

#define EVEN_OF_OVERLAPPING(i) (2 * (i) + (2 * (i) >= WIDE_LANES))

typedef struct sample_run {
    const uint *sums; // at the first
    ptrdiff_t stride;
    ptrdiff_t spacing;
    int count;
} sample_run;

static __attribute__((noinline)) wide_bits box_sums(const sample_run *run, int x, int y, int width,
                                                    int height) {
    const uint *top = run->sums + y * run->stride + x;
    const uint *bottom = top + height * run->stride;
    if (run->count == WIDE_LANES && run->spacing <= 2) {
        wide_bits sums[2];
        inline_for (int i = 0; i < 2; i++) {
            ptrdiff_t at = i * (run->spacing - 1) * (WIDE_LANES - 1);
            sums[i] = (wide_bits)load_ints(top + at) - (wide_bits)load_ints(top + at + width) -
                      (wide_bits)load_ints(bottom + at) + (wide_bits)load_ints(bottom + at + width);
            if (run->spacing == 1)
                return sums[0];
        }
        return SHUFFLE(sums[0], sums[1], EVEN_OF_OVERLAPPING);
    }
    uint sums[WIDE_LANES] = {0};
#pragma GCC unroll 1
    for (ptrdiff_t lane = 0, at = 0; lane < run->count; lane++, at += run->spacing)
        sums[lane] = top[at] - top[at + width] - bottom[at] + bottom[at + width];
    return (wide_bits)load_ints(sums);
}

INLINED wide_bits scaled(wide_bits sums, float scale) {
    return (wide_bits)round_to_ints(ints_to_floats((wide_ints)sums) * scale);
}

static wide_bits determinants(const surf_hessian_params *p, const sample_run *run, int filter) {
    int lobe = lobe_of(filter / 4, filter % 4);
    int side = 2 * lobe - 1;
    wide_bits across = box_sums(run, -3 * lobe / 2, 1 - lobe, 3 * lobe, side) -
                       3 * box_sums(run, -lobe / 2, 1 - lobe, lobe, side);
    wide_bits down = box_sums(run, 1 - lobe, -3 * lobe / 2, side, 3 * lobe) -
                     3 * box_sums(run, 1 - lobe, -lobe / 2, side, lobe);
    wide_bits mixed = box_sums(run, -lobe, -lobe, lobe, lobe) + box_sums(run, 1, 1, lobe, lobe) -
                      box_sums(run, 1, -lobe, lobe, lobe) - box_sums(run, -lobe, 1, lobe, lobe);
    mixed = scaled(mixed, p->mixed_scale[filter]);
    return scaled(across, p->second_scale[filter]) * scaled(down, p->second_scale[filter]) -
           mixed * mixed;
}

static void fill_row(const surf_hessian_params *p, int octave, int y, uint (*responses)[4]) {
    const surf_grid *grid = &p->grid;
    int columns = ((grid->width - 1) >> octave) + 1;
    responses += grid->first[octave] + (ptrdiff_t)(y >> octave) * columns;
    memset(responses, 0, columns * sizeof *responses);
    for (int layer = 0; layer < 4; layer++) {
        int reach = 3 * lobe_of(octave, layer) / 2;
        if (y < reach || y >= grid->height - reach)
            break;
        int end = ((grid->width - reach - 1) >> octave) + 1;
        for (int x = ((reach - 1) >> octave) + 1; x < end; x += WIDE_LANES) {
            sample_run run = {(const uint *)p->sums.memory.address + (ptrdiff_t)y * grid->stride +
                                  (x << octave),
                              grid->stride, 1 << octave, min(end - x, (int)WIDE_LANES)};
            wide_bits values = determinants(p, &run, 4 * octave + layer);
            for (int lane = 0; lane < run.count; lane++)
                responses[x + lane][layer] = values[lane];
        }
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const surf_hessian_params *p = job->call->params;
    for (int y = part->row; y < part->row + part->size.rows; y++)
        for (int octave = 0; octave < SURF_OCTAVES; octave++)
            if (p->grid.first[octave] < p->grid.samples && y % (1 << octave) == 0)
                fill_row(p, octave, y, job->call->launch.output.memory.address);
}

oc_job *prepare_job(const oc_job_request *request) {
    const surf_grid *grid = &((const surf_hessian_params *)request->call->params)->grid;
    return job_over_items(request, run, grid->height, 30 * (int64_t)grid->width, 0);
}
