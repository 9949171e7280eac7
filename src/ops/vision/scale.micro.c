#include "ops/vision/weigh.micro.h"

enum {
    FIXED_STAGES = 3 // with which the lowering makes a level of a sum
};

static bool gives_levels(const oc_kernel_call *call) {
    return ((const scale_params *)call->params)->method == SCALE_FIXED &&
           call->launch.output.format == FORMAT_UNSIGNED_BYTE &&
           call->launch.stage_count == FIXED_STAGES;
}

// ---- Weighted sums

// Four samples make a word, so there is a quarter as much to transpose.
static void store_levels(const weighing *own, const oc_part *band, int first, int count,
                         const wide *sums, int half) {
    const tensor *output = &own->job.call->launch.output;
    ptrdiff_t stride = row_stride(output);
    uint8_t *target = byte_row(output, band->row) + first;
    for (int done = 0; done < count; done += STRIP) {
        wide words[WIDE_LANES];
        for (int i = 0; i < WIDE_LANES; i++) {
            wide_ints levels[4];
            inline_for (int k = 0; k < 4; k++)
                levels[k] = (wide_ints)((wide_bits)sums[done + 4 * i + k] + (uint)half) >>
                            (WEIGHT_BITS + FRACTION_BITS);
            words[i] = (wide)pack_bytes(levels[0], levels[1], levels[2], levels[3]);
        }
        transpose_lanes(words, words);
        for (int row = 0, rows = band->size.rows; row < rows; row++)
            store_at_most(target + row * stride + done, (wide_ints)words[row],
                          stride - first - done);
    }
    for (int row = 0; first + count == output->layout.channels && row < band->size.rows; row++)
        clear_row_end(output, band->row + row);
}

static void take_sums(const weighing *own, const oc_part *band, int first, int count, wide *sums,
                      wide_ints is_filled) {
    const scale_params *p = own->job.call->params;
    for (int x = 0; p->fills && x < count; x++) {
        wide_ints takes_fill = is_filled | -is_filled_column(own, first + x);
        for (int i = x * p->channels; any_lane(takes_fill) && i < (x + 1) * p->channels; i++)
            sums[i] = select_wide(
                takes_fill, (wide)splat_ints((int)p->fill[i - x * p->channels] - p->half), sums[i]);
    }
    first *= p->channels;
    count *= p->channels;
    if (gives_levels(own->job.call)) {
        store_levels(own, band, first, count, sums, p->half);
        return;
    }
    for (int i = 0; p->half && i < count; i++)
        sums[i] = (wide)((wide_bits)sums[i] + (uint)p->half);
    finish_sums(own, band, first, count, sums);
}

static void run_sums(const oc_job *job, const oc_part *part, char *scratch) {
    weigh_part((const weighing *)job, part, scratch, take_sums);
}

// ---- Halving, where each level is the rounded mean of four

static bool halves(const scale_params *p, const axis_taps *taps, int size) {
    bool is_even = taps->count == 2;
    for (int i = 0; i < size && is_even; i++) {
        const int *entry = tap_entry(p->table.memory.address, taps, i);
        is_even = entry[0] == 2 * i && entry[FIRST_WEIGHT] == entry[FIRST_WEIGHT + 1];
    }
    return is_even;
}

// `channels` is a constant. Even and odd bytes are summed apart, in 16 bits.
INLINED void halve_row(const uint8_t *const rows[2], uint8_t *target, ptrdiff_t length,
                       ptrdiff_t channels) {
    ptrdiff_t step = (channels == 1 ? 2 : channels) * WIDE_LANES;
    for (ptrdiff_t x = 0; x < length; x += step) {
        wide_shorts even = (wide_shorts){0} + 2;
        wide_shorts odd = channels == 1 ? (wide_shorts){0} : even;
        inline_for (int j = 0; j < 2; j++) {
            wide_ints a = load_pixels(rows[j] + 2 * x, channels == 1 ? 4 : (int)channels);
            wide_ints b = channels == 1 ? a : load_pixels(rows[j] + 2 * x + step, (int)channels);
            wide_shorts left = (wide_shorts)(channels == 1 ? a : SHUFFLE(a, b, EVEN_LANES));
            wide_shorts right =
                channels == 1 ? (wide_shorts){0} : (wide_shorts)SHUFFLE(a, b, ODD_LANES);
            even += (left & 255) + (right & 255);
            odd += (left >> 8) + (right >> 8);
        }
        wide_ints means = (wide_ints)((even + odd) >> 2);
        if (channels == 1)
            store_pixels(target + x, means | means >> 8, 2);
        else
            store_pixels(target + x, (wide_ints)(even >> 2 | odd >> 2 << 8), (int)channels);
    }
}

