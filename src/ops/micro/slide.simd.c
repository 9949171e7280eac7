// A tile is one register of each of four rows, which share their loads. Floats are read where they
// lie: a mask stands for the padding at the sides, and a row of its own for that above and below.
#include "ops/micro/slide.h"

#include "ops/micro/epilogue.h"

enum {
    TILE_ROWS = 4,
    MOST_SIDE = 7, // of the windows that have loops of their own
    MOST_ROWS_READ = 2 * (TILE_ROWS - 1) + MOST_SIDE,
    PART_PIXELS = 4096,
    MOST_SCRATCH_BYTES = 16 << 20,
    // The head that most depthwise convolutions have, or have a part of.
    CLAMPED = HEAD_BIAS | HEAD_FLOOR | HEAD_CEILING,
};

// One group of a part.
typedef struct slide_plane {
    const sliding_window *window;
    const oc_part *part;
    const char *input; // of words, and good for the rows that the part reads
    const char *padding;
    const char *weights;
    ptrdiff_t input_ahead; // to the next group, which is fetched meanwhile; 0 for none
    ptrdiff_t output_ahead;
} slide_plane;

typedef void slide_function(const slide_plane *plane, const sink *into);

typedef struct slide_job {
    oc_job job;
    epilogue ending;
    const sliding_window *window;
    const tensor *weights;
    slide_function *function;
    slide_function *usual_function; // for a sink that takes the head, in a group that is not ragged
    const char *padding;
    size_t decoded_at;
    size_t weights_at;
    size_t sink_at;
} slide_job;

// Its fields are constants wherever it is used. A `side` of 0 is any window, at any stride.
typedef struct form {
    int side;
    int stride;
    slide_kind kind;
    unsigned steps; // of the head; 0 for any
} form;

INLINED wide take_tap(wide total, wide value, wide weight, slide_kind kind) {
    if (kind == SLIDE_INT_MAXIMUM)
        return select_wide((wide_ints)value > (wide_ints)total, value, total);
    return kind == SLIDE_SUM ? multiply_add(value, weight, total) : higher(value, total);
}

// Zero, minus infinity or the lowest int.
INLINED int identity_bits(slide_kind kind) {
    return kind == SLIDE_SUM ? 0 : kind == SLIDE_MAXIMUM ? -0x800000 : INT32_MIN;
}

INLINED wide identity_of(slide_kind kind) {
    return (wide)splat_ints(identity_bits(kind));
}

INLINED const char *row_at(const slide_plane *plane, int y) {
    const int *size = plane->window->input;
    return y >= 0 && y < size[1] ? plane->input + QUAD_BYTES * y * size[2] : plane->padding;
}

#define EVEN_QUADS(i) ((i) / 4 * 8 + (i) % 4)

INLINED wide load_columns(const char *row, int x, int stride, int width, wide padding) {
    if (stride == 1 || WIDE_QUADS == 1)
        return load_within(row, x, width, padding);
    if (stride == 2)
        return SHUFFLE(load_within(row, x, width, padding),
                       load_within(row, x + WIDE_QUADS, width, padding), EVEN_QUADS);
    for (int64_t i = 0, at = x; i < WIDE_QUADS; i++, at += stride)
        if (at >= 0 && at < width)
            memcpy((char *)&padding + i * QUAD_BYTES, row + at * QUAD_BYTES, QUAD_BYTES);
    return padding;
}

// Like the next, it takes the taps column by column. (x, y) is the window's corner.
INLINED void slide_any(const slide_plane *plane, int x, int y, int row_step, wide *totals, int rows,
                       slide_kind kind) {
    const sliding_window *w = plane->window;
    for (int across = 0; across < w->size[2]; across++) {
        for (int down = 0; down < w->size[1]; down++) {
            wide weight = splat_wide(0);
            if (kind == SLIDE_SUM)
                weight = load_repeated(plane->weights + (down * w->size[2] + across) * QUAD_BYTES);
            inline_for (int i = 0; i < rows; i++) {
                const char *row = row_at(plane, y + i * row_step + down * w->dilation[1]);
                wide value = load_columns(row, x + across * w->dilation[2], w->stride[2],
                                          w->input[2], identity_of(kind));
                totals[i] = take_tap(totals[i], value, weight, kind);
            }
        }
    }
}

INLINED void take_row(form how, wide value, const wide *column, int row, wide *totals) {
    value = in_register(value);
    inline_for (int i = 0; i < TILE_ROWS; i++) {
        ptrdiff_t down = row - i * how.stride;
        if (down >= 0 && down < how.side)
            totals[i] = take_tap(totals[i], value, column[down * how.side], how.kind);
    }
}

