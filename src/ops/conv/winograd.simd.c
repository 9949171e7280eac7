// Winograd's F(4x4, 3x3): 36 products for each tile of 16 outputs, in place of 144. Weights are
// transformed as they are used, a cacheful at a time. That costs less than fetching four times as
// many from memory, and they are held once.
#include "ops/conv/product.h"
#include "ops/micro/patch.h"

enum {
    SIDE = 4,
    SPAN = SIDE + 2,
    POINTS = SPAN * SPAN,
    CHUNK_TERMS = 8, // input groups whose transformed weights stay in the first cache
    CHUNK_BYTES = CHUNK_TERMS * 4 * QUAD_BYTES,
    POINT_BYTES = TILE_GROUPS * CHUNK_BYTES + OC_CACHE_LINE,
    MOST_TILES = 64
};

typedef struct winograd_job {
    oc_job job; // its grid counts tiles
    epilogue ending;
    const conv_params *params;
    size_t patch_at;
    size_t inputs_at;
    size_t weights_at;
    size_t sums_at;
} winograd_job;

// One part's memory. A strip has a quad for each tile.
typedef struct workspace {
    const winograd_job *job;
    const oc_part *part;
    int tiles; // up to whole registers, for which the last one repeats
    ptrdiff_t strip_bytes;
    ptrdiff_t input_point_bytes;
    ptrdiff_t pitch;
    int corners[MOST_TILES]; // in the patch
    char *patch;
    char *inputs;  // strips by point and input group
    char *weights; // chunks by point of two rows, and output group
    char *sums;    // strips by point and output group
} workspace;

INLINED wide add_times(wide sum, float factor, wide value) {
    return multiply_add(splat_wide(factor), value, sum);
}

// The three transforms along one axis, for the points 0, 1, -1, 2, -2 and infinity.
INLINED void transform_input(const wide d[SPAN], wide *out, ptrdiff_t step) {
    wide even = add_times(d[4], -4, d[2]);
    wide odd = add_times(d[3], -4, d[1]);
    wide far_even = d[4] - d[2];
    wide far_odd = d[3] - d[1];
    out[0] = add_times(far_even, 4, d[0] - d[2]);
    out[step] = even + odd;
    out[2 * step] = even - odd;
    out[3 * step] = add_times(far_even, 2, far_odd);
    out[4 * step] = add_times(far_even, -2, far_odd);
    out[5 * step] = add_times(d[5] - d[3], -4, far_odd);
}

INLINED void transform_weight(const wide g[3], wide *out, ptrdiff_t step) {
    wide near = (g[0] + g[2]) * (-1.0f / 6);
    wide far = add_times(g[0] * (1.0f / 24), 1.0f / 6, g[2]);
    out[0] = g[0] * 0.25f;
    out[step] = add_times(near, -1.0f / 6, g[1]);
    out[2 * step] = add_times(near, 1.0f / 6, g[1]);
    out[3 * step] = add_times(far, 1.0f / 12, g[1]);
    out[4 * step] = add_times(far, -1.0f / 12, g[1]);
    out[5 * step] = g[2];
}

INLINED void transform_sum(const wide *m, ptrdiff_t step, wide out[SIDE]) {
    wide near_sum = m[step] + m[2 * step];
    wide near_difference = m[step] - m[2 * step];
    wide far_sum = m[3 * step] + m[4 * step];
    wide far_difference = m[3 * step] - m[4 * step];
    out[0] = m[0] + near_sum + far_sum;
    out[1] = add_times(near_difference, 2, far_difference);
    out[2] = add_times(near_sum, 4, far_sum);
    out[3] = add_times(near_difference + m[5 * step], 8, far_difference);
}

