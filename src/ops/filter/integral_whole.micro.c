// An integral in one pass: each row of the result is the one before it, and the sums along a row of
// the image. A thread that starts further down first sums the columns above it.
#include "ops/filter/integral.kernel.h"
#include "ops/vision/rows.micro.h"

// Sets a row's terms, or adds them to those that are there.
static void take_terms(const integral_whole_params *p, const uint8_t *row, uint *line, bool adds) {
    const integral_terms terms = p->terms;
    bool has_bytes = sample_bytes(&p->image) == 1;
    for (ptrdiff_t x = 0, length = p->image.layout.channels; x < length; x += WIDE_LANES) {
        wide_bits values =
            (wide_bits)(has_bytes ? load_pixels(row + x, 1) : load_ints(row + 4 * x));
        if (terms.squares)
            values = terms.is_float ? (wide_bits)((wide)values * (wide)values) : values * values;
        if (terms.mask)
            values = values >> terms.shift & terms.mask;
        store_ints(line + x, (wide_ints)(adds ? values + (wide_bits)load_ints(line + x) : values));
    }
}

INLINED wide add_sums_of(bool is_float, wide a, wide b) {
    return is_float ? a + b : (wide)((wide_bits)a + (wide_bits)b);
}

// In a lane's place, the one that is BY_n lower, or the last one of its channel.
#define LOWER_BY(by, i) ((i) < (by) ? WIDE_LANES + (i) : (i) - (by))
#define BY_1(i) LOWER_BY(1, i)
#define BY_2(i) LOWER_BY(2, i)
#define BY_3(i) LOWER_BY(3, i)
#define BY_4(i) LOWER_BY(4, i)
#define BY_6(i) LOWER_BY(6, i)
#define BY_8(i) LOWER_BY(8, i)
#define BY_12(i) LOWER_BY(12, i)
#define LAST_OF_1(i) (WIDE_LANES - 1)
#define LAST_OF_2(i) (WIDE_LANES - 2 + (i) % 2)
#define LAST_OF_3(i) (WIDE_LANES - 3 + (i) % 3)
#define LAST_OF_4(i) (WIDE_LANES - 4 + (i) % 4)

INLINED wide raise_lanes(wide value, int by) {
    wide zero = {0};
    return by == 1   ? SHUFFLE(value, zero, BY_1)
           : by == 2 ? SHUFFLE(value, zero, BY_2)
           : by == 3 ? SHUFFLE(value, zero, BY_3)
           : by == 4 ? SHUFFLE(value, zero, BY_4)
           : by == 6 ? SHUFFLE(value, zero, BY_6)
           : by == 8 ? SHUFFLE(value, zero, BY_8)
                     : SHUFFLE(value, zero, BY_12);
}

INLINED wide last_pixel(wide value, int channels) {
    return channels == 1   ? SHUFFLE(value, value, LAST_OF_1)
           : channels == 2 ? SHUFFLE(value, value, LAST_OF_2)
           : channels == 3 ? SHUFFLE(value, value, LAST_OF_3)
                           : SHUFFLE(value, value, LAST_OF_4);
}

// In place; or from `bytes`, in which case the line is a row of the result, and `above` is added.
INLINED void scan_channels(const uint8_t *bytes, const uint *above, uint *line, int length,
                           int channels, bool is_float) {
    wide carried = {0};
    for (int x = 0; x < length; x += WIDE_LANES) {
        wide sums = bytes ? (wide)load_pixels(bytes + x, 1) : load_wide(line + x);
        inline_for (int by = channels; by < WIDE_LANES; by *= 2)
            sums = add_sums_of(is_float, sums, raise_lanes(sums, by));
        wide totals = add_sums_of(is_float, sums, carried);
        if (bytes)
            store_at_most((uint8_t *)(line + x),
                          (wide_ints)add_sums_of(false, totals, load_wide(above + x)),
                          4 * (ptrdiff_t)(length - x));
        else
            store_wide(line + x, totals);
        carried = add_sums_of(is_float, channels == 3 ? last_pixel(carried, 3) : carried,
                              last_pixel(sums, channels));
    }
}