INLINED void slide_square(form how, const char *const *rows, int x, int dilation, int width,
                          const wide *weights, wide *totals) {
    inline_for (int across = 0; across < how.side; across++)
        inline_for (int row = 0; row < (TILE_ROWS - 1) * how.stride + how.side; row++)
            take_row(how,
                     load_columns(rows[row], x + across * dilation, how.stride, width,
                                  identity_of(how.kind)),
                     weights + across, row, totals);
}

#define ONE_QUAD_ON(i) ((i) + 4)
#define TWO_QUADS_ON(i) ((i) + 8)

// The same for 3x3 where registers are wide, and so most loads would cross a line of the cache.
// Each row's is loaded once, and `held` for the next tile, which lies just after unless it `jumps`.
INLINED void slide_held(form how, const char *const *rows, int x, int width, bool jumps,
                        const wide *weights, wide *held, wide *totals) {
#if WIDE_QUADS == 4
    wide next[TILE_ROWS + 2];
    if (jumps)
        inline_for (int row = 0; row < TILE_ROWS + 2; row++)
            held[row] = load_within(rows[row], x, width, identity_of(how.kind));
    if (x >= -WIDE_QUADS && x + 2 * WIDE_QUADS <= width)
        inline_for (int row = 0; row < TILE_ROWS + 2; row++)
            next[row] = load_wide(rows[row] + x * QUAD_BYTES + WIDE_BYTES);
    else
        inline_for (int row = 0; row < TILE_ROWS + 2; row++)
            next[row] = load_within(rows[row], x + WIDE_QUADS, width, identity_of(how.kind));
    inline_for (int row = 0; row < TILE_ROWS + 2; row++)
        take_row(how, held[row], weights, row, totals);
    inline_for (int row = 0; row < TILE_ROWS + 2; row++)
        take_row(how, SHUFFLE(held[row], next[row], ONE_QUAD_ON), weights + 1, row, totals);
    inline_for (int row = 0; row < TILE_ROWS + 2; row++) {
        take_row(how, SHUFFLE(held[row], next[row], TWO_QUADS_ON), weights + 2, row, totals);
        held[row] = next[row];
    }
#else
    (void)jumps, (void)held;
    slide_square(how, rows, x, 1, width, weights, totals);
#endif
}

// The same tile of the next group.
INLINED void fetch_ahead(form how, const slide_plane *plane, const char *const *rows,
                         ptrdiff_t column, const char *target, ptrdiff_t pitch) {
    inline_for (int i = 0; i < TILE_ROWS; i++)
        __builtin_prefetch(target + plane->output_ahead + i * pitch, 1, 2);
    inline_for (int row = 0; row < TILE_ROWS * how.stride - 1 + (how.side > how.stride); row++)
        inline_for (ptrdiff_t i = 0; i < how.stride; i++)
            __builtin_prefetch(rows[row] + plane->input_ahead + column * how.stride * QUAD_BYTES +
                                   i * WIDE_BYTES,
                               0, 2);
}

// The last tile of a row ends with the part, and so may repeat a few pixels.
INLINED void slide_rows(form how, const slide_plane *plane, const sink *into, const wide *weights,
                        int first, int row_step, int count) {
    const sliding_window *w = plane->window;
    int y = (plane->part->row + first) * w->stride[1] - w->pad[1];
    const char *rows[MOST_ROWS_READ] = {0};
    int rows_read = (TILE_ROWS - 1) * how.stride + how.side;
    inline_for (int row = 0; row < rows_read; row++)
        rows[row] = row_at(plane, y + row * row_step);
    int columns = plane->part->size.columns;
    int stride = how.side ? how.stride : w->stride[2];
    int dilation = how.stride == 1 ? w->dilation[2] : 1;
    int left = plane->part->column * stride - w->pad[2];
    int width = w->input[2];
    int last = (int)oc_max(columns - WIDE_QUADS, 0);
    wide held[TILE_ROWS + 2] = {0};
    for (int next = 0; next < columns; next += WIDE_QUADS) {
        int column = next < last ? next : last;
        wide tile[1][MOST_TILE_WIDES];
        inline_for (int i = 0; i < count; i++)
            tile[0][i] = identity_of(how.kind);
        if (how.side && plane->output_ahead)
            fetch_ahead(how, plane, rows + 1, column,
                        into->target.address + ((ptrdiff_t)first * columns + column) * QUAD_BYTES,
                        QUAD_BYTES * row_step * columns);
        if (how.steps && how.stride == 1 && dilation == 1)
            slide_held(how, rows, left + column, width, next == 0 || column != next, weights, held,
                       tile[0]);
        else if (how.side)
            slide_square(how, rows, left + column * stride, dilation, width, weights, tile[0]);
        else
            slide_any(plane, left + column * stride, y, row_step * w->stride[1], tile[0], count,
                      how.kind);
        pour_tile(into, tile, 1, count, (ptrdiff_t)first * columns + column,
                  (ptrdiff_t)row_step * columns);
    }
}