static void transform_inputs(const workspace *space) {
    const conv_params *p = space->job->params;
    const oc_part *part = space->part;
    const sliding_window *w = &p->window;
    patch shape = {
        axis_of(part->row * SIDE - w->pad[1], 1, part->size.rows * SIDE + 2, w->input[1]),
        axis_of(part->column * SIDE - w->pad[2], 1, part->size.columns * SIDE + 2, w->input[2]),
        w->input[2], space->pitch};
    ptrdiff_t point_step = space->input_point_bytes / WIDE_BYTES;
    for (int group = 0; group < p->span.count; group++) {
        decode_patch(&shape, space->patch,
                     part->input.address + (p->span.first + group) * part->input.group_bytes,
                     WORD_DECODER);
        pad_patch(&shape, space->patch, QUAD_BYTES, 0);
        wide *strip = (wide *)(space->inputs + group * space->strip_bytes);
        for (int tile = 0; tile < space->tiles; tile += WIDE_QUADS, strip++) {
            wide across[SPAN][SPAN];
            for (int y = 0; y < SPAN; y++) {
                wide row[SPAN];
                inline_for (int x = 0; x < SPAN; x++)
                    row[x] = gather_quads(space->patch + y * shape.pitch + x * QUAD_BYTES,
                                          &space->corners[tile]);
                transform_input(row, &across[0][y], SPAN);
            }
            for (int x = 0; x < SPAN; x++)
                transform_input(across[x], strip + x * point_step, SPAN * point_step);
        }
    }
}

// The rows of points that share their arithmetic.
static const int row_pairs[3][2] = {{1, 2}, {3, 4}, {0, 5}};

INLINED void transform_pair(const workspace *space, stretch block, int first, int terms, int pair) {
    const conv_params *p = space->job->params;
    oc_planes stored = oc_planes_of(&p->weights, 0);
    ptrdiff_t tap_bytes = 4 * QUAD_BYTES * p->span.count;
    ptrdiff_t point_step = POINT_BYTES / WIDE_BYTES;
    for (ptrdiff_t g = 0; g < block.groups; g++) {
        const char *source =
            stored.address + (block.group + g) * stored.group_bytes + 4 * QUAD_BYTES * first;
        wide *target = (wide *)(space->weights + g * CHUNK_BYTES);
        for (int i = 0; i < terms * 4 / WIDE_QUADS; i++, source += WIDE_BYTES, target++) {
            wide rows[SPAN][3];
            inline_for (int x = 0; x < 3; x++) {
                wide column[3];
                inline_for (int y = 0; y < 3; y++)
                    column[y] = load_wide(source + (3 * y + x) * tap_bytes);
                transform_weight(column, &rows[0][x], 3);
            }
            transform_weight(rows[row_pairs[pair][0]], target, point_step);
            transform_weight(rows[row_pairs[pair][1]], target + SPAN * point_step, point_step);
        }
    }
}

static void transform_weights(const workspace *space, stretch block, int first, int terms,
                              int pair) {
    inline_for (int known = 0; known < 3; known++)
        if (pair == known)
            transform_pair(space, block, first, terms, known);
}

static void multiply_points(const workspace *space, stretch block, int groups_left) {
    const conv_params *p = space->job->params;
    int offsets[CHUNK_TERMS];
    for (int term = 0; term < CHUNK_TERMS; term++)
        offsets[term] = (int)(term * space->strip_bytes);
    oc_planes stored = oc_planes_of(&p->weights, 0);
    const char *ahead = stored.address + (block.group + block.groups) * stored.group_bytes;
    const char *ahead_end = ahead + oc_min(groups_left, TILE_GROUPS) * stored.group_bytes;
    for (int first = 0; first < p->span.count; first += CHUNK_TERMS) {
        product factors = {.offsets = offsets,
                           .terms = (int)oc_min(CHUNK_TERMS, p->span.count - first),
                           .lanes = 4};
        sink into = {.steps = first > 0 ? HEAD_RESIDUAL : 0, .ragged_group = -1};
        for (int turn = 0; turn < POINTS; turn++) {
            int pair = turn / (2 * SPAN);
            ptrdiff_t held = turn % (2 * SPAN);
            ptrdiff_t point = (ptrdiff_t)row_pairs[pair][held / SPAN] * SPAN + held % SPAN;
            if (held == 0)
                transform_weights(space, block, first, factors.terms, pair);
            // The next block's weights have a line for each point of each term.
            factors.ahead = ahead;
            factors.ahead_bytes = oc_min((int64_t)factors.terms * OC_CACHE_LINE, ahead_end - ahead);
            ahead += factors.ahead_bytes;
            factors.input =
                space->inputs + point * space->input_point_bytes + first * space->strip_bytes;
            factors.weights = (oc_planes){space->weights + held * POINT_BYTES, CHUNK_BYTES};
            into.target = into.residual = (oc_planes){
                space->sums + point * (TILE_GROUPS * space->strip_bytes + OC_CACHE_LINE),
                space->strip_bytes};
            multiply_floats(&factors, &into, block.groups, space->tiles);
        }
    }
}

