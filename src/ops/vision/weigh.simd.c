#include "ops/vision/weigh.micro.h"

enum {
    USUAL_SPAN = 384 // samples; their lines stay in the first cache
};

INLINED wide add_term(wide sum, wide term, const int *weight, bool is_fixed) {
    if (is_fixed)
        return (wide)((wide_bits)sum + (wide_bits)term * (uint)*weight);
    return sum + term * from_bits((uint)*weight);
}

// Sums one row, into every WIDE_LANES-th register of `lines`. The flags are best constants.
INLINED void sum_down(const weighing *own, const uint8_t *const *rows, int count,
                      const int *weights, int length, wide *lines, bool has_bytes, bool is_fixed) {
    int shift = own->column_shift;
    bool is_float = !has_bytes && own->reader->coding.is_float;
    for (ptrdiff_t x = 0; x < length; x += STRIP) {
        wide sums[4];
        inline_for (int i = 0; i < 4; i++)
            sums[i] = (wide)splat_ints(is_fixed ? 1 << (shift - 1) : 0);
        for (int tap = 0; tap < count; tap++) {
            if (is_float && weights[tap] == 0)
                continue;
            inline_for (ptrdiff_t i = 0; i < 4; i++) {
                ptrdiff_t at = x + i * WIDE_LANES;
                wide_ints term =
                    has_bytes ? load_pixels(rows[tap] + at, 1) : load_ints(rows[tap] + 4 * at);
                if (has_bytes && is_fixed)
                    sums[i] =
                        (wide)((wide_ints)sums[i] + multiply_small(term, splat_ints(weights[tap])));
                else
                    sums[i] =
                        add_term(sums[i], is_fixed || is_float ? (wide)term : ints_to_floats(term),
                                 weights + tap, is_fixed);
            }
        }
        inline_for (ptrdiff_t i = 0; i < 4; i++)
            lines[x + i * WIDE_LANES] = is_fixed ? (wide)((wide_ints)sums[i] >> shift) : sums[i];
    }
}

INLINED void copy_units(const uint8_t *row, const int *starts, int count, uint8_t *units,
                        ptrdiff_t unit) {
#pragma GCC unroll 4
    for (int x = 0; x < count; x++)
        memcpy(units + x * unit, row + starts[x], unit);
}

static size_t unit_row_bytes(const weighing *own) {
    return round_up((int64_t)own->chunk_pixels * own->unit, STRIP);
}

// Fills `rows` with where the taps of each row of the band begin.
static void find_rows(const weighing *own, const source_rows *source, const oc_part *band, int x,
                      int count, const uint8_t **rows, uint8_t *units) {
    const axis_taps *taps = &own->reader->rows;
    ptrdiff_t skipped =
        (ptrdiff_t)own->spans[2 * (ptrdiff_t)(x / own->chunk_pixels)] * sample_bytes(own->input);
    for (int y = band->row; y < band->row + band->size.rows; y++) {
        int top = max(*tap_entry(own->table, taps, y), 0);
        for (int tap = 0; tap < taps->count; tap++, units += unit_row_bytes(own)) {
            const uint8_t *row = source_row(source, top + tap);
            *rows++ = own->unit ? units : row + skipped;
            if (own->unit == 2)
                copy_units(row, own->starts + x, count, units, 2);
            else if (own->unit == 4)
                copy_units(row, own->starts + x, count, units, 4);
            else if (own->unit == 8)
                copy_units(row, own->starts + x, count, units, 8);
            else if (own->unit == 16)
                copy_units(row, own->starts + x, count, units, 16);
        }
    }
}

static __attribute__((noinline)) void transpose_all(wide *values, int count) {
    for (int i = 0; i < count; i += WIDE_LANES)
        transpose_lanes(values + i, values + i);
}

static void sum_rows(const weighing *own, const oc_part *band, const uint8_t *const *rows,
                     int length, wide *lines) {
    int count = own->reader->rows.count;
    bool has_bytes = own->input->format != FORMAT_WORD;
    for (int row = 0; row < band->size.rows; row++, rows += count) {
        const int *weights =
            tap_entry(own->table, &own->reader->rows, band->row + row) + FIRST_WEIGHT;
        if (has_bytes && own->column_shift && count == 2)
            sum_down(own, rows, 2, (int[]){weights[0], weights[1]}, length, lines + row, true,
                     true);
        else if (has_bytes && own->column_shift)
            sum_down(own, rows, count, weights, length, lines + row, true, true);
        else if (has_bytes)
            sum_down(own, rows, count, weights, length, lines + row, true, false);
        else
            sum_down(own, rows, count, weights, length, lines + row, false, own->column_shift);
    }
    transpose_all(lines, length);
}

