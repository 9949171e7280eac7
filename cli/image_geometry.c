// The operations of `ocellus image` that move pixels, or change their format.
#include "image.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Choices are in the order of their enums.
#define FORMATS "rgb|bgr|rgba|bgra|grey|grey-alpha|nv12|nv21|i420|yuyv|uyvy"
#define SIZE_ROW                                                                                   \
    { "size", "WIDTHxHEIGHT", "of OUT" }
#define FILTER_ROW                                                                                 \
    { "filter", "linear|nearest|area|cubic", "default: linear" }
#define FILL_ROW                                                                                   \
    { "fill", "R,G,B,A", "for what the picture does not cover; one number for all" }

static const char *required(const image_job *job, const char *name) {
    const char *text = option_text(job->given, own_option(name));
    if (!text)
        fail(EXIT_BAD_INPUT, "this operation needs --%s", name);
    return text;
}

// One number stands for each colour. Alpha is opaque unless it is given.
static void fill_option(const image_job *job, float fill[4]) {
    int channels = oc_pixel_channels(job->input->format);
    int colours = channels < 3 ? 1 : 3;
    int count = option_numbers(job->given, own_option("fill"), fill, channels);
    if (count == 2 && colours == 3)
        fail_option(own_option("fill"), required(job, "fill"),
                    "one number, or one for each colour");
    for (int i = 1; count == 1 && i < colours; i++)
        fill[i] = fill[0];
    if (count > 0 && count <= colours && channels > colours)
        fill[colours] = job->input->depth == OC_DEPTH_FLOAT ? 1 : UINT16_MAX; // it saturates
}

static oc_stage resize(image_job *job, oc_stage input) {
    oc_resize_params params = {.filter = (oc_interpolation)choice(job, "filter")};
    size_option(job->given, "size", &params.width, &params.height);
    return oc_then_resize(input, &params);
}

const image_operation resize_operation = {
    .name = "resize",
    .summary = "Stretches the picture to a size.",
    .options = {SIZE_ROW, FILTER_ROW},
    .compose = resize,
};

static oc_stage letterbox(image_job *job, oc_stage input) {
    oc_letterbox_params params = {.filter = (oc_interpolation)choice(job, "filter")};
    size_option(job->given, "size", &params.width, &params.height);
    fill_option(job, params.fill);
    return oc_then_letterbox(input, &params);
}

const image_operation letterbox_operation = {
    .name = "letterbox",
    .summary = "Fits the picture inside a size, centred, and fills the rest.",
    .options = {SIZE_ROW, FILTER_ROW, FILL_ROW},
    .compose = letterbox,
};

static oc_stage crop(image_job *job, oc_stage input) {
    oc_rectangle part = {.x = option_integer(job->given, own_option("x"), 0, INT_MAX, 0),
                         .y = option_integer(job->given, own_option("y"), 0, INT_MAX, 0)};
    size_option(job->given, "size", &part.width, &part.height);
    return oc_then_crop(input, &part);
}

const image_operation crop_operation = {
    .name = "crop",
    .summary = "Cuts out a rectangle.",
    .options = {SIZE_ROW, {"x", "N", "its left edge"}, {"y", "N", "its top edge"}},
    .compose = crop,
};

static oc_stage turn(image_job *job, oc_stage input) {
    return oc_then_turn(input, &(oc_turn_params){.degrees = 90 * choice(job, "degrees"),
                                                 .flip = (oc_flip)choice(job, "flip")});
}

const image_operation turn_operation = {
    .name = "turn",
    .summary = "Flips the picture, and rotates it by right angles.",
    .options = {{"degrees", "0|90|180|270", "clockwise"},
                {"flip", "none|left-right|top-bottom|both", "before it is rotated"}},
    .compose = turn,
};

// In doubles, since a float's rounding moves far pixels by a visible share of a step.
static int matrix_option(const image_job *job, double matrix[3][3]) {
    const char *text = required(job, "matrix");
    char *rest = formatted("%s", text);
    int count = 0;
    for (bool is_number = true; rest && is_number && count < 9; count += is_number) {
        char *number = strsep(&rest, ",");
        char *end;
        matrix[count / 3][count % 3] = strtod(number, &end);
        is_number = end != number && !end[strspn(end, " ")];
        rest = is_number ? rest : number;
    }
    if (rest || (count != 6 && count != 9))
        fail_option(own_option("matrix"), text, "6 or 9 numbers with commas between");
    return count;
}