// Into the patch. Returns whether all are finite.
static bool transform_sums(const workspace *space, const wide *strip) {
    ptrdiff_t point_step = (TILE_GROUPS * space->strip_bytes + OC_CACHE_LINE) / WIDE_BYTES;
    ptrdiff_t pitch = space->pitch;
    char *patch_start = space->patch;
    wide zeros = splat_wide(0);
    for (int tile = 0; tile < space->tiles; tile += WIDE_QUADS, strip++) {
        wide down[SPAN][SIDE];
        inline_for (int x = 0; x < SPAN; x++)
            transform_sum(strip + x * point_step, SPAN * point_step, down[x]);
        inline_for (int y = 0; y < SIDE; y++) {
            wide row[SIDE];
            transform_sum(&down[0][y], SIDE, row);
            zeros = add_times(zeros, 0, row[0] + row[3]);
            transpose_quads(row);
            inline_for (int i = 0; i < SIDE; i++)
                store_wide(patch_start + space->corners[tile + i % WIDE_QUADS] + y * pitch +
                               i / WIDE_QUADS * WIDE_BYTES,
                           row[i]);
        }
    }
    bool is_finite = true;
    for (int lane = 0; lane < WIDE_LANES; lane++)
        is_finite &= zeros[lane] == 0;
    return is_finite;
}

// The transforms spread an infinity or a NaN over its tile, so such results are summed directly.
static void mend(const workspace *space, int group, int y, int x, char *result) {
    const conv_params *p = space->job->params;
    const sliding_window *w = &p->window;
    int4 is_kept = load_quad(result) * 0 == 0;
    if (is_kept[0] & is_kept[1] & is_kept[2] & is_kept[3])
        return;
    oc_planes input = space->part->input;
    oc_planes weights = oc_planes_of(&p->weights, 0);
    float4 sum = {0};
    for (ptrdiff_t tap = 0; tap < 9; tap++) {
        ptrdiff_t row = y - w->pad[1] + tap / 3;
        ptrdiff_t column = x - w->pad[2] + tap % 3;
        if (row < 0 || row >= w->input[1] || column < 0 || column >= w->input[2])
            continue;
        for (int i = 0; i < 4 * p->span.count; i++)
            sum += load_quad(input.address + (p->span.first + i / 4) * input.group_bytes +
                             (row * w->input[2] + column) * QUAD_BYTES)[i % 4] *
                   load_quad(weights.address + group * weights.group_bytes +
                             (tap * 4 * p->span.count + i) * QUAD_BYTES);
    }
    store_quad(result, (float4)(((int4)load_quad(result) & is_kept) | ((int4)sum & ~is_kept)));
}

