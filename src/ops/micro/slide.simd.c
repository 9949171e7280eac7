// The input is copied with its padding, in one patch for each phase of the stride across. A tile
// is one register of each of four rows, which share their loads.
#include "ops/micro/slide.h"

#include "ops/micro/epilogue.h"

enum {
    TILE_ROWS = 4,
    MOST_SIDE = 5, // of the windows that have loops of their own
    MOST_PHASES = 8,
    MOST_COLUMNS = 512,
    MOST_SCRATCH_BYTES = 4 << 20,
};

struct slide_job;
typedef void slide_function(const struct slide_job *slide, const sink *into, oc_extent size,
                            const char *patches, const char *weights);

typedef struct slide_job {
    oc_job job;
    epilogue ending;
    const sliding_window *window;
    const tensor *input;
    const tensor *weights;
    slide_kind kind;
    slide_function *function;
    int phases;
    int extra_columns;
    ptrdiff_t pitch;
    ptrdiff_t patch_bytes;
    int *column_offsets;
    size_t patches_at;
    size_t weights_at;
    size_t sink_at;
} slide_job;

INLINED wide take_tap(wide total, wide value, wide weight, slide_kind kind) {
    if (kind == SLIDE_INT_MAXIMUM)
        return select_wide((wide_ints)value > (wide_ints)total, value, total);
    return kind == SLIDE_SUM ? multiply_add(value, weight, total) : higher(value, total);
}

// Zero, minus infinity or the lowest int.
INLINED uint identity_of(slide_kind kind) {
    return kind == SLIDE_SUM ? 0 : kind == SLIDE_MAXIMUM ? 0xff800000u : 0x80000000u;
}

// Any window. Like the next, it takes the taps column by column.
INLINED void slide_any(const slide_job *slide, const char *corner, const char *weights,
                       wide *totals, int rows, slide_kind kind) {
    const sliding_window *w = slide->window;
    ptrdiff_t row_step = slide->pitch * w->stride[1];
    UNROLLED for (int i = 0; i < rows; i++) totals[i] = (wide)splat_ints((int)identity_of(kind));
    for (int x = 0; x < w->size[2]; x++) {
        for (int y = 0; y < w->size[1]; y++) {
            const char *tap = corner + slide->column_offsets[x] + y * slide->pitch * w->dilation[1];
            wide weight =
                kind == SLIDE_SUM ? load_repeated(weights + (y * w->size[2] + x) * QUAD_BYTES) : splat_wide(0);
            UNROLLED for (int i = 0; i < rows; i++) totals[i] =
                take_tap(totals[i], load_wide(tap + i * row_step), weight, kind);
        }
    }
}

INLINED void slide_square(const char *corner, const int *offsets, ptrdiff_t pitch,
                          const wide *weights, wide *totals, int side, int stride, slide_kind kind) {
    UNROLLED for (int i = 0; i < TILE_ROWS; i++) totals[i] = (wide)splat_ints((int)identity_of(kind));
    UNROLLED for (int x = 0; x < side; x++) {
        const char *tap = corner + offsets[x];
        UNROLLED for (int row = 0; row < (TILE_ROWS - 1) * stride + side; row++) {
            wide value = in_register(load_wide(tap));
            tap = opaque(tap + pitch);
            UNROLLED for (int i = 0; i < TILE_ROWS; i++) {
                int y = row - i * stride;
                if (y >= 0 && y < side)
                    totals[i] = take_tap(totals[i], value, weights[y * side + x], kind);
            }
        }
    }
}