static oc_stage warp(image_job *job, oc_stage input) {
    oc_warp_params params = {.width = job->input->width,
                             .height = job->input->height,
                             .filter = (oc_interpolation)choice(job, "filter"),
                             .is_inverse = is_given(job, "inverse"),
                             .repeats_edge = choice(job, "border")};
    size_option(job->given, "size", &params.width, &params.height);
    fill_option(job, params.fill);
    return matrix_option(job, params.matrix) == 6 ? oc_then_warp_affine(input, &params)
                                                  : oc_then_warp_perspective(input, &params);
}

const image_operation warp_operation = {
    .name = "warp",
    .summary = "Applies an affine or a perspective transform.",
    .options = {{"matrix", "A,B,...", "row by row: 6 numbers for affine, 9 for perspective"},
                {"inverse", NULL, "the matrix leads from OUT to IN"},
                {"border", "constant|replicate", "what lies outside IN"},
                SIZE_ROW,
                FILTER_ROW,
                FILL_ROW},
    .compose = warp,
};

// An array of YUV has one of OpenCV's shapes, or its size is given.
static void read_as_given(image_job *job) {
    int from = option_choice(job->given, own_option("from"));
    if (from < 0 && is_given(job, "size"))
        fail(EXIT_BAD_INPUT, "--size goes with --from; `ocellus image resize` changes a size");
    if (from < 0)
        return;
    oc_image *image = NEW(oc_image, 1);
    *image = *job->input;
    image->format = (oc_pixel_format)from;
    image->stride = 0;
    image->matrix = (oc_yuv_matrix)(OC_MATRIX_BT601 + choice(job, "matrix"));
    image->range = (oc_yuv_range)(OC_RANGE_LIMITED + choice(job, "range"));
    bool is_planar = from >= OC_PIXELS_NV12 && from <= OC_PIXELS_I420;
    int channels = is_planar ? 1 : from > OC_PIXELS_I420 ? 2 : oc_pixel_channels(image->format);
    if (!is_given(job, "size") &&
        (channels != oc_pixel_channels(job->input->format) || (is_planar && image->height % 3)))
        fail(EXIT_BAD_INPUT, "IN is %dx%d %s, which is not the shape of %s; --size gives its size",
             image->width, image->height, oc_pixel_format_name(job->input->format),
             oc_pixel_format_name(image->format));
    image->height = is_planar ? image->height / 3 * 2 : image->height;
    size_option(job->given, "size", &image->width, &image->height);
    job->input = image;
}

static oc_stage convert(image_job *job, oc_stage input) {
    required(job, "to");
    return oc_then_convert(
        input, &(oc_convert_params){(oc_pixel_format)choice(job, "to"),
                                    (oc_yuv_matrix)(OC_MATRIX_BT601 + choice(job, "matrix")),
                                    (oc_yuv_range)(OC_RANGE_LIMITED + choice(job, "range"))});
}

const image_operation convert_operation = {
    .name = "convert",
    .summary = "Changes the pixel format.",
    .options = {{"to", FORMATS, "the format of OUT; YUV needs a .npy file"},
                {"from", FORMATS, "what the samples of IN are"},
                {"size", "WIDTHxHEIGHT", "with --from: of IN, where its shape does not tell"},
                {"matrix", "bt601|bt709", "of YUV; default: bt601"},
                {"range", "limited|full", "of YUV; default: limited"}},
    .prepare = read_as_given,
    .compose = convert,
};

static oc_stage normalise(image_job *job, oc_stage input) {
    oc_normalise_params params = {.order = (oc_channel_order)(OC_ORDER_RGB + choice(job, "order")),
                                  .has_channels_last = choice(job, "layout")};
    option_channels(job->given, own_option("mean"), params.mean);
    option_channels(job->given, own_option("std"), params.std);
    return oc_then_normalise(input, &params);
}

const image_operation normalise_operation = {
    .name = "normalise",
    .summary = "Gives a float32 tensor of (value - mean) / std.",
    .options = {{"mean", "A,B,C", "in the picture's units and the tensor's order"},
                {"std", "A,B,C", "default: 1"},
                {"order", "rgb|bgr", "of the tensor's channels"},
                {"layout", "nchw|nhwc", "of its axes"}},
    .compose = normalise,
};