static void run_halving(const oc_job *job, const oc_part *part, char *scratch) {
    const scale_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->input, row_stride(&p->input), scratch);
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        const uint8_t *rows[] = {source_row(&source, 2 * y), source_row(&source, 2 * y + 1)};
        uint8_t *target = open_row(output, part, y, scratch + spare_bytes(source.stride));
        if (p->channels == 1)
            halve_row(rows, target, output->layout.channels, 1);
        else if (p->channels == 3)
            halve_row(rows, target, output->layout.channels, 3);
        else
            halve_row(rows, target, output->layout.channels, 4);
        close_row(output, y, target);
    }
}

// ---- Picks

// A row is made of pieces of `pixels`, each from 16 bytes of the source.
typedef struct picking {
    oc_job job;
    int width; // of the output
    int pixel_bytes;
    int pixels;
    int *offsets;       // null if the columns are known only in the run
    quad_bytes *orders; // null if the bytes stay in order
    size_t spare_at;
    size_t offsets_at;
} picking;

static int picked(const scale_params *p, bool is_column, int position) {
    return *tap_entry(p->table.memory.address, is_column ? &p->reader.columns : &p->reader.rows,
                      position);
}

static int picked_within(const scale_params *p, bool is_column, int position) {
    return (int)oc_clamp(picked(p, is_column, position), 0, (is_column ? p->width : p->height) - 1);
}

// Whether each piece of that many pixels comes from 16 bytes. Sets where those begin.
static bool place_pieces(const picking *own, const scale_params *p, int pixels, int *offsets) {
    for (int first = 0; first < own->width; first += pixels) {
        int ends[] = {picked_within(p, true, first), picked_within(p, true, first)};
        for (int x = first + 1; x < min(first + pixels, own->width); x++) {
            ends[0] = min(ends[0], picked_within(p, true, x));
            ends[1] = max(ends[1], picked_within(p, true, x));
        }
        if ((ends[1] - ends[0] + 1) * own->pixel_bytes > QUAD_BYTES)
            return false;
        *offsets++ = ends[0] * own->pixel_bytes;
    }
    return true;
}

static void plan_pieces(oc_scope *scope, picking *own, const scale_params *p) {
    int bytes = own->pixel_bytes;
    own->offsets = OC_NEW(scope, int, own->width);
    own->pixels = HAS_BYTE_PICKS ? QUAD_BYTES / bytes : 1;
    while (!place_pieces(own, p, own->pixels, own->offsets))
        own->pixels--;
    if (own->pixels > 1)
        own->orders = OC_NEW(scope, quad_bytes, oc_divide_up(own->width, own->pixels));
    for (int i = 0; own->orders && i < own->width * bytes; i++) {
        int piece = i / bytes / own->pixels;
        own->orders[piece][i % (bytes * own->pixels)] =
            (uint8_t)(picked_within(p, true, i / bytes) * bytes + i % bytes - own->offsets[piece]);
    }
}

static void pick_row(const picking *own, const int *offsets, const uint8_t *source,
                     uint8_t *target) {
    const quad_bytes *orders = own->orders;
    ptrdiff_t step = (ptrdiff_t)own->pixels * own->pixel_bytes;
    int count = (int)oc_divide_up(own->width, own->pixels);
    if (orders) {
#pragma GCC unroll 2
        for (int i = 0; i < count; i++)
            store_quad(
                target + i * step,
                (float4)pick_quad_bytes((quad_bytes)load_quad(source + offsets[i]), orders[i]));
    } else if (step <= 4) {
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            memcpy(target + i * step, source + offsets[i], 4);
    } else {
        for (int i = 0; i < count; i++)
            memcpy(target + i * step, source + offsets[i], QUAD_BYTES);
    }
}