// The last tiles end with the part, and so may repeat a few pixels. A `side` of 0 is any window.
INLINED void slide_over(const slide_job *slide, const sink *given, oc_extent size,
                        const char *patches, const char *weights, int side, int stride, slide_kind kind) {
    const sink into = *given;
    wide held[MOST_SIDE * MOST_SIDE];
    UNROLLED for (int tap = 0; tap < side * side; tap++) held[tap] =
        kind == SLIDE_SUM ? load_repeated(weights + tap * QUAD_BYTES) : splat_wide(0);
    ptrdiff_t pitch = slide->pitch;
    ptrdiff_t row_step = pitch * slide->window->stride[1];
    int last = (int)oc_max(size.columns - WIDE_QUADS, 0);
    int y = 0;
    for (; size.rows >= TILE_ROWS && y < size.rows - 1; y += TILE_ROWS) {
        y = (int)oc_min(y, size.rows - TILE_ROWS);
        for (int next = 0; next < size.columns; next += WIDE_QUADS) {
            int x = next < last ? next : last;
            const char *corner = patches + y * row_step + x * QUAD_BYTES;
            wide tile[1][MOST_TILE_WIDES];
            if (side)
                slide_square(corner, slide->column_offsets, pitch, held, tile[0], side, stride,
                             kind);
            else
                slide_any(slide, corner, weights, tile[0], TILE_ROWS, kind);
            pour_tile(&into, tile, 1, TILE_ROWS, y * size.columns + x, size.columns);
        }
    }
    for (; y < size.rows; y++) {
        for (int next = 0; next < size.columns; next += WIDE_QUADS) {
            int x = next < last ? next : last;
            wide tile[1][MOST_TILE_WIDES];
            slide_any(slide, patches + y * row_step + x * QUAD_BYTES, weights, tile[0], 1, kind);
            pour_tile(&into, tile, 1, 1, y * size.columns + x, 0);
        }
    }
}

// The first of each kind take any window.
// clang-format off
#define EACH_FORM(X)                                                                               \
    X(0, 0, SLIDE_SUM) X(0, 0, SLIDE_MAXIMUM) X(0, 0, SLIDE_INT_MAXIMUM)                           \
    X(3, 1, SLIDE_SUM) X(3, 2, SLIDE_SUM) X(5, 1, SLIDE_SUM) X(5, 2, SLIDE_SUM)                    \
    X(2, 2, SLIDE_MAXIMUM) X(3, 2, SLIDE_MAXIMUM)
#define DEFINE_FORM(side, stride, kind)                                                            \
    static void slide_##side##_##stride##_##kind(const slide_job *slide, const sink *into,         \
                                                 oc_extent size, const char *patches,              \
                                                 const char *weights) {                            \
        slide_over(slide, into, size, patches, weights, side, stride, kind);                       \
    }
#define LIST_FORM(side, stride, kind) {side, stride, kind, slide_##side##_##stride##_##kind},
EACH_FORM(DEFINE_FORM)
// clang-format on

static slide_function *function_for(const sliding_window *w, slide_kind kind) {
    static const struct {
        int side;
        int stride;
        slide_kind kind;
        slide_function *function;
    } forms[] = {EACH_FORM(LIST_FORM)};
    for (int i = 0; i < OC_COUNT(forms); i++)
        if (forms[i].kind == kind && forms[i].side == w->size[1] && forms[i].side == w->size[2] &&
            forms[i].stride == w->stride[1] && w->dilation[1] == 1)
            return forms[i].function;
    return forms[kind].function;
}

static int rows_read(const slide_job *slide, int rows) {
    return (rows - 1) * slide->job.reach.stride + slide->job.reach.size;
}

