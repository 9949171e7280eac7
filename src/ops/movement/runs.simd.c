// Each lane of an output vector follows its own run. The usual patterns of four runs have vector
// loops; where runs are short, a table made beforehand gives each source.
#include "ops/movement/runs.micro.h"

#include <stdlib.h>

enum {
    CHUNK_QUADS = 1024
};

static int steps_within(int position, int step, int length) {
    return step == 1  ? length - position
           : step > 0 ? (length - 1 - position) / step + 1
           : step < 0 ? position / -step + 1
                      : INT32_MAX;
}

lane_run find_run(const runs_job *runs, int index, int wanted) {
    source_run found = runs->finder.locate(runs->job.call->params, index, wanted);
    lane_run run = {.input = found.input < 0 ? FILLED : found.input,
                    .count = (int)oc_min(found.count, wanted)};
    run.address = runs->starts[run.input];
    if (found.input < 0)
        return run;
    const tensor *input = &runs->inputs[found.input];
    tensor_layout layout = input->layout;
    ptrdiff_t bytes = runs->decoders[run.input].element_bytes;
    if (layout.inner == 1 && (layout.outer == 1 || layout.channels % 4 == 0)) {
        run.address += found.index * bytes;
        run.step = found.stride;
        return run;
    }
    int inner = found.index % layout.inner;
    int channel = found.index / layout.inner;
    ptrdiff_t outer = layout.outer > 1 ? channel / layout.channels : 0;
    channel -= (int)outer * layout.channels;
    run.address +=
        (((outer * groups_of(input) + channel / 4) * layout.inner + inner) * 4 + channel % 4) *
        bytes;
    if (abs(found.stride) < layout.inner) {
        run.count = (int)oc_min(run.count, steps_within(inner, found.stride, layout.inner));
        run.step = 4 * (ptrdiff_t)found.stride;
    } else if (found.stride % layout.inner == 0) {
        int channel_step = found.stride / layout.inner;
        run.count = (int)oc_min(run.count, steps_within(channel, channel_step, layout.channels));
        run.channel = channel;
        run.channel_step = layout.inner > 1 && channel_step % 4 ? channel_step : 0;
        run.step = run.channel_step ? 0 : found.stride;
    } else {
        run.count = 1;
    }
    return run;
}

static void advance(const runs_job *runs, lane_run *run, int count) {
    run->count -= count;
    if (run->count > 0)
        run->address += offset_in(runs, run, count) * runs->decoders[run->input].element_bytes;
    run->channel += count * run->channel_step;
}

static void copy_elements(const runs_job *runs, lane_run run, int first, int end, uint *target,
                          ptrdiff_t target_step) {
    decoder from = runs->decoders[run.input];
    if (from.element_bytes == 4 && !run.channel_step)
        for (ptrdiff_t i = first; i < end; i++)
            memcpy(target + i * target_step, run.address + i * run.step * 4, 4);
    else
        for (int i = first; i < end; i++)
            decode_element(from, run.address + offset_in(runs, &run, i) * from.element_bytes,
                           target + i * target_step);
}

// How many of the run's first elements are followed by `extra` more within the tensor.
static int safe_count(const runs_job *runs, const lane_run *run, int count, int extra) {
    if (run->input >= FILLED)
        return count;
    ptrdiff_t room =
        (runs->ends[run->input] - run->address) / runs->decoders[run->input].element_bytes - extra;
    if (room > oc_max(run->step, 0) * (count - 1))
        return count;
    return room <= 0 ? 0 : (int)((room - 1) / run->step + 1);
}

INLINED wide load_from(const runs_job *runs, const lane_run *run, ptrdiff_t position) {
    const decoder *from = &runs->decoders[run->input];
    return decode_wide(*from, run->address + position * run->step * from->element_bytes);
}

#define THREE_TO_FOUR(i) ((i) / 4 * 3 + (i) % 4)
#define EVEN_LANES(i) (2 * (i))
#define FIRST_OF_BOTH(i) ((i) / 4 * 4 + (i) % 2 * WIDE_LANES)
#define HALVES_OF_BOTH(i) ((i) + (i) % 4 / 2 * WIDE_LANES)
#define ZIP_LOW(i) ((i) / 2 + (i) % 2 * WIDE_LANES)
#define ZIP_HIGH(i) (ZIP_LOW(i) + WIDE_LANES / 2)

