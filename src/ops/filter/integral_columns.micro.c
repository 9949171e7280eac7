// Each row of a run is the one before it and one row of terms.
#include "ops/filter/integral.kernel.h"
#include "ops/vision/rows.micro.h"

// `sums` may be `above`.
static void add_row(const integral_columns_params *p, int y, const uint32_t *above,
                    uint32_t *sums) {
    const integral_terms terms = p->terms;
    int length = row_length(p);
    int done = 0;
    if (!p->reads_image) {
        const uint32_t *totals = (const uint32_t *)p->sums.memory.address + (ptrdiff_t)y * length;
        for (; done < length; done++)
            sums[done] = above[done] + totals[done];
    } else if (is_plain_sum(&p->image, &terms)) {
        const uint32_t *pixels = (const uint32_t *)byte_row(&p->image, y);
        const uint32_t *along =
            (const uint32_t *)p->sums.memory.address + (ptrdiff_t)y * 4 * terms.row_vectors;
        for (; done + WIDE_LANES < length; done += WIDE_LANES) {
#define OF_QUAD(words, lane) (int)(words)[done / 4 + (lane) / 4]
#define PIXELS(lane) OF_QUAD(pixels, lane)
#define ALONG(lane) OF_QUAD(along, lane)
#define EARLIER(lane) ((1 << (lane) % 4 * 8) - 1)
            wide_bits before =
                (wide_bits)((wide_ints){EACH_LANE(PIXELS)} & (wide_ints){EACH_LANE(EARLIER)});
            wide_bits row = (wide_bits)(wide_ints){EACH_LANE(ALONG)} + (before & 255) +
                            (before >> 8 & 255) + (before >> 16);
            store_wide((char *)(sums + done),
                       (wide)(row + (wide_bits)load_wide((const char *)(above + done))));
        }
    }
    for (; done < length; done++)
        sums[done] =
            above[done] + term_at(p, y, done / terms.size.channels, done % terms.size.channels);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const integral_columns_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    ptrdiff_t length = row_length(p);
    for (int number = part->row; number < part->row + part->size.rows; number++) {
        int first = number * p->run;
        uint32_t *sums =
            (uint32_t *)output->memory.address + (p->gives_totals ? number : first) * length;
        if (p->gives_totals || p->run > p->rows)
            memset(sums, 0, length * sizeof *sums);
        else
            memcpy(sums, (const uint32_t *)p->carried.memory.address + number * length,
                   length * sizeof *sums);
        ptrdiff_t step = p->gives_totals ? 0 : length;
        for (int y = first; y < min(first + p->run - !p->gives_totals, p->rows); y++, sums += step)
            add_row(p, y, sums, sums + step);
    }
    for (int spare = output->layout.channels; part->row == 0 && spare % 4; spare++)
        store_scalar(output, spare, 0);
}

oc_job *prepare_job(const oc_job_request *request) {
    const integral_columns_params *p = request->call->params;
    if (p->terms.is_float || p->shear)
        return NULL;
    return job_over_items(request, run, p->rows / p->run + !p->gives_totals,
                          (int64_t)p->run * row_length(p) / 2, 0);
}
