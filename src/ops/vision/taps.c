#include "ops/vision/taps.h"

#include "base/numbers.h"
#include "ops/vision/colour.h"

#include <math.h>

enum {
    FEW_TAPS = 16 // in all; sharing so few costs more than it saves
};

static oc_taps new_taps(oc_scope *scope, int size, int count, bool has_weights) {
    return (oc_taps){size, count, OC_NEW(scope, int, size),
                     has_weights ? OC_NEW(scope, double, (size_t)size *count) : NULL};
}

oc_taps oc_picking_taps(oc_scope *scope, int size, int first, int step) {
    oc_taps taps = new_taps(scope, size, 1, false);
    for (int i = 0; i < size; i++)
        taps.first[i] = first + i * step;
    return taps;
}

// Keeps an output's taps inside the image, and returns the weights of those from its first on.
static double *place_window(const oc_taps *taps, int output, int length, double first) {
    taps->first[output] = (int)fmin(fmax(first, 0), length - taps->count);
    return taps->weights + (size_t)output * taps->count;
}

static double cubic_weight(double distance) {
    const double a = -0.75;
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

// What lies beyond the edge is the edge.
static void interpolate(const oc_taps *taps, int output, int length, double centre, bool is_cubic) {
    int radius = is_cubic ? 2 : 1;
    int first = (int)floor(centre) + 1 - radius;
    double *weights = place_window(taps, output, length, first);
    for (int position = first; position < first + 2 * radius; position++) {
        double distance = fabs(position - centre);
        weights[oc_clamp(position, 0, length - 1) - taps->first[output]] +=
            is_cubic ? cubic_weight(distance) : 1 - distance;
    }
}

// In units of which a position has `size`, and an output `length`.
static oc_taps averaging_taps(oc_scope *scope, int64_t length, int64_t size) {
    int64_t count = 1;
    for (int64_t i = 0; i < size; i++)
        count = oc_max(count, oc_divide_up((i + 1) * length, size) - i * length / size);
    oc_taps taps = new_taps(scope, (int)size, (int)count, true);
    for (int i = 0; i < size; i++) {
        int64_t begin = i * length;
        int64_t first = begin / size;
        double *weights = place_window(&taps, i, (int)length, (double)first);
        for (int tap = 0; tap < count; tap++) {
            int64_t left = (taps.first[i] + tap) * size;
            int64_t shared = oc_min(left + size, begin + length) - oc_max(left, begin);
            weights[tap] = (double)oc_max(shared, 0) / (double)length;
        }
    }
    return taps;
}

oc_taps oc_resizing_taps(oc_scope *scope, int length, int size, oc_interpolation filter,
                         bool both_shrink) {
    if (filter == OC_AREA && both_shrink)
        return averaging_taps(scope, length, size);
    // Rounded as OpenCV rounds it, which decides the nearest position at a tie.
    double factor = (double)size / length;
    double step = 1 / factor;
    int count = filter == OC_NEAREST ? 1 : filter == OC_CUBIC ? 4 : 2;
    oc_taps taps = new_taps(scope, size, (int)oc_min(count, length), filter != OC_NEAREST);
    for (int i = 0; i < size; i++) {
        double before = floor(i * step);
        double overhang = fmax((float)(i + 1 - (before + 1) * factor), 0);
        if (filter == OC_NEAREST)
            taps.first[i] = (int)fmin(before, length - 1);
        else
            interpolate(&taps, i, length,
                        filter == OC_AREA ? before + overhang - floor(overhang)
                                          : (float)((i + 0.5) * step - 0.5),
                        filter == OC_CUBIC);
    }
    return taps;
}

int oc_smoothing_count(int length, double step) {
    return (int)fmin(ceil(2 * fmax(step, 1)), length);
}

oc_taps oc_smoothing_taps(oc_scope *scope, int length, int size, double origin, double step) {
    double radius = fmax(step, 1);
    bool is_copy = step == 1 && origin == floor(origin);
    oc_taps taps = new_taps(scope, size, is_copy ? 1 : oc_smoothing_count(length, step), true);
    for (int i = 0; i < size; i++) {
        double centre = origin + (i + 0.5) * step - 0.5;
        double *weights = place_window(&taps, i, length, floor(centre - radius) + 1);
        double total = 0;
        for (int tap = 0; tap < taps.count; tap++)
            total += weights[tap] = fmax(1 - fabs(taps.first[i] + tap - centre) / radius, 0);
        for (int tap = 0; tap < taps.count; tap++)
            weights[tap] /= total;
    }
    return taps;
}

oc_taps oc_centred_taps(oc_scope *scope, oc_taps taps, int size) {
    oc_taps centred = new_taps(scope, size, taps.count, taps.weights != NULL);
    for (int output = 0; output < size; output++) {
        int i = output - (size - taps.size) / 2;
        centred.first[output] = i >= 0 && i < taps.size ? taps.first[i] : -1;
        for (size_t tap = 0; taps.weights && centred.first[output] >= 0 && tap < (size_t)taps.count;
             tap++)
            centred.weights[(size_t)output * taps.count + tap] =
                taps.weights[(size_t)i * taps.count + tap];
    }
    return centred;
}

static int entry_vectors(const oc_taps *taps) {
    return 1 + (taps->weights ? (int)oc_divide_up(taps->count, 4) : 0);
}

tap_reader oc_tap_reader(const oc_image *image, const oc_taps *columns, const oc_taps *rows) {
    return (tap_reader){
        .coding = oc_colour_coding(image),
        .gives_colour = oc_is_yuv(image->format),
        .columns = {columns->count, 0, entry_vectors(columns)},
        .rows = {rows->count, columns->size * entry_vectors(columns), entry_vectors(rows)}};
}

// Rounding the running total makes the weights add up to exactly one, so flat areas stay flat.
static uint32_t *write_entries(uint32_t *entry, const oc_taps *taps, bool is_fixed) {
    for (size_t i = 0; i < (size_t)taps->size; i++, entry += 4 * (size_t)entry_vectors(taps)) {
        entry[0] = (uint32_t)taps->first[i];
        double total = 0;
        for (int tap = 0; taps->weights && tap < taps->count; tap++) {
            double weight = taps->weights[i * taps->count + tap];
            long before = lround(ldexp(total, WEIGHT_BITS));
            total += weight;
            entry[4 + tap] = is_fixed      ? (uint32_t)(lround(ldexp(total, WEIGHT_BITS)) - before)
                             : weight != 0 ? oc_bits_of(OC_FLOAT32, weight)
                                           : 0;
        }
    }
    return entry;
}

oc_tensor oc_tap_table(oc_scope *scope, const oc_taps *columns, const oc_taps *rows,
                       bool is_fixed) {
    int64_t words = 4 * ((int64_t)columns->size * entry_vectors(columns) +
                         (int64_t)rows->size * entry_vectors(rows));
    if (words > OC_MAX_ELEMENTS)
        oc_throw(scope, OC_UNSUPPORTED, "a result of %dx%d has too long a side", columns->size,
                 rows->size);
    uint32_t *table = OC_NEW(scope, uint32_t, words);
    write_entries(write_entries(table, columns, is_fixed), rows, is_fixed);
    return (oc_tensor){.type = OC_INT32, .rank = 1, .shape = {words}, .data = table};
}

void oc_set_tap_traits(oc_step *step, const tap_reader *reader, int pixels) {
    bool is_shared = reader->columns.count * reader->rows.count > FEW_TAPS;
    step->traits.terms = is_shared ? reader->columns.count : 0;
    step->traits.turns = pixels * reader->rows.count * (is_shared ? 1 : reader->columns.count);
}