static void finish_group(const workspace *space, int group, const wide *strip) {
    const oc_part *part = space->part;
    const int *size = space->job->params->window.output;
    int top = part->row * SIDE;
    int left = part->column * SIDE;
    int rows = (int)oc_min((int64_t)part->size.rows * SIDE, size[1] - top);
    int columns = (int)oc_min((int64_t)part->size.columns * SIDE, size[2] - left);
    bool is_finite = transform_sums(space, strip);
    for (int y = 0; y < rows; y++) {
        char *row = space->patch + y * space->pitch;
        for (int x = 0; !is_finite && x < columns; x++)
            mend(space, group, top + y, left + x, row + x * QUAD_BYTES);
        finish_run(&space->job->ending, part, group, (top + y) * size[2] + left, columns,
                   WORD_DECODER, row);
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const winograd_job *own = (const winograd_job *)job;
    int tiles = part->size.rows * part->size.columns;
    workspace space = {.job = own,
                       .part = part,
                       .tiles = round_up(tiles, WIDE_QUADS),
                       .pitch = (part->size.columns + 1) * QUAD_BYTES * SIDE,
                       .patch = scratch + own->patch_at,
                       .inputs = scratch + own->inputs_at,
                       .weights = scratch + own->weights_at,
                       .sums = scratch + own->sums_at};
    space.strip_bytes = space.tiles * QUAD_BYTES;
    space.input_point_bytes =
        (ptrdiff_t)oc_whole_lines(space.strip_bytes * own->params->span.count) | OC_CACHE_LINE;
    for (int i = 0; i < space.tiles; i++) {
        int tile = (int)oc_min(i, tiles - 1);
        space.corners[i] = SIDE * (int)(tile / part->size.columns * space.pitch +
                                        tile % part->size.columns * QUAD_BYTES);
    }
    transform_inputs(&space);
    int end = part->group + part->size.groups;
    for (stretch block = {.group = part->group}; block.group < end; block.group += block.groups) {
        block.groups = next_block(end - block.group);
        multiply_points(&space, block, end - block.group - block.groups);
        for (int g = 0; g < block.groups; g++)
            finish_group(&space, block.group + g, (wide *)(space.sums + g * space.strip_bytes));
    }
}

// In multiplications of a register, with the transforms at what they were measured to cost.
static bool pays(const conv_params *p, int groups, int tiles) {
    double pairs = 4.0 * p->span.count * groups;
    double wides = (double)round_up(tiles, WIDE_QUADS) / WIDE_QUADS;
    double cost = pairs * (POINTS * (wides < 2 ? 2 : wides) * 1.15 +
                           160.0 / WIDE_QUADS * (double)oc_divide_up(tiles, 32)) +
                  wides * 450 * (p->span.count + groups);
    return cost < pairs * 9 * p->window.output[1] * p->window.output[2] / WIDE_QUADS;
}

oc_job *prepare_winograd(const oc_job_request *request) {
    const conv_params *p = request->call->params;
    const tensor *output = &request->call->launch.output;
    const sliding_window *w = &p->window;
    for (int axis = 1; axis < 3; axis++)
        if (w->size[axis] != 3 || w->stride[axis] != 1 || w->dilation[axis] != 1)
            return NULL;
    oc_extent grid = {groups_of(output), (int)oc_divide_up(w->output[1], SIDE),
                      (int)oc_divide_up(w->output[2], SIDE)};
    if (p->span.sets > 1 || p->input.format != FORMAT_WORD || p->weights.format != FORMAT_WORD ||
        p->span.count < 2 || !pays(p, grid.groups, grid.rows * grid.columns))
        return NULL;
    winograd_job *own = OC_NEW(request->scope, winograd_job, 1);
    oc_job *job = &own->job;
    own->params = p;
    *job = (oc_job){.method = "Winograd",
                    .run = run,
                    .outers = output->layout.outer,
                    .grid = grid,
                    .multiple = {TILE_GROUPS, 1, WIDE_QUADS},
                    .shares_groups = grid.rows * grid.columns <= 16,
                    .is_costly_to_cut = true,
                    .cycles = oc_layout_vectors(output->layout) * p->span.count * 6 / WIDE_QUADS};
    limit_pixels(job, oc_clamp(FAR_BYTES / (POINTS * QUAD_BYTES * p->span.count), 28, MOST_TILES));
    size_t strip_bytes =
        round_up((int64_t)job->most.rows * job->most.columns, WIDE_QUADS) * QUAD_BYTES;
    own->patch_at = oc_reserve_scratch(job, QUAD_BYTES * (job->most.rows * SIDE + 2) *
                                                (job->most.columns + 1) * SIDE);
    own->inputs_at =
        oc_reserve_scratch(job, POINTS * (strip_bytes * p->span.count + (size_t)2 * OC_CACHE_LINE));
    own->weights_at = oc_reserve_scratch(job, (size_t)2 * SPAN * POINT_BYTES);
    own->sums_at = oc_reserve_scratch(job, POINTS * (TILE_GROUPS * strip_bytes + OC_CACHE_LINE));
    prepare_epilogue(request, &own->ending);
    return job;
}
