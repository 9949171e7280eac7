// What the formats of photos have in common: the size limit and EXIF orientation.
#include "base/numbers.h"
#include "io/reader.h"

#include <libexif/exif-data.h>

#include <string.h>

static const char exif_header[6] = "Exif\0";

void oc_check_photo_size(oc_reader *reader, uint32_t width, uint32_t height) {
    if (width == 0 || height == 0)
        oc_throw(reader->scope, OC_INVALID, "a photo cannot be %ux%u", width, height);
    if ((uint64_t)width * height > OC_MAX_IMAGE_PIXELS)
        oc_throw(reader->scope, OC_UNSUPPORTED, "the photo is %ux%u; the limit is %d pixels", width,
                 height, OC_MAX_IMAGE_PIXELS);
}

uint8_t *oc_begin_photo(oc_reader *reader, uint32_t width, uint32_t height, int channels,
                        oc_depth depth) {
    static const oc_pixel_format formats[] = {OC_PIXELS_GREY, OC_PIXELS_GREY_ALPHA, OC_PIXELS_RGB,
                                              OC_PIXELS_RGBA};
    oc_check_photo_size(reader, width, height);
    size_t stride = (size_t)width * channels * (depth == OC_DEPTH_16 ? 2 : 1);
    uint8_t *pixels = oc_replace_memory(reader, stride * height);
    reader->photo = (oc_image){.format = formats[channels - 1],
                               .depth = depth,
                               .width = (int)width,
                               .height = (int)height,
                               .stride = stride,
                               .data = pixels,
                               .bytes = stride * height};
    return pixels;
}

bool oc_has_exif_header(const uint8_t *data, size_t bytes) {
    return bytes >= sizeof exif_header && !memcmp(data, exif_header, sizeof exif_header);
}

static uint32_t read_orientation(oc_scope *scope, const uint8_t *exif, size_t bytes) {
    // PNG stores EXIF without the header that libexif wants.
    size_t missing = oc_has_exif_header(exif, bytes) ? 0 : sizeof exif_header;
    uint8_t *whole = oc_allocate(scope, missing + bytes, 1);
    memcpy(whole, exif_header, missing);
    memcpy(whole + missing, exif, bytes);

    ExifData *data = exif_data_new();
    if (!data)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, whole, missing + bytes);
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(data);
    uint32_t orientation = 1;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        orientation = exif_get_short(entry->data, order);
    if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
        orientation = exif_get_long(entry->data, order);
    exif_data_unref(data);
    return orientation;
}

void oc_turn_upright(oc_reader *reader, const uint8_t *exif, size_t bytes) {
    // The flips are of the stored picture, and come before the transposition.
    static const struct {
        bool flip_x, flip_y, transpose;
    } turns[] = {
        [2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false},
        [5] = {false, false, true}, [6] = {false, true, true}, [7] = {true, true, true},
        [8] = {true, false, true},
    };
    uint32_t orientation = read_orientation(reader->scope, exif, bytes);
    if (orientation < 2 || orientation >= OC_COUNT(turns))
        return;

    oc_image stored = reader->photo;
    int pixel_bytes = (int)(stored.stride / stored.width);
    const uint8_t *corner = stored.data;
    ptrdiff_t right = pixel_bytes;
    ptrdiff_t down = (ptrdiff_t)stored.stride;
    if (turns[orientation].flip_x) {
        corner += (stored.width - 1) * right;
        right = -right;
    }
    if (turns[orientation].flip_y) {
        corner += (stored.height - 1) * down;
        down = -down;
    }
    bool transpose = turns[orientation].transpose;
    int width = transpose ? stored.height : stored.width;
    int height = transpose ? stored.width : stored.height;
    ptrdiff_t x_step = transpose ? down : right;
    ptrdiff_t y_step = transpose ? right : down;

    uint8_t *upright =
        oc_begin_photo(reader, width, height, oc_pixel_channels(stored.format), stored.depth);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int byte = 0; byte < pixel_bytes; byte++)
                *upright++ = corner[y * y_step + x * x_step + byte];
}
