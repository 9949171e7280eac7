#include "kernel/access.kernel.h"
#include "ops/micro/epilogue.h"
#include "ops/movement/movement.kernel.h"
#include "ops/movement/runs.h"

enum {
    CHUNK_ELEMENTS = 4096
};

// Shortens the run to where a lookup's offsets stop being evenly spaced.
static void follow_table(const remap_params *p, source_run entries, int given, source_run *run) {
    int step =
        run->count > 1 ? (int)load_bits(&p->indices, entries.index + entries.stride) - given : 0;
    int count = 1;
    for (; count < run->count; count++) {
        int next = (int)load_bits(&p->indices, entries.index + count * entries.stride);
        if ((next == NO_SOURCE) != (given == NO_SOURCE) || next != given + (int64_t)count * step)
            break;
    }
    run->count = count;
    run->stride += count > 1 ? step : 0;
}

static source_run locate(const void *params, int index, int wanted) {
    const remap_params *p = params;
    source_run run = run_in_map(&p->map, index);
    run.count = min(run.count, wanted);
    for (int k = 0; k < p->lookup_count; k++) {
        const remap_lookup *lookup = &p->lookups[k];
        source_run entries = run_in_map(&lookup->map, index);
        int given = (int)load_bits(&p->indices, entries.index);
        run.count = min(run.count, entries.stride != 0 && lookup->length > 0 ? 1 : entries.count);
        if (entries.stride != 0)
            follow_table(p, entries, given, &run);
        if (lookup->length > 0)
            run.index += wrap_index(given, lookup->length) * lookup->stride;
        else if (given != NO_SOURCE)
            run.index += given;
        else
            run.input = -1;
    }
    return run;
}

typedef struct pixels_job {
    oc_job job;
    epilogue ending;
} pixels_job;

// A picture with its channels last, as TFLite's outputs are. A pixel's last vector may spill into
// the next pixel, which is written after it.
static void run_channels_last(const oc_job *job, const oc_part *part, char *scratch) {
    const tensor *input = &((const remap_params *)job->call->params)->input;
    decoder from = decoder_of(input);
    ptrdiff_t channels = input->layout.channels;
    for (int done = 0; done < part->size.groups; done += CHUNK_ELEMENTS / 4) {
        int count = min(part->size.groups - done, CHUNK_ELEMENTS / 4);
        ptrdiff_t first = 4 * (ptrdiff_t)(part->group + done);
        ptrdiff_t end =
            oc_min(oc_divide_up(first + 4 * (ptrdiff_t)count, channels), input->layout.inner);
        char *target = scratch;
        for (ptrdiff_t pixel = first / channels; pixel < end; pixel++, target += 4 * channels) {
            const char *source = part->input.address + pixel * 4 * from.element_bytes;
            for (ptrdiff_t channel = 0; channel < channels;
                 channel += 4, source += part->input.group_bytes)
                store_quad(target + 4 * channel, decode_quad(from, source));
        }
        finish_run(&((const pixels_job *)job)->ending, part, part->group + done, 0, count,
                   WORD_DECODER, scratch + first % channels * 4);
    }
}

static bool puts_channels_last(const remap_params *p, tensor_layout output) {
    tensor_layout input = p->input.layout;
    return p->lookup_count == 0 && p->map.rank == 2 && p->map.offset == 0 && input.outer == 1 &&
           output.outer == 1 && output.inner == 1 && input.channels <= CHUNK_ELEMENTS &&
           p->map.shape[0] == input.inner && p->map.stride[0] == 1 &&
           p->map.shape[1] == input.channels && p->map.stride[1] == input.inner;
}

// Whether the map gives a sum of what the first `inner` positions get and what the rest do. A
// lookup is no sum, and so must go by only one of the two.
static bool separates(const index_map *map, int64_t inner, bool is_lookup) {
    bool moves_within = false;
    bool moves_beyond = false;
    int64_t size = 1;
    for (int axis = map->rank - 1; axis >= 0; size *= map->shape[axis--]) {
        int64_t next = size * map->shape[axis];
        if (size < inner && inner < next && (inner % size != 0 || next % inner != 0))
            return false;
        moves_within |= size < inner && map->stride[axis] != 0;
        moves_beyond |= next > inner && map->stride[axis] != 0;
    }
    return !(is_lookup && moves_within && moves_beyond);
}

oc_job *prepare_job(const oc_job_request *request) {
    const remap_params *p = request->call->params;
    tensor_layout layout = request->call->launch.output.layout;
    if (puts_channels_last(p, layout) && !has_halves(request->call)) {
        pixels_job *pixels = OC_NEW(request->scope, pixels_job, 1);
        pixels->job =
            job_over_output(request, "pixels", run_channels_last, 2 * (int64_t)WIDE_QUADS);
        oc_reserve_scratch(&pixels->job,
                           (CHUNK_ELEMENTS + 2 * (size_t)p->input.layout.channels) * 4);
        prepare_epilogue(request, &pixels->ending);
        return &pixels->job;
    }
    run_finder finder = {.locate = locate,
                         .fill = p->fill,
                         .is_settled = p->lookup_count == 0 || request->settled >> 2 & 1,
                         .keeps_quads = keeps_vectors(&p->lanes, layout.channels, layout.inner),
                         .is_separable = separates(&p->map, layout.inner, false)};
    for (int k = 0; k < p->lookup_count; k++) {
        const index_map *map = &p->lookups[k].map;
        finder.is_separable &= separates(map, layout.inner, true);
        finder.is_slow |= map->stride[map->rank - 1] != 0;
    }
    return finder.is_slow && !finder.is_settled ? NULL : prepare_runs(request, finder);
}
