// Writing photos.
#include "base/file_status.h"
#include "base/numbers.h"
#include "io/writer.h"

#include <ocellus/io.h>

#include <endian.h>
#include <jpeglib.h>
#include <png.h>
#include <stb_image_write.h>
#include <string.h>

enum {
    JPEG_QUALITY = 95
};

static int sample_bytes(const oc_image *photo) {
    return photo->depth == OC_DEPTH_16 ? 2 : 1;
}

static int colour_channels(const oc_image *photo) {
    return oc_pixel_channels(photo->format) < 3 ? 1 : 3;
}

// The first `kept` channels of row y as files hold them: red first, and the high byte first.
static void encode_row(const oc_image *photo, int y, int kept, uint8_t *row) {
    size_t channels = oc_pixel_channels(photo->format);
    size_t bytes = sample_bytes(photo);
    bool is_bgr = photo->format == OC_PIXELS_BGR || photo->format == OC_PIXELS_BGRA;
    const uint8_t *pixel = (const uint8_t *)photo->data +
                           y * (photo->stride ? photo->stride : photo->width * channels * bytes);
    for (int x = 0; x < photo->width; x++, pixel += channels * bytes) {
        for (int channel = 0; channel < kept; channel++) {
            const uint8_t *sample = pixel + (is_bgr && channel < 3 ? 2 - channel : channel) * bytes;
            for (size_t byte = 0; byte < bytes; byte++)
                *row++ = sample[BYTE_ORDER == LITTLE_ENDIAN ? bytes - 1 - byte : byte];
        }
    }
}

static uint8_t *new_row(oc_scope *scope, const oc_image *photo) {
    return oc_allocate(scope, photo->width, 4 * (size_t)sample_bytes(photo));
}

typedef struct png_encoder {
    png_structp png;
    png_infop info;
} png_encoder;

// The encoders' own words do not say that the disk is full, or that memory ran out.
static _Noreturn void refuse(oc_scope *scope, const char *format, const char *message) {
    oc_throw(scope, oc_file_status(), "cannot be written as %s: %s", format,
             errno ? strerror(errno) : message);
}

static void throw_png_error(png_structp png, const char *message) {
    refuse(png_get_error_ptr(png), "PNG", message);
}

static void destroy_png_encoder(void *resource) {
    png_encoder *encoder = resource;
    png_destroy_write_struct(&encoder->png, &encoder->info);
}

static void write_png(oc_scope *scope, FILE *stream, int index, const void *context) {
    static const int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    (void)index;
    const oc_image *photo = context;
    int channels = oc_pixel_channels(photo->format);
    png_encoder *encoder = OC_NEW(scope, png_encoder, 1);
    oc_defer(scope, destroy_png_encoder, encoder);
    png_structp png = encoder->png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, scope, throw_png_error, throw_png_error);
    encoder->info = png_create_info_struct(png);
    if (!encoder->info)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    png_init_io(png, stream);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, encoder->info, photo->width, photo->height, 8 * sample_bytes(photo),
                 kinds[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, encoder->info);
    uint8_t *row = new_row(scope, photo);
    for (int y = 0; y < photo->height; y++) {
        encode_row(photo, y, channels, row);
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
}

static void write_pnm(oc_scope *scope, FILE *stream, int index, const void *context) {
    (void)index;
    const oc_image *photo = context;
    int channels = colour_channels(photo);
    fprintf(stream, "P%d\n%d %d\n%d\n", channels == 1 ? 5 : 6, photo->width, photo->height,
            photo->depth == OC_DEPTH_16 ? UINT16_MAX : UINT8_MAX);
    uint8_t *row = new_row(scope, photo);
    for (int y = 0; y < photo->height; y++) {
        encode_row(photo, y, channels, row);
        fwrite(row, (size_t)channels * sample_bytes(photo), photo->width, stream);
    }
}

static void write_bytes(void *stream, void *data, int bytes) {
    fwrite(data, 1, bytes, stream);
}

static void write_bmp(oc_scope *scope, FILE *stream, int index, const void *context) {
    (void)index;
    const oc_image *photo = context;
    int channels = oc_pixel_channels(photo->format) == 4 ? 4 : colour_channels(photo);
    size_t stride = (size_t)photo->width * channels;
    uint8_t *pixels = oc_allocate(scope, photo->height, stride);
    for (int y = 0; y < photo->height; y++)
        encode_row(photo, y, channels, pixels + y * stride);
    if (!stbi_write_bmp_to_func(write_bytes, stream, photo->width, photo->height, channels, pixels))
        oc_throw(scope, OC_INVALID, "cannot be written as BMP");
}

static _Noreturn void throw_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    refuse(jpeg->client_data, "JPEG", message);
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
    jpeg->input_components = colour_channels(photo);
    jpeg->in_color_space = jpeg->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, JPEG_QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    JSAMPROW row = new_row(scope, photo);
    for (int y = 0; y < photo->height; y++) {
        encode_row(photo, y, jpeg->input_components, row);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static oc_file_filler *encoder_for(const char *path) {
    static const struct {
        const char *ending;
        oc_file_filler *write;
    } encoders[] = {{".png", write_png}, {".jpg", write_jpeg}, {".jpeg", write_jpeg},
                    {".bmp", write_bmp}, {".pgm", write_pnm},  {".ppm", write_pnm},
                    {".pnm", write_pnm}};
    const char *ending = path ? strrchr(path, '.') : NULL;
    for (int i = 0; ending && i < OC_COUNT(encoders); i++)
        if (!strcasecmp(ending, encoders[i].ending))
            return encoders[i].write;
    return NULL;
}

bool oc_photo_can_save(const char *path) {
    return encoder_for(path) != NULL;
}

oc_status oc_photo_save(const oc_image *photo, const char *path, oc_error *error) {
    oc_file_filler *write = encoder_for(path);
    if (!write)
        return oc_fail(error, OC_INVALID,
                       "%s: the name must end in .png, .jpg, .jpeg, .bmp, .pgm, .ppm or .pnm",
                       path ? path : "");
    oc_error why;
    if (oc_image_check(photo, &why) != OC_OK)
        return oc_fail(error, why.status, "%s: %s", path, why.message);
    if (!oc_pixel_channels(photo->format) || photo->depth == OC_DEPTH_FLOAT)
        return oc_fail(error, OC_INVALID, "%s: a photo cannot hold YUV or floats; a .npy file can",
                       path);
    if (photo->depth == OC_DEPTH_16 && write != write_png && write != write_pnm)
        return oc_fail(error, OC_INVALID, "%s: 16 bits need PNG, PNM or .npy", path);
    return oc_write_files(&path, 1, write, photo, error);
}
