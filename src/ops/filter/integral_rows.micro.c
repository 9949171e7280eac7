// Each sum goes on from the one before it.
#include "ops/filter/integral.kernel.h"
#include "ops/vision/rows.micro.h"

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const integral_rows_params *p = job->call->params;
    const integral_terms terms = p->terms;
    int length = 4 * terms.row_vectors;
    int channels = terms.size.channels;
    int words = is_plain_sum(&p->image, &terms) ? group_count(&p->image) : 0;
    uint32_t *restrict quads = (uint32_t *)scratch;
    for (int line = part->row; line < part->row + part->size.rows; line++) {
        const uint32_t *pixels = (const uint32_t *)byte_row(&p->image, line / channels);
        for (int quad = 0; quad < words; quad++) {
            uint32_t pairs = (pixels[quad] & 0xff00ff) + (pixels[quad] >> 8 & 0xff00ff);
            quads[quad] = (pairs & 0xffff) + (pairs >> 16);
        }
        for (int quad = words; quad < length; quad++) {
            uint4 four = four_terms(&p->image, &terms, line / channels, quad, line % channels);
            quads[quad] = four[0] + four[1] + four[2] + four[3];
        }
        uint32_t *sums =
            (uint32_t *)job->call->launch.output.memory.address + (ptrdiff_t)line * length;
        uint32_t sum = 0;
        for (int quad = 0; quad < length; sum += quads[quad++])
            sums[quad] = sum;
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const integral_rows_params *p = request->call->params;
    const image_size *size = &p->terms.size;
    if (p->terms.is_float || p->is_local)
        return NULL;
    return job_over_items(request, run, size->height * size->channels, size->width / 2,
                          (size_t)16 * p->terms.row_vectors);
}
