// A chain runs several jobs a band of rows at a time, so that what one passes to the next stays in
// the core's cache. Rows that the next band needs too are kept, not computed again.
#include "device/cpu/chain.h"

#include "base/numbers.h"
#include "device/cpu/team.h"

#include <string.h>
#include <unistd.h>

enum {
    BAND_MULTIPLE = 4, // the rows of a tile
    MOST_BAND_ROWS = 32,
    USUAL_CACHE_BYTES = 512 << 10 // where the system does not say
};

typedef struct chain_link {
    const oc_job *job;
    int width; // of its output
    int height;
    ptrdiff_t row_bytes;
    ptrdiff_t group_bytes; // in its buffer; the last link has none
    size_t buffer_at;
} chain_link;

typedef struct chain {
    oc_job job;
    chain_link links[OC_MOST_LINKS];
    int count;
    int band;
} chain;

typedef struct row_range {
    int first;
    int end;
} row_range;

static bool is_flat(const oc_job *job) {
    return job->grid.rows == 1;
}

static oc_planes buffer_of(const chain_link *link, row_range held, char *scratch) {
    return (oc_planes){scratch + link->buffer_at - held.first * link->row_bytes, link->group_bytes};
}

// Moves the rows that are still needed to the front, and returns those that are missing.
static row_range make_room(const chain_link *link, row_range *held, row_range needed,
                           char *scratch) {
    int kept = (int)oc_max(held->end - needed.first, 0);
    for (int group = 0; kept > 0 && needed.first > held->first && group < link->job->grid.groups;
         group++) {
        char *buffer = scratch + link->buffer_at + group * link->group_bytes;
        memmove(buffer, buffer + (needed.first - held->first) * link->row_bytes,
                kept * link->row_bytes);
    }
    *held = (row_range){needed.first, (int)oc_max(needed.end, needed.first + kept)};
    return (row_range){needed.first + kept, held->end};
}

