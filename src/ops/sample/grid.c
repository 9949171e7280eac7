// Sampling at coordinates that the model computes.
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/sample/sample.kernel.h"

#include <string.h>

extern const oc_kernel oc_kernel_grid_sample;

// `grid` is [batch, positions..., axes], with the slowest axis's coordinate first. The result is
// [batch, channels, positions...].
static oc_view emit_samples(oc_builder *builder, oc_view input, oc_view grid,
                            grid_sample_params params) {
    int64_t sizes[OC_MAX_RANK] = {input.shape.size[0], input.shape.size[1]};
    params.axis_stride = grid.stride[--grid.shape.rank];
    for (int axis = 1; axis < grid.shape.rank; axis++)
        sizes[1 + axis] = grid.shape.size[axis];
    oc_shape shape = oc_make_shape(builder, grid.shape.rank + 1, sizes);
    params.map = oc_index_map(grid);
    params.positions = oc_product(shape, 2, shape.rank);
    params.axes = input.shape.rank - 2;
    memcpy(params.size + 3 - params.axes, input.shape.size + 2, params.axes * sizeof(int));
    oc_step step =
        OC_STEP(grid_sample, params, oc_arrange(builder, input, oc_layout_at(input.shape, 1)),
                oc_keep_wide(grid).storage);
    step.traits.turns = params.taps * params.taps;
    return oc_whole(oc_emit(builder, &step, oc_type_of(input), oc_layout_at(shape, 1)), shape);
}

