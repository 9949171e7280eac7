#include "ops/vision/colour.h"

#include <math.h>

extern const oc_kernel oc_kernel_convert, oc_kernel_encode_yuv;

enum {
    DECODED_FOR_A_LOAD = 40 // pixels that a micro-kernel converts while a gather kernel loads one
};

static void place_components(const oc_image *image, colour_coding *coding) {
    oc_planes planes = oc_planes_of(image);
    for (int i = 0; i < 3; i++) {
        const oc_plane_rows *plane = &planes.at[i < planes.count ? i : planes.count - 1];
        yuv_component *component = &coding->components[i];
        *component = (yuv_component){(int)plane->offset, (int)plane->stride, 1};
        if (planes.count == 1) {
            bool is_luma_first = image->format == OC_PIXELS_YUYV;
            component->offset = i == 0 ? !is_luma_first : 2 * (i - 1) + is_luma_first;
            component->step = i == 0 ? 2 : 4;
        } else if (planes.count == 2 && i > 0) {
            component->offset += (i == 1) == (image->format == OC_PIXELS_NV21);
            component->step = 2;
        }
    }
    coding->row_shift = planes.count > 1;
}

static void set_matrices(const oc_image *image, colour_coding *coding) {
    bool is_full = image->range == OC_RANGE_FULL;
    double red = image->matrix == OC_MATRIX_BT709 ? 0.2126 : 0.299;
    double blue = image->matrix == OC_MATRIX_BT709 ? 0.0722 : 0.114;
    double green = 1 - red - blue;
    double u = 2 * (1 - blue);
    double v = 2 * (1 - red);
    double from_rgb[3][3] = {
        {red, green, blue}, {-red / u, -green / u, 0.5}, {0.5, -green / v, -blue / v}};
    double to_rgb[3][3] = {{1, 0, v}, {1, -blue * u / green, -red * v / green}, {1, u, 0}};
    for (int component = 0; component < 3; component++) {
        double span = is_full ? 1 : (component == 0 ? 219 : 224) / 255.0;
        for (int channel = 0; channel < 3; channel++) {
            coding->from_rgb[component][channel] =
                (int)lround(ldexp(from_rgb[component][channel] * span, YUV_BITS));
            coding->to_rgb[channel][component] =
                (int)lround(ldexp(to_rgb[channel][component] / span, YUV_BITS));
        }
    }
    coding->black = is_full ? 0 : 16;
}

colour_coding oc_colour_coding(const oc_image *image) {
    colour_coding coding = {.channels = oc_pixel_channels(image->format),
                            .is_bgr = oc_is_bgr(image->format),
                            .is_float = image->depth == OC_DEPTH_FLOAT,
                            .opaque = image->depth == OC_DEPTH_8    ? UINT8_MAX
                                      : image->depth == OC_DEPTH_16 ? UINT16_MAX
                                                                    : oc_bits_of(OC_FLOAT32, 1)};
    if (oc_is_yuv(image->format)) {
        place_components(image, &coding);
        set_matrices(image, &coding);
    }
    return coding;
}

oc_view oc_convert(oc_builder *builder, oc_view pixels, const oc_image *from, const oc_image *to) {
    bool is_coded_alike = from->matrix == to->matrix && from->range == to->range;
    if (from->format == to->format && is_coded_alike)
        return pixels;
    bool gives_yuv = oc_is_yuv(to->format);
    convert_params params = {.from = oc_colour_coding(from),
                             .to = oc_colour_coding(to),
                             .width = from->width,
                             .height = from->height,
                             .keeps_yuv = gives_yuv && is_coded_alike};
    oc_storage *rows = oc_rows(builder, pixels);
    oc_step step = gives_yuv ? OC_STEP(encode_yuv, params, rows) : OC_STEP(convert, params, rows);
    oc_tensor result = oc_image_tensor(to);
    return oc_emit_rows(builder, &step, result.type,
                        oc_make_shape(builder, result.rank, result.shape));
}

oc_view oc_decode_for_sampling(oc_builder *builder, oc_view pixels, oc_image *image,
                               int64_t loads) {
    oc_image given = *image;
    if (!builder->has_micro_kernels || !oc_is_yuv(given.format) ||
        loads * DECODED_FOR_A_LOAD < (int64_t)given.width * given.height)
        return pixels;
    *image = (oc_image){.format = OC_PIXELS_RGB, .width = given.width, .height = given.height};
    return oc_convert(builder, pixels, &given, image);
}

static void describe_convert(oc_composing *node) {
    const oc_convert_params *params = node->params;
    node->result.format = params->format;
    node->result.matrix = params->matrix ? params->matrix : node->source.matrix;
    node->result.range = params->range ? params->range : node->source.range;
}

static void lower_convert(const oc_lowering *op) {
    op->outputs[0] =
        oc_convert(op->builder, oc_input(op, 0), oc_input_image(op, 0), oc_output_image(op));
}

oc_stage oc_then_convert(oc_stage image, const oc_convert_params *params) {
    static const oc_vision_operator convert = {
        {"ocellus.Convert", lower_convert, {0}}, sizeof *params, describe_convert, OC_TAKES_ANY};
    return oc_then(image, &convert, params);
}
