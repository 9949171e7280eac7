#include "ops/filter/levels.kernel.h"
#include "ops/vision/rows.micro.h"

// Four tables, so that equal neighbours do not wait for each other.
typedef uint32_t level_counts[4][BYTE_LEVELS];

static void count_run(const uint8_t *row, const image_size *size, int x, int end,
                      level_counts counts) {
    ptrdiff_t step = size->channels;
    for (int inside = min(end, size->width); x + 4 <= inside; x += 4)
        for (int k = 0; k < 4; k++)
            counts[k][row[(x + k) * step]]++;
    for (; x < end; x++)
        counts[0][row[reflect(x, size->width, end - size->width) * step]]++;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const count_bytes_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    const tiling *tiles = &p->tiles;
    uint32_t(*counts)[BYTE_LEVELS] = (void *)scratch;
    for (int item = part->row; item < part->row + part->size.rows; item++) {
        int histogram = item / output->layout.inner;
        int number = histogram / tiles->size.channels;
        int pixel = item % output->layout.inner * p->run * p->unit_pixels;
        int end = min(pixel + p->run * p->unit_pixels, tiles->tile_width * tiles->tile_height);
        memset(counts, 0, sizeof(level_counts));
        for (int length; pixel < end; pixel += length) {
            int x = number % tiles->across * tiles->tile_width + pixel % tiles->tile_width;
            int y = number / tiles->across * tiles->tile_height + pixel / tiles->tile_width;
            length = min(tiles->tile_width - pixel % tiles->tile_width, end - pixel);
            count_run(byte_row(&p->image, reflect(y, tiles->size.height, y)) +
                          histogram % tiles->size.channels,
                      &tiles->size, x, x + length, counts);
        }
        for (int group = 0; group < BYTE_GROUPS; group++) {
            uint4 sums = {0};
            for (int k = 0; k < 4; k++)
                sums += (uint4)load_quad((const char *)&counts[k][(ptrdiff_t)4 * group]);
            store_bits4(output, histogram, group, item % output->layout.inner, sums);
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const count_bytes_params *p = request->call->params;
    tensor_layout layout = request->call->launch.output.layout;
    return job_over_items(request, run, layout.outer * layout.inner,
                          (int64_t)p->run * p->unit_pixels, sizeof(level_counts));
}
