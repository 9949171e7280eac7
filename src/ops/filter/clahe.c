// Contrast-limited adaptive histogram equalisation: counts, tables, and a blend of the tables.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/filter/histogram.h"
#include "ops/movement/movement.h"
#include "ops/reduce/reduce.h"

#include <float.h>
#include <math.h>

extern const oc_kernel oc_kernel_clahe_table;
extern const oc_kernel oc_kernel_clahe;

enum {
    MOST_PARTS = 16,
    MOST_TILES = 256,       // each way
    MOST_WIDE_TILES = 1024, // in all, since each has tables of 65,536 levels
    LONGEST_TILE = 1 << 15
};

// If either size is no multiple of its tiles, OpenCV extends both.
static tiling tile_image(int width, int height, const oc_clahe_params *params) {
    bool is_extended = width % params->tiles_across || height % params->tiles_down;
    return (tiling){{width, height, 1},
                    params->tiles_across,
                    params->tiles_down,
                    width / params->tiles_across + is_extended,
                    height / params->tiles_down + is_extended};
}

static void describe_clahe(oc_composing *node) {
    oc_clahe_params *params = node->params;
    oc_check_depth(node, OC_DEPTH_16);
    params->clip = params->clip == 0 ? 40 : params->clip;
    if (!params->tiles_across && !params->tiles_down)
        params->tiles_across = params->tiles_down = 8;
    oc_check_range(node, "clip limit", params->clip, 0, INFINITY);
    oc_check_range(node, "number of tiles across", params->tiles_across, 1, MOST_TILES);
    oc_check_range(node, "number of tiles down", params->tiles_down, 1, MOST_TILES);
    if (node->source.depth == OC_DEPTH_16)
        oc_check_range(node, "number of tiles for a 16-bit image",
                       params->tiles_across * params->tiles_down, 1, MOST_WIDE_TILES);
    tiling tiles = tile_image(node->source.width, node->source.height, params);
    oc_check_range(node, "tiles' longer side", (double)oc_max(tiles.tile_width, tiles.tile_height),
                   1, LONGEST_TILE);
}

// The image with its extension, as a row of samples for each tile.
static oc_view tiles_as_rows(oc_builder *builder, oc_view image, const tiling *tiles) {
    const int sizes[] = {tiles->down * tiles->tile_height, tiles->across * tiles->tile_width};
    if (sizes[0] > tiles->size.height) {
        oc_picks picks = {0};
        for (int axis = 0; axis < 2; axis++) {
            int32_t *offsets = OC_NEW(builder->scope, int32_t, sizes[axis]);
            for (int i = 0; i < sizes[axis]; i++)
                offsets[i] = reflect(i, image.shape.size[axis], sizes[axis]) * image.stride[axis];
            picks.offsets[axis] = offsets;
        }
        image.shape = OC_SHAPE(builder, sizes[0], sizes[1], 1);
        image = oc_pick(builder, image, &picks);
    }
    oc_view cut = oc_reshape(
        builder, image,
        OC_SHAPE(builder, tiles->down, tiles->tile_height, tiles->across, tiles->tile_width));
    return oc_reshape(builder, oc_swap_axes(cut, 1, 2),
                      OC_SHAPE(builder, (int64_t)tiles->down * tiles->across,
                               (int64_t)tiles->tile_height * tiles->tile_width));
}

static oc_storage *byte_tables(oc_builder *builder, oc_view image, clahe_table_params params) {
    int cells = (params.tiles.across + 1) * (params.tiles.down + 1);
    oc_storage *counts = oc_count_bytes(builder, image, &params.tiles, MOST_PARTS);
    oc_step step = OC_STEP(clahe_table, params, counts);
    step.traits.turns = BYTE_LEVELS * counts->layout.inner;
    step.traits.blocks = cells;
    step.traits.block_threads = BYTE_GROUPS;
    return oc_emit(builder, &step, OC_UINT8, (tensor_layout){cells, 4, BYTE_LEVELS});
}

static oc_storage *wide_tables(oc_builder *builder, oc_view image, clahe_table_params params) {
    oc_view counts = oc_count_wide_levels(builder, tiles_as_rows(builder, image, &params.tiles));
    oc_view arranged =
        oc_whole(oc_arrange(builder, counts, oc_layout_at(counts.shape, 0)), counts.shape);
    oc_view running = oc_scan(
        builder, OP_ADD, oc_apply_number(builder, OP_MINIMUM, arranged, params.limit), 1, false);
    params.running = oc_index_map(running);
    oc_step step = OC_STEP(clahe_table, params, running.storage);
    step.traits.turns = 32;
    return oc_emit(builder, &step, OC_UINT16, oc_plain_layout(oc_count(counts.shape)));
}

static void lower_clahe(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    const oc_clahe_params *given = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    clahe_params params = {.tiles = tile_image(image.shape.size[1], image.shape.size[0], given),
                           .levels = (int)oc_top_level(oc_type_of(image)) + 1};
    double area = (double)params.tiles.tile_width * params.tiles.tile_height;
    clahe_table_params tables = {
        .tiles = params.tiles,
        .limit = (uint32_t)fmin(fmax(given->clip * area / params.levels, 1), area),
        .levels = params.levels};
    oc_storage *table =
        (params.levels == BYTE_LEVELS ? byte_tables : wide_tables)(builder, image, tables);
    oc_step step = OC_STEP(clahe, params, oc_rows(builder, image), table);
    step.traits.turns = 4;
    step.traits.patch_rows = 4;
    oc_emit_result(op, &step);
}

OC_FILTER(clahe, "CLAHE", oc_clahe_params, lower_clahe, describe_clahe, OC_TAKES_GREY, 0)
