// Direct convolution. A part first copies its input into *sheets*, one for each phase of the
// window's rows and of its columns, in each of its layers. Every tap of every pixel then lies at a
// fixed offset, and the rest is a matrix product. Short rows are multiplied as one, which takes a
// phase for each column.
#include "ops/conv/product.h"
#include "ops/micro/patch.h"

enum {
    MOST_PART_PIXELS = 1024,
    // Weights that are few and little used are turned once, and so held twice.
    MOST_KEPT_BYTES = 64 << 10,
    FEW_PIXELS = 256,
    MOST_SCRATCH_BYTES = 64 << 20
};

// Along an axis, tap i reads the sheets of phase i % count, from their position i / count on.
typedef struct phases {
    int count;
    int extra; // positions beyond the output's
} phases;

typedef struct conv_job {
    oc_job job;
    epilogue ending;
    const conv_params *params;
    sliding_window window; // a pointwise one is a single row
    void (*multiply)(const product *factors, const sink *into, int groups, int pixels);
    bool sums_bytes;
    bool reads_in_place;
    phases down;
    phases across;
    int terms;
    int halves; // into which a term is split
    int set_groups;
    ptrdiff_t pixel_bytes;
    ptrdiff_t sheet_bytes;
    ptrdiff_t turned_bytes; // of a group's weights
    char *turned;           // if they are kept
    int4 *group_starts;
    size_t sheets_at;
    size_t offsets_at;
    size_t weights_at;
    size_t starts_at;
    size_t sink_at;
} conv_job;

// Makes the bytes of the input what add_dots takes.
static int input_flip(const conv_params *p) {
    return (p->input.format == FORMAT_SIGNED_BYTE) != HAS_SIGNED_DOTS ? 128 : 0;
}

static int input_zero(const conv_params *p) {
    return p->input.quantised.zero_point + (HAS_SIGNED_DOTS ? -input_flip(p) : input_flip(p));
}

static int weight_flip(const conv_params *p) {
    return p->weights.format == FORMAT_SIGNED_BYTE ? 0 : 128;
}

static int weight_zero(const conv_params *p) {
    return p->weights.quantised.zero_point - weight_flip(p);
}

// The two halves of a sheet get two channels each.
static void widen_sheet(const conv_job *conv, char *sheet, ptrdiff_t bytes) {
    int zero = input_zero(conv->params);
    char *second = sheet + conv->sheet_bytes / 2;
    for (ptrdiff_t done = 0; done < bytes; done += WIDE_BYTES) {
        wide_ints pixels = (wide_ints)load_wide(sheet + done);
        store_wide(sheet + done, (wide)widen_bytes(pixels, 0, zero));
        store_wide(second + done, (wide)widen_bytes(pixels, 1, zero));
    }
}

static ptrdiff_t pitch_of(const conv_job *conv, const oc_part *part) {
    return (part->size.columns + conv->across.extra) * conv->pixel_bytes;
}

static int sheet_count(const conv_job *conv) {
    return conv->window.size[0] * conv->down.count * conv->across.count;
}

// The grid's rows run through all layers of the output, and the part lies in one.
static void fill_sheets(const conv_job *conv, const oc_part *part, const char *input,
                        char *sheets) {
    const conv_params *p = conv->params;
    const sliding_window *w = &conv->window;
    uint padding = conv->sums_bytes ? (uint8_t)input_zero(p) * 0x01010101u : 0;
    for (int sheet = 0; sheet < sheet_count(conv); sheet++) {
        int deep = sheet / conv->across.count / conv->down.count;
        int down = sheet / conv->across.count % conv->down.count;
        int across = sheet % conv->across.count;
        int z = part->row / w->output[1] * w->stride[0] - w->pad[0] + deep * w->dilation[0];
        bool is_inside = z >= 0 && z < w->input[0];
        ptrdiff_t layer =
            (ptrdiff_t)(is_inside ? z : 0) * w->input[1] * w->input[2] * oc_vector_bytes(&p->input);
        int y = part->row % w->output[1] * w->stride[1] - w->pad[1] + down * w->dilation[1];
        int x = part->column * w->stride[2] - w->pad[2] + across * w->dilation[2];
        int rows = part->size.rows + (w->size[1] - 1 - down) / conv->down.count;
        patch shape = {
            axis_of(y, w->stride[1], rows, is_inside ? w->input[1] : 0),
            axis_of(x, w->stride[2], part->size.columns + conv->across.extra, w->input[2]),
            w->input[2], pitch_of(conv, part)};
        for (ptrdiff_t group = 0; group < p->span.count; group++) {
            char *copy = sheets + (sheet * (ptrdiff_t)p->span.count + group) * conv->sheet_bytes;
            const char *plane = input + group * part->input.group_bytes + layer;
            if (conv->sums_bytes)
                copy_byte_patch(&shape, copy, plane, input_flip(p) * 0x01010101u);
            else
                decode_patch(&shape, copy, plane, decoder_of(&p->input));
            pad_patch(&shape, copy, conv->pixel_bytes, padding);
            if (DOTS_TAKE_SHORTS && conv->sums_bytes)
                widen_sheet(conv, copy, rows * shape.pitch);
        }
    }
}

