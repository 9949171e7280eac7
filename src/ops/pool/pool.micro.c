#include "kernel/operation_codes.kernel.h"
#include "ops/micro/epilogue.h"
#include "ops/micro/slide.h"
#include "ops/pool/pool.kernel.h"

enum {
    MOST_PART_PIXELS = 256,
    SHORT_ROW = 8
};

typedef struct average_job {
    oc_job job;
    epilogue ending;
} average_job;

INLINED float4 sum_few(decoder from, const char *values, int count, ptrdiff_t step) {
    float4 total = {0};
    for (ptrdiff_t i = 0; i < count; i++)
        total += decode_quad(from, values + i * step * 4 * from.element_bytes);
    return total;
}

static float4 sum_quads(decoder from, const char *values, int count, ptrdiff_t step) {
    ptrdiff_t quad_bytes = 4 * from.element_bytes;
    wide sums[2] = {0};
    int i = 0;
    for (; step == 1 && i + 2 * WIDE_QUADS <= count; i += 2 * WIDE_QUADS)
        inline_for (int half = 0; half < 2; half++)
            sums[half] += decode_wide(from, values + (i + half * WIDE_QUADS) * quad_bytes);
    float4 total = {0};
    inline_for (int quad = 0; quad < WIDE_QUADS; quad++)
        total += quad_at(sums[0] + sums[1], quad);
    return total + sum_few(from, values + i * step * quad_bytes, count - i, step);
}

// The taps of the window at an output position that fall from `from` up to `to`.
static patch_axis taps_within(const sliding_window *w, int axis, int position, int from, int to) {
    return axis_of(position * w->stride[axis] - w->pad[axis] - from, w->dilation[axis],
                   w->size[axis], to - from);
}

static int counted_taps(const pool_params *p, int axis, int position) {
    patch_axis taps =
        taps_within(&p->window, axis, position, p->counted_from[axis], p->counted_to[axis]);
    return taps.end - taps.begin;
}

static void average(const oc_job *job, const oc_part *part, char *scratch) {
    const pool_params *p = job->call->params;
    const sliding_window *w = &p->window;
    decoder from = decoder_of(&p->input);
    int count = part->size.rows * part->size.columns;
    for (int i = 0; i < count; i++) {
        int y = part->row + i / part->size.columns;
        int x = part->column + i % part->size.columns;
        patch_axis rows = taps_within(w, 1, y, 0, w->input[1]);
        patch_axis columns = taps_within(w, 2, x, 0, w->input[2]);
        float divisor = (float)oc_max((int64_t)counted_taps(p, 1, y) * counted_taps(p, 2, x), 1);
        int length = columns.end - columns.begin;
        if (length == w->input[2] && rows.stride == 1 && rows.end > rows.begin) { // whole rows join
            length *= rows.end - rows.begin;
            rows.end = rows.begin + 1;
        }
        if (p->tap_count < w->size[1] * w->size[2]) { // one pass over a whole plane
            columns.first = p->first_tap;
            length = p->tap_count;
        }
        for (ptrdiff_t g = 0; g < part->size.groups; g++) {
            const char *plane = part->input.address + (part->group + g) * part->input.group_bytes;
            float4 total = {0};
            for (ptrdiff_t row = rows.begin; row < rows.end && length > 0; row++) {
                ptrdiff_t start = (rows.first + row * rows.stride) * w->input[2] + columns.first +
                                  (ptrdiff_t)columns.begin * columns.stride;
                const char *values = plane + start * 4 * from.element_bytes;
                total += from.element_bytes == 4 && length < SHORT_ROW
                             ? sum_few(WORD_DECODER, values, length, columns.stride)
                             : sum_quads(from, values, length, columns.stride);
            }
            store_quad(scratch + (g * count + i) * QUAD_BYTES, total / divisor);
        }
    }
    oc_part flat = *part;
    flat.column += part->row * w->output[2];
    flat.size.columns = count;
    finish_part(&((const average_job *)job)->ending, &flat, WORD_DECODER,
                (oc_planes){scratch - flat.column * QUAD_BYTES, count * QUAD_BYTES}, 0);
}

oc_job *prepare_job(const oc_job_request *request) {
    const pool_params *p = request->call->params;
    const sliding_window *w = &p->window;
    bool is_global = p->operation == OP_ADD && w->pad[1] == 0 && w->pad[2] == 0 &&
                     w->output[1] * w->output[2] == 1 && w->dilation[1] == 1 &&
                     w->dilation[2] == 1 && !memcmp(w->size, w->input, sizeof w->size);
    if (has_halves(request->call) || !is_flat(w) ||
        (p->tap_count != w->size[1] * w->size[2] && !is_global))
        return NULL;
    if (p->operation == OP_MAXIMUM || p->operation == OP_INT_MAXIMUM)
        return prepare_slide(request, w,
                             p->operation == OP_MAXIMUM ? SLIDE_MAXIMUM : SLIDE_INT_MAXIMUM, NULL);
    if (p->operation != OP_ADD)
        return NULL;
    average_job *own = OC_NEW(request->scope, average_job, 1);
    oc_job *job = &own->job;
    *job = job_over_output(request, "sums", average, p->tap_count + 16);
    job->grid.rows = w->output[1];
    job->grid.columns = w->output[2];
    job->most.groups = 16;
    job->multiple.groups = 1;
    limit_pixels(job, MOST_PART_PIXELS);
    oc_reserve_scratch(job, QUAD_BYTES * job->most.groups * job->most.rows * job->most.columns);
    prepare_epilogue(request, &own->ending);
    return job;
}
