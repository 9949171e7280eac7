#include "base/file_status.h"
#include "io/reader.h"

#include <endian.h>
#include <png.h>

typedef struct png_decoder {
    png_structp png;
    png_infop info;
} png_decoder;

// libpng has no codes, so only errno tells that memory ran out.
static void throw_error(png_structp png, const char *message) {
    oc_throw(png_get_error_ptr(png), oc_file_status(), "cannot be decoded as PNG: %s", message);
}

// Warnings concern chunks that hold no pixels.
static void ignore_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep data, size_t bytes) {
    oc_read_exactly(png_get_io_ptr(png), data, bytes);
}

static void destroy_decoder(void *resource) {
    png_decoder *decoder = resource;
    png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
}

void oc_read_png(oc_reader *reader) {
    oc_scope *scope = reader->scope;
    png_decoder *decoder = OC_NEW(scope, png_decoder, 1);
    oc_defer(scope, destroy_decoder, decoder);
    png_structp png = decoder->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, scope, throw_error, ignore_warning);
    png_infop info = decoder->info = png_create_info_struct(png);
    if (!info)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    errno = 0;
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // ours is on the area
    // Text and profiles are skipped, not inflated.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);

    uint32_t width = png_get_image_width(png, info);
    uint32_t height = png_get_image_height(png, info);
    oc_check_photo_size(reader, width, height); // before libpng allocates its rows
    png_set_expand(png);
    if (!reader->keeps_all) {
        png_set_strip_16(png);
        png_set_strip_alpha(png);
    }
    if (BYTE_ORDER == LITTLE_ENDIAN && reader->keeps_all)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    uint8_t *pixels = oc_begin_photo(reader, width, height, png_get_channels(png, info),
                                     png_get_bit_depth(png, info) == 16 ? OC_DEPTH_16 : OC_DEPTH_8);
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < reader->photo.height; y++)
            png_read_row(png, pixels + y * reader->photo.stride, NULL);
    png_read_end(png, info); // EXIF may follow the pixels

    png_bytep exif;
    png_uint_32 exif_bytes;
    if (png_get_eXIf_1(png, info, &exif_bytes, &exif))
        oc_turn_upright(reader, exif, exif_bytes);
}