static void list_offsets(const conv_job *conv, const oc_part *part, ptrdiff_t sheet_bytes,
                         int *offsets) {
    int groups = conv->params->span.count;
    int count = groups * conv->halves;
    int step = (int)(sheet_bytes / conv->halves);
    const int *size = conv->window.size;
    for (int row = 0; row < size[0] * size[1]; row++) {
        int y = row % size[1];
        int phase = row / size[1] * conv->down.count + y % conv->down.count;
        for (int x = 0; x < size[2]; x++) {
            int sheet = phase * conv->across.count + x % conv->across.count;
            ptrdiff_t start = sheet * sheet_bytes * groups +
                              y / conv->down.count * pitch_of(conv, part) +
                              x / conv->across.count * conv->pixel_bytes;
            for (int i = 0; i < count; i++)
                *offsets++ = (int)start + i * step;
        }
    }
}

// The sum of (x - a)(w - b) is that of x w, less b times that of x, less a times that of w - b.
static void start_pixels(const conv_job *conv, product *factors, int pixels, int *starts) {
    for (ptrdiff_t pixel = 0; pixel < pixels; pixel += WIDE_LANES) {
        wide_ints sums = {0};
        for (int term = 0; term < conv->terms; term++)
            sums = add_dots(
                sums, (wide_ints)load_wide(factors->input + factors->offsets[term] + 4 * pixel),
                splat_ints(0x01010101));
        store_wide(starts + pixel, (wide)(sums * -weight_zero(conv->params)));
    }
    factors->pixel_starts = starts;
}

// Turns one group's weights into what add_dots takes, and returns its start.
static int4 turn_weights(const conv_job *conv, const char *weights, char *turned) {
    const conv_params *p = conv->params;
    wide_ints flip = splat_ints((int)(weight_flip(p) * 0x01010101u));
    wide_ints sums = {0};
    ptrdiff_t bytes = conv->terms * QUAD_BYTES;
    ptrdiff_t done = 0;
    for (; done + WIDE_BYTES <= bytes; done += WIDE_BYTES) {
        wide_ints terms = transpose_bytes((wide_ints)load_wide(weights + done)) ^ flip;
        sums = add_dots(sums, splat_ints(0x01010101), terms);
        store_wide(turned + done, (wide)terms);
    }
    int4 total = {0};
    inline_for (int i = 0; i < WIDE_QUADS; i++)
        total += (int4)quad_at((wide)sums, i);
    for (; done < bytes; done += QUAD_BYTES) {
        wide_ints term = transpose_bytes((wide_ints)load_repeated(weights + done)) ^ flip;
        total += (int4)quad_at((wide)add_dots(splat_ints(0), splat_ints(0x01010101), term), 0);
        store_quad(turned + done, quad_at((wide)term, 0));
    }
    return (total - 4 * conv->terms * weight_zero(p)) * -input_zero(p);
}

