// Gaussian and box blur, and Sobel's derivatives.
#include "base/numbers.h"
#include "ops/filter/window.h"

#include <math.h>
#include <stdlib.h>

// ---- Gaussian

static int gaussian_taps(const oc_composing *node, const char *what, int given, float sigma) {
    double deviations = node->source.depth == OC_DEPTH_8 ? 3 : 4;
    if (!given && sigma == 0)
        oc_throw(node->scope, OC_INVALID, "it needs a size or a sigma");
    if (!given)
        oc_check_range(node, "sigma", sigma, 0, floor((OC_MAX_WINDOW - 1) / (2 * deviations)));
    int taps = given ? given : (int)lrint(sigma * deviations * 2 + 1) | 1;
    oc_check_range(node, what, taps, 1, OC_MAX_WINDOW);
    if (taps % 2 == 0)
        oc_throw(node->scope, OC_INVALID, "its %s is %d, and must be odd", what, taps);
    return taps;
}

static void describe_gaussian(oc_composing *node) {
    oc_gaussian_params *params = node->params;
    params->sigma_y = params->sigma_y == 0 ? params->sigma : params->sigma_y;
    oc_check_range(node, "sigma", params->sigma, 0, 1e9);
    oc_check_range(node, "sigma", params->sigma_y, 0, 1e9);
    params->width = gaussian_taps(node, "width", params->width, params->sigma);
    params->height = gaussian_taps(node, "height", params->height, params->sigma_y);
}

// Without a sigma, OpenCV has fixed weights up to 9 taps.
static double bell(int taps, double sigma, int distance) {
    static const double fixed[5][5] = {{1}, {2, 1}, {6, 4, 1}, {18, 14, 7, 2}, {60, 51, 30, 13, 4}};
    if (sigma == 0 && taps / 2 < OC_COUNT(fixed))
        return fixed[taps / 2][distance];
    double deviations = distance / (sigma > 0 ? sigma : 0.15 * taps + 0.35);
    return exp(-deviations * deviations / 2);
}

// Integer weights pass each one's rounding error inwards, and add up to the type's levels.
static const uint32_t *gaussian_weights(oc_builder *builder, oc_type type, int taps, double sigma) {
    int reach = taps / 2;
    double total = 0;
    for (int tap = 0; tap < taps; tap++)
        total += bell(taps, sigma, abs(tap - reach));
    uint32_t *weights = OC_NEW(builder->scope, uint32_t, taps);
    uint32_t one = oc_top_level(type) + 1;
    uint32_t rest = one;
    double error = 0;
    for (int tap = 0; tap <= reach; tap++) {
        double share = bell(taps, sigma, reach - tap) / total;
        error += share * one;
        uint32_t whole = tap < reach ? (uint32_t)lrint(error) : rest;
        error -= whole;
        rest -= 2 * whole;
        weights[tap] = weights[taps - 1 - tap] = oc_is_float(type) ? to_bits((float)share) : whole;
    }
    return weights;
}

static void lower_gaussian(const oc_lowering *op) {
    const oc_gaussian_params *params = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    oc_type type = oc_type_of(image);
    oc_filter_window window = {
        .join = type == OC_UINT16 ? JOIN_FRACTIONS : JOIN_SUM,
        .reach_x = params->width / 2,
        .reach_y = params->height / 2,
        .across = gaussian_weights(op->builder, type, params->width, params->sigma),
        .down = gaussian_weights(op->builder, type, params->height, params->sigma_y),
        .divisor = 1 << 16};
    op->outputs[0] = oc_apply_window(op->builder, image, &window);
}

OC_FILTER(gaussian_blur, "GaussianBlur", oc_gaussian_params, lower_gaussian, describe_gaussian,
          OC_TAKES_PIXELS, 0)

// ---- Box

static void describe_box(oc_composing *node) {
    const oc_box_blur_params *params = node->params;
    oc_check_range(node, "width", params->width, 1, OC_MAX_WINDOW);
    oc_check_range(node, "height", params->height, 1, OC_MAX_WINDOW);
    if (node->source.depth == OC_DEPTH_16)
        oc_check_range(node, "area for a 16-bit image", params->width * params->height, 1, 1 << 16);
}

static const uint32_t *box_weights(oc_builder *builder, oc_type type, int taps) {
    return oc_flat_weights(builder, taps / 2, (taps - 1) / 2,
                           oc_is_float(type) ? to_bits(1.0f / (float)taps) : 1);
}

static void lower_box(const oc_lowering *op) {
    const oc_box_blur_params *params = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    oc_filter_window window = {.join = JOIN_SUM,
                               .reach_x = params->width / 2,
                               .reach_y = params->height / 2,
                               .across = box_weights(op->builder, oc_type_of(image), params->width),
                               .down = box_weights(op->builder, oc_type_of(image), params->height),
                               .divisor = params->width * params->height,
                               .is_box = true};
    op->outputs[0] = oc_apply_window(op->builder, image, &window);
}

OC_FILTER(box_blur, "BoxBlur", oc_box_blur_params, lower_box, describe_box, OC_TAKES_PIXELS, 0)

// ---- Sobel

static void describe_sobel(oc_composing *node) {
    oc_sobel_params *params = node->params;
    params->size = params->size ? params->size : 3;
    if (params->size != OC_SCHARR &&
        (params->size < 1 || params->size > 7 || params->size % 2 == 0))
        oc_throw(node->scope, OC_INVALID, "its size is %d, and must be 1, 3, 5, 7 or Scharr's",
                 params->size);
    int highest = params->size == OC_SCHARR ? 1 : (int)oc_max(params->size - 1, 2);
    oc_check_range(node, "order in x", params->dx, 0, highest);
    oc_check_range(node, "order in y", params->dy, 0, highest);
    oc_check_range(node, "total order", params->dx + params->dy, 1,
                   params->size == OC_SCHARR ? 1 : 2 * highest);
    node->result.depth = OC_DEPTH_FLOAT;
}

// Binomial smoothing, of which `order` rounds are differences instead.
static const uint32_t *sobel_weights(oc_builder *builder, oc_type type, int size, int order,
                                     int *reach) {
    int taps = size == OC_SCHARR || (size == 1 && order > 0) ? 3 : size;
    int factors[7] = {1};
    for (int round = 1; round < taps; round++)
        for (int tap = round; tap >= 0; tap--)
            factors[tap] = (tap ? factors[tap - 1] : 0) + (round > order ? 1 : -1) * factors[tap];
    uint32_t *weights = OC_NEW(builder->scope, uint32_t, taps);
    for (int tap = 0; tap < taps; tap++) {
        int factor = size == OC_SCHARR && order == 0 ? (tap == 1 ? 10 : 3) : factors[tap];
        weights[tap] = oc_is_float(type) ? to_bits((float)factor) : (uint32_t)factor;
    }
    *reach = taps / 2;
    return weights;
}

static void lower_sobel(const oc_lowering *op) {
    const oc_sobel_params *params = oc_params_of(op);
    oc_view image = oc_input(op, 0);
    oc_type type = oc_type_of(image);
    oc_filter_window window = {.join = JOIN_SUM, .gives_float = true};
    window.across = sobel_weights(op->builder, type, params->size, params->dx, &window.reach_x);
    window.down = sobel_weights(op->builder, type, params->size, params->dy, &window.reach_y);
    op->outputs[0] = oc_apply_window(op->builder, image, &window);
}

OC_FILTER(sobel, "Sobel", oc_sobel_params, lower_sobel, describe_sobel, OC_TAKES_PIXELS, 0)