// It sums `most` channels, which is a constant, and may be more than there are.
INLINED void sum_across(const weighing *own, int first, int count, const wide *lines, wide *sums,
                        int taps, int most, bool is_fixed) {
    const axis_taps *columns = &own->reader->columns;
    const int *weights = tap_entry(own->table, columns, first) + FIRST_WEIGHT;
    ptrdiff_t entry_words = 4 * (ptrdiff_t)columns->entry_vectors;
    ptrdiff_t channels = most == 1 ? 1 : own->reader->coding.channels;
    ptrdiff_t lanes = own->lanes;
    const int *places = own->places + first;
    for (int x = 0; x < count; x++, weights += entry_words, sums += lanes) {
        const wide *terms = lines + places[x];
        wide totals[4] = {0};
        for (int tap = 0; tap < taps; tap++, terms += channels)
            if (is_fixed || weights[tap] != 0)
                inline_for (int i = 0; i < most; i++)
                    totals[i] = add_term(totals[i], terms[i], weights + tap, is_fixed);
        inline_for (int i = 0; i < most; i++)
            sums[i] = totals[i];
    }
}

static void sum_columns(const weighing *own, int first, int count, const wide *lines, wide *sums) {
    int taps = own->reader->columns.count;
    int channels = own->reader->coding.channels;
    if (!own->column_shift && channels == 1)
        sum_across(own, first, count, lines, sums, taps, 1, false);
    else if (!own->column_shift)
        sum_across(own, first, count, lines, sums, taps, 4, false);
    else if (channels == 1 && taps == 2)
        sum_across(own, first, count, lines, sums, 2, 1, true);
    else if (channels == 1 && taps == 4)
        sum_across(own, first, count, lines, sums, 4, 1, true);
    else if (channels == 1)
        sum_across(own, first, count, lines, sums, taps, 1, true);
    else if (taps == 2)
        sum_across(own, first, count, lines, sums, 2, 4, true);
    else
        sum_across(own, first, count, lines, sums, taps, 4, true);
}

void weigh_part(const weighing *own, const oc_part *part, char *scratch, sum_taker *take) {
    source_rows source = open_source(own->input, row_stride(own->input), scratch + own->tail_at);
    const uint8_t **rows = (const uint8_t **)(scratch + own->rows_at);
    wide *lines = (wide *)(scratch + own->lines_at);
    wide *sums = (wide *)(scratch + own->sums_at);
    oc_part band = *part;
    for (; band.row < part->row + part->size.rows; band.row += WIDE_LANES) {
        band.size.rows = min(part->row + part->size.rows - band.row, (int)WIDE_LANES);
        wide_ints is_filled = splat_ints(-1);
        for (int row = 0; row < band.size.rows; row++)
            is_filled[row] = -(*tap_entry(own->table, &own->reader->rows, band.row + row) < 0);
        const int *span = own->spans;
        for (int x = 0; x < own->width; x += own->chunk_pixels, span += 2) {
            int count = min(own->chunk_pixels, own->width - x);
            if (span[1] > 0 && any_lane(~is_filled)) {
                find_rows(own, &source, &band, x, count, rows, (uint8_t *)scratch + own->units_at);
                sum_rows(own, &band, rows, span[1], lines);
                sum_columns(own, x, count, lines, sums);
            }
            take(own, &band, x, count, sums, is_filled);
        }
    }
}

void finish_sums(const weighing *own, const oc_part *band, int first, int count, wide *sums) {
    const tensor *output = &own->job.call->launch.output;
    bool has_rows = output->layout.inner == 1;
    transpose_all(sums, count);
    for (int row = 0; row < band->size.rows; row++) {
        wide values[MOST_CHUNK_SAMPLES / WIDE_LANES];
        for (int i = 0; i < count; i += WIDE_LANES)
            values[i / WIDE_LANES] = sums[i + row];
        int y = band->row + row;
        oc_part place = {.outer = has_rows ? y : 0};
        place.output = oc_planes_of(output, place.outer);
        finish_run(&own->ending, &place, has_rows ? first / 4 : 0,
                   has_rows ? 0 : y * own->width + first / 4, (count + 3) / 4, WORD_DECODER,
                   (const char *)values);
    }
}