#define REVERSED(i) (WIDE_LANES - 1 - (i))
// For a row of at least STRIP pixels, of 1, 3 or 4 bytes. The last register overlaps.
static void mirror_row(const picking *own, const uint8_t *source, uint8_t *target) {
    ptrdiff_t bytes = own->pixel_bytes;
    ptrdiff_t step = bytes == 3 ? 3 * WIDE_LANES : WIDE_BYTES;
    ptrdiff_t last = own->width * bytes - step;
    for (ptrdiff_t next = 0; next < last + step; next += step) {
        ptrdiff_t x = next < last ? next : last;
        wide_ints pixels = load_pixels(source + last - x, bytes == 3 ? 3 : 4);
        pixels = SHUFFLE(pixels, pixels, REVERSED);
        if (bytes == 1)
            pixels =
                pick_bytes(pixels, EACH_QUAD(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
        store_pixels(target + x, pixels, bytes == 3 ? 3 : 4);
    }
}

// Whether the columns are neighbours, in that direction.
static bool is_run_of(const picking *own, const scale_params *p, int step) {
    int start = picked(p, true, 0);
    int end = start + step * (own->width - 1);
    int differs = start < 0 || start >= p->width || end < 0 || end >= p->width;
    for (int x = 0; x < own->width && !differs; x++)
        differs = picked(p, true, x) != start + step * x;
    return !differs;
}

static void fill_pixels(const picking *own, const scale_params *p, uint8_t *row, int first,
                        int end) {
    ptrdiff_t bytes = own->pixel_bytes;
    row += first * bytes;
    for (ptrdiff_t i = 0; i < p->channels && first < end; i++)
        if (bytes == p->channels)
            row[i] = (uint8_t)p->fill[i];
        else
            memcpy(row + 4 * i, &p->fill[i], 4);
    for (ptrdiff_t done = bytes, all = (end - first) * bytes; done < all; done *= 2)
        memcpy(row + done, row, oc_min(done, all - done));
}

static void run_picks(const oc_job *job, const oc_part *part, char *scratch) {
    const picking *own = (const picking *)job;
    const scale_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->input, row_stride(&p->input), scratch);
    int first = 0; // fills lie before these columns and after them
    int end = own->width;
    while (p->fills && first < end && picked(p, true, first) < 0)
        first++;
    while (p->fills && first < end && picked(p, true, end - 1) < 0)
        end--;
    bool is_run = is_run_of(own, p, 1);
    bool is_mirror = own->width >= STRIP && own->pixel_bytes <= 4 && own->pixel_bytes != 2 &&
                     is_run_of(own, p, -1);
    ptrdiff_t start = (ptrdiff_t)picked(p, true, is_mirror ? own->width - 1 : 0) * own->pixel_bytes;
    int *offsets = own->offsets ? own->offsets : (int *)(scratch + own->offsets_at);
    if (!own->offsets && !is_run)
        place_pieces(own, p, 1, offsets);
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        const uint8_t *row = source_row(&source, picked_within(p, false, y));
        bool repeats = y > part->row && picked(p, false, y) == picked(p, false, y - 1);
        uint8_t *target = open_row(output, part, y, scratch + own->spare_at);
        if (repeats) {
            memcpy(target, byte_row(output, y - 1), row_stride(output));
        } else if (p->fills && picked(p, false, y) < 0) {
            fill_pixels(own, p, target, 0, own->width);
        } else if (is_run) {
            memcpy(target, row + start, (size_t)own->width * own->pixel_bytes);
        } else if (is_mirror) {
            mirror_row(own, row + start, target);
        } else {
            pick_row(own, offsets, row, target);
            fill_pixels(own, p, target, 0, first);
            fill_pixels(own, p, target, end, own->width);
        }
        close_row(output, y, target);
    }
}

