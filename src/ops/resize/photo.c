#include "ops/resize/photo.h"

#include "base/numbers.h"
#include "ops/conv/conv.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantise/quantise.h"
#include "ops/resize/resample.h"
#include "ops/vision/colour.h"
#include "ops/vision/taps.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const oc_kernel oc_kernel_photo;

// Where an image input has its axes.
typedef struct image_axes {
    int channels; // -1 for a grey image without that axis
    int height;
    int width;
} image_axes;

oc_image oc_photo_image(oc_builder *builder, const oc_photo_params *photo) {
    oc_image image = {.format = photo->format,
                      .width = photo->width,
                      .height = photo->height,
                      .matrix = photo->matrix,
                      .range = photo->range};
    oc_error why;
    if (oc_check_description(&image, &why) != OC_OK)
        oc_throw(builder->scope, why.status, "%s", why.message);
    return oc_without_gaps(&image);
}

// One number for all channels, or three between commas.
static void parse_triple(oc_builder *builder, const char *key, const char *text, float values[3]) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        oc_throw(builder->scope, OC_OUT_OF_MEMORY, "out of memory");
    int count = 0;
    const char *next = text;
    for (bool goes_on = true; goes_on && count < 3;) {
        char *end;
        values[count] = strtof_l(next, &end, plain);
        count += end != next;
        goes_on = end != next && *end == ',';
        next = end + goes_on;
    }
    freelocale(plain);
    if (next[strspn(next, " \r\n")] || count == 0 || count == 2)
        OC_INVALID_MODEL(builder, "the model's metadata has %s \"%s\", which is not 1 or 3 numbers",
                         key, text);
    if (count == 1)
        values[1] = values[2] = values[0];
}

// The position of the metadata's text among `choices`, counted from 1, which is also the default.
static int read_choice(oc_builder *builder, const oc_graph *graph, const char *key,
                       const char *const *choices) {
    const char *text = oc_graph_metadata(graph, key);
    for (int i = 0; choices[i]; i++)
        if (!text || !strcasecmp(text, choices[i]))
            return 1 + i;
    OC_INVALID_MODEL(builder, "the model's metadata has the unknown %s \"%s\"", key, text);
}

static bool is_all(const float values[3], float value) {
    return values[0] == value && values[1] == value && values[2] == value;
}

// The normalisation under which an 8-bit input gets the pixels, less 128 if it is signed.
static void pass_pixels(const oc_tensor *input, oc_photo_params *photo) {
    for (int channel = 0; channel < 3; channel++) {
        photo->mean[channel] = (float)(input->zero_point + (input->type == OC_INT8 ? 128 : 0));
        photo->std[channel] = input->scale != 0 ? 1 / input->scale : 1;
    }
}

static void read_normalisation(oc_builder *builder, const oc_graph *graph, oc_photo_params *photo) {
    const char *mean = oc_graph_metadata(graph, "mean");
    const char *std = oc_graph_metadata(graph, "std");
    if (!mean || !std)
        OC_INVALID_MODEL(
            builder,
            "the model does not state its normalisation, so a photo needs a mean and a std");
    parse_triple(builder, "mean", mean, photo->mean);
    parse_triple(builder, "std", std, photo->std);
}

static void check_normalisation(oc_builder *builder, const oc_photo_params *photo) {
    bool looks_like_fractions = true;
    bool is_changed = false;
    for (int channel = 0; channel < 3; channel++) {
        float mean = photo->mean[channel];
        float std = photo->std[channel];
        if (!isfinite(mean) || !isnormal(std))
            OC_INVALID_MODEL(builder, "a photo cannot be normalised with mean %g and std %g", mean,
                             std);
        looks_like_fractions &= mean >= 0 && mean < 1 && std > 0 && std <= 1;
        is_changed |= mean != 0 || std != 1;
    }
    if (looks_like_fractions && is_changed)
        OC_INVALID_MODEL(builder,
                         "mean %g and std %g are plainly meant for pixels of 0..1; they are taken "
                         "in 0..255 units, so multiply them by 255",
                         photo->mean[0], photo->std[0]);
}

oc_photo_params oc_settle_photo(oc_builder *builder, const oc_graph *graph, const oc_tensor *input,
                                const oc_photo_params *given) {
    static const char *const fits[] = {"stretch", "crop", "letterbox", NULL};
    static const char *const orders[] = {"rgb", "bgr", NULL};
    oc_photo_params photo = *given;
    if (photo.width < 1 || photo.height < 1)
        OC_INVALID_MODEL(builder, "a photo cannot be %dx%d", photo.width, photo.height);
    if (!oc_pixel_format_name(photo.format) || (unsigned)photo.fit > OC_FIT_LETTERBOX ||
        (unsigned)photo.model_order > OC_ORDER_BGR || !(photo.pad >= 0 && photo.pad <= 255))
        OC_INVALID_MODEL(builder, "a photo's format, fit, channel order or pad is out of range");
    if (photo.fit == OC_FIT_DEFAULT)
        photo.fit = (oc_fit)read_choice(builder, graph, "fit", fits);
    if (photo.model_order == OC_ORDER_DEFAULT)
        photo.model_order = (oc_channel_order)read_choice(builder, graph, "channel_order", orders);
    bool is_left_open = is_all(photo.std, 0);
    if ((input->type == OC_UINT8 || input->type == OC_INT8) &&
        (is_left_open || (is_all(photo.mean, 0) && is_all(photo.std, 1)))) {
        pass_pixels(input, &photo);
        return photo;
    }
    if (is_left_open)
        read_normalisation(builder, graph, &photo);
    check_normalisation(builder, &photo);
    return photo;
}

