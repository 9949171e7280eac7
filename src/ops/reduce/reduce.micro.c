// Sums and extremes of floats: what pools, softmax and the norms are made of.
#include "kernel/operation_codes.kernel.h"
#include "ops/micro/epilogue.h"
#include "ops/reduce/reduce.kernel.h"

#include <math.h>

enum {
    CHAINS = 4,
    MOST_PART_VECTORS = 1024
};

typedef struct reduce_job {
    oc_job job;
    epilogue ending;
} reduce_job;

// Its fields are constants wherever it is used.
typedef struct form {
    int operation;
    int term;
} form;

INLINED wide identity_of(form how) {
    return splat_wide(how.operation == OP_ADD       ? 0
                      : how.operation == OP_MAXIMUM ? -INFINITY
                                                    : INFINITY);
}

INLINED wide join(form how, wide total, wide value) {
    return how.operation == OP_ADD       ? total + value
           : how.operation == OP_MAXIMUM ? higher(value, total)
                                         : lower(value, total);
}

INLINED wide term_of(form how, wide value, wide centre) {
    wide moved = value - centre;
    return how.term == TERM_SQUARE ? moved * moved
           : how.term == TERM_EXP  ? wide_exponential(moved)
                                   : moved;
}

INLINED wide only_lanes(form how, wide terms, int used) {
    return select_wide((wide_ints)repeat_quad((float4)(int4){0, 1, 2, 3}) < used, terms,
                       identity_of(how));
}

INLINED wide join_lanes(form how, wide total) {
    return join(how, join(how, spread_lane(total, 0), spread_lane(total, 2)),
                join(how, spread_lane(total, 1), spread_lane(total, 3)));
}

static float4 centre_at(const reduce_params *p, int outer, int group, int inner) {
    if (!p->is_centred)
        return (float4){0};
    tensor_layout layout = p->centre.layout;
    oc_planes planes = oc_planes_of(&p->centre, layout.outer > 1 ? outer : 0);
    float4 centre =
        decode_quad(decoder_of(&p->centre),
                    planes.address + (layout.channels > 1 ? group : 0) * planes.group_bytes +
                        (layout.inner > 1 ? inner : 0) * oc_vector_bytes(&p->centre));
    return layout.channels > 1 ? centre : (float4){centre[0], centre[0], centre[0], centre[0]};
}

// Of `count` vectors in a row. Each quad of the result has it.
INLINED wide join_row(form how, decoder from, const char *values, int count, wide centre) {
    ptrdiff_t step = 4 * from.element_bytes;
    wide total = identity_of(how);
    int i = 0;
    if (count >= WIDE_QUADS) {
        wide totals[CHAINS] = {total, total, total, total};
        for (; i + CHAINS * WIDE_QUADS <= count; i += CHAINS * WIDE_QUADS)
            inline_for (int k = 0; k < CHAINS; k++)
                totals[k] = join(
                    how, totals[k],
                    term_of(how, decode_wide(from, values + (i + k * WIDE_QUADS) * step), centre));
        wide all = join(how, join(how, totals[0], totals[1]), join(how, totals[2], totals[3]));
        for (; i + WIDE_QUADS <= count; i += WIDE_QUADS)
            all = join(how, all, term_of(how, decode_wide(from, values + i * step), centre));
        inline_for (int quad = 0; quad < WIDE_QUADS; quad++)
            total = join(how, total, repeat_quad(quad_at(all, quad)));
    }
    for (; i < count; i++)
        total = join(how, total,
                     term_of(how, repeat_quad(decode_quad(from, values + i * step)), centre));
    return total;
}

INLINED void join_positions(form how, const reduce_params *p, const oc_part *part, char *results) {
    decoder from = decoder_of(&p->input);
    for (int group = part->group; group < part->group + part->size.groups; group++) {
        for (int i = part->column; i < part->column + part->size.columns;
             i++, results += QUAD_BYTES) {
            ptrdiff_t first = (ptrdiff_t)i * p->length;
            wide total = join_row(how, from,
                                  part->input.address + group * part->input.group_bytes +
                                      first * 4 * from.element_bytes,
                                  (int)oc_min(p->length, p->input.layout.inner - first),
                                  repeat_quad(centre_at(p, part->outer, group, i)));
            store_quad(results, quad_at(total, 0));
        }
    }
}

