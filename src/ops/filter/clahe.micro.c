// A row's corners are looked up first, and then blended side by side.
#include "ops/filter/levels.kernel.h"
#include "ops/vision/rows.micro.h"

static void blend_row(const tiling *tiles, const uint32_t *restrict corners,
                      const int *restrict rights, int lower, uint8_t *restrict target) {
    int across = 2 * tiles->tile_width;
    int down = 2 * tiles->tile_height;
    int whole = across * down;
    float inverse = 1.0f / (float)whole;
    for (int x = 0, width = tiles->size.width; x < width; x++) {
        int left = (int)(corners[x] & 255) * (down - lower) + (int)(corners[x] >> 16 & 255) * lower;
        int right = (int)(corners[x] >> 8 & 255) * (down - lower) + (int)(corners[x] >> 24) * lower;
        int sum = left * across + (right - left) * rights[x] + whole / 2;
        int nearest = (int)((float)sum * inverse + 0.5f); // the quotient, or one more
        target[x] = (uint8_t)(nearest - (nearest * whole > sum));
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const clahe_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    const tiling *tiles = &p->tiles;
    int width = tiles->size.width;
    uint32_t *corners = (uint32_t *)scratch;
    int *rights = (int *)corners + width;
    for (int x = 0; x < width; x++)
        rights[x] = (2 * x + tiles->tile_width) % (2 * tiles->tile_width);
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        int place = 2 * y + tiles->tile_height;
        const uint8_t *values = byte_row(&p->image, y);
        const uint32_t *cell =
            (const uint32_t *)p->table.memory.address +
            (ptrdiff_t)(place / (2 * tiles->tile_height)) * (tiles->across + 1) * BYTE_LEVELS;
        for (int x = 0, end = (tiles->tile_width + 1) / 2; x < width; end += tiles->tile_width) {
            for (int last = min(end, width); x < last; x++)
                corners[x] = cell[values[x]];
            cell += BYTE_LEVELS;
        }
        blend_row(tiles, corners, rights, place % (2 * tiles->tile_height), byte_row(output, y));
        clear_row_end(output, y);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const clahe_params *p = request->call->params;
    const image_size *size = &p->tiles.size;
    if (p->levels != BYTE_LEVELS ||
        p->tiles.tile_width * p->tiles.tile_height > INT32_MAX / 4 / BYTE_LEVELS)
        return NULL;
    return job_over_items(request, run, size->height, (int64_t)size->width * 2,
                          (size_t)size->width * 8);
}
