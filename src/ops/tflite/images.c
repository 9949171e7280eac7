// TFLite's operators on images whose ONNX attributes depend on shapes. Channels are first here.
#include "base/numbers.h"
#include "ops/resize/resample.h"
#include "ops/tflite/tflite.h"

#include <math.h>

static oc_attribute ints_attribute(const char *name, const int64_t *values, int count) {
    return (oc_attribute){.name = name, .kind = OC_ATTRIBUTE_INTS, .count = count, .ints = values};
}

// Lowers the node as another operator. The attributes given hide the node's own.
static void lower_as(const oc_lowering *op, const char *name, const oc_attribute *attributes,
                     int count) {
    oc_node node = *op->node;
    node.attributes = (__typeof__(node.attributes)){0};
    for (int i = 0; i < count + op->node->attributes.count; i++)
        OC_PUSH(op->builder->scope, node.attributes,
                i < count ? attributes[i] : op->node->attributes.items[i - count]);
    const oc_operator *row = oc_find_operator(name);
    oc_lowering other = *op;
    other.node = &node;
    other.settings = row->settings;
    row->lower(&other);
}

static oc_shape image_shape(const oc_lowering *op, int index) {
    oc_check_rank(op, oc_input(op, index), 4, 4);
    return op->inputs[index].shape;
}

// The number of groups follows from the channels of the input and of the weights.
static void lower_conv(const oc_lowering *op) {
    int64_t groups = oc_max(image_shape(op, 0).size[1] / oc_max(image_shape(op, 1).size[1], 1), 1);
    oc_attribute group = ints_attribute("group", &groups, 1);
    lower_as(op, "Conv", &group, 1);
}

// The padding is that of the convolution which would turn the output into the input. Input 3 is the
// output's shape, with channels last.
static void lower_transpose_conv(const oc_lowering *op) {
    static const char *const paddings[] = {"VALID", "SAME_UPPER", NULL};
    static const char *const as_given = "NOTSET";
    bool is_same = oc_choice_attribute(op, "auto_pad", paddings);
    oc_ints strides = oc_ints_of(op, "strides", -1);
    if (strides.count != 2 || oc_count(oc_make_shape(op->builder, 2, strides.items)) == 0)
        OC_INVALID_MODEL(op->builder, "it needs two strides above 0");
    const int64_t *wanted = oc_has_input(op, 3) ? oc_tflite_read_list(op, 3, 4).items : NULL;
    int64_t pads[4];
    int64_t added[2];
    for (int i = 0; i < 2; i++) {
        int64_t input = image_shape(op, 0).size[2 + i];
        int64_t size = image_shape(op, 1).size[2 + i];
        int64_t stride = strides.items[i];
        int64_t full = (input - 1) * stride + size;
        int64_t output = wanted ? wanted[1 + i] : is_same ? input * stride : full;
        if (output < 1)
            OC_INVALID_MODEL(op->builder, "its output has the size %lld", (long long)output);
        int64_t needed = (oc_divide_up(output, stride) - 1) * stride + size - output;
        pads[i] = is_same ? oc_max(needed, 0) / 2 : 0;
        pads[2 + i] = oc_max(full - pads[i] - output, 0);
        added[i] = oc_max(output + pads[i] - full, 0);
    }
    oc_attribute attributes[] = {
        ints_attribute("pads", pads, 4),
        ints_attribute("output_padding", added, 2),
        {.name = "auto_pad", .kind = OC_ATTRIBUTE_TEXTS, .count = 1, .texts = &as_given}};
    lower_as(op, "ConvTranspose", attributes, OC_COUNT(attributes));
}

// In single precision, as TFLite computes it: where a position falls between two pixels, the
// rounding of the scale decides.
static void lower_resize_nearest(const oc_lowering *op) {
    oc_shape given = image_shape(op, 0);
    oc_shape wanted = oc_make_shape(op->builder, 2, oc_tflite_read_list(op, 1, 2).items);
    if (oc_count(wanted) == 0 || oc_product(given, 2, 4) == 0)
        OC_INVALID_MODEL(op->builder, "it resizes from or to an empty image");
    bool aligns = oc_int_attribute(op, "align_corners", 0);
    float shift = oc_int_attribute(op, "half_pixel_centers", 0) ? 0.5f : 0;
    oc_resize resize = {.filter = OC_FILTER_NEAREST};
    for (int i = 0; i < 2; i++) {
        int input = given.size[2 + i];
        int output = wanted.size[i];
        int lost = aligns && output > 1;
        float scale = (float)(input - lost) / (float)(output - lost);
        double *centres = OC_NEW(op->builder->scope, double, output);
        for (int position = 0; position < output; position++) {
            float source = ((float)position + shift) * scale;
            centres[position] = fmin(aligns ? roundf(source) : floorf(source), input - 1);
        }
        resize.axes[2 + i] = (oc_axis_resize){output, centres, 1};
    }
    op->outputs[0] = oc_resample(op->builder, op->inputs[0], &resize);
}

const oc_operator oc_tflite_image_operators[] = {
    {"tflite.Conv", lower_conv, {0}},
    {"tflite.ResizeNearest", lower_resize_nearest, {0}},
    {"tflite.TransposeConv", lower_transpose_conv, {0}},
    {0},
};
