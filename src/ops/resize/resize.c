// ONNX's Resize: where each output falls in the input.
#include "ops/elementwise/elementwise.h"
#include "ops/operator.h"
#include "ops/resize/resample.h"

#include <math.h>

enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP
};
enum {
    ROUND_HALF_DOWN,
    ROUND_HALF_UP,
    ROUND_DOWN,
    ROUND_UP
};
enum {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
};

static const char *const mappings[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                        NULL};
static const char *const filters[] = {"nearest", "linear", "cubic", NULL};
static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};

typedef struct axis_mapping {
    int input;
    double output; // before it is cut to a whole number
    double scale;
    double aligned; // the length whose last position meets the input's
    double from;    // the region of interest, from 0 to 1
    double to;
} axis_mapping;

static double source_of(int mapping, const axis_mapping *axis, int position) {
    double half_pixel = (position + 0.5) / axis->scale - 0.5;
    int size = (int)axis->output;
    double last = axis->input - 1;
    switch (mapping) {
    case HALF_PIXEL_SYMMETRIC:
        return axis->input / 2.0 * (1 - size / (axis->scale * axis->input)) + half_pixel;
    case PYTORCH_HALF_PIXEL:
        return size > 1 ? half_pixel : 0;
    case ALIGN_CORNERS:
        return size > 1 ? position * last / (axis->aligned - 1) : 0;
    case ASYMMETRIC:
        return position / axis->scale;
    case TF_HALF_PIXEL:
        return half_pixel + 0.5;
    case CROP: {
        double fraction = size > 1 ? (double)position / (size - 1) : 0.5;
        double source = (axis->from + fraction * (axis->to - axis->from)) * last;
        return source >= 0 && source <= last ? source : NAN;
    }
    default:
        return half_pixel;
    }
}

// Through a float, so that a position that is whole but for the scale's rounding counts as whole.
static double nearest(int rounding, float source) {
    if (rounding == ROUND_HALF_DOWN)
        return ceil(source - 0.5);
    if (rounding == ROUND_HALF_UP)
        return floor(source + 0.5);
    return rounding == ROUND_DOWN ? floorf(source) : ceilf(source);
}

// Null if the input is left out or empty.
static const float *read_list(const oc_lowering *op, int input, int count) {
    if (!oc_has_input(op, input) || oc_count(op->inputs[input].shape) == 0)
        return NULL;
    if (oc_count(op->inputs[input].shape) != count)
        OC_INVALID_MODEL(op->builder, "its input %d has %d values instead of %d", input,
                         oc_count(op->inputs[input].shape), count);
    return oc_read_floats(op->builder, op->inputs[input]);
}

static void size_by_scales(const oc_lowering *op, axis_mapping *axes, int count) {
    const oc_attribute *listed = oc_attribute_of(op, "scales", OC_ATTRIBUTE_FLOATS);
    const float *scales = listed && listed->count == count
                              ? listed->floats
                              : read_list(op, op->node->version < 11 ? 1 : 2, count);
    if (!scales)
        OC_INVALID_MODEL(op->builder, "it has neither scales nor sizes");
    for (int i = 0; i < count; i++) {
        axes[i].scale = scales[i];
        axes[i].output = (float)axes[i].input * scales[i];
    }
}

static void size_as_given(const oc_lowering *op, axis_mapping *axes, int count,
                          const float *sizes) {
    int policy = oc_choice_attribute(op, "keep_aspect_ratio_policy", policies);
    double common = NAN;
    for (int i = 0; i < count; i++) {
        axes[i].output = sizes[i];
        axes[i].scale = axes[i].output / axes[i].input;
        common = policy == NOT_LARGER ? fmin(common, axes[i].scale) : fmax(common, axes[i].scale);
    }
    for (int i = 0; policy != STRETCH && i < count; i++) {
        axes[i].scale = common;
        axes[i].output = floor(common * axes[i].input + 0.5);
    }
}