static void scan_line(const integral_whole_params *p, const uint8_t *bytes, const uint *above,
                      uint *line) {
    int length = p->image.layout.channels;
    inline_for (int channels = 1; channels <= 4; channels++) {
        if (p->terms.size.channels == channels && p->terms.is_float)
            scan_channels(NULL, NULL, line, length, channels, true);
        else if (p->terms.size.channels == channels)
            scan_channels(bytes, above, line, length, channels, false);
    }
}

static void add_line(const integral_whole_params *p, const uint *restrict line,
                     const void *restrict above, void *restrict sums, int length) {
    if (p->gives_pairs)
        for (int i = 0; i < length; i++)
            ((uint64_t *)sums)[i] = ((const uint64_t *)above)[i] + line[i];
    else if (p->terms.is_float)
        for (int i = 0; i < length; i++)
            ((float *)sums)[i] = ((const float *)above)[i] + from_bits(line[i]);
    else
        for (int i = 0; i < length; i++)
            ((uint *)sums)[i] = ((const uint *)above)[i] + line[i];
}

// A triangle is what lies left of its right edge, less what lies left of its left edge. The sums
// along each slide by a pixel for each row.
static void add_diagonals(const uint *restrict line, uint *restrict right, uint *restrict left,
                          uint *restrict sums, int length, int channels) {
    memcpy(right + length - channels, right + length - 2 * (ptrdiff_t)channels,
           channels * sizeof *right);
    for (int i = 0; i < length; i++) {
        right[i] += line[i];
        left[i] += line[i - channels];
        sums[i] = right[i] - left[i];
    }
}

static size_t line_bytes(const integral_whole_params *p) {
    const image_size *size = &p->terms.size;
    int pixels = size->width + 1 + (p->is_tilted ? size->height : 0);
    return spare_bytes(sizeof(uint) * pixels * size->channels);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const integral_whole_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    const image_size *size = &p->terms.size;
    ptrdiff_t channels = size->channels;
    int length = (size->width + 1) * size->channels;
    ptrdiff_t stride = (ptrdiff_t)length * (p->gives_pairs ? 8 : 4);
    source_rows source = open_source(&p->image, row_stride(&p->image), scratch);
    memset(scratch += line_bytes(p), 0, 3 * line_bytes(p));
    uint *line = (uint *)(scratch + OC_CACHE_LINE); // zeros lie before it
    uint *right = (uint *)(scratch + line_bytes(p));
    uint *left = (uint *)(scratch + 2 * line_bytes(p)) + size->height * channels;
    bool is_plain = sample_bytes(&p->image) == 1 && !p->terms.squares && !p->terms.mask &&
                    !p->is_tilted && !p->gives_pairs && length >= WIDE_LANES;
    char *sums = (char *)output->memory.address + part->row * stride;
    for (int y = 0; y < part->row; y++)
        take_terms(p, source_row(&source, y), line, true);
    scan_line(p, NULL, NULL, line);
    if (part->row > 0)
        memcpy(sums, line - channels, stride);
    else
        memset(sums, 0, stride);
    int end = job->grid.rows == 1 ? size->height + 1 : part->row + part->size.rows;
    for (int y = part->row + 1; y < end; y++, sums += stride) {
        if (is_plain) {
            scan_line(p, source_row(&source, y - 1), (const uint *)sums + channels,
                      (uint *)memset(sums + stride, 0, 4 * channels) + channels);
            continue;
        }
        take_terms(p, source_row(&source, y - 1), line, false);
        scan_line(p, NULL, NULL, line);
        if (p->is_tilted)
            add_diagonals(line - channels, right += channels, left -= channels,
                          (uint *)(sums + stride), length, size->channels);
        else
            add_line(p, line - channels, sums, sums + stride, length);
    }
    if (part->row == 0)
        clear_row_end(output, 0);
}

oc_job *prepare_job(const oc_job_request *request) {
    const integral_whole_params *p = request->call->params;
    bool can_be_cut = !p->is_tilted && !p->gives_pairs && !p->terms.is_float;
    oc_job *job = job_over_items(request, run, can_be_cut ? p->terms.size.height + 1 : 1,
                                 p->image.layout.channels / 4, 4 * line_bytes(p));
    job->is_costly_to_cut = true;
    return job;
}