// The next four return how many vectors they did. Here the lanes lie side by side.
static int copy_neighbours(const runs_job *runs, lane_run run, int used, int count, char *target) {
    decoder from = runs->decoders[run.input];
    int4 mask = (int4){0, 1, 2, 3} < used;
    wide_ints wide_mask = (wide_ints)repeat_quad((float4)mask);
    ptrdiff_t step = run.step * from.element_bytes;
    ptrdiff_t i = 0;
    if (run.step == 4 || run.step == 3) {
        for (int end = safe_count(runs, &run, count, 3 + WIDE_QUADS); i + WIDE_QUADS <= end;
             i += WIDE_QUADS) {
            wide value = decode_wide(from, run.address + i * step);
            value = run.step == 3 ? SHUFFLE(value, value, THREE_TO_FOUR) : value;
            store_wide(target + i * QUAD_BYTES, (wide)((wide_ints)value & wide_mask));
        }
    }
    for (int end = safe_count(runs, &run, count, 3); i < end; i++)
        store_quad(target + i * QUAD_BYTES,
                   (float4)((int4)decode_quad(from, run.address + i * step) & mask));
    return (int)i;
}

// Each lane is a row with no gaps.
static int zip_rows(const runs_job *runs, const lane_run lanes[4], int count, char *target) {
    ptrdiff_t i = 0;
    for (; i + WIDE_LANES <= count; i += WIDE_LANES) {
        wide rows[4];
        inline_for (int lane = 0; lane < 4; lane++)
            rows[lane] = load_from(runs, &lanes[lane], i);
        wide even[] = {SHUFFLE(rows[0], rows[2], ZIP_LOW), SHUFFLE(rows[0], rows[2], ZIP_HIGH)};
        wide odd[] = {SHUFFLE(rows[1], rows[3], ZIP_LOW), SHUFFLE(rows[1], rows[3], ZIP_HIGH)};
        inline_for (ptrdiff_t half = 0; half < 2; half++) {
            char *at = target + i * QUAD_BYTES + 2 * half * WIDE_BYTES;
            store_wide(at, SHUFFLE(even[half], odd[half], ZIP_LOW));
            store_wide(at + WIDE_BYTES, SHUFFLE(even[half], odd[half], ZIP_HIGH));
        }
    }
    return (int)i;
}

// Each lane is one lane of a row of vectors.
static int mix_lanes(const runs_job *runs, const lane_run lanes[4], int count, char *target) {
    for (int lane = 0; lane < 4; lane++)
        count = safe_count(runs, &lanes[lane], count, 3);
    ptrdiff_t i = 0;
    for (; i + WIDE_QUADS <= count; i += WIDE_QUADS) {
        wide low =
            SHUFFLE(load_from(runs, &lanes[0], i), load_from(runs, &lanes[1], i), FIRST_OF_BOTH);
        wide high =
            SHUFFLE(load_from(runs, &lanes[2], i), load_from(runs, &lanes[3], i), FIRST_OF_BOTH);
        store_wide(target + i * QUAD_BYTES, SHUFFLE(low, high, HALVES_OF_BOTH));
    }
    return (int)i;
}

// The lanes are neighbouring pixels, and each runs through the channels.
static int transpose_lanes(const runs_job *runs, lane_run run, int count, char *target) {
    ptrdiff_t step = runs->inputs[run.input].layout.inner * QUAD_BYTES;
    int i = 0;
    for (; i + 4 <= count; i += 4, run.address += step, target += 4 * QUAD_BYTES) {
        float4 rows[4];
        memcpy(rows, run.address, sizeof rows);
        inline_for (int k = 0; k < 4; k++)
            store_quad(target + k * QUAD_BYTES,
                       (float4){rows[0][k], rows[1][k], rows[2][k], rows[3][k]});
    }
    return i;
}

