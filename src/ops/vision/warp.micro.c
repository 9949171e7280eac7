// For 8 bits. A run of pixels takes three passes: where each one reads, a copy of each one's
// window, and the sums, with a pixel in each lane.
#include "ops/vision/rows.micro.h"
#include "ops/vision/warp.kernel.h"

enum {
    RUN = 128,
    BAND = 64, // rows that go together, so that a turned image's rows stay in cache
    PHASES = 1 << PHASE_BITS,
    WHOLE_BITS = 17,
    AT_AN_EDGE = -1,
    OUTSIDE = -2
};

typedef double wide_doubles __attribute__((vector_size(sizeof(wide))));

typedef struct run_state {
    uint8_t windows[4][RUN * QUAD_BYTES]; // for each row of taps, a unit for each pixel
    int places[2][RUN];
    int offsets[RUN];
    uint8_t fills[2 * QUAD_BYTES];
} run_state;

// As the host makes its table. The positions are in the even lanes.
INLINED void project(const double m[3][3], double unit, int x, int y, wide_ints places[2]) {
    wide_doubles columns = {0};
    inline_for (int lane = 0; lane < WIDE_LANES / 2; lane++)
        columns[lane] = lane;
    columns += x;
    wide_doubles depth = m[2][1] * y + m[2][2] + m[2][0] * columns;
    wide_doubles factor = (wide_doubles)((wide_ints)(unit / depth) & (wide_ints)(depth != 0));
    inline_for (int axis = 0; axis < 2; axis++) {
        wide_doubles place = (m[axis][1] * y + m[axis][2] + m[axis][0] * columns) * factor;
        wide_doubles limit = (wide_doubles){0} + FARTHEST;
        place = (wide_doubles)select_ints((wide_ints)(place > -limit), (wide_ints)place,
                                          (wide_ints)-limit);
        place = (wide_doubles)select_ints((wide_ints)(place < limit), (wide_ints)place,
                                          (wide_ints)limit);
        places[axis] = (wide_ints)(place + 0x1.8p52); // which rounds it
    }
}

// Pairs (x, y) from number `first` on, as far as there are `count`.
INLINED void load_pairs(const int *table, ptrdiff_t first, int count, wide_ints places[2]) {
    wide_ints pairs[2] = {0};
    if (count >= WIDE_LANES) {
        pairs[0] = load_ints(table + 2 * first);
        pairs[1] = load_ints(table + 2 * first + WIDE_LANES);
    } else {
        int words[2 * WIDE_LANES] = {0};
        memcpy(words, table + 2 * first, 2 * sizeof(int) * count);
        pairs[0] = load_ints(words);
        pairs[1] = load_ints(words + WIDE_LANES);
    }
    places[0] = SHUFFLE(pairs[0], pairs[1], EVEN_LANES);
    places[1] = SHUFFLE(pairs[0], pairs[1], ODD_LANES);
}

static void find_places(const warp_params *p, int first, int count, int y,
                        run_state *restrict run) {
    const int *table = p->table.memory.address;
    int stride = (int)row_stride(&p->input);
    int last_offset = (p->height - p->taps + 1) * stride - QUAD_BYTES;
    double matrix[3][3];
    if (p->has_matrix)
        memcpy(matrix, table, sizeof matrix);
    for (int x = 0; x < count; x += WIDE_LANES) {
        wide_ints places[2];
        if (p->has_matrix) {
            wide_ints later[2];
            project(matrix, p->taps == 1 ? 1 : PHASES, first + x, y, places);
            project(matrix, p->taps == 1 ? 1 : PHASES, first + x + WIDE_LANES / 2, y, later);
            inline_for (int axis = 0; axis < 2; axis++)
                places[axis] = SHUFFLE(places[axis], later[axis], EVEN_LANES);
        } else {
            load_pairs(table, (p->is_affine ? 0 : (ptrdiff_t)y * p->output_width) + first + x,
                       count - x, places);
        }
        inline_for (int axis = 0; axis < 2; axis++) {
            if (p->is_affine)
                places[axis] = (places[axis] + table[2 * (p->output_width + y) + axis]) >>
                               (p->taps == 1 ? AFFINE_BITS : AFFINE_BITS - PHASE_BITS);
            store_ints(run->places[axis] + x, places[axis]);
            if (p->taps > 1)
                places[axis] = (places[axis] >> PHASE_BITS) + 1 - p->taps / 2;
        }
        wide_ints left = places[0];
        wide_ints top = places[1];
        wide_ints offsets = (wide_ints)((wide_bits)top * stride + (wide_bits)left * p->channels);
        // Each of these is negative if it holds.
        wide_ints crosses = left | top | (p->width - p->taps - left) | (p->height - p->taps - top) |
                            (wide_ints)(last_offset - (wide_bits)offsets);
        wide_ints misses = (left + p->taps - 1) | (top + p->taps - 1) | (p->width - 1 - left) |
                           (p->height - 1 - top);
        wide_ints reason = AT_AN_EDGE + ((misses >> 31) & -p->fills);
        store_ints(run->offsets + x, select_ints(crosses >> 31, reason, offsets));
    }
}