// ---- Right angles. A square of pixels is transposed in registers; `bytes` is a constant.

INLINED void turn_band(const scale_params *p, const tensor *output, const source_rows *source,
                       int top, int count, int bytes) {
    int left = min(picked_within(p, true, top), picked_within(p, true, top + count - 1));
    bool is_reversed = picked_within(p, true, top) != left;
    ptrdiff_t stride = row_stride(output);
    uint8_t *target = byte_row(output, is_reversed ? top + count - 1 : top);
    int height = p->height;
    bool runs_up = picked_within(p, false, 0) != 0;
    for (int x = 0; x < height; x += WIDE_LANES) {
        wide square[WIDE_LANES];
        for (int i = 0; i < WIDE_LANES; i++) {
            int y = min(x + i, height - 1);
            square[i] = (wide)load_pixels(
                source_row(source, runs_up ? height - 1 - y : y) + (ptrdiff_t)left * bytes, bytes);
        }
        transpose_lanes(square, square);
        ptrdiff_t room = stride - (ptrdiff_t)x * bytes;
        for (int i = 0; i < count; i++) {
            uint8_t *place = target + (is_reversed ? -i : i) * stride + (ptrdiff_t)x * bytes;
            uint8_t spare[WIDE_BYTES];
            bool fits = room >= (bytes == 1 ? WIDE_LANES : WIDE_BYTES);
            store_pixels(fits ? place : spare, (wide_ints)square[i], bytes);
            if (!fits)
                memcpy(place, spare, room);
        }
    }
}

static void run_turn(const oc_job *job, const oc_part *part, char *scratch) {
    const scale_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->input, row_stride(&p->input), scratch);
    int bytes = ((const picking *)job)->pixel_bytes;
    int end = part->row + part->size.rows;
    for (int top = part->row; top < end; top += WIDE_LANES) {
        int count = min(end - top, (int)WIDE_LANES);
        if (bytes == 1)
            turn_band(p, output, &source, top, count, 1);
        else if (bytes == 3)
            turn_band(p, output, &source, top, count, 3);
        else
            turn_band(p, output, &source, top, count, 4);
        for (int y = top; y < top + count; y++)
            clear_row_end(output, y);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const scale_params *p = request->call->params;
    const tensor *output = &request->call->launch.output;
    int width = output->layout.channels / p->channels;
    int height = output->layout.outer;
    if (gives_levels(request->call) && sample_bytes(&p->input) == 1 && !p->reader.gives_colour &&
        p->channels != 2 && is_settled(request, 2) && halves(p, &p->reader.columns, width) &&
        halves(p, &p->reader.rows, height)) {
        oc_job job = row_job(request, run_halving, height, row_stride(output) / 4);
        oc_reserve_scratch(&job, 2 * spare_bytes(row_stride(&p->input)));
        return oc_copy(request->scope, &job, sizeof job);
    }
    if (p->method != SCALE_PICKS)
        return (oc_job *)prepare_weighing(request, run_sums, &p->reader, width, height, p->channels,
                                          p->column_shift);
    int bytes = p->channels * sample_bytes(output);
    if (p->reader.gives_colour || request->call->launch.stage_count || has_halves(request->call) ||
        (p->transposes && (bytes == 2 || bytes > 4)))
        return NULL;
    picking *own = OC_NEW(request->scope, picking, 1);
    *own = (picking){.job = row_job(request, p->transposes ? run_turn : run_picks, height,
                                    row_stride(output) / 4),
                     .width = width,
                     .pixel_bytes = bytes,
                     .pixels = 1};
    own->job.multiple.rows = p->transposes ? WIDE_LANES : 1;
    oc_reserve_scratch(&own->job, spare_bytes(row_stride(&p->input)));
    own->spare_at = oc_reserve_scratch(&own->job, spare_bytes(row_stride(output)));
    own->offsets_at = oc_reserve_scratch(&own->job, width * sizeof(int));
    if (is_settled(request, 2) && !p->transposes)
        plan_pieces(request->scope, own, p);
    return &own->job;
}