// The same if DOTS_TAKE_SHORTS, into its place among the block's groups.
static void widen_weights(const conv_job *conv, const char *weights, char *widened) {
    int flip = weight_flip(conv->params) ^ 128;
    int zero = conv->params->weights.quantised.zero_point + flip;
    ptrdiff_t step = TILE_GROUPS * QUAD_BYTES;
    for (ptrdiff_t term = 0; term < conv->terms; term += WIDE_QUADS) {
        const char *source = weights + term * QUAD_BYTES;
        wide bytes = term + WIDE_QUADS <= conv->terms ? load_wide(source) : load_repeated(source);
        wide_ints turned = transpose_bytes((wide_ints)bytes) ^ (int)(flip * 0x01010101u);
        inline_for (int half = 0; half < 2; half++)
            inline_for (int i = 0; i < WIDE_QUADS; i++)
                store_quad(widened + (2 * (term + i) + half) * step,
                           quad_at((wide)widen_bytes(turned, half, zero), i));
    }
}

static void take_weights(const conv_job *conv, product *factors, stretch block, int groups_left,
                         char *scratch) {
    const tensor *stored = &conv->params->weights;
    oc_planes weights = oc_planes_of(stored, 0);
    weights.address += block.group * weights.group_bytes;
    if (stored->format == FORMAT_WORD) {
        factors->weights = weights;
        factors->ahead = weights.address + block.groups * weights.group_bytes;
        factors->ahead_bytes = weights.group_bytes * oc_min(groups_left, TILE_GROUPS);
        return;
    }
    if (conv->turned) {
        factors->weights =
            (oc_planes){conv->turned + block.group * conv->turned_bytes, conv->turned_bytes};
        for (int g = 0; g < block.groups; g++)
            factors->group_starts[g] = conv->group_starts[block.group + g];
        return;
    }
    factors->weights = (oc_planes){scratch + conv->weights_at, conv->turned_bytes};
    for (int g = 0; g < block.groups; g++) {
        const char *source = weights.address + g * weights.group_bytes;
        char *copy = factors->weights.address + g * factors->weights.group_bytes;
        if (conv->sums_bytes && DOTS_TAKE_SHORTS)
            widen_weights(conv, source, factors->weights.address + g * QUAD_BYTES);
        else if (conv->sums_bytes)
            factors->group_starts[g] = turn_weights(conv, source, copy);
        else
            decode_quads(decoder_of(stored), source, copy, 4 * conv->terms);
    }
}

static void multiply_rows(const conv_job *conv, const oc_part *part, product factors,
                          const sink *into, int groups) {
    ptrdiff_t pitch = pitch_of(conv, part);
    for (ptrdiff_t row = 0; row < part->size.rows; row++) {
        sink of_row = sink_from(*into, row * part->size.columns);
        conv->multiply(&factors, &of_row, groups, part->size.columns);
        factors.input += pitch;
        factors.ahead_bytes = 0;
        if (factors.pixel_starts)
            factors.pixel_starts += pitch / 4;
    }
}