static __attribute__((noinline)) void copy_at_edge(const warp_params *p, run_state *run, int x,
                                                   ptrdiff_t unit) {
    int corner[2];
    for (int axis = 0; axis < 2; axis++)
        corner[axis] = p->taps == 1 ? run->places[axis][x]
                                    : (run->places[axis][x] >> PHASE_BITS) + 1 - p->taps / 2;
    ptrdiff_t channels = p->channels;
    for (int j = 0; j < p->taps; j++) {
        int row = min(max(corner[1] + j, 0), p->height - 1);
        const uint8_t *pixels = byte_row(&p->input, row);
        for (int i = 0; i < p->taps; i++) {
            int column = min(max(corner[0] + i, 0), p->width - 1);
            bool is_fill = p->fills && (column != corner[0] + i || row != corner[1] + j);
            const uint8_t *from = is_fill ? run->fills : pixels + column * channels;
            uint8_t *to = run->windows[j] + x * unit + i * channels;
            // With no loop over the channels.
            to[0] = from[0];
            to[channels / 2] = from[channels / 2];
            to[(channels - 1) / 2] = from[(channels - 1) / 2];
            to[channels - 1] = from[channels - 1];
        }
    }
}

INLINED void copy_windows(const warp_params *p, run_state *run, int count, int taps,
                          ptrdiff_t unit) {
    const uint8_t *image = p->input.memory.address;
    ptrdiff_t stride = row_stride(&p->input);
    for (int first = 0; first < count; first += WIDE_LANES) {
        if (!any_lane(load_ints(run->offsets + first) < 0)) {
#pragma GCC unroll 4
            for (int x = first; x < first + WIDE_LANES; x++) {
                const uint8_t *window = image + run->offsets[x];
                inline_for (int j = 0; j < taps; j++)
                    memcpy(run->windows[j] + x * unit, window + j * stride, unit);
            }
            continue;
        }
#pragma GCC unroll 1
        for (int x = first; x < first + WIDE_LANES; x++) {
            int offset = run->offsets[x];
            if (offset == AT_AN_EDGE)
                copy_at_edge(p, run, x, unit);
            else
                inline_for (int j = 0; j < taps; j++)
                    memcpy(run->windows[j] + x * unit,
                           offset == OUTSIDE ? run->fills : image + offset + j * stride, unit);
        }
    }
}

// words[i] has the word i of each pixel's unit.
INLINED void load_units(const uint8_t *units, int count, wide_ints words[4]) {
    inline_for (ptrdiff_t i = 0; i < count; i++)
        words[i] = load_ints(units + i * WIDE_BYTES);
    inline_for (int round = 1; round < count; round *= 2) {
        wide_ints before[4];
        inline_for (int i = 0; i < count; i++)
            before[i] = words[i];
        inline_for (ptrdiff_t i = 0; i < count / 2; i++) {
            words[i] = SHUFFLE(before[2 * i], before[2 * i + 1], EVEN_LANES);
            words[count / 2 + i] = SHUFFLE(before[2 * i], before[2 * i + 1], ODD_LANES);
        }
    }
}

// Linear weights are in phases, and cubic ones in WHOLE_BITS.
INLINED void find_weights(const int *places, int taps, wide_ints weights[4]) {
    wide_ints near = load_ints(places) & (PHASES - 1);
    wide_ints far = PHASES - near;
    weights[0] = taps == 2 ? far : -3 * near * far * far;
    weights[1] = taps == 2 ? near : (5 * near - 288) * near * near + (1 << WHOLE_BITS);
    weights[2] = (5 * far - 288) * far * far + (1 << WHOLE_BITS);
    weights[3] = -3 * near * near * far;
}

