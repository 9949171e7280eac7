// Nothing is rounded between the two blends, so the rows can be blended first, once for each level.
#include "ops/vision/rows.micro.h"

#include "ops/features/cascade.kernel.h"

static void blend_rows(const tensor *image, uint down, uint16_t *restrict line) {
    int y = (int)(down >> 9);
    uint16_t share = down & 511;
    const uint8_t *upper = byte_row(image, y);
    const uint8_t *lower = byte_row(image, min(y + 1, image->layout.outer - 1));
    int width = image->layout.channels;
    for (int x = 0; x < width; x++)
        line[x] = (uint16_t)(upper[x] * (uint16_t)(256 - share) + lower[x] * share);
    line[width] = line[width - 1];
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const atlas_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    const uint *taps = p->taps.memory.address;
    uint16_t *line = (uint16_t *)scratch;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        uint8_t *target = byte_row(output, y);
        const uint *column = taps + taps[y];
        for (const uint8_t *end = target + output->layout.channels; target < end;) {
            uint level = column[1];
            blend_rows(&p->image, taps[(int)level + y], line);
            for (; target < end && column[1] == level; column += 2) {
                const uint16_t *pair = line + (column[0] >> 9);
                int blend = 256 * pair[0] + (pair[1] - pair[0]) * (int)(column[0] & 511);
                *target++ = (uint8_t)((blend + 32768) >> 16);
            }
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const atlas_params *p = request->call->params;
    tensor_layout layout = request->call->launch.output.layout;
    return job_over_items(request, run, layout.outer, 3 * (int64_t)layout.channels,
                          2 * (size_t)(p->image.layout.channels + 1));
}