static void lower_grid_sample(const oc_lowering *op) {
    static const char *const modes[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const int taps[] = {2, 2, 1, 4, 4};
    static const char *const outsides[] = {"zeros", "border", "reflection", NULL};
    bool aligns = oc_int_attribute(op, "align_corners", 0);
    grid_sample_params params = {.origin = 1,
                                 .shift = aligns ? 0 : -0.5f,
                                 .taps = taps[oc_choice_attribute(op, "mode", modes)],
                                 .outside = oc_choice_attribute(op, "padding_mode", outsides),
                                 .repeats_edge = !aligns};
    oc_view input = params.taps == 1 ? oc_input(op, 0) : oc_float_input(op, 0);
    oc_view grid = oc_float_input(op, 1);
    oc_check_rank(op, input, 3, OC_MAX_RANK);
    int axes = input.shape.rank - 2;
    if (axes > 3)
        OC_NOT_SUPPORTED(op->builder, "a grid has at most 3 axes, not %d", axes);
    if (grid.shape.rank != axes + 2 || grid.shape.size[0] != input.shape.size[0] ||
        grid.shape.size[axes + 1] != axes)
        OC_INVALID_MODEL(op->builder, "the grid %s does not fit the input %s",
                         oc_shape_text(op->builder, grid.shape),
                         oc_shape_text(op->builder, input.shape));
    for (int axis = 0; axis < axes; axis++)
        params.scale[3 - axes + axis] = (float)(input.shape.size[2 + axis] - aligns) / 2;
    op->outputs[0] =
        emit_samples(op->builder, input, oc_slice(grid, axes + 1, axes - 1, axes, -1), params);
}

// The product of constant points (x, y, 1) or (x, y, z, 1) with each matrix.
static void lower_affine_grid(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view theta = oc_float_input(op, 0);
    oc_ints sizes = oc_read_ints(builder, oc_input(op, 1));
    int axes = sizes.count - 2;
    if ((axes != 2 && axes != 3) ||
        !oc_same_shape(theta.shape, OC_SHAPE(builder, sizes.items[0], axes, axes + 1)))
        OC_INVALID_MODEL(builder, "the matrices %s do not fit its size",
                         oc_shape_text(builder, theta.shape));
    oc_shape image = oc_make_shape(builder, axes, sizes.items + 2);
    oc_shape listed = OC_SHAPE(builder, oc_count(image), axes + 1);
    bool aligns = oc_int_attribute(op, "align_corners", 0);
    float *points = OC_NEW(builder->scope, float, oc_count(listed));
    float *next = points;
    for (int point = 0; point < listed.size[0]; point++) {
        for (int axis = axes - 1; axis >= 0; axis--) {
            int size = image.size[axis];
            int position = point / oc_product(image, axis + 1, axes) % size;
            *next++ =
                size > aligns ? (float)((2.0 * position + !aligns) / (size - aligns) - 1) : -1;
        }
        *next++ = 1;
    }
    oc_view grid = oc_multiply_matrices(builder, oc_constant(builder, OC_FLOAT32, listed, points),
                                        oc_swap_axes(theta, 1, 2));
    int64_t result[5] = {sizes.items[0]};
    memcpy(result + 1, sizes.items + 2, axes * sizeof(int64_t));
    result[axes + 1] = axes;
    op->outputs[0] =
        oc_cast(builder, oc_reshape(builder, grid, oc_make_shape(builder, axes + 2, result)),
                oc_type_of(theta));
}

// Where each tap lies before its offset is added: [taps, axes, positions].
static oc_view tap_coordinates(oc_builder *builder, const oc_window *window) {
    const sliding_window *slide = &window->slide;
    oc_shape taps = OC_SHAPE(builder, slide->size[0], slide->size[1], slide->size[2]);
    oc_shape outputs = OC_SHAPE(builder, slide->output[0], slide->output[1], slide->output[2]);
    oc_shape shape = OC_SHAPE(builder, oc_count(taps), window->axes, oc_count(outputs));
    float *coordinates = OC_NEW(builder->scope, float, oc_count(shape));
    float *next = coordinates;
    for (int tap = 0; tap < shape.size[0]; tap++) {
        for (int axis = 3 - window->axes; axis < 3; axis++) {
            int first =
                tap / oc_product(taps, axis + 1, 3) % taps.size[axis] * slide->dilation[axis];
            int inner = oc_product(outputs, axis + 1, 3);
            for (int output = 0; output < shape.size[2]; output++)
                *next++ = (float)(output / inner % outputs.size[axis] * slide->stride[axis] +
                                  first - slide->pad[axis]);
        }
    }
    return oc_constant(builder, OC_FLOAT32, shape, coordinates);
}

// Each tap is sampled for every position, and a convolution then runs over the taps.
static void lower_deform_conv(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view input = oc_float_input(op, 0);
    oc_window window;
    oc_view weights = oc_read_weights(op, false, &window);
    int batch = input.shape.size[0];
    int channels = input.shape.size[1];
    int64_t groups = oc_int_attribute(op, "offset_group", 1);
    if (groups < 1 || groups > channels || channels % groups != 0)
        OC_INVALID_MODEL(builder, "its offset_group %lld does not fit %d channels",
                         (long long)groups, channels);
    oc_view taps = tap_coordinates(builder, &window);
    const int *size = taps.shape.size;
    oc_view offsets = oc_reshape(builder, oc_float_input(op, 2),
                                 OC_SHAPE(builder, batch * groups, size[0], size[1], size[2]));
    oc_view grid = oc_swap_axes(oc_apply_as(builder, OC_FLOAT32, OP_ADD, offsets, taps), 2, 3);
    oc_shape grouped = input.shape;
    grouped.size[0] *= (int)groups;
    grouped.size[1] /= (int)groups;
    oc_view samples = emit_samples(builder, oc_reshape(builder, input, grouped), grid,
                                   (grid_sample_params){.scale = {1, 1, 1}, .taps = 2});
    if (oc_has_input(op, 4))
        samples = oc_apply(builder, OP_MULTIPLY, samples,
                           oc_reshape(builder, oc_float_input(op, 4),
                                      OC_SHAPE(builder, batch * groups, 1, size[0], size[2])));

    oc_window over_taps = oc_point_window(size[2]);
    over_taps.axes = 2;
    over_taps.slide.input[1] = over_taps.slide.size[1] = size[0];
    const int *sets = weights.shape.size;
    oc_view result = oc_convolve(
        builder, oc_reshape(builder, samples, OC_SHAPE(builder, batch, channels, size[0], size[2])),
        oc_reshape(builder, weights, OC_SHAPE(builder, sets[0], sets[1], sets[2], 1, size[0], 1)),
        &over_taps);
    result =
        oc_reshape(builder, result, oc_window_output(builder, &window, batch, sets[0] * sets[1]));
    op->outputs[0] = oc_add_bias(op, result, 3);
}

const oc_operator oc_grid_operators[] = {
    {"AffineGrid", lower_affine_grid, {0}},
    {"DeformConv", lower_deform_conv, {0}},
    {"GridSample", lower_grid_sample, {0}},
    {0},
};