INLINED wide_ints sum_windows(const run_state *run, int x, int channels, int taps, ptrdiff_t unit) {
    wide_ints words[4][4];
    wide_ints weights[2][4];
    inline_for (int j = 0; j < taps; j++)
        load_units(run->windows[j] + x * unit, unit / 4, words[j]);
    if (taps == 1)
        return words[0][0];
    inline_for (int axis = 0; axis < 2; axis++)
        find_weights(run->places[axis] + x, taps, weights[axis]);
    wide_bits pixels = {0};
#pragma GCC unroll 1
    for (int channel = 0; channel < channels; channel++) {
        wide_ints sum =
            splat_ints(taps == 2 ? PHASES * PHASES / 2 : 1 << (WHOLE_BITS + PHASE_BITS - 1));
        inline_for (int j = 0; j < taps; j++) {
            wide_ints row = splat_ints(taps == 2 ? 0 : 1 << (WHOLE_BITS - PHASE_BITS - 1));
            inline_for (int i = 0; i < taps; i++) {
                uint byte = (uint)(i * channels + channel);
                wide_ints level = words[j][unit == 4 ? 0 : byte / 4] >> (int)(byte % 4 * 8) & 255;
                row += taps == 2 ? multiply_small(level, weights[0][i]) : level * weights[0][i];
            }
            sum += taps == 2 ? multiply_small(row, weights[1][j])
                             : (row >> (WHOLE_BITS - PHASE_BITS)) * weights[1][j];
        }
        sum =
            taps == 2 ? sum >> 2 * PHASE_BITS : saturate_to_byte(sum >> (WHOLE_BITS + PHASE_BITS));
        pixels |= (wide_bits)sum << 8 * channel;
    }
    return (wide_ints)pixels;
}

// The taps and the unit are constants. The results take the place of the offsets.
INLINED void sample_run(const warp_params *p, run_state *run, int count, int taps, ptrdiff_t unit) {
    copy_windows(p, run, count, taps, unit);
#pragma GCC unroll 1
    for (int x = 0; x < count; x += WIDE_LANES)
        store_ints(run->offsets + x, sum_windows(run, x, p->channels, taps, unit));
}

static void warp_run(const warp_params *p, run_state *run, int first, int count, int y,
                     uint8_t *target) {
    find_places(p, first, count, y, run);
    ptrdiff_t channels = p->channels;
    if (p->taps == 1)
        sample_run(p, run, count, 1, 4);
    else if (p->taps == 2 && channels <= 2)
        sample_run(p, run, count, 2, 4);
    else if (p->taps == 2)
        sample_run(p, run, count, 2, 8);
    else if (channels == 1)
        sample_run(p, run, count, 4, 4);
    else
        sample_run(p, run, count, 4, 16);
    for (int x = 0; x < count; x += WIDE_LANES)
        store_pixels(target + x * channels, load_ints(run->offsets + x), (int)channels);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const warp_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    run_state *state = (run_state *)scratch;
    for (int i = 0; i < OC_COUNT(state->fills); i++)
        state->fills[i] = (uint8_t)p->fill[i % p->channels];
    int end = part->row + part->size.rows;
    for (int top = part->row; top < end; top += BAND) {
        for (int x = 0; x < p->output_width; x += RUN) {
            int count = min(p->output_width - x, (int)RUN);
            bool has_room = (p->output_width - x - count) * p->channels >= WIDE_BYTES;
            for (int y = top; y < min(top + BAND, end); y++) {
                uint8_t *target = byte_row(output, y) + (ptrdiff_t)x * p->channels;
                warp_run(p, state, x, count, y, has_room ? target : state->windows[0]);
                if (!has_room) {
                    memcpy(target, state->windows[0], (size_t)count * p->channels);
                    clear_row_end(output, y);
                }
            }
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const warp_params *p = request->call->params;
    if (!p->is_fixed || p->coding.channels == 0)
        return NULL;
    return job_over_items(request, run, request->call->launch.output.layout.outer,
                          2 * (int64_t)p->output_width * p->taps, sizeof(run_state));
}
