#include "graph/image.h"

#include "base/numbers.h"

#include <stdio.h>

static const struct {
    const char *name;
    int channels;
} formats[] = {
    [OC_PIXELS_RGB] = {"RGB", 3},   [OC_PIXELS_BGR] = {"BGR", 3},
    [OC_PIXELS_RGBA] = {"RGBA", 4}, [OC_PIXELS_BGRA] = {"BGRA", 4},
    [OC_PIXELS_GREY] = {"grey", 1}, [OC_PIXELS_GREY_ALPHA] = {"grey-alpha", 2},
    [OC_PIXELS_NV12] = {"NV12", 0}, [OC_PIXELS_NV21] = {"NV21", 0},
    [OC_PIXELS_I420] = {"I420", 0}, [OC_PIXELS_YUYV] = {"YUYV", 0},
    [OC_PIXELS_UYVY] = {"UYVY", 0},
};

static const char *const depth_names[] = {"8-bit", "16-bit", "float"};

const char *oc_pixel_format_name(oc_pixel_format format) {
    return (unsigned)format < OC_COUNT(formats) ? formats[format].name : NULL;
}

int oc_pixel_channels(oc_pixel_format format) {
    return (unsigned)format < OC_COUNT(formats) ? formats[format].channels : 0;
}

bool oc_is_yuv(oc_pixel_format format) {
    return format >= OC_PIXELS_NV12;
}

bool oc_is_bgr(oc_pixel_format format) {
    return format == OC_PIXELS_BGR || format == OC_PIXELS_BGRA;
}

bool oc_is_grey(oc_pixel_format format) {
    return format == OC_PIXELS_GREY || format == OC_PIXELS_GREY_ALPHA;
}

oc_pixel_format oc_decoded_format(oc_pixel_format format) {
    return oc_is_yuv(format) ? OC_PIXELS_RGB : format;
}

oc_type oc_depth_type(oc_depth depth) {
    return depth == OC_DEPTH_8 ? OC_UINT8 : depth == OC_DEPTH_16 ? OC_UINT16 : OC_FLOAT32;
}

oc_status oc_check_description(const oc_image *image, oc_error *error) {
    if (!image)
        return oc_fail(error, OC_INVALID, "the image is null");
    if (!oc_pixel_format_name(image->format) || (unsigned)image->depth > OC_DEPTH_FLOAT ||
        (unsigned)image->matrix > OC_MATRIX_BT709 || (unsigned)image->range > OC_RANGE_FULL)
        return oc_fail(error, OC_INVALID,
                       "an image's format, depth, matrix or range is out of range");
    if (image->width < 1 || image->height < 1)
        return oc_fail(error, OC_INVALID, "an image cannot be %dx%d", image->width, image->height);
    if ((int64_t)image->width * image->height > OC_MAX_IMAGE_PIXELS)
        return oc_fail(error, OC_UNSUPPORTED, "the image is %dx%d; the limit is %d pixels",
                       image->width, image->height, OC_MAX_IMAGE_PIXELS);
    const char *name = formats[image->format].name;
    if (oc_is_yuv(image->format) && image->depth != OC_DEPTH_8)
        return oc_fail(error, OC_UNSUPPORTED, "%s has 8 bits a sample; this image is %s", name,
                       depth_names[image->depth]);
    if (oc_is_yuv(image->format) && (!image->matrix || !image->range))
        return oc_fail(error, OC_INVALID,
                       "%s needs its matrix and its range; OpenCV takes BT.601 and limited, and "
                       "JPEG has BT.601 and full",
                       name);
    return OC_OK;
}

oc_planes oc_planes_of(const oc_image *image) {
    oc_pixel_format format = image->format;
    size_t width = image->width;
    size_t pairs = (width + 1) / 2;
    size_t row = !oc_is_yuv(format)
                     ? width * formats[format].channels * oc_type_size(oc_depth_type(image->depth))
                 : format >= OC_PIXELS_YUYV ? 4 * pairs
                                            : width;
    size_t stride = image->stride ? image->stride : row;
    oc_planes planes = {1, {{0, stride, row, image->height}}};
    if (oc_is_yuv(format) && format < OC_PIXELS_YUYV)
        planes.count = format == OC_PIXELS_I420 ? 3 : 2;
    for (int i = 1; i < planes.count; i++) {
        const oc_plane_rows *before = &planes.at[i - 1];
        oc_plane given = image->chroma[i - 1];
        size_t samples = format == OC_PIXELS_I420 ? 1 : 2;
        size_t usual = i == 2          ? before->stride
                       : samples == 1  ? (stride + 1) / 2
                       : stride == row ? 2 * pairs
                                       : stride;
        planes.at[i] = (oc_plane_rows){
            given.offset ? given.offset : before->offset + before->stride * before->rows,
            given.stride ? given.stride : usual, samples * pairs, (image->height + 1) / 2};
    }
    return planes;
}

// In a double, which no stride overflows.
static double bytes_needed(const oc_image *image) {
    oc_planes planes = oc_planes_of(image);
    double needed = 0;
    for (const oc_plane_rows *plane = planes.at; plane < planes.at + planes.count; plane++) {
        double end = (double)plane->offset + (double)plane->stride * (plane->rows - 1) +
                     (double)plane->row_bytes;
        needed = end > needed ? end : needed;
    }
    return needed;
}