static oc_axis_resize resize_axis(const oc_lowering *op, axis_mapping *axis, oc_filter filter) {
    if (axis->input == 0 && axis->output == 0)
        return (oc_axis_resize){0};
    if (!(axis->output >= 1 && axis->output <= OC_MAX_ELEMENTS && axis->input > 0))
        OC_NOT_SUPPORTED(op->builder, "it resizes an axis from %d to %g", axis->input,
                         axis->output);
    // Before version 11 there was one mapping, which rounds towards the nearer edge of a block.
    bool is_old = op->node->version < 11;
    int mapping =
        is_old ? ASYMMETRIC : oc_choice_attribute(op, "coordinate_transformation_mode", mappings);
    int rounding = is_old ? (axis->scale < 1 ? ROUND_UP : ROUND_DOWN)
                          : oc_choice_attribute(op, "nearest_mode", roundings);
    oc_axis_resize resized = {.size = (int)axis->output,
                              .spread = oc_int_attribute(op, "antialias", 0) ? 1 / axis->scale : 1};
    // Where a scale gives a fractional length, ONNX 1.22's tests of version 19 align corners with
    // that. PyTorch, ONNX Runtime and ONNX 1.24 take the whole one; 1.22 ends at version 27.
    axis->aligned =
        op->node->version >= 19 && op->node->version <= 27 ? axis->output : resized.size;
    double *centres = OC_NEW(op->builder->scope, double, resized.size);
    bool moves = resized.size != axis->input;
    for (int position = 0; position < resized.size; position++) {
        double source = source_of(mapping, axis, position);
        centres[position] = filter == OC_FILTER_NEAREST ? nearest(rounding, (float)source) : source;
        moves |= centres[position] != position;
    }
    resized.centres = moves ? centres : NULL;
    return resized;
}

// As ONNX Runtime: it cuts off the fraction, but with antialiasing it rounds after each axis.
static oc_view resample_integers(const oc_lowering *op, oc_view view, const oc_resize *resize) {
    oc_builder *builder = op->builder;
    oc_type type = oc_type_of(view);
    bool is_byte = oc_type_size(type) == 1;
    bool rounds = oc_int_attribute(op, "antialias", 0);
    for (int axis = rounds ? view.shape.rank - 1 : 0; axis >= 0; axis--) {
        oc_resize pass = *resize;
        for (int other = 0; rounds && other < view.shape.rank; other++)
            if (other != axis)
                pass.axes[other].centres = NULL;
        view = oc_resample(builder, view, &pass);
        if (oc_type_of(view) == type)
            continue;
        view = oc_keep_wide(view);
        // The weights' rounding must not take a flat area down a level.
        if (is_byte)
            view = oc_apply_number(builder, OP_MULTIPLY, view, 1 + 0x1p-21);
        if (rounds)
            view = oc_apply_number(builder, OP_ROUND, view, 0);
        if (is_byte) {
            view = oc_apply_number(builder, OP_MAXIMUM, view, type == OC_INT8 ? INT8_MIN : 0);
            view =
                oc_apply_number(builder, OP_MINIMUM, view, type == OC_INT8 ? INT8_MAX : UINT8_MAX);
        }
        view = oc_cast(builder, view, type);
    }
    return view;
}

static void lower_resize(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    int rank = input.shape.rank;
    oc_ints named = oc_axes_or_all(op, -1, rank);
    named = named.count ? named : oc_every_axis(rank); // as in ONNX Runtime
    bool crops = oc_choice_attribute(op, "coordinate_transformation_mode", mappings) == CROP;
    const float *region = crops ? read_list(op, 1, 2 * named.count) : NULL;
    axis_mapping axes[OC_MAX_RANK];
    for (int i = 0; i < named.count; i++)
        axes[i] = (axis_mapping){.input = input.shape.size[oc_axis(op, named.items[i], rank)],
                                 .from = region ? region[i] : 0,
                                 .to = region ? region[named.count + i] : 1};
    const float *sizes = read_list(op, 3, named.count);
    if (sizes)
        size_as_given(op, axes, named.count, sizes);
    else
        size_by_scales(op, axes, named.count);

    oc_resize resize = {.filter = (oc_filter)oc_choice_attribute(op, "mode", filters),
                        .cubic_coefficient = oc_float_attribute(op, "cubic_coeff_a", -0.75f),
                        .excludes_outside = oc_int_attribute(op, "exclude_outside", 0),
                        .fill = oc_float_attribute(op, "extrapolation_value", 0)};
    for (int i = 0; i < named.count; i++)
        resize.axes[oc_axis(op, named.items[i], rank)] = resize_axis(op, &axes[i], resize.filter);
    op->outputs[0] = oc_is_float(oc_type_of(input)) ? oc_resample(op->builder, input, &resize)
                                                    : resample_integers(op, input, &resize);
}

const oc_operator oc_resize_operators[] = {
    {"Resize", lower_resize, {0}},
    {"Upsample", lower_resize, {0}},
    {0},
};