static const char *weights_for(const slide_job *slide, int group, char *buffer) {
    if (!slide->weights)
        return NULL;
    oc_planes stored = oc_planes_of(slide->weights, 0);
    const char *weights = stored.address + group * stored.group_bytes;
    if (slide->weights->format == FORMAT_WORD)
        return weights;
    decode_quads(decoder_of(slide->weights), weights, buffer, slide->weights->layout.inner);
    return buffer;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const slide_job *slide = (const slide_job *)job;
    const sliding_window *w = slide->window;
    char *patches = scratch + slide->patches_at;
    patch shapes[MOST_PHASES];
    for (int phase = 0; phase < slide->phases; phase++) {
        shapes[phase] =
            (patch){axis_of(part->row * w->stride[1] - w->pad[1], 1,
                            rows_read(slide, part->size.rows), w->input[1]),
                    axis_of(part->column * w->stride[2] - w->pad[2] + phase, w->stride[2],
                            part->size.columns + slide->extra_columns, w->input[2]),
                    w->input[2], slide->pitch};
        pad_patch(&shapes[phase], patches + phase * slide->patch_bytes, QUAD_BYTES,
                  identity_of(slide->kind));
    }
    stretch where = {part->group, 1, part->row * w->output[2] + part->column,
                     part->size.rows * part->size.columns};
    bool overruns = part->size.columns < WIDE_QUADS;
    for (; where.group < part->group + part->size.groups; where.group++) {
        const char *weights = weights_for(slide, where.group, scratch + slide->weights_at);
        for (int phase = 0; phase < slide->phases; phase++)
            decode_patch(&shapes[phase], patches + phase * slide->patch_bytes,
                         part->input.address + where.group * part->input.group_bytes,
                         decoder_of(slide->input));
        sink into = open_sink(&slide->ending, part, where, overruns, scratch + slide->sink_at);
        slide->function(slide, &into, part->size, patches, weights);
        close_sink(&slide->ending, part, where, overruns, scratch + slide->sink_at);
    }
}

oc_job *prepare_slide(const oc_job_request *request, const sliding_window *w,
                      slide_kind kind, const tensor *weights) {
    const tensor *output = &request->call->launch.output;
    int64_t across = (int64_t)(w->size[2] - 1) * w->dilation[2];
    int64_t down = (int64_t)(w->size[1] - 1) * w->dilation[1] + (int64_t)TILE_ROWS * w->stride[1];
    if (has_halves(request->call) || !is_flat(w) ||
        oc_min(w->stride[2], across + 1) > MOST_PHASES ||
        (double)(across + MOST_COLUMNS) * (double)down * QUAD_BYTES > MOST_SCRATCH_BYTES)
        return NULL;
    int taps = w->size[1] * w->size[2];
    slide_job *slide = OC_NEW(request->scope, slide_job, 1);
    *slide =
        (slide_job){.job = {.method = "rows",
                            .run = run,
                            .outers = output->layout.outer,
                            .grid = {groups_of(output), w->output[1], w->output[2]},
                            .multiple = {1, TILE_ROWS, WIDE_QUADS},
                            .shares_groups = output->layout.channels > output->layout.inner,
                            .cycles = oc_layout_vectors(output->layout) * (taps + 4) / WIDE_QUADS,
                            .reach = reach_of(w)},
                    .window = w,
                    .input = request->call->params,
                    .weights = weights,
                    .kind = kind, .function = function_for(w, kind),
                    .phases = (int)oc_min(w->stride[2], across + 1),
                    .extra_columns = (int)(across / w->stride[2]),
                    .column_offsets = OC_NEW(request->scope, int, w->size[2])};
    oc_job *job = &slide->job;
    int columns = (int)oc_min(w->output[2], MOST_COLUMNS);
    slide->pitch = round_up(columns + slide->extra_columns, WIDE_QUADS) * QUAD_BYTES;
    int rows = round_up(NEAR_BYTES / (slide->pitch * slide->phases * w->stride[1]) + 1, TILE_ROWS);
    limit_pixels(job, columns < w->output[2] ? columns : (int64_t)columns * rows);
    slide->patch_bytes = rows_read(slide, job->most.rows) * slide->pitch;
    for (int x = 0; x < w->size[2]; x++)
        slide->column_offsets[x] = (int)(x * w->dilation[2] % w->stride[2] * slide->patch_bytes +
                                         x * w->dilation[2] / w->stride[2] * QUAD_BYTES);
    slide->patches_at = oc_reserve_scratch(job, slide->phases * slide->patch_bytes);
    slide->weights_at = oc_reserve_scratch(job, taps * QUAD_BYTES);
    slide->sink_at = oc_reserve_scratch(job, sink_bytes(1, job->most.rows * columns));
    prepare_epilogue(request, &slide->ending);
    return job;
}