static image_axes find_image_axes(oc_builder *builder, int rank, const int64_t *sizes) {
    if (rank == 2)
        return (image_axes){-1, 0, 1};
    bool is_one_image = rank == 3 || (rank == 4 && sizes[0] <= 1);
    if (is_one_image && (sizes[rank - 3] == 1 || sizes[rank - 3] == 3))
        return (image_axes){rank - 3, rank - 2, rank - 1};
    if (is_one_image && (sizes[rank - 1] == 1 || sizes[rank - 1] == 3))
        return (image_axes){rank - 1, rank - 3, rank - 2};
    OC_INVALID_MODEL(builder, "it takes no photo: it is not one image with 1 or 3 channels");
}

void oc_size_for_photo(oc_builder *builder, oc_tensor *input, const oc_photo_params *photo) {
    image_axes axes = find_image_axes(builder, input->rank, input->shape);
    for (int axis = 0; axis < input->rank; axis++)
        if (input->shape[axis] < 0)
            input->shape[axis] = axis == axes.height  ? photo->height
                                 : axis == axes.width ? photo->width
                                                      : 1;
}

// The photo fills `count` positions of the input from `first` on. Position 0 begins at `origin`
// in the photo, and each takes `step` of its pixels.
typedef struct axis_fit {
    int size;
    int first;
    int count;
    double origin;
    double step;
} axis_fit;

// The photo's `length` is scaled by `scale`, and centred on the input.
static axis_fit fit_axis(int length, int size, double scale) {
    int count = (int)fmax(fmin(round(length * scale), size), 1);
    double step = length * scale > size ? 1 / scale : (double)length / count;
    int first = (size - count) / 2;
    return (axis_fit){size, first, count, (length - count * step) / 2 - first * step, step};
}

static void fit_photo(const oc_photo_params *photo, int width, int height, axis_fit *columns,
                      axis_fit *rows) {
    double across = (double)width / photo->width;
    double down = (double)height / photo->height;
    if (photo->fit != OC_FIT_STRETCH)
        across = down = photo->fit == OC_FIT_CROP ? fmax(across, down) : fmin(across, down);
    *columns = fit_axis(photo->width, width, across);
    *rows = fit_axis(photo->height, height, down);
}

oc_photo_frame oc_frame_photo(oc_builder *builder, const oc_tensor *input,
                              const oc_photo_params *photo) {
    image_axes axes = find_image_axes(builder, input->rank, input->shape);
    if (oc_tensor_count(input) == 0)
        OC_INVALID_MODEL(builder, "it takes no photo: it is empty");
    axis_fit columns;
    axis_fit rows;
    fit_photo(photo, (int)input->shape[axes.width], (int)input->shape[axes.height], &columns,
              &rows);
    return (oc_photo_frame){columns.size,
                            rows.size,
                            axes.channels < 0 ? 1 : (int)input->shape[axes.channels],
                            {(float)columns.origin, (float)rows.origin,
                             (float)(columns.size * columns.step), (float)(rows.size * rows.step)}};
}

static oc_axis_resize sample_axis(oc_builder *builder, axis_fit fit) {
    double *centres = OC_NEW(builder->scope, double, fit.size);
    for (int position = 0; position < fit.size; position++)
        centres[position] = position < fit.first || position >= fit.first + fit.count
                                ? NAN
                                : fit.origin + (position + 0.5) * fit.step - 0.5;
    return (oc_axis_resize){fit.size, centres, fit.step};
}

// [1, channels, height, width], in the model's order; three channels unless both sides are grey.
static oc_view colour_planes(oc_builder *builder, oc_view view, oc_image image,
                             const oc_photo_params *photo, int channels) {
    if (oc_is_yuv(image.format)) {
        oc_image rgb = {.format = OC_PIXELS_RGB, .width = image.width, .height = image.height};
        view = oc_convert(builder, view, &image, &rgb);
    }
    view = oc_permute(view, (oc_order){{2, 0, 1}});
    bool is_grey = view.shape.size[0] < 3;
    bool wants_bgr = channels == 3 && photo->model_order == OC_ORDER_BGR;
    view = is_grey || oc_is_bgr(image.format) == wants_bgr
               ? oc_slice(view, 0, 0, is_grey ? 1 : 3, 1)
               : oc_slice(view, 0, 2, 3, -1);
    return oc_broadcast(builder, view,
                        OC_SHAPE(builder, 1, is_grey ? channels : 3, image.height, image.width));
}

