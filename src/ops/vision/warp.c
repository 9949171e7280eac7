// Affine and perspective warps. The matrix becomes a setting, so single calls with other matrices
// share a plan.
#define OC_KERNEL_NAME "warp"
#include "base/numbers.h"
#include "kernel/micro_list.h"
#include "ops/vision/colour.h"
#include "ops/vision/pipeline.h"
#include "ops/vision/warp.kernel.h"

#include <math.h>
#include <string.h>

extern const oc_kernel oc_kernel_warp;

static const oc_kernel oc_kernel_warp_by_matrix = {.name = "warp_by_matrix",
                                                   .prepare_job = MICRO_KERNELS};

enum {
    LONGEST_SIDE = 32767
};

static int32_t to_position(double value) {
    return (int32_t)rint(fmin(fmax(value, -FARTHEST), FARTHEST));
}

static double cofactor(double m[3][3], int i, int j) {
    int r = (i + 1) % 3;
    int c = (j + 1) % 3;
    return m[r][c] * m[(r + 1) % 3][(c + 1) % 3] - m[r][(c + 1) % 3] * m[(r + 1) % 3][c];
}

// Gives the matrix from the result to the source.
static void settle_matrix(oc_scope *scope, oc_warp_params *params, bool is_affine, double m[3][3]) {
    if (is_affine)
        memcpy(params->matrix[2], (double[]){0, 0, 1}, sizeof params->matrix[2]);
    double determinant = 0;
    for (int i = 0; i < 3; i++)
        determinant += params->matrix[0][i] * cofactor(params->matrix, 0, i);
    if (!isfinite(determinant) || (!params->is_inverse && !isfinite(1 / determinant)))
        oc_throw(scope, OC_INVALID, "its matrix %s",
                 isfinite(determinant) ? "has no inverse" : "is not finite");
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            m[row][column] = params->is_inverse
                                 ? params->matrix[row][column]
                                 : cofactor(params->matrix, column, row) * (1 / determinant);
    for (int row = 0; row < 2 && is_affine && !params->is_inverse; row++)
        m[row][2] = -m[row][0] * params->matrix[0][2] - m[row][1] * params->matrix[1][2];
}

static void fill_affine(const oc_warp_params *params, double m[3][3], int32_t *table) {
    int half = 1 << (params->filter == OC_NEAREST ? AFFINE_BITS - 1 : AFFINE_BITS - PHASE_BITS - 1);
    for (int x = 0; x < params->width; x++)
        for (int axis = 0; axis < 2; axis++)
            *table++ = to_position(ldexp(m[axis][0] * x, AFFINE_BITS));
    for (int y = 0; y < params->height; y++)
        for (int axis = 0; axis < 2; axis++)
            *table++ = (int32_t)oc_min(
                to_position(ldexp(m[axis][1] * y + m[axis][2], AFFINE_BITS)) + half, FARTHEST);
}

static void fill_perspective(const oc_warp_params *params, double m[3][3], int32_t *table) {
    double unit = params->filter == OC_NEAREST ? 1 : 1 << PHASE_BITS;
    for (int y = 0; y < params->height; y++) {
        for (int x = 0; x < params->width; x++) {
            double depth = m[2][1] * y + m[2][2] + m[2][0] * x;
            double factor = depth != 0 ? unit / depth : 0;
            for (int axis = 0; axis < 2; axis++)
                *table++ = to_position((m[axis][1] * y + m[axis][2] + m[axis][0] * x) * factor);
        }
    }
}

static void describe_warp(oc_composing *node, bool is_affine) {
    oc_warp_params *params = node->params;
    if (params->width == 0 && params->height == 0) {
        params->width = node->source.width;
        params->height = node->source.height;
    }
    oc_describe_sampling(node, params->width, params->height, params->filter);
    if (oc_max(oc_max(node->source.width, node->source.height),
               oc_max(params->width, params->height)) > LONGEST_SIDE)
        oc_throw(node->scope, OC_UNSUPPORTED, "a side may have at most %d pixels", LONGEST_SIDE);
    double m[3][3];
    settle_matrix(node->scope, params, is_affine, m);
    memset(params->matrix, 0, sizeof params->matrix);
    params->reserved = !is_affine && node->pipeline->has_micro_kernels &&
                       node->source.depth == OC_DEPTH_8; // for `has_matrix`
    if (params->reserved) {
        oc_compose_setting(
            node,
            (oc_tensor){.type = OC_INT32, .rank = 1, .shape = {sizeof m / sizeof(int)}, .data = m});
        return;
    }
    int64_t pairs =
        is_affine ? params->width + params->height : (int64_t)params->width * params->height;
    oc_scope *scratch = oc_subscope(node->scope);
    int32_t *table = OC_NEW(scratch, int32_t, 2 * pairs);
    (is_affine ? fill_affine : fill_perspective)(params, m, table);
    oc_compose_setting(
        node, (oc_tensor){.type = OC_INT32, .rank = 1, .shape = {2 * pairs}, .data = table});
    oc_scope_release(scratch);
}

static void describe_affine(oc_composing *node) {
    describe_warp(node, true);
}

static void describe_perspective(oc_composing *node) {
    describe_warp(node, false);
}

static void lower_warp(const oc_lowering *op) {
    const oc_warp_params *given = oc_params_of(op);
    oc_image source = *oc_input_image(op, 0);
    oc_view pixels = oc_decode_for_sampling(
        op->builder, oc_input(op, 0), &source,
        given->reserved ? INT32_MAX : 4 * (int64_t)given->width * given->height);
    oc_type type = oc_depth_type(source.depth);
    warp_params params = {.coding = oc_colour_coding(&source),
                          .channels = oc_pixel_channels(oc_output_image(op)->format),
                          .width = source.width,
                          .height = source.height,
                          .output_width = given->width,
                          .is_affine = op->settings[0],
                          .taps = given->filter == OC_NEAREST ? 1
                                  : given->filter == OC_CUBIC ? 4
                                                              : 2,
                          .is_fixed = type == OC_UINT8,
                          .fills = !given->repeats_edge,
                          .has_matrix = given->reserved};
    for (int i = 0; i < 4; i++)
        params.fill[i] = oc_bits_of(type, oc_level_of(type, given->fill[i]));
    oc_step step = OC_STEP(warp, params, oc_rows(op->builder, pixels), oc_input(op, 1).storage);
    if (params.has_matrix)
        step.call.kernel = &oc_kernel_warp_by_matrix;
    step.traits.turns = params.taps * params.taps * (int)oc_divide_up(4, params.channels);
    if (!params.is_fixed && params.taps > 1)
        oc_add_rounding(&step, type);
    oc_emit_result(op, &step);
}

oc_stage oc_then_warp_affine(oc_stage image, const oc_warp_params *params) {
    static const oc_vision_operator affine = {
        {"ocellus.WarpAffine", lower_warp, {true}}, sizeof *params, describe_affine, OC_TAKES_ANY};
    return oc_then(image, &affine, params);
}

oc_stage oc_then_warp_perspective(oc_stage image, const oc_warp_params *params) {
    static const oc_vision_operator perspective = {{"ocellus.WarpPerspective", lower_warp, {false}},
                                                   sizeof *params,
                                                   describe_perspective,
                                                   OC_TAKES_ANY};
    return oc_then(image, &perspective, params);
}