// For the rows that fill no tile. All forms share these.
typedef void row_function(const slide_plane *plane, const sink *into, int row);
#define DEFINE_ROW(chosen)                                                                         \
    __attribute__((noinline)) static void chosen##_row(const slide_plane *plane, const sink *into, \
                                                       int row) {                                  \
        slide_rows((form){.kind = (chosen)}, plane, into, NULL, row, 1, 1);                        \
    }
DEFINE_ROW(SLIDE_SUM)
DEFINE_ROW(SLIDE_MAXIMUM)
DEFINE_ROW(SLIDE_INT_MAXIMUM)

// In a dilated window, the rows that share loads lie that far apart.
INLINED void slide_over(form how, const slide_plane *plane, const sink *given,
                        row_function *slide_row) {
    const sink *into = given;
    // In copies, which no store can change, the head's values stay in registers.
    float4 bias;
    epilogue_head head;
    sink known;
    if (how.steps) {
        head = *into->head;
        bias =
            into->steps & HEAD_BIAS ? quad_at(values_for(head.bias, into->group), 0) : -(float4){0};
        head.bias = (channel_values){(const char *)&bias, 0};
        known = (sink){&head, how.steps, into->target, .ragged_group = -1};
        into = &known;
    }
    wide weights[MOST_SIDE * MOST_SIDE];
    inline_for (int tap = 0; tap < how.side * how.side; tap++)
        weights[tap] = how.kind == SLIDE_SUM ? load_repeated(plane->weights + tap * QUAD_BYTES)
                                             : splat_wide(0);
    int step = how.side ? plane->window->dilation[1] : 1;
    int rows = plane->part->size.rows;
    for (int phase = 0; phase < step && phase < rows; phase++) {
        int count = step == 1 ? rows : (rows - phase + step - 1) / step;
        int done = 0;
        for (; count >= TILE_ROWS && done < count; done += TILE_ROWS)
            slide_rows(how, plane, into, weights,
                       phase + step * (int)oc_min(done, count - TILE_ROWS), step, TILE_ROWS);
        for (; done < count; done++)
            slide_row(plane, given, phase + step * done);
    }
}

// The first of each kind take any window.
// clang-format off
#define EACH_FORM(X)                                                                               \
    X(0, 0, SLIDE_SUM, 0) X(0, 0, SLIDE_MAXIMUM, 0) X(0, 0, SLIDE_INT_MAXIMUM, 0)                  \
    X(3, 1, SLIDE_SUM, 0) X(3, 1, SLIDE_SUM, CLAMPED)                                              \
    X(3, 2, SLIDE_SUM, 0) X(3, 2, SLIDE_SUM, CLAMPED)                                              \
    X(5, 1, SLIDE_SUM, 0) X(5, 2, SLIDE_SUM, 0) X(7, 1, SLIDE_SUM, 0)                              \
    X(2, 2, SLIDE_MAXIMUM, 0) X(3, 2, SLIDE_MAXIMUM, 0) X(5, 1, SLIDE_MAXIMUM, 0)                  \
    X(3, 2, SLIDE_INT_MAXIMUM, 0)
#define DEFINE_FORM(side, stride, kind, steps)                                                     \
    static void kind##_##side##_##stride##_##steps(const slide_plane *plane, const sink *into) {   \
        slide_over((form){side, stride, kind, steps}, plane, into, kind##_row);                    \
    }