// Gives the longest span.
static int place_columns(oc_scope *scope, weighing *own) {
    const axis_taps *taps = &own->reader->columns;
    int channels = own->reader->coding.channels;
    own->places = OC_NEW(scope, int, own->width);
    int *span = own->spans = OC_NEW(scope, int, 2 * oc_divide_up(own->width, own->chunk_pixels));
    int longest = 0;
    for (int first = 0; first < own->width; first += own->chunk_pixels, span += 2) {
        int end = min(first + own->chunk_pixels, own->width);
        int highest = -1;
        span[0] = own->input->layout.channels;
        for (int x = first; x < end; x++) {
            span[0] = is_filled_column(own, x) ? span[0] : min(span[0], own->starts[x]);
            highest = is_filled_column(own, x) ? highest : max(highest, own->starts[x]);
        }
        span[1] = highest < 0 ? 0
                  : own->unit ? (end - first) * own->unit
                              : highest + taps->count * channels - span[0];
        for (int x = first; x < end; x++)
            own->places[x] = own->unit ? (x - first) * own->unit : max(own->starts[x] - span[0], 0);
        longest = max(longest, span[1]);
    }
    return longest;
}

static void choose_chunks(oc_scope *scope, weighing *own) {
    int channels = own->reader->coding.channels;
    int step = 1; // the most samples between columns
    own->starts = OC_NEW(scope, int, own->width);
    for (int x = 0; x < own->width; x++) {
        own->starts[x] = max(*tap_entry(own->table, &own->reader->columns, x), 0) * channels;
        if (x > 0 && !is_filled_column(own, x - 1))
            step = max(step, own->starts[x] - own->starts[x - 1]);
    }
    int unit = 2;
    while (unit < own->reader->columns.count * channels)
        unit *= 2;
    if (own->input->format != FORMAT_WORD && unit <= QUAD_BYTES && step > unit + WIDE_QUADS)
        step = own->unit = unit;
    int pixels = (int)oc_clamp(USUAL_SPAN / step, 4, MOST_CHUNK_SAMPLES / own->lanes);
    int whole = own->lanes % 2 ? STRIP : STRIP / own->lanes; // fills whole words of all lanes
    own->chunk_pixels = 2 * pixels >= whole ? max(pixels / whole, 1) * whole : pixels / 4 * 4;
}

weighing *prepare_weighing(const oc_job_request *request, oc_run_function *run,
                           const tap_reader *reader, int width, int height, int lanes,
                           int column_shift) {
    const tensor *inputs = request->call->params;
    if (!is_settled(request, 2) || reader->coding.channels == 0 || has_halves(request->call))
        return NULL;
    weighing *own = OC_NEW(request->scope, weighing, 1);
    *own = (weighing){.input = inputs,
                      .reader = reader,
                      .table = inputs[1].memory.address,
                      .width = width,
                      .lanes = lanes,
                      .column_shift = column_shift};
    prepare_epilogue(request, &own->ending);
    choose_chunks(request->scope, own);
    int longest = place_columns(request->scope, own);
    int64_t summed = longest * oc_divide_up(width, own->chunk_pixels);
    oc_job *job = &own->job;
    *job = row_job(
        request, run, height,
        (summed * (4 + reader->rows.count) + (int64_t)width * lanes * (2 + reader->columns.count)) /
            WIDE_LANES);
    job->method = "bands";
    job->multiple.rows = WIDE_LANES;
    size_t rows = (size_t)WIDE_LANES * reader->rows.count;
    own->tail_at = oc_reserve_scratch(job, spare_bytes(row_stride(inputs)));
    own->units_at = oc_reserve_scratch(job, rows * unit_row_bytes(own) + OVERRUN);
    own->rows_at = oc_reserve_scratch(job, rows * sizeof(uint8_t *));
    own->lines_at = oc_reserve_scratch(job, (round_up(longest, STRIP) + 4) * sizeof(wide));
    own->sums_at = oc_reserve_scratch(job, (MOST_CHUNK_SAMPLES + 4) * sizeof(wide));
    return own;
}
