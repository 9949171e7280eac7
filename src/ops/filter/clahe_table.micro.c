// Each tile's table is made once, and written to the four cells around its centre.
#include "ops/filter/levels.kernel.h"
#include "ops/vision/rows.micro.h"

// The cells, along one axis, that have this tile on that side.
static bool borders(int cell, int side, int tile_number, int tile_count) {
    return clamp(cell - 1 + side, 0, tile_count - 1) == tile_number;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const clahe_table_params *p = job->call->params;
    const tiling *tiles = &p->tiles;
    uint8_t *table = (uint8_t *)scratch;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        for (int x = 0; x < tiles->across; x++) {
            uint so_far[BYTE_LEVELS];
            uint kept = 0;
            for (int group = 0; group < BYTE_GROUPS; group++) {
                uint4 counts = clipped_counts(p, y * (tiles->across + 1) + x, 3, group);
                for (int lane = 0; lane < 4; lane++)
                    so_far[4 * group + lane] = kept += counts[lane];
            }
            for (uint level = 0; level < BYTE_LEVELS; level++)
                table[level] = (uint8_t)new_level(p, level, so_far[level], kept);
            for (int place = 0; place < 16; place++) {
                int across = x + place / 4 % 2;
                int down = y + place / 8;
                if (!borders(across, place % 2, x, tiles->across) ||
                    !borders(down, place / 2 % 2, y, tiles->down))
                    continue;
                uint8_t *cell = (uint8_t *)job->call->launch.output.memory.address +
                                (ptrdiff_t)(down * (tiles->across + 1) + across) * 4 * BYTE_LEVELS;
                for (int level = 0; level < BYTE_LEVELS; level++)
                    cell[4 * level + place % 4] = table[level];
            }
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const clahe_table_params *p = request->call->params;
    if (p->levels != BYTE_LEVELS)
        return NULL;
    return job_over_items(request, run, p->tiles.down, (int64_t)p->tiles.across * 8000,
                          BYTE_LEVELS);
}