#define LIST_FORM(side, stride, kind, steps)                                                       \
    {{side, stride, kind, steps}, kind##_##side##_##stride##_##steps},
EACH_FORM(DEFINE_FORM)
// clang-format on

static bool fits(form how, const sliding_window *w, int axis) {
    return how.side == w->size[axis] && how.stride == w->stride[axis] &&
           (w->dilation[axis] == 1 || (how.stride == 1 && w->output[2] >= WIDE_QUADS));
}

static slide_function *function_for(const sliding_window *w, slide_kind kind, unsigned steps) {
    static const struct {
        form how;
        slide_function *function;
    } forms[] = {EACH_FORM(LIST_FORM)};
    for (int i = OC_COUNT(forms) - 1; i >= 0; i--)
        if ((forms[i].how.steps == steps || !forms[i].how.steps) && forms[i].how.kind == kind &&
            fits(forms[i].how, w, 1) && fits(forms[i].how, w, 2))
            return forms[i].function;
    return forms[kind].function;
}

static const char *as_words(const tensor *stored, const char *plane, ptrdiff_t first, int count,
                            char *buffer) {
    if (stored->format == FORMAT_WORD)
        return plane;
    decode_quads(decoder_of(stored), plane + 4 * first, buffer, count);
    return buffer - first * QUAD_BYTES;
}

// A chain's buffers have other sizes than the tensors.
static bool is_far_from_cache(const slide_job *slide, const oc_part *part) {
    const tensor *input = slide->job.call->params;
    const tensor *output = &slide->job.call->launch.output;
    return slide->ending.is_all_head && part->input.group_bytes * groups_of(input) >= FAR_BYTES &&
           part->input.group_bytes == input->layout.inner * QUAD_BYTES &&
           part->output.group_bytes == output->layout.inner * QUAD_BYTES;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const slide_job *slide = (const slide_job *)job;
    const sliding_window *w = slide->window;
    int first = (int)oc_clamp(oc_first_row_read(job, part->row), 0, w->input[1]);
    int end = (int)oc_clamp(
        oc_first_row_read(job, part->row + part->size.rows - 1) + job->reach.size, 0, w->input[1]);
    stretch where = {part->group, 1, part->row * w->output[2] + part->column,
                     part->size.rows * part->size.columns};
    bool overruns = part->size.columns < WIDE_QUADS;
    slide_plane plane = {.window = w, .part = part, .padding = slide->padding};
    oc_planes weights = slide->weights ? oc_planes_of(slide->weights, 0) : (oc_planes){0};
    bool is_far = is_far_from_cache(slide, part);
    plane.input_ahead = part->input.group_bytes;
    for (; where.group < part->group + part->size.groups; where.group++) {
        plane.input =
            as_words(job->call->params, part->input.address + where.group * part->input.group_bytes,
                     (ptrdiff_t)first * w->input[2], (end - first) * w->input[2],
                     scratch + slide->decoded_at);
        if (slide->weights)
            plane.weights =
                as_words(slide->weights, weights.address + where.group * weights.group_bytes, 0,
                         slide->weights->layout.inner, scratch + slide->weights_at);
        sink into = open_sink(&slide->ending, part, where, overruns, scratch + slide->sink_at);
        bool is_last = where.group + 1 == part->group + part->size.groups;
        plane.output_ahead = is_far && !is_last ? part->output.group_bytes : 0;
        bool is_usual = !overruns && where.group != into.ragged_group;
        (is_usual ? slide->usual_function : slide->function)(&plane, &into);
        close_sink(&slide->ending, part, where, overruns, scratch + slide->sink_at);
    }
}

oc_job *prepare_slide(const oc_job_request *request, const sliding_window *w, slide_kind kind,
                      const tensor *weights) {
    const tensor *input = request->call->params;
    if (has_halves(request->call) || !is_flat(w) ||
        (int64_t)w->input[2] * QUAD_BYTES > MOST_SCRATCH_BYTES)
        return NULL;
    int taps = w->size[1] * w->size[2];
    slide_job *slide = OC_NEW(request->scope, slide_job, 1);
    int *padding = OC_NEW(request->scope, int, 4 * (size_t)w->input[2]);
    for (int i = 0; i < 4 * w->input[2]; i++)
        padding[i] = identity_bits(kind);
    *slide = (slide_job){.job = job_over_output(request, "rows", run, taps + 2),
                         .window = w,
                         .weights = weights,
                         .function = function_for(w, kind, 0),
                         .padding = (const char *)padding};
    oc_job *job = &slide->job;
    int tile_rows = (int)oc_min((int64_t)TILE_ROWS * w->dilation[1], w->output[1]);
    job->grid.rows = w->output[1];
    job->grid.columns = w->output[2];
    job->multiple = (oc_extent){1, tile_rows, WIDE_QUADS};
    job->reach = reach_of(w);
    job->keeps_groups = true;
    bool is_decoded = input->format != FORMAT_WORD;
    int pixels = is_decoded && w->dilation[1] == 1 ? PART_PIXELS / 4 / w->stride[1] : PART_PIXELS;
    limit_pixels(job, w->output[2] > PART_PIXELS
                          ? PART_PIXELS
                          : (int64_t)w->output[2] * round_up(pixels / w->output[2] + 1, tile_rows));
    int64_t rows_read =
        oc_min((int64_t)(job->most.rows - 1) * w->stride[1] + job->reach.size, w->input[1]);
    slide->decoded_at =
        oc_reserve_scratch(job, is_decoded ? rows_read * w->input[2] * QUAD_BYTES : 0);
    slide->weights_at = oc_reserve_scratch(job, taps * QUAD_BYTES);
    slide->sink_at = oc_reserve_scratch(job, sink_bytes(1, job->most.rows * job->most.columns));
    prepare_epilogue(request, &slide->ending);
    slide->usual_function = function_for(w, kind, slide->ending.head.steps | CLAMPED);
    return job->scratch_bytes <= MOST_SCRATCH_BYTES ? job : NULL;
}
