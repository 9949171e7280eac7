// All sums are made in 32 bits. For wider ones the terms are cut into digits, each small enough for
// its own sums to fit.
#include "ops/filter/integral.h"

#define OC_KERNEL_NAME "integral_whole"
#include "base/numbers.h"
#include "kernel/micro_list.h"
#include "ops/elementwise/elementwise.h"
#include "ops/filter/filter.h"
#include "ops/filter/integral.kernel.h"
#include "ops/reduce/reduce.h"

extern const oc_kernel oc_kernel_integral_rows;
extern const oc_kernel oc_kernel_integral_columns;
extern const oc_kernel oc_kernel_integral_digits;
static const oc_kernel oc_kernel_integral_whole = {.name = OC_KERNEL_NAME,
                                                   .prepare_job = MICRO_KERNELS};

// These bound the gather forms' loads for each pixel.
enum {
    WIDEST_DIRECT_ROW = 4096,
    RUN = 16,
    LONGEST_LAST_RUN = 256
};

static oc_storage *emit_sums(oc_builder *builder, const oc_step *step, const integral_terms *terms,
                             int64_t rows, int length) {
    oc_shape shape = OC_SHAPE(builder, rows, length);
    oc_storage *sums = oc_emit(builder, step, terms->is_float ? OC_FLOAT32 : OC_UINT32,
                               oc_plain_layout(oc_count(shape)));
    return oc_keep_wide(oc_whole(sums, shape)).storage;
}

static oc_storage *sum_rows(oc_builder *builder, oc_storage *image, const integral_terms *terms) {
    integral_rows_params params = {.terms = *terms,
                                   .is_local = terms->size.width > WIDEST_DIRECT_ROW};
    int lines = terms->size.height * terms->size.channels;
    int length = 4 * terms->row_vectors;
    oc_step step = OC_STEP(integral_rows, params, image);
    if (!params.is_local) {
        step.traits.turns = length / 2;
        step.traits.blocks = (int)oc_divide_up(lines, 4);
        step.traits.block_threads = 128;
        return emit_sums(builder, &step, terms, lines, length);
    }
    oc_view quads =
        oc_whole(emit_sums(builder, &step, terms, lines, length), OC_SHAPE(builder, lines, length));
    oc_view scanned = oc_scan(builder, OP_ADD, quads, 1, true);
    oc_storage *sums = oc_arrange(builder, scanned, quads.storage->layout);
    return oc_keep_wide(oc_whole(sums, quads.shape)).storage;
}

// What a step does not read is bound to its sums once more.
static oc_storage *emit_columns(oc_builder *builder, integral_columns_params params,
                                oc_storage *sums, oc_storage *image, oc_storage *carried) {
    int length = (params.terms.size.width + 1) * params.terms.size.channels;
    int runs = params.rows / params.run + !params.gives_totals;
    oc_step step =
        OC_STEP(integral_columns, params, sums, image ? image : sums, carried ? carried : sums);
    step.traits.turns = 4 * params.run;
    if (params.shear == 0) {
        step.traits.blocks = runs * (int)oc_divide_up(length, BLOCK_COLUMNS);
        step.traits.block_threads = BLOCK_COLUMNS;
    }
    return emit_sums(builder, &step, &params.terms, params.gives_totals ? runs : params.rows + 1,
                     length);
}

// The totals of runs of rows are summed in turn, so the work is linear.
static oc_storage *sum_columns(oc_builder *builder, integral_columns_params params,
                               oc_storage *sums, oc_storage *image) {
    params.reads_image = image != NULL;
    params.run = params.rows < (image ? RUN : LONGEST_LAST_RUN) ? params.rows + 1 : RUN;
    if (params.run > params.rows)
        return emit_columns(builder, params, sums, image, NULL);
    integral_columns_params of_runs = params;
    of_runs.gives_totals = true;
    oc_storage *totals = emit_columns(builder, of_runs, sums, image, NULL);
    integral_columns_params above = {
        .terms = params.terms, .rows = params.rows / RUN, .shear = params.shear * RUN};
    return emit_columns(builder, params, sums, image, sum_columns(builder, above, totals, NULL));
}

static oc_view sum_in_one_pass(oc_builder *builder, oc_view image, integral_whole_params params) {
    image_size size = params.terms.size;
    oc_shape shape = OC_SHAPE(builder, size.height + 1, size.width + 1, size.channels);
    shape = params.gives_pairs ? oc_with_axis(builder, shape, 3, 2) : shape;
    oc_step step = OC_STEP(integral_whole, params, oc_rows(builder, image));
    return oc_whole(emit_sums(builder, &step, &params.terms, 1, oc_count(shape)), shape);
}