static void copy_lanes(const runs_job *runs, const lane_run lanes[4], int used, int count,
                       char *target) {
    bool are_neighbours = lanes[0].input < FILLED;
    bool are_rows = true;
    bool are_lanes = true;
    bool are_pixels = used == 4 && runs->decoders[lanes[0].input].element_bytes == 4;
    for (int lane = 0; lane < used; lane++) {
        const lane_run *run = &lanes[lane];
        are_neighbours &=
            run->input == lanes[0].input && run->step == lanes[0].step && !run->channel_step &&
            run->address == lanes[0].address + lane * runs->decoders[run->input].element_bytes;
        are_rows &= run->input >= FILLED || run->step == 1;
        are_lanes &= run->input >= FILLED || run->step == 4;
        are_pixels &= run->channel_step == 1 && run->channel % 4 == 0 &&
                      run->input == lanes[0].input &&
                      run->address == lanes[0].address + lane * QUAD_BYTES;
    }
    int done = are_rows         ? zip_rows(runs, lanes, count, target)
               : are_neighbours ? copy_neighbours(runs, lanes[0], used, count, target)
               : are_lanes      ? mix_lanes(runs, lanes, count, target)
               : are_pixels     ? transpose_lanes(runs, lanes[0], count, target)
                                : 0;
    for (int lane = 0; lane < 4 && done < count; lane++)
        copy_elements(runs, lanes[lane], done, count, (uint *)target + lane, 4);
}

static void gather_pixels(const runs_job *runs, int outer, int group, int pixel, int count,
                          char *target) {
    tensor_layout layout = runs->job.call->launch.output.layout;
    int used = (int)oc_min(layout.channels - 4 * group, 4);
    int first = (outer * layout.channels + 4 * group) * layout.inner + pixel;
    lane_run lanes[4];
    for (int lane = 0; lane < 4; lane++)
        lanes[lane] =
            (lane_run){FILLED + 1, lane < used ? 0 : count, runs->starts[FILLED + 1], 0, 0, 0};
    for (int done = 0; done < count;) {
        int shortest = count - done;
        for (int lane = 0; lane < used; lane++) {
            if (lanes[lane].count == 0)
                lanes[lane] = find_run(runs, first + lane * layout.inner + done, count - done);
            shortest = (int)oc_min(shortest, lanes[lane].count);
        }
        copy_lanes(runs, lanes, used, shortest, target + done * QUAD_BYTES);
        for (int lane = 0; lane < used; lane++)
            advance(runs, &lanes[lane], shortest);
        done += shortest;
    }
}

// For an output whose `inner` is 1, and whose elements are therefore in order.
static void gather_groups(const runs_job *runs, int outer, int group, int count, uint *target) {
    int channels = runs->job.call->launch.output.layout.channels;
    int elements = (int)oc_min(4 * (int64_t)count, channels - 4 * group);
    memset(target + elements, 0, (4 * count - elements) * sizeof *target);
    for (int done = 0; done < elements;) {
        lane_run run = find_run(runs, outer * channels + 4 * group + done, elements - done);
        int i = 0;
        for (; run.step == 1 && i + WIDE_LANES <= run.count; i += WIDE_LANES)
            store_wide(target + done + i, load_from(runs, &run, i));
        for (; run.step == 4 && i + WIDE_LANES < run.count; i += WIDE_LANES) {
            wide low = SHUFFLE(load_from(runs, &run, i), load_from(runs, &run, i + WIDE_QUADS),
                               EVEN_LANES);
            wide high = SHUFFLE(load_from(runs, &run, i + 2 * WIDE_QUADS),
                                load_from(runs, &run, i + 3 * WIDE_QUADS), EVEN_LANES);
            store_wide(target + done + i, SHUFFLE(low, high, EVEN_LANES));
        }
        copy_elements(runs, run, i, run.count, target + done, 1);
        done += run.count;
    }
}

INLINED const char *source_of(const char *const *starts, uint entry) {
    return starts[entry >> OFFSET_BITS] + entry % (1u << OFFSET_BITS);
}

INLINED void gather_elements(const runs_job *runs, const char *const *starts, const uint *entries,
                             int count, int width, char *target) {
    bool has_only_words = runs->has_only_words;
    for (ptrdiff_t i = 0; i < count; i++, target += QUAD_BYTES) {
        if (width < 4)
            store_quad(target, (float4){0});
        for (ptrdiff_t lane = 0; lane < width; lane++, entries++)
            decode_element(has_only_words ? WORD_DECODER : runs->decoders[*entries >> OFFSET_BITS],
                           source_of(starts, *entries), target + 4 * lane);
    }
}

