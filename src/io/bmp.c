#include "io/reader.h"

#include <stb_image.h>

#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 30, // up to the bits of a pixel
    OLD_HEADER = 12,
};

// stb_image makes up zeros for what a file lacks, so this notes when it reads past the end.
typedef struct bmp_source {
    oc_reader *reader;
    const uint8_t *header;
    size_t header_used;
    bool is_cut;
} bmp_source;

static int read_some(void *context, char *data, int bytes) {
    bmp_source *source = context;
    size_t count = 0;
    while (count < (size_t)bytes && source->header_used < HEADER_BYTES)
        data[count++] = (char)source->header[source->header_used++];
    count += fread(data + count, 1, bytes - count, source->reader->stream);
    source->is_cut |= count == 0;
    return (int)count;
}

static void skip_some(void *context, int bytes) {
    for (int i = 0; i < bytes && getc(((bmp_source *)context)->reader->stream) != EOF; i++)
        continue;
}

static int is_at_end(void *context) {
    return ((bmp_source *)context)->is_cut;
}

static int32_t little_endian(const uint8_t *bytes, int count) {
    uint32_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return (int32_t)value;
}

void oc_read_bmp(oc_reader *reader) {
    uint8_t header[HEADER_BYTES];
    oc_read_exactly(reader, header, 2);
    if (header[1] != 'M')
        oc_refuse_format(reader);
    oc_read_exactly(reader, header + 2, sizeof header - 2);
    int field = little_endian(header + 14, 4) == OLD_HEADER ? 2 : 4;
    oc_check_photo_size(reader, (uint32_t)little_endian(header + 18, field),
                        (uint32_t)llabs(little_endian(header + 18 + field, field)));
    bool has_palette = little_endian(header + 20 + 2 * (size_t)field, 2) <= 8;

    bmp_source source = {.reader = reader, .header = header};
    int width;
    int height;
    int channels;
    uint8_t *decoded =
        stbi_load_from_callbacks(&(stbi_io_callbacks){read_some, skip_some, is_at_end}, &source,
                                 &width, &height, &channels, 0);
    oc_defer(reader->scope, stbi_image_free, decoded);
    if (source.is_cut)
        oc_throw(reader->scope, OC_INVALID, "the file is cut short");
    if (!decoded)
        oc_throw(reader->scope, OC_INVALID, "cannot be decoded as BMP: %s", stbi_failure_reason());

    const uint8_t *end = decoded + (size_t)width * height * channels;
    bool is_grey = has_palette;
    for (const uint8_t *pixel = decoded; is_grey && pixel < end; pixel += channels)
        is_grey = pixel[0] == pixel[1] && pixel[1] == pixel[2];
    int kept = is_grey ? 1 : reader->keeps_all ? channels : 3;
    uint8_t *pixels = oc_begin_photo(reader, width, height, kept, OC_DEPTH_8);
    for (const uint8_t *pixel = decoded; pixel < end; pixel += channels)
        pixels = mempcpy(pixels, pixel, kept);
}