// The groups from `first` up to `end`, which are in one set.
static void convolve_set(const conv_job *conv, const oc_part *part, int first, int end,
                         char *scratch) {
    const conv_params *p = conv->params;
    stretch block = {.group = first,
                     .pixel = part->row * conv->job.grid.columns + part->column,
                     .count = part->size.rows * part->size.columns};
    bool overruns = block.count < WIDE_QUADS || conv->multiply == multiply_pixel;
    bool is_in_place = conv->reads_in_place && (!overruns || conv->multiply == multiply_pixel);
    // Stacked sets follow each other in memory, as those of one `outer` do.
    const char *input = part->input.address + span_start(&p->span, first) * part->input.group_bytes;
    int *offsets = (int *)(scratch + conv->offsets_at);
    product factors = {.input = is_in_place ? input + block.pixel * conv->pixel_bytes
                                            : scratch + conv->sheets_at,
                       .offsets = offsets,
                       .terms = conv->terms * conv->halves,
                       .lanes = p->input.layout.channels};
    list_offsets(conv, part, is_in_place ? part->input.group_bytes : conv->sheet_bytes, offsets);
    if (!is_in_place)
        fill_sheets(conv, part, input, scratch + conv->sheets_at);
    if (!DOTS_TAKE_SHORTS && conv->sums_bytes && weight_zero(p) != 0)
        start_pixels(conv, &factors, block.count + (part->size.rows - 1) * conv->across.extra,
                     (int *)(scratch + conv->starts_at));
    for (; block.group < end; block.group += block.groups) {
        block.groups = next_block(end - block.group);
        take_weights(conv, &factors, block, end - block.group - block.groups, scratch);
        sink into = open_sink(&conv->ending, part, block, overruns, scratch + conv->sink_at);
        if (conv->across.extra > 0)
            multiply_rows(conv, part, factors, &into, block.groups);
        else
            conv->multiply(&factors, &into, block.groups, block.count);
        close_sink(&conv->ending, part, block, overruns, scratch + conv->sink_at);
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const conv_job *conv = (const conv_job *)job;
    int height = conv->window.output[1];
    oc_part layer = *part;
    for (int left = part->size.rows; left > 0;
         left -= layer.size.rows, layer.row += layer.size.rows) {
        layer.size.rows = (int)oc_min(left, height - layer.row % height);
        for (int first = part->group, last = first + part->size.groups, end; first < last;
             first = end) {
            end = (int)oc_min(last, (int64_t)(first / conv->set_groups + 1) * conv->set_groups);
            convolve_set(conv, &layer, first, end, scratch);
        }
    }
}

static void plan_parts(conv_job *conv) {
    oc_job *job = &conv->job;
    const sliding_window *w = &conv->window;
    const conv_params *p = conv->params;
    int64_t sheets = (int64_t)sheet_count(conv) * p->span.count;
    int64_t pixel_bytes = sheets * conv->pixel_bytes * conv->halves;
    int64_t weight_bytes = conv->pixel_bytes * 4 * conv->terms * conv->set_groups;
    // Small weights are cheap to go through again, so the input can stay in the first cache.
    int64_t room = weight_bytes <= NEAR_BYTES ? 2 * NEAR_BYTES : FAR_BYTES;
    int64_t pixels = oc_clamp(room / pixel_bytes, (int64_t)4 * TILE_PIXELS, MOST_PART_PIXELS);
    if (conv->down.extra > 0 && pixel_bytes * w->output[2] * 4 <= FAR_BYTES)
        pixels = oc_max(pixels, (int64_t)w->output[2] * 2 * conv->down.extra);
    limit_pixels(job, pixels);
    job->multiple = (oc_extent){TILE_GROUPS, 1, TILE_PIXELS};
    job->is_costly_to_cut = weight_bytes > NEAR_BYTES;
    job->shares_groups =
        p->span.sets > 1 || 4 * job->grid.groups > job->grid.rows * job->grid.columns;
    int most = job->most.rows * job->most.columns;
    int64_t copied =
        (int64_t)(job->most.rows + conv->down.extra) * (job->most.columns + conv->across.extra);
    // An odd number of lines keeps the sheets from meeting in one set of the cache.
    conv->sheet_bytes =
        conv->halves * ((ptrdiff_t)oc_whole_lines(copied * conv->pixel_bytes) | OC_CACHE_LINE);
    conv->turned_bytes = (ptrdiff_t)oc_whole_lines(conv->pixel_bytes * 4 * conv->halves *
                                                   round_up(conv->terms, WIDE_QUADS));
    conv->sheets_at = oc_reserve_scratch(job, sheets * conv->sheet_bytes);
    conv->offsets_at = oc_reserve_scratch(job, sizeof(int) * conv->terms * conv->halves);
    conv->starts_at = oc_reserve_scratch(job, copied * sizeof(int));
    conv->sink_at = oc_reserve_scratch(job, sink_bytes(TILE_GROUPS, most));
    if (p->weights.format != FORMAT_WORD)
        conv->weights_at = oc_reserve_scratch(job, TILE_GROUPS * conv->turned_bytes);
}

static void keep_turned_weights(conv_job *conv, oc_scope *scope) {
    oc_planes weights = oc_planes_of(&conv->params->weights, 0);
    int groups = conv->job.grid.groups;
    conv->turned = oc_allocate(scope, groups, conv->turned_bytes);
    conv->group_starts = OC_NEW(scope, int4, groups);
    for (int g = 0; g < groups; g++)
        conv->group_starts[g] = turn_weights(conv, weights.address + g * weights.group_bytes,
                                             conv->turned + g * conv->turned_bytes);
}

static phases phases_of(const sliding_window *w, int axis, bool shares_sheets) {
    int count = shares_sheets && w->dilation[axis] == 1
                    ? (int)oc_min(w->stride[axis], w->size[axis])
                    : w->size[axis];
    return (phases){count, (w->size[axis] - 1) / count};
}

// Whether what a row's last tile wastes is less than the copies that it saves.
static bool has_long_rows(const sliding_window *w, int groups) {
    int columns = w->output[2];
    int wasted = round_up(columns, WIDE_QUADS) - columns + (columns % TILE_PIXELS ? WIDE_QUADS : 0);
    return columns >= TILE_PIXELS && (int64_t)wasted * w->size[1] * groups <= columns;
}

oc_job *prepare_job(const oc_job_request *request) {
    const conv_params *p = request->call->params;
    const tensor *output = &request->call->launch.output;
    sliding_window w = p->window;
    if (has_halves(request->call) ||
        (p->span.sets > 1 && (p->span.set_inputs % 4 || p->span.set_outputs % 4)))
        return NULL;
    oc_job *winograd = request->is_plain || !is_flat(&w) ? NULL : prepare_winograd(request);
    if (winograd)
        return winograd;
    bool is_pointwise = true;
    for (int axis = 0; axis < 3; axis++)
        is_pointwise &= w.size[axis] == 1 && w.stride[axis] == 1 && w.pad[axis] == 0 &&
                        w.input[axis] == w.output[axis];
    if (is_pointwise) {
        w.input[0] = w.output[0] = w.input[1] = w.output[1] = 1;
        w.input[2] = w.output[2] = output->layout.inner;
    }
    conv_job *conv = OC_NEW(request->scope, conv_job, 1);
    conv->params = p;
    conv->window = w;
    conv->sums_bytes = p->input.quantised.scale == 1 && p->weights.quantised.scale == 1;
    conv->multiply = conv->sums_bytes            ? multiply_bytes
                     : output->layout.inner == 1 ? multiply_pixel
                                                 : multiply_floats;
    conv->pixel_bytes = conv->sums_bytes ? 4 : QUAD_BYTES;
    conv->halves = DOTS_TAKE_SHORTS && conv->sums_bytes ? 2 : 1;
    conv->terms = w.size[0] * w.size[1] * w.size[2] * p->span.count;
    conv->set_groups = (p->span.set_outputs + 3) / 4;
    conv->down = phases_of(&w, 1, true);
    conv->across = phases_of(&w, 2, has_long_rows(&w, conv->set_groups));
    conv->reads_in_place = is_pointwise && p->input.format == FORMAT_WORD &&
                           conv->set_groups <= 8 * TILE_GROUPS &&
                           QUAD_BYTES * p->span.count * output->layout.inner < INT32_MAX;
    conv->job = (oc_job){.method = conv->sums_bytes ? "8-bit product" : "product",
                         .run = run,
                         .outers = output->layout.outer,
                         .grid = {groups_of(output), w.output[0] * w.output[1], w.output[2]},
                         .cycles = oc_layout_vectors(output->layout) *
                                   (conv->terms * conv->pixel_bytes / 8 + 4) / WIDE_QUADS,
                         .is_over_pixels = true,
                         .reach = is_flat(&w) ? reach_of(&w) : (oc_reach){0}};
    if (conv->multiply == multiply_pixel) // it waits for its weights
        conv->job.cycles *= WIDE_QUADS;
    conv->job.reach.is_pointwise = is_pointwise;
    prepare_epilogue(request, &conv->ending);
    plan_parts(conv);
    if (conv->sums_bytes && !DOTS_TAKE_SHORTS && !request->is_plain && request->settled >> 2 & 1 &&
        output->layout.inner <= FEW_PIXELS &&
        conv->turned_bytes <= MOST_KEPT_BYTES / groups_of(output))
        keep_turned_weights(conv, request->scope);
    return conv->job.scratch_bytes <= MOST_SCRATCH_BYTES ? &conv->job : NULL;
}