// `plane` counts the groups of every `outer`.
static void gather_by_table(const runs_job *runs, ptrdiff_t plane, int pixel, int count,
                            char *target) {
    const uint *entries =
        runs->table + ((runs->shifts ? 0 : plane * runs->job.grid.columns) + pixel) * runs->width;
    const char *starts[FILLED + 2];
    memcpy(starts, runs->starts, sizeof starts);
    starts[0] += runs->shifts ? runs->shifts[plane] : 0;
    if (runs->finder.keeps_quads && runs->has_only_words)
        for (ptrdiff_t i = 0; i < count; i++)
            store_quad(target + i * QUAD_BYTES, load_quad(source_of(starts, entries[i])));
    else if (runs->finder.keeps_quads)
        for (ptrdiff_t i = 0; i < count; i++)
            store_quad(target + i * QUAD_BYTES,
                       decode_quad(runs->decoders[entries[i] >> OFFSET_BITS],
                                   source_of(starts, entries[i])));
    else if (runs->width == 1)
        gather_elements(runs, starts, entries, count, 1, target);
    else
        gather_elements(runs, starts, entries, count, 4, target);
}

static void find_inputs(runs_job *runs) {
    for (int i = 0; i < runs->job.call->input_count; i++) {
        runs->starts[i] = runs->inputs[i].memory.address;
        runs->ends[i] = oc_planes_of(&runs->inputs[i], runs->inputs[i].layout.outer).address;
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    runs_job own = *(const runs_job *)job;
    find_inputs(&own);
    const runs_job *runs = &own;
    const kernel_launch *launch = &job->call->launch;
    bool is_along_groups = launch->output.layout.inner == 1;
    bool is_verbatim = launch->stage_count == 0 && launch->output.format == FORMAT_WORD &&
                       !(runs->table && runs->finder.keeps_quads && runs->ending.ragged_group >= 0);
    int length = is_along_groups ? part->size.groups : part->size.columns;
    for (int line = 0; line < (is_along_groups ? 1 : part->size.groups); line++) {
        for (int done = 0; done < length; done += CHUNK_QUADS) {
            int count = (int)oc_min(length - done, CHUNK_QUADS);
            int group = part->group + (is_along_groups ? done : line);
            int pixel = is_along_groups ? 0 : part->column + done;
            char *target = is_verbatim ? part->output.address + group * part->output.group_bytes +
                                             pixel * QUAD_BYTES
                                       : scratch;
            if (runs->table)
                gather_by_table(runs, (ptrdiff_t)part->outer * job->grid.groups + group, pixel,
                                count, target);
            else if (is_along_groups)
                gather_groups(runs, part->outer, group, count, (uint *)target);
            else
                gather_pixels(runs, part->outer, group, pixel, count, target);
            if (!is_verbatim)
                finish_run(&runs->ending, part, group, pixel, count, WORD_DECODER, scratch);
        }
    }
}

oc_job *prepare_runs(const oc_job_request *request, run_finder finder) {
    const oc_kernel_call *call = request->call;
    if (has_halves(call))
        return NULL;
    runs_job *runs = OC_NEW(request->scope, runs_job, 1);
    *runs = (runs_job){.job = job_over_output(request, "runs", run, 6),
                       .finder = finder,
                       .inputs = call->params,
                       .has_only_words = true};
    tensor_layout layout = call->launch.output.layout;
    runs->width = finder.keeps_quads || layout.channels == 1 ? 1 : 4;
    runs->job.call = call;
    // An epilogue keeps its operands' addresses.
    runs->job.follows_memory = oc_call_binding_count(call) == 1 + call->input_count;
    find_inputs(runs);
    // It would not pay for a single run.
    bool may_have_table = finder.is_settled && request->settled != ~0u;
    for (int i = 0; i < call->input_count; i++) {
        const tensor *input = &runs->inputs[i];
        runs->decoders[i] = decoder_of(input);
        runs->has_only_words &= input->format == FORMAT_WORD;
        may_have_table &= runs->ends[i] - runs->starts[i] < 1 << OFFSET_BITS;
    }
    for (int i = 0; i < 2; i++) {
        store_wide(runs->fills[i], (wide)splat_ints(i ? 0 : (int)finder.fill));
        runs->starts[FILLED + i] = (const char *)runs->fills[i];
        runs->decoders[FILLED + i] = WORD_DECODER;
    }
    if (may_have_table)
        consider_table(runs, request->scope, layout);
    oc_reserve_scratch(&runs->job, CHUNK_QUADS * QUAD_BYTES);
    prepare_epilogue(request, &runs->ending);
    return &runs->job;
}
