#include "kernel/access.kernel.h"
#include "ops/conv/conv.kernel.h"
#include "ops/movement/runs.h"

enum {
    BAND_GROUPS = 16,
    BAND_TERMS = 4
};

static source_run locate(const void *params, int index, int wanted) {
    (void)wanted;
    const pack_weights_params *p = params;
    const channel_span *span = &p->span;
    int terms = (int)oc_max(4 * (int64_t)span->count, 1);
    int taps = p->size[0] * p->size[1] * p->size[2];
    int term = index % terms;
    int tap = index / terms % taps;
    int output = index / terms / taps;
    int set = output / span->set_outputs;
    int input = span->count ? span_start(span, output / 4) * 4 + term - set * span->set_inputs : 0;
    output -= set * span->set_outputs;
    if (input < 0)
        return (source_run){.input = -1, .count = (int)oc_min(-input, terms - term)};
    if (input >= p->inputs || output >= p->outputs)
        return (source_run){.input = -1, .count = terms - term};
    int row = tap / p->size[2];
    source_run run = {.index = map_index(&p->sets, set) + output * p->stride[0] +
                               input * p->stride[1] + row / p->size[1] * p->stride[2] +
                               row % p->size[1] * p->stride[3] + tap % p->size[2] * p->stride[4],
                      .stride = p->stride[span->count ? 1 : 4],
                      .count = p->size[2] - tap % p->size[2]};
    if (span->count)
        run.count = (int)oc_min(p->inputs - input, terms - term);
    return run;
}

// A matrix whose rows are the terms. Reading it a group at a time would use a quarter of each line
// of the cache, and a new page for each.
static void run_rows(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const pack_weights_params *p = job->call->params;
    ptrdiff_t pitch = 4 * (ptrdiff_t)p->stride[1];
    const char *first =
        part->input.address + 4 * (ptrdiff_t)p->sets.offset + 4 * pitch * p->span.first;
    for (ptrdiff_t term = part->column; term < part->column + part->size.columns;
         term += BAND_TERMS)
        for (ptrdiff_t group = part->group; group < part->group + part->size.groups; group++)
            inline_for (ptrdiff_t i = 0; i < BAND_TERMS; i++)
                store_quad(part->output.address + group * part->output.group_bytes +
                               (term + i) * QUAD_BYTES,
                           load_quad(first + (term + i) * pitch + group * QUAD_BYTES));
}

static bool is_plain_matrix(const oc_kernel_call *call) {
    const pack_weights_params *p = call->params;
    tensor_layout layout = call->launch.output.layout;
    return p->weights.layout.outer == 1 && p->weights.layout.inner == 1 && p->span.sets == 1 &&
           p->stride[0] == 1 && layout.inner == 4 * p->span.count &&
           4 * (p->span.first + p->span.count) <= p->inputs && layout.channels == p->outputs &&
           p->outputs % 4 == 0;
}

// Matrices that a run has computed, as attention's keys and values. A group's outputs are the
// lanes of a row of vectors, or else its inputs are, and four vectors are transposed at a time.
static void run_matrices(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    const pack_weights_params *p = job->call->params;
    tensor_layout stored = p->weights.layout;
    bool transposes = p->stride[0] == 1;
    for (int group = part->group; group < part->group + part->size.groups; group++) {
        char *target = part->output.address + group * part->output.group_bytes;
        int output = 4 * group % p->span.set_outputs;
        int outputs = (int)oc_clamp(p->outputs - output, 0, 4);
        int done = 0;
        if (outputs > 0) {
            int first =
                map_index(&p->sets, 4 * group / p->span.set_outputs) + output * p->stride[0];
            int channel = first / stored.inner;
            const char *source = part->input.address + channel / 4 * part->input.group_bytes +
                                 first % stored.inner * QUAD_BYTES;
            if (!transposes)
                memcpy(target, source, (done = p->inputs) * QUAD_BYTES);
            for (; done < p->inputs; done += 4, source += part->input.group_bytes) {
                float4 rows[4] = {0};
                inline_for (int k = 0; k < 4; k++)
                    if (k < outputs)
                        rows[k] = load_quad(source + k * QUAD_BYTES);
                inline_for (int k = 0; k < 4; k++)
                    store_quad(target + (done + k) * QUAD_BYTES,
                               (float4){rows[0][k], rows[1][k], rows[2][k], rows[3][k]});
            }
        }
        memset(target + done * QUAD_BYTES, 0, (job->grid.columns - done) * QUAD_BYTES);
    }
}

// Whether each set is whole vectors of some of the pixels, with its outputs or its inputs as lanes.
static bool has_matrices_of_vectors(const oc_kernel_call *call) {
    const pack_weights_params *p = call->params;
    tensor_layout stored = p->weights.layout;
    bool transposes = p->stride[0] == 1;
    int64_t last_pixel = p->sets.offset % stored.inner + (transposes ? p->outputs : p->inputs) - 1;
    bool is_aligned = p->sets.offset / stored.inner % 4 == 0;
    for (int axis = 0; axis < p->sets.rank && p->span.sets > 1; axis++) {
        is_aligned &= p->sets.stride[axis] >= 0 && p->sets.stride[axis] / stored.inner % 4 == 0;
        last_pixel += (int64_t)(p->sets.shape[axis] - 1) * (p->sets.stride[axis] % stored.inner);
    }
    return is_aligned && last_pixel < stored.inner && stored.inner > 1 &&
           stored.channels % 4 == 0 && p->stride[transposes] == stored.inner &&
           p->stride[!transposes] == 1 && (transposes ? p->inputs : p->outputs) % 4 == 0 &&
           p->span.set_outputs % 4 == 0 && p->span.set_inputs % 4 == 0 && p->span.first == 0 &&
           call->launch.output.layout.inner == 4 * p->span.count && p->inputs <= 4 * p->span.count;
}

oc_job *prepare_job(const oc_job_request *request) {
    const pack_weights_params *p = request->call->params;
    const kernel_launch *launch = &request->call->launch;
    bool only_moves = p->weights.format == FORMAT_WORD && launch->output.format == FORMAT_WORD &&
                      launch->stage_count == 0;
    if (only_moves && has_matrices_of_vectors(request->call)) {
        oc_job job = job_over_output(request, "matrices", run_matrices, 2 * (int64_t)WIDE_QUADS);
        job.multiple.columns = job.grid.columns;
        job.shares_groups = true;
        job.is_over_pixels = false;
        return oc_copy(request->scope, &job, sizeof job);
    }
    if (only_moves && is_plain_matrix(request->call)) {
        oc_job job = job_over_output(request, "rows", run_rows, 2 * (int64_t)WIDE_QUADS);
        job.most.groups = BAND_GROUPS;
        job.shares_groups = true;
        job.is_over_pixels = false; // so that no chain cuts it inside a band
        return oc_copy(request->scope, &job, sizeof job);
    }
    return prepare_runs(request, (run_finder){.locate = locate, .fill = p->zero});
}