// A mask of 0 keeps all of each term.
static oc_view sum_digit(oc_builder *builder, oc_view image, oc_sum_kind kind, uint32_t shift,
                         uint32_t mask) {
    image_size size = oc_image_size_of(image);
    oc_shape shape = OC_SHAPE(builder, size.height + 1, size.width + 1, size.channels);
    integral_columns_params params = {.terms = {.size = size,
                                                .is_float = oc_is_float(oc_type_of(image)),
                                                .squares = kind == OC_SUM_OF_SQUARES,
                                                .shift = shift,
                                                .mask = mask,
                                                .row_vectors = size.width / 16 + 1},
                                      .rows = size.height,
                                      .shear = kind == OC_SUM_TILTED};
    if (builder->has_micro_kernels && !(params.shear && params.terms.is_float))
        return sum_in_one_pass(
            builder, image,
            (integral_whole_params){.terms = params.terms, .is_tilted = params.shear});
    oc_storage *rows = oc_rows(builder, image);
    oc_storage *along = sum_rows(builder, rows, &params.terms);
    oc_view sums = oc_whole(sum_columns(builder, params, along, rows), shape);
    if (kind != OC_SUM_TILTED)
        return sums;
    // A triangle is what lies left of its right edge, less what lies left of its left edge.
    params.shear = params.offset = -1;
    oc_view left = oc_whole(sum_columns(builder, params, along, rows), shape);
    oc_view triangle = oc_keep_wide(oc_apply(builder, OP_SUBTRACT, sums, left));
    return oc_whole(oc_arrange(builder, triangle, sums.storage->layout), shape);
}

oc_view oc_wrapping_integral(oc_builder *builder, oc_view image, oc_sum_kind kind) {
    return sum_digit(builder, image, kind, 0, 0);
}

static uint64_t largest_term(oc_type type, oc_sum_kind kind) {
    uint64_t top = oc_top_level(type);
    return kind == OC_SUM_OF_SQUARES ? top * top : top;
}

// Whether some image of that size and type has a sum beyond 32 bits.
static bool is_wide(oc_type type, int64_t pixels, oc_sum_kind kind) {
    return !oc_is_float(type) && (uint64_t)pixels > UINT32_MAX / largest_term(type, kind);
}

// If it is wide, it has a fourth axis: the low and the high word of each sum.
static oc_view exact_integral(oc_builder *builder, oc_view image, oc_sum_kind kind) {
    int pixels = oc_product(image.shape, 0, 2);
    if (!is_wide(oc_type_of(image), pixels, kind))
        return oc_wrapping_integral(builder, image, kind);
    image_size size = oc_image_size_of(image);
    if (builder->has_micro_kernels && kind != OC_SUM_TILTED &&
        !is_wide(oc_type_of(image), size.width, kind))
        return sum_in_one_pass(
            builder, image,
            (integral_whole_params){.terms = {.size = size, .squares = kind == OC_SUM_OF_SQUARES},
                                    .gives_pairs = true});
    uint32_t bits = 1;
    while (((UINT64_C(2) << bits) - 1) * pixels <= UINT32_MAX)
        bits++;
    uint32_t mask = (1u << bits) - 1;
    oc_view sums = sum_digit(builder, image, kind, 0, mask);
    oc_shape pairs = oc_with_axis(builder, sums.shape, 3, 2);
    for (uint32_t shift = bits; largest_term(oc_type_of(image), kind) >> shift; shift += bits) {
        integral_digits_params params = {.shift = shift, .has_pairs = shift > bits};
        oc_step step = OC_STEP(integral_digits, params, sums.storage,
                               sum_digit(builder, image, kind, shift, mask).storage);
        sums =
            oc_whole(oc_emit(builder, &step, OC_UINT32, oc_plain_layout(oc_count(pairs))), pairs);
    }
    return sums;
}

static void describe_integral(oc_composing *node) {
    const oc_integral_params *params = node->params;
    oc_check_range(node, "kind", params->kind, OC_SUM_OF_VALUES, OC_SUM_TILTED);
    node->gives_tensor = true;
}

static void lower_integral(const oc_lowering *op) {
    const oc_integral_params *params = oc_params_of(op);
    oc_view sums = exact_integral(op->builder, oc_input(op, 0), params->kind);
    sums.storage->has_pairs = sums.shape.rank == 4;
    op->outputs[0] =
        sums.shape.size[2] > 1 ? sums : oc_whole(sums.storage, oc_without_axis(sums.shape, 2));
}

OC_FILTER(integral, "Integral", oc_integral_params, lower_integral, describe_integral,
          OC_TAKES_PIXELS, 0)
