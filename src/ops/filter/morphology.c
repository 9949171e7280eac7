// Erosion, dilation, and the two in turn. As in OpenCV, the element's anchor is (width / 2,
// height / 2), and dilation does not mirror it.
#include "base/numbers.h"
#include "ops/filter/window.h"

#include <math.h>
#include <stdlib.h>

enum {
    OPENING = -1,
    CLOSING = -2
};

static bool shape_covers(const oc_morphology_params *params, int x, int y) {
    int across = params->width / 2;
    int down = params->height / 2;
    if (params->shape == OC_ELEMENT_CROSS)
        return x == across || y == down;
    if (params->shape == OC_ELEMENT_RECTANGLE || params->width * params->height == 1)
        return true;
    double inverse = down ? 1.0 / ((double)down * down) : 0;
    long half = lrint(across * sqrt((down * down - (y - down) * (y - down)) * inverse));
    return labs(x - across) <= half;
}

// The element becomes a table with odd sizes and its anchor in the centre, unless it is full.
static void describe_morphology(oc_composing *node) {
    oc_morphology_params *params = node->params;
    if (!params->width && !params->height && !params->element)
        params->width = params->height = 3;
    params->iterations = params->iterations ? params->iterations : 1;
    oc_check_range(node, "width", params->width, 1, OC_MAX_WINDOW);
    oc_check_range(node, "height", params->height, 1, OC_MAX_WINDOW);
    oc_check_range(node, "shape", params->shape, OC_ELEMENT_RECTANGLE, OC_ELEMENT_ELLIPSE);
    oc_check_range(node, "number of iterations", params->iterations, 1, OC_MAX_ITERATIONS);
    int stride = params->width | 1;
    uint8_t *element = OC_NEW(node->scope, uint8_t, stride * (params->height | 1));
    int count = 0;
    for (int y = 0; y < params->height; y++) {
        for (int x = 0; x < params->width; x++) {
            element[y * stride + x] = params->element ? params->element[y * params->width + x] != 0
                                                      : shape_covers(params, x, y);
            count += element[y * stride + x];
        }
    }
    params->element = NULL;
    if (count == 0)
        oc_throw(node->scope, OC_INVALID, "its structuring element is all zeros");
    if (count < params->width * params->height)
        oc_compose_table(node, (oc_tensor){.type = OC_UINT8,
                                           .rank = 2,
                                           .shape = {params->height | 1, stride},
                                           .data = element});
}

// Iterations of a full element make one larger one, which need not reach beyond the image.
static const uint32_t *repeated_line(oc_builder *builder, int taps, int iterations, int length,
                                     int *reach) {
    *reach = (int)oc_min((int64_t)(taps / 2) * iterations, length - 1);
    return oc_flat_weights(builder, *reach,
                           (int)oc_min((int64_t)(taps - 1) / 2 * iterations, *reach), 1);
}

static oc_view take_extremes(const oc_lowering *op, oc_view image, int join) {
    oc_builder *builder = op->builder;
    const oc_morphology_params *params = oc_params_of(op);
    oc_filter_window window = {
        .join = join, .reach_x = params->width / 2, .reach_y = params->height / 2};
    if (!oc_has_input(op, 1)) {
        image_size size = oc_image_size_of(image);
        window.across =
            repeated_line(builder, params->width, params->iterations, size.width, &window.reach_x);
        window.down = repeated_line(builder, params->height, params->iterations, size.height,
                                    &window.reach_y);
        return oc_apply_window(builder, image, &window);
    }
    window.element = oc_input(op, 1).storage->data;
    for (int i = 0; i < params->iterations; i++)
        image = oc_apply_window(builder, image, &window);
    return image;
}

static void lower_morphology(const oc_lowering *op) {
    int kind = op->settings[0];
    oc_view image = oc_input(op, 0);
    if (kind == OPENING || kind == JOIN_MINIMUM)
        image = take_extremes(op, image, JOIN_MINIMUM);
    if (kind != JOIN_MINIMUM)
        image = take_extremes(op, image, JOIN_MAXIMUM);
    op->outputs[0] = kind == CLOSING ? take_extremes(op, image, JOIN_MINIMUM) : image;
}

#define MORPHOLOGY(name, title, kind)                                                              \
    OC_FILTER(name, title, oc_morphology_params, lower_morphology, describe_morphology,            \
              OC_TAKES_PIXELS, kind)
MORPHOLOGY(erode, "Erode", JOIN_MINIMUM)
MORPHOLOGY(dilate, "Dilate", JOIN_MAXIMUM)
MORPHOLOGY(open, "Open", OPENING)
MORPHOLOGY(close, "Close", CLOSING)
