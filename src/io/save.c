// Writing photos.
#include "io/writer.h"

#include <ocellus/io.h>

#include <jpeglib.h>
#include <png.h>
#include <string.h>

enum {
    JPEG_QUALITY = 95
};

static const struct {
    png_uint_32 png;
    J_COLOR_SPACE jpeg;
    int bytes;
} formats[] = {
    [OC_PIXELS_RGB] = {PNG_FORMAT_RGB, JCS_RGB, 3},
    [OC_PIXELS_BGR] = {PNG_FORMAT_BGR, JCS_EXT_BGR, 3},
    [OC_PIXELS_RGBA] = {PNG_FORMAT_RGBA, JCS_EXT_RGBX, 4},
    [OC_PIXELS_BGRA] = {PNG_FORMAT_BGRA, JCS_EXT_BGRX, 4},
    [OC_PIXELS_GREY] = {PNG_FORMAT_GRAY, JCS_GRAYSCALE, 1},
};

static void write_png(oc_scope *scope, FILE *stream, int index, const void *context) {
    (void)index;
    const oc_image *photo = context;
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = photo->width,
                     .height = photo->height,
                     .format = formats[photo->format].png};
    if (!png_image_write_to_stdio(&png, stream, false, photo->data, (int)photo->stride, NULL))
        oc_throw(scope, OC_INVALID, "cannot be written as PNG: %s", png.message);
}

static _Noreturn void throw_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    oc_throw(jpeg->client_data, OC_INVALID, "cannot be written as JPEG: %s", message);
}

static void destroy_encoder(void *jpeg) {
    jpeg_destroy_compress(jpeg);
}

static void write_jpeg(oc_scope *scope, FILE *stream, int index, const void *context) {
    (void)index;
    const oc_image *photo = context;
    j_compress_ptr jpeg = OC_NEW(scope, struct jpeg_compress_struct, 1);
    jpeg->client_data = scope;
    jpeg->err = jpeg_std_error(OC_NEW(scope, struct jpeg_error_mgr, 1));
    jpeg->err->error_exit = throw_error;
    oc_defer(scope, destroy_encoder, jpeg);
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, stream);
    jpeg->image_width = photo->width;
    jpeg->image_height = photo->height;
    jpeg->input_components = formats[photo->format].bytes;
    jpeg->in_color_space = formats[photo->format].jpeg;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, JPEG_QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    for (int y = 0; y < photo->height; y++) {
        JSAMPROW row = (JSAMPROW)photo->data + y * photo->stride;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static oc_file_filler *encoder_for(const char *path) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (ending && !strcasecmp(ending, ".png"))
        return write_png;
    return ending && (!strcasecmp(ending, ".jpg") || !strcasecmp(ending, ".jpeg")) ? write_jpeg
                                                                                   : NULL;
}

bool oc_photo_can_save(const char *path) {
    return encoder_for(path) != NULL;
}

oc_status oc_photo_save(const oc_image *photo, const char *path, oc_error *error) {
    if (!oc_photo_can_save(path))
        return oc_fail(error, OC_INVALID, "%s: the name must end in .png, .jpg or .jpeg",
                       path ? path : "");
    if (!photo || (unsigned)photo->format > OC_PIXELS_GREY || photo->width < 1 ||
        photo->height < 1 || !photo->data)
        return oc_fail(error, OC_INVALID, "%s: the photo is empty or its format unknown", path);
    oc_image rows = *photo;
    size_t row = (size_t)photo->width * formats[photo->format].bytes;
    rows.stride = photo->stride ? photo->stride : row;
    if (rows.stride < row || rows.stride > INT32_MAX ||
        (double)photo->bytes < (double)rows.stride * (photo->height - 1) + (double)row)
        return oc_fail(error, OC_INVALID, "%s: the photo's stride or bytes do not fit its size",
                       path);
    return oc_write_files(&path, 1, encoder_for(path), &rows, error);
}