static void run_band(const chain *own, int outer, row_range band, row_range *held, char *scratch) {
    row_range missing[OC_MOST_LINKS] = {0};
    missing[own->count - 1] = band;
    for (int i = own->count - 1; i > 0 && missing[i].end > missing[i].first; i--) {
        const oc_job *job = own->links[i].job;
        int height = own->links[i - 1].height;
        row_range needed = {
            (int)oc_clamp(oc_first_row_read(job, missing[i].first), 0, height),
            (int)oc_clamp(oc_first_row_read(job, missing[i].end - 1) + job->reach.size, 0, height)};
        missing[i - 1] = make_room(&own->links[i - 1], &held[i - 1], needed, scratch);
    }
    for (int i = 0; i < own->count; i++) {
        const chain_link *link = &own->links[i];
        oc_part part = oc_whole_part(link->job, outer);
        int rows = missing[i].end - missing[i].first;
        if (is_flat(link->job)) {
            part.column = missing[i].first * link->width;
            part.size.columns = rows * link->width;
        } else {
            part.row = missing[i].first;
            part.size.rows = rows;
        }
        if (i > 0)
            part.input = buffer_of(link - 1, held[i - 1], scratch);
        if (i < own->count - 1)
            part.output = buffer_of(link, held[i], scratch);
        if (rows > 0)
            oc_run_box(link->job, &part, scratch);
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const chain *own = (const chain *)job;
    row_range held[OC_MOST_LINKS] = {0};
    for (int row = part->row, end = row + part->size.rows; row < end; row += own->band)
        run_band(own, part->outer, (row_range){row, (int)oc_min(row + own->band, end)}, held,
                 scratch);
}

// A flat job has no width of its own, and takes that of its neighbours.
static bool find_widths(chain *own) {
    int width = 0;
    for (int i = 0; i < own->count; i++) {
        const oc_job *job = own->links[i].job;
        if (i > 0 && !job->reach.is_pointwise) {
            if (is_flat(job) || job->reach.size == 0 || (width && width != job->reach.width))
                return false;
            for (int earlier = 0; !width && earlier < i; earlier++)
                own->links[earlier].width = job->reach.width;
        }
        width = own->links[i].width = is_flat(job) ? width : job->grid.columns;
    }
    for (int i = 0; i < own->count && width; i++) {
        chain_link *link = &own->links[i];
        const tensor *output = &link->job->call->launch.output;
        if (!link->job->is_over_pixels || link->width == 0 ||
            output->layout.inner % link->width != 0 ||
            link->job->outers != own->links[0].job->outers)
            return false;
        link->height = output->layout.inner / link->width;
        link->row_bytes = link->width * oc_vector_bytes(output);
    }
    return width > 0;
}

// Returns the bytes that a band of that many rows passes through; no end of them if it is too low
// for a tile.
static int64_t size_buffers(chain *own, int band) {
    int64_t rows = own->band = band;
    int64_t bytes = 0;
    for (int i = own->count - 1; i >= 0; i--) {
        chain_link *link = &own->links[i];
        rows = oc_min(rows, link->height);
        const oc_kernel_call *call = link->job->call;
        if (!is_flat(link->job) && band < link->job->multiple.rows)
            return INT64_MAX;
        for (const tensor *weights = (const tensor *)call->params + 1;
             weights < (const tensor *)call->params + call->input_count; weights++)
            bytes += oc_layout_vectors(weights->layout) * oc_vector_bytes(weights);
        link->group_bytes = (ptrdiff_t)oc_whole_lines(rows * link->row_bytes) | OC_CACHE_LINE;
        bytes += (int64_t)link->group_bytes * link->job->grid.groups;
        rows = (rows - 1) * link->job->reach.stride + link->job->reach.size;
    }
    return bytes;
}

// The output's memory may be that of something which an earlier link still reads.
static bool overwrites_a_source(const oc_dispatch *const *dispatches, int count) {
    for (int i = 0; i < count; i++)
        for (int slot = i ? 2 : 1; slot < oc_call_binding_count(&dispatches[i]->program->call);
             slot++)
            if (dispatches[i]->bindings[slot] == dispatches[count - 1]->bindings[0])
                return true;
    return false;
}

static bool fits(chain *own, int64_t room) {
    if (!find_widths(own) || size_buffers(own, BAND_MULTIPLE) > room)
        return false;
    int band = MOST_BAND_ROWS;
    while (size_buffers(own, band) > room / 2 && band > BAND_MULTIPLE)
        band -= BAND_MULTIPLE;
    return band < own->links[own->count - 1].height;
}

static int64_t cache_bytes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (sysconf(_SC_LEVEL2_CACHE_SIZE) > 0)
        return sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return USUAL_CACHE_BYTES;
}

oc_job *oc_chain_jobs(oc_scope *scope, oc_job *const *jobs, const oc_dispatch *const *dispatches,
                      int count, int *taken) {
    chain found = {.count = 1, .links = {{.job = jobs[0]}}};
    for (int i = 1; i < oc_min(count, OC_MOST_LINKS) && dispatches[i - 1]->feeds_next &&
                    dispatches[i - 1]->bindings[0] == dispatches[i]->bindings[1];
         i++)
        found.links[found.count++].job = jobs[i];
    int64_t room = found.count > 1 ? cache_bytes() * 3 / 4 : 0;
    while (found.count > 1 && (overwrites_a_source(dispatches, found.count) || !fits(&found, room)))
        found.count--;
    *taken = found.count;
    if (found.count == 1)
        return jobs[0];
    chain *own = oc_copy(scope, &found, sizeof found);
    const chain_link *last = &own->links[own->count - 1];
    oc_job *job = &own->job;
    *job = (oc_job){.call = last->job->call,
                    .method = "chain",
                    .run = run,
                    .outers = last->job->outers,
                    .grid = {1, last->height, 1},
                    .multiple = {.rows = BAND_MULTIPLE},
                    .is_costly_to_cut = true};
    for (int i = 0; i < own->count; i++) {
        job->scratch_bytes = oc_max((int64_t)job->scratch_bytes, (int64_t)jobs[i]->scratch_bytes);
        job->cycles += jobs[i]->cycles;
    }
    for (chain_link *link = own->links; link < last; link++)
        link->buffer_at = oc_reserve_scratch(job, link->group_bytes * link->job->grid.groups);
    return job;
}
