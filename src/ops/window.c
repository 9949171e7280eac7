#include "ops/window.h"

#include "base/numbers.h"

enum {
    PAD_AS_GIVEN,
    PAD_NONE,
    PAD_SAME_UPPER,
    PAD_SAME_LOWER
};

oc_window oc_point_window(int positions) {
    return (oc_window){.slide = {.input = {1, 1, positions},
                                 .output = {1, 1, positions},
                                 .size = {1, 1, 1},
                                 .stride = {1, 1, 1},
                                 .dilation = {1, 1, 1}},
                       .axes = 1};
}

static void check_values(const oc_lowering *op, const char *name, oc_ints values, int count,
                         int lowest) {
    if (values.count != count)
        OC_INVALID_MODEL(op->builder, "its %s has %d values instead of %d", name, values.count,
                         count);
    for (int i = 0; i < count; i++)
        if (values.items[i] < lowest || values.items[i] > OC_MAX_ELEMENTS)
            OC_INVALID_MODEL(op->builder, "its %s has the value %lld", name,
                             (long long)values.items[i]);
}

static const int64_t *read_values(const oc_lowering *op, const char *name, int count, int lowest) {
    static const int64_t defaults[2][6] = {{0}, {1, 1, 1}};
    oc_ints values = oc_ints_of(op, name, -1);
    if (values.count == 0)
        return defaults[lowest];
    check_values(op, name, values, count, lowest);
    return values.items;
}

static int64_t reach_of(const oc_lowering *op, const sliding_window *slide, int axis) {
    int64_t reach = (int64_t)(slide->size[axis] - 1) * slide->dilation[axis] + 1;
    if (reach > OC_MAX_ELEMENTS)
        OC_NOT_SUPPORTED(op->builder, "its window reaches over %lld positions", (long long)reach);
    return reach;
}

static void size_axis(const oc_lowering *op, oc_window *window, int axis, int padding) {
    sliding_window *slide = &window->slide;
    int64_t input = slide->input[axis];
    int64_t stride = slide->stride[axis];
    int64_t reach = reach_of(op, slide, axis);
    if (padding != PAD_AS_GIVEN) {
        int64_t needed = (oc_divide_up(input, stride) - 1) * stride + reach - input;
        int total = padding == PAD_NONE ? 0 : (int)oc_max(needed, 0);
        slide->pad[axis] = padding == PAD_SAME_LOWER ? total - total / 2 : total / 2;
        window->pad_after[axis] = total - slide->pad[axis];
    }
    int64_t room = input + slide->pad[axis] + window->pad_after[axis] - reach;
    bool rounds_up = oc_int_attribute(op, "ceil_mode", 0) && room % stride != 0;
    if (room < 0 && !(rounds_up && room > -stride))
        OC_INVALID_MODEL(op->builder, "its window of %lld is larger than the padded input of %lld",
                         (long long)reach, (long long)(room + reach));
    int64_t output = room / stride + 1 + (rounds_up && room > 0);
    // A window that rounding up adds must begin inside the input or the padding before it.
    slide->output[axis] =
        (int)output - (rounds_up && (output - 1) * stride >= input + slide->pad[axis]);
}

// An output_shape may have the batch and the channels too.
static void size_transposed_axis(const oc_lowering *op, oc_window *window, int axis, int padding) {
    sliding_window *slide = &window->slide;
    int64_t input = slide->input[axis];
    int64_t full = (input - 1) * slide->stride[axis] + reach_of(op, slide, axis) +
                   read_values(op, "output_padding", window->axes, 0)[axis - 3 + window->axes];
    int64_t output = full - slide->pad[axis] - window->pad_after[axis];
    oc_ints stated = oc_ints_of(op, "output_shape", -1);
    if (stated.count && stated.count != window->axes + 2)
        check_values(op, "output_shape", stated, window->axes, 1);
    if (stated.count || padding != PAD_AS_GIVEN) {
        output = padding == PAD_NONE ? full : input * slide->stride[axis];
        if (stated.count)
            output = OC_SHAPE(op->builder, stated.items[stated.count - 3 + axis]).size[0];
        int total = OC_SHAPE(op->builder, oc_max(full - output, 0)).size[0];
        slide->pad[axis] = padding == PAD_SAME_UPPER ? total / 2 : total - total / 2;
        window->pad_after[axis] = total - slide->pad[axis];
    }
    slide->output[axis] = OC_SHAPE(op->builder, output).size[0];
}

static oc_window read_window(const oc_lowering *op, oc_shape input, oc_ints sizes,
                             void (*size)(const oc_lowering *, oc_window *, int, int)) {
    static const char *const paddings[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    oc_window window = oc_point_window(1);
    int axes = window.axes = input.rank - 2;
    if (axes > 3)
        OC_NOT_SUPPORTED(op->builder, "a window has at most 3 axes, not %d", axes);
    check_values(op, "kernel_shape", sizes, axes, 1);
    oc_make_shape(op->builder, axes, sizes.items);
    const int64_t *strides = read_values(op, "strides", axes, 1);
    const int64_t *dilations = read_values(op, "dilations", axes, 1);
    const int64_t *pads = read_values(op, "pads", 2 * axes, 0);
    for (int given = 0, axis = 3 - axes; given < axes; given++, axis++) {
        window.slide.input[axis] = input.size[2 + given];
        window.slide.size[axis] = (int)sizes.items[given];
        window.slide.stride[axis] = (int)strides[given];
        window.slide.dilation[axis] = (int)dilations[given];
        window.slide.pad[axis] = (int)pads[given];
        window.pad_after[axis] = (int)pads[axes + given];
        size(op, &window, axis, oc_choice_attribute(op, "auto_pad", paddings));
    }
    return window;
}

oc_window oc_read_window(const oc_lowering *op, oc_shape input, oc_ints sizes) {
    return read_window(op, input, sizes, size_axis);
}

oc_window oc_read_transposed_window(const oc_lowering *op, oc_shape input, oc_ints sizes) {
    return read_window(op, input, sizes, size_transposed_axis);
}

oc_shape oc_window_output(oc_builder *builder, const oc_window *window, int batch, int channels) {
    int64_t sizes[5] = {batch, channels};
    for (int i = 0; i < window->axes; i++)
        sizes[2 + i] = window->slide.output[3 - window->axes + i];
    return oc_make_shape(builder, 2 + window->axes, sizes);
}

int oc_window_taps(const sliding_window *window) {
    return window->size[0] * window->size[1] * window->size[2];
}