// Group by group, which reads the input in the order that it lies in.
INLINED void join_channels(form how, const reduce_params *p, const oc_part *part, char *results) {
    decoder from = decoder_of(&p->input);
    int last = groups_of(&p->input) - 1;
    int used = p->input.layout.channels - 4 * last;
    if (p->input.layout.inner == 1) {
        wide centre = repeat_quad(centre_at(p, part->outer, 0, 0));
        wide ragged =
            join_row(how, from, part->input.address + last * part->input.group_bytes, 1, centre);
        wide total = join(how, join_row(how, from, part->input.address, last, centre),
                          only_lanes(how, ragged, used));
        store_wide(results, join_lanes(how, total));
        return;
    }
    int count = part->size.columns;
    int wides = (count + WIDE_QUADS - 1) / WIDE_QUADS;
    wide *totals = (wide *)results;
    wide *centres = totals + wides;
    for (int i = 0; i < wides * WIDE_QUADS; i++) {
        totals[i / WIDE_QUADS] = identity_of(how);
        store_quad((char *)centres + i * QUAD_BYTES,
                   centre_at(p, part->outer, 0, part->column + (int)oc_min(i, count - 1)));
    }
    // A register may reach into the next group, but not past the last one.
    for (int group = 0; group <= last; group++) {
        const char *row = part->input.address + group * part->input.group_bytes +
                          part->column * 4 * from.element_bytes;
        bool is_last = group == last;
        for (ptrdiff_t i = 0; i < wides; i++) {
            const char *at = row + i * WIDE_LANES * from.element_bytes;
            wide value;
            if (is_last && (i + 1) * WIDE_QUADS > count) {
                wide padded = splat_wide(0);
                decode_quads(from, at, (char *)&padded, count % WIDE_QUADS);
                value = padded;
            } else {
                value = decode_wide(from, at);
            }
            wide terms = term_of(how, value, centres[i]);
            totals[i] = is_last
                            ? join_lanes(how, join(how, totals[i], only_lanes(how, terms, used)))
                            : join(how, totals[i], terms);
        }
    }
}

INLINED void reduce(form how, const oc_job *job, const oc_part *part, char *scratch) {
    const reduce_params *p = job->call->params;
    if (p->length > 0)
        join_positions(how, p, part, scratch);
    else
        join_channels(how, p, part, scratch);
    finish_part(&((const reduce_job *)job)->ending, part, WORD_DECODER,
                (oc_planes){scratch - part->column * QUAD_BYTES, part->size.columns * QUAD_BYTES},
                0);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const reduce_params *p = job->call->params;
    if (p->operation == OP_MAXIMUM)
        reduce((form){OP_MAXIMUM, TERM_VALUE}, job, part, scratch);
    else if (p->operation == OP_MINIMUM)
        reduce((form){OP_MINIMUM, TERM_VALUE}, job, part, scratch);
    else if (p->term == TERM_VALUE)
        reduce((form){OP_ADD, TERM_VALUE}, job, part, scratch);
    else if (p->term == TERM_SQUARE)
        reduce((form){OP_ADD, TERM_SQUARE}, job, part, scratch);
    else
        reduce((form){OP_ADD, TERM_EXP}, job, part, scratch);
}

oc_job *prepare_job(const oc_job_request *request) {
    const reduce_params *p = request->call->params;
    bool is_known =
        p->operation == OP_ADD
            ? p->term == TERM_VALUE || p->term == TERM_SQUARE || p->term == TERM_EXP
            : (p->operation == OP_MAXIMUM || p->operation == OP_MINIMUM) && p->term == TERM_VALUE;
    int inner = p->input.layout.inner;
    if (!is_known || has_halves(request->call) ||
        (p->length == 0 && inner > 1 && inner < WIDE_QUADS))
        return NULL;
    reduce_job *own = OC_NEW(request->scope, reduce_job, 1);
    oc_job *job = &own->job;
    int64_t terms = p->length ? p->length : groups_of(&p->input);
    *job = job_over_output(request, "sums", run, (p->term == TERM_EXP ? 8 : 2) * terms + 8);
    job->most.columns = (int)oc_min(job->grid.columns, MOST_PART_VECTORS / 4);
    job->most.groups = MOST_PART_VECTORS / job->most.columns;
    job->multiple.groups = 1;
    oc_reserve_scratch(job, MOST_PART_VECTORS * QUAD_BYTES);
    prepare_epilogue(request, &own->ending);
    return job;
}