static oc_view to_grey(oc_builder *builder, oc_view colour) {
    static const float luma[] = {0.299f, 0.587f, 0.114f}; // BT.601
    oc_window window = oc_point_window(oc_product(colour.shape, 2, 4));
    oc_view weights = oc_constant(builder, OC_FLOAT32, OC_SHAPE(builder, 1, 1, 3, 1, 1, 1), luma);
    oc_view grey = oc_convolve(builder, colour, weights, &window);
    colour.shape.size[1] = 1;
    return oc_reshape(builder, grey, colour.shape);
}

// A photo's way to normalised planes, [1, channels, height, width].
typedef struct photo_way {
    const oc_image *image;
    const oc_photo_params *photo;
    int channels;
    axis_fit columns;
    axis_fit rows;
} photo_way;

static oc_view in_several_steps(oc_builder *builder, oc_view pixels, const photo_way *way) {
    const oc_photo_params *photo = way->photo;
    oc_resize resize = {.filter = OC_FILTER_LINEAR, .excludes_outside = true, .fill = photo->pad};
    resize.axes[2] = sample_axis(builder, way->rows);
    resize.axes[3] = sample_axis(builder, way->columns);
    oc_view view = oc_resample(
        builder, colour_planes(builder, pixels, *way->image, photo, way->channels), &resize);
    if (view.shape.size[1] != way->channels)
        view = to_grey(builder, view);
    oc_shape one_a_channel = OC_SHAPE(builder, way->channels, 1, 1);
    view = oc_apply(builder, OP_SUBTRACT, view,
                    oc_constant(builder, OC_FLOAT32, one_a_channel, photo->mean));
    return oc_apply(builder, OP_DIVIDE, view,
                    oc_constant(builder, OC_FLOAT32, one_a_channel, photo->std));
}

static oc_taps taps_along(oc_scope *scope, int length, axis_fit fit) {
    oc_taps taps =
        oc_smoothing_taps(scope, length, fit.count, fit.origin + fit.first * fit.step, fit.step);
    return oc_centred_taps(scope, taps, fit.size);
}

static oc_view in_one_step(oc_builder *builder, oc_view pixels, const photo_way *way) {
    const oc_photo_params *photo = way->photo;
    oc_taps columns = taps_along(builder->scope, photo->width, way->columns);
    oc_taps rows = taps_along(builder->scope, photo->height, way->rows);
    oc_image image = *way->image;
    pixels = oc_decode_for_sampling(builder, pixels, &image,
                                    (int64_t)columns.size * columns.count * rows.size * rows.count);
    photo_params params = {.reader = oc_tap_reader(&image, &columns, &rows),
                           .width = columns.size,
                           .fills =
                               way->columns.count < columns.size || way->rows.count < rows.size,
                           .takes_luma = way->channels == 1 && !oc_is_grey(way->image->format),
                           .gives_bgr = way->channels == 3 && photo->model_order == OC_ORDER_BGR,
                           .fill = photo->pad};
    params.reader.gives_colour = true;
    memcpy(params.mean, photo->mean, sizeof params.mean);
    memcpy(params.std, photo->std, sizeof params.std);
    oc_step step =
        OC_STEP(photo, params, oc_rows(builder, pixels),
                oc_table_storage(builder, oc_tap_table(builder->scope, &columns, &rows, false)));
    oc_set_tap_traits(&step, &params.reader, 1);
    oc_shape shape = OC_SHAPE(builder, 1, way->channels, rows.size, columns.size);
    return oc_whole(oc_emit(builder, &step, OC_FLOAT32, oc_layout_at(shape, 1)), shape);
}

static oc_view to_input_type(oc_builder *builder, oc_view view, const oc_tensor *input) {
    oc_type type = input->type;
    if (oc_is_float(type))
        return oc_cast(builder, view, type);
    if (type == OC_BOOL || oc_type_size(type) > 4)
        return oc_cast(builder, oc_apply_number(builder, OP_ROUND, view, 0), type);
    oc_scaling scaling = {0};
    if (input->scale != 0)
        scaling = (oc_scaling){oc_filled(builder, OC_FLOAT32, (oc_shape){0}, input->scale),
                               oc_filled(builder, type, (oc_shape){0}, input->zero_point)};
    return oc_quantise(builder, view, scaling, type);
}

oc_view oc_photo_to_tensor(oc_builder *builder, oc_view pixels, const oc_image *image,
                           const oc_photo_params *photo, const oc_tensor *input) {
    oc_photo_frame frame = oc_frame_photo(builder, input, photo);
    photo_way way = {.image = image, .photo = photo, .channels = frame.channels};
    fit_photo(photo, frame.width, frame.height, &way.columns, &way.rows);
    int64_t taps = (int64_t)oc_smoothing_count(photo->width, way.columns.step) *
                   oc_smoothing_count(photo->height, way.rows.step);
    oc_view view = (taps <= OC_MAX_TURNS ? in_one_step : in_several_steps)(builder, pixels, &way);
    view = to_input_type(builder, view, input);
    image_axes axes = find_image_axes(builder, input->rank, input->shape);
    if (axes.channels > axes.width)
        view = oc_permute(view, (oc_order){{0, 2, 3, 1}});
    return oc_reshape(builder, view, oc_make_shape(builder, input->rank, input->shape));
}
