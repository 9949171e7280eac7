// Resamples each input row across once, and keeps the last few to blend them downwards.
#include "ops/micro/epilogue.h"
#include "ops/resize/resample.kernel.h"

enum {
    MOST_COLUMNS = 1024,
    MOST_TAPS = 64
};

typedef struct tap {
    int position;
    float weight;
    int unused[2];
} tap;

typedef struct resample_job {
    oc_job job;
    epilogue ending;
    const resample_params *params;
    decoder from;
    const tap *row_taps;
    // For each tap, and each column up to a whole register: where in a decoded row, and how much.
    int *offsets;
    float4 *weights;
    int padded_columns;
    ptrdiff_t row_bytes;
    size_t decoded_at;
    size_t rows_at;
} resample_job;

static void resample_across(const resample_job *own, const oc_part *part, const char *plane,
                            int row, char *target, char *decoded) {
    const resample_params *p = own->params;
    // The fill value follows the row.
    int width = p->input_size[1];
    float4 fill = {p->fill, p->fill, p->fill, p->fill};
    if (row >= 0)
        decode_quads(own->from, plane + own->from.element_bytes * 4 * row * width, decoded, width);
    for (ptrdiff_t x = row < 0 ? 0 : width; x <= width; x++)
        store_quad(decoded + x * QUAD_BYTES, fill);
    int taps = p->taps[1];
    ptrdiff_t step = own->padded_columns;
    const int *offsets = own->offsets + part->column;
    const float4 *weights = own->weights + part->column;
    for (ptrdiff_t x = 0, end = part->size.columns; x < end; x += WIDE_QUADS) {
        wide sum = gather_quads(decoded, offsets + x);
        if (!p->picks)
            sum *= load_wide(weights + x);
        for (int i = 1; i < taps; i++)
            sum = multiply_add(gather_quads(decoded, offsets + i * step + x),
                               load_wide(weights + i * step + x), sum);
        store_wide(target + x * QUAD_BYTES, sum);
    }
}

static void blend(char *sums, const char *row, float weight, int count, bool is_first) {
    for (ptrdiff_t at = 0; at < count * QUAD_BYTES; at += WIDE_BYTES)
        store_wide(sums + at, multiply_add(load_wide(row + at), splat_wide(weight),
                                           is_first ? splat_wide(0) : load_wide(sums + at)));
}

static void resample_group(const resample_job *own, const oc_part *part, int group, char *scratch) {
    const resample_params *p = own->params;
    int taps = p->taps[0];
    int held[MOST_TAPS];
    for (int slot = 0; slot < taps; slot++)
        held[slot] = INT32_MIN;
    char *sums = scratch + own->rows_at + taps * own->row_bytes;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        int first_row = y / p->output_size[0] * p->input_size[0];
        const tap *entry = own->row_taps + (ptrdiff_t)(y % p->output_size[0]) * taps;
        char *result = sums;
        for (int i = 0; i < taps; i++, entry++) {
            int row = entry->position < 0 ? -1 : first_row + entry->position;
            int slot = (row + 1) % taps;
            char *across = scratch + own->rows_at + slot * own->row_bytes;
            if (held[slot] != row)
                resample_across(own, part, part->input.address + group * part->input.group_bytes,
                                row, across, scratch + own->decoded_at);
            held[slot] = row;
            if (p->picks)
                result = across;
            else
                blend(sums, across, entry->weight, part->size.columns, i == 0);
        }
        finish_run(&own->ending, part, group, y * p->output_size[1] + part->column,
                   part->size.columns, WORD_DECODER, result);
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    for (int g = 0; g < part->size.groups; g++)
        resample_group((const resample_job *)job, part, part->group + g, scratch);
}

static void read_table(resample_job *own, oc_scope *scope) {
    const resample_params *p = own->params;
    own->row_taps = oc_copy(scope, p->table.memory.address, groups_of(&p->table) * sizeof(tap));
    const tap *column_taps = own->row_taps + (ptrdiff_t)p->output_size[0] * p->taps[0];
    own->padded_columns = p->output_size[1] + WIDE_QUADS;
    own->offsets = OC_NEW(scope, int, (size_t)own->padded_columns * p->taps[1]);
    own->weights = OC_NEW(scope, float4, (size_t)own->padded_columns * p->taps[1]);
    for (int x = 0; x < p->output_size[1]; x++) {
        for (int i = 0; i < p->taps[1]; i++) {
            tap entry = *column_taps++;
            own->offsets[i * own->padded_columns + x] =
                (entry.position < 0 ? p->input_size[1] : entry.position) * (int)QUAD_BYTES;
            own->weights[i * own->padded_columns + x] = entry.weight - (float4){0};
        }
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const resample_params *p = request->call->params;
    const tensor *output = &request->call->launch.output;
    if (has_halves(request->call) || !(request->settled >> 2 & 1) || p->taps[0] > MOST_TAPS ||
        p->input_size[1] > 64 * MOST_COLUMNS || (p->is_integer && p->input.format == FORMAT_WORD))
        return NULL;
    resample_job *own = OC_NEW(request->scope, resample_job, 1);
    oc_job *job = &own->job;
    *job = job_over_output(request, "rows", run, 4 + p->taps[0] * p->taps[1]);
    job->grid.rows = output->layout.inner / p->output_size[1];
    job->grid.columns = p->output_size[1];
    if (job->grid.columns > MOST_COLUMNS)
        job->most.columns = MOST_COLUMNS;
    own->params = p;
    own->from = decoder_of(&p->input);
    own->from.scale = p->is_integer ? 1 : own->from.scale;
    own->row_bytes = round_up(oc_min(job->grid.columns, MOST_COLUMNS), 4) * QUAD_BYTES;
    own->decoded_at = oc_reserve_scratch(job, (p->input_size[1] + 1) * QUAD_BYTES);
    own->rows_at = oc_reserve_scratch(job, (p->taps[0] + 1) * own->row_bytes);
    read_table(own, request->scope);
    prepare_epilogue(request, &own->ending);
    return job;
}