oc_image oc_without_gaps(const oc_image *image) {
    bool is_yuv = oc_is_yuv(image->format);
    oc_image plain = {.format = image->format,
                      .width = image->width,
                      .height = image->height,
                      .depth = image->depth,
                      .matrix = is_yuv ? image->matrix : 0,
                      .range = is_yuv ? image->range : 0};
    plain.stride = oc_planes_of(&plain).at[0].stride;
    plain.bytes = (size_t)bytes_needed(&plain);
    return plain;
}

oc_tensor oc_image_tensor(const oc_image *image) {
    oc_tensor described = {.name = "image",
                           .type = oc_depth_type(image->depth),
                           .rank = 3,
                           .shape = {image->height, image->width, formats[image->format].channels},
                           .bytes = oc_without_gaps(image).bytes};
    if (oc_is_yuv(image->format))
        described = (oc_tensor){
            described.name, OC_UINT8, 1, {(int64_t)described.bytes}, .bytes = described.bytes};
    return described;
}

// Null if every stride is long enough.
static const oc_plane_rows *overlapping_rows(const oc_planes *planes) {
    for (int i = 0; i < planes->count; i++)
        if (planes->at[i].stride < planes->at[i].row_bytes)
            return &planes->at[i];
    return NULL;
}

// Whether the buffer ends with the last row, or with the gap after it.
static bool fills_buffer(oc_image image) {
    oc_planes planes = oc_planes_of(&image);
    const oc_plane_rows *last = &planes.at[planes.count - 1];
    double spare = (double)image.bytes - bytes_needed(&image);
    return !overlapping_rows(&planes) &&
           (spare == 0 || spare == (double)(last->stride - last->row_bytes));
}

// Tries the usual mistakes for one whose correction makes the description fit its buffer exactly.
static void guess_cause(const oc_image *image, char *guess, size_t room) {
    static const oc_pixel_format usual[] = {OC_PIXELS_RGB, OC_PIXELS_GREY, OC_PIXELS_YUYV,
                                            OC_PIXELS_NV12};
    oc_image tried = *image;
    tried.width = image->height;
    tried.height = image->width;
    if (fills_buffer(tried))
        snprintf(guess, room, "; it fits %dx%d, so are width and height swapped?", tried.width,
                 tried.height);
    tried = *image;
    tried.stride *= oc_without_gaps(image).stride / image->width;
    if (!*guess && fills_buffer(tried))
        snprintf(guess, room, "; it fits a stride of %zu, so is the stride in pixels, not bytes?",
                 tried.stride);
    for (int i = 0; i < OC_COUNT(usual) && !*guess; i++) {
        tried = *image;
        tried.format = usual[i];
        // A stride with no gap has most likely been worked out from the wrong format.
        tried.stride = image->stride == oc_without_gaps(image).stride ? 0 : image->stride;
        if ((image->depth == OC_DEPTH_8 || !oc_is_yuv(usual[i])) && fills_buffer(tried))
            snprintf(guess, room, "; it fits %s, so is %s declared as %s?", formats[usual[i]].name,
                     formats[usual[i]].name, formats[image->format].name);
    }
    tried = *image;
    tried.depth = OC_DEPTH_8;
    if (!*guess && fills_buffer(tried))
        snprintf(guess, room, "; are the samples 8-bit, or is the size not in bytes?");
}

oc_status oc_image_check(const oc_image *image, oc_error *error) {
    oc_status status = oc_check_description(image, error);
    if (status != OC_OK)
        return status;
    if (!image->data)
        return oc_fail(error, OC_INVALID, "the image has no data");
    oc_planes planes = oc_planes_of(image);
    const oc_plane_rows *overlapping = overlapping_rows(&planes);
    double needed = bytes_needed(image);
    if (!overlapping && needed <= (double)image->bytes)
        return OC_OK;
    char guess[128] = "";
    guess_cause(image, guess, sizeof guess);
    oc_fail(error, OC_INVALID, "a %dx%d %s %s image", image->width, image->height,
            depth_names[image->depth], formats[image->format].name);
    if (error && overlapping)
        oc_fail(error, OC_INVALID,
                "%s has %srows of %zu bytes, and its stride is %zu, %zu too few%s", error->message,
                overlapping == planes.at ? "" : "chroma ", overlapping->row_bytes,
                overlapping->stride, overlapping->row_bytes - overlapping->stride, guess);
    else if (error)
        oc_fail(error, OC_INVALID, "%s needs %.0f bytes, and its buffer has %zu, %.0f too few%s",
                error->message, needed, image->bytes, needed - (double)image->bytes, guess);
    return OC_INVALID;
}

oc_status oc_check_planned_image(const oc_image *image, const oc_image *planned, oc_error *error) {
    oc_status status = oc_check_description(image, error);
    if (status != OC_OK)
        return status;
    if (image->width != planned->width || image->height != planned->height)
        return oc_fail(error, OC_INVALID, "the image is %dx%d, and the plan was made for %dx%d%s",
                       image->width, image->height, planned->width, planned->height,
                       image->width == planned->height && image->height == planned->width
                           ? "; are width and height swapped?"
                           : "");
    if (image->format != planned->format || image->depth != planned->depth)
        return oc_fail(error, OC_INVALID,
                       "the image is %s %s, and the plan was made for another pixel format, %s %s",
                       depth_names[image->depth], formats[image->format].name,
                       depth_names[planned->depth], formats[planned->format].name);
    if (oc_is_yuv(image->format) &&
        (image->matrix != planned->matrix || image->range != planned->range))
        return oc_fail(error, OC_INVALID, "the plan was made for another YUV matrix or range");
    return oc_image_check(image, error);
}
