// BMP without compression. stb_image takes colours that a palette lacks from unset memory, cuts
// OS/2's palettes short, and refuses any gap before the pixels.
#include "base/numbers.h"
#include "io/reader.h"

#include <stdlib.h>

enum {
    OLD_HEADER = 12, // OS/2's, with 16-bit sizes and three bytes for a colour
    USUAL_HEADER = 40,
    LONGEST_HEADER = 124,
    WITH_MASKS = 3, // in place of a compression
};

typedef struct bmp_layout {
    uint32_t width;
    int32_t height; // negative if the top row comes first
    uint32_t bits;
    uint32_t masks[4]; // red, green, blue and alpha, of a pixel or a palette's colour
    uint32_t palette[256];
    bool is_grey;
} bmp_layout;

static uint32_t little_endian(const uint8_t *bytes, size_t count) {
    uint32_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return value;
}

static uint32_t read_field(oc_reader *reader, size_t count) {
    uint8_t bytes[4];
    oc_read_exactly(reader, bytes, count);
    return little_endian(bytes, count);
}

static void require(oc_reader *reader, bool holds, const char *problem) {
    if (!holds)
        oc_throw(reader->scope, OC_INVALID, "cannot be decoded as BMP: %s", problem);
}

// Reads up to the pixels.
static void read_layout(oc_reader *reader, bmp_layout *layout) {
    if (read_field(reader, 2) != ('B' | 'M' << 8))
        oc_refuse_format(reader);
    uint8_t start[12];
    oc_read_exactly(reader, start, sizeof start);
    uint32_t length = read_field(reader, 4);
    bool is_old = length == OLD_HEADER;
    require(reader, is_old || (length >= USUAL_HEADER && length <= LONGEST_HEADER),
            "its header is of no known kind");
    layout->width = read_field(reader, is_old ? 2 : 4);
    layout->height = (int32_t)read_field(reader, is_old ? 2 : 4);
    oc_check_photo_size(reader, layout->width, (uint32_t)llabs(layout->height));
    uint32_t bits = layout->bits = read_field(reader, 4) >> 16;
    uint32_t coding = is_old ? 0 : read_field(reader, 4);
    require(reader, bits == 1 || bits == 4 || (bits && bits % 8 == 0 && bits <= 32),
            "its pixels are of no known size");
    require(reader, !coding || (coding == WITH_MASKS && bits > 8),
            "it is compressed; save it without run-length coding");
    length = coding && length == USUAL_HEADER ? length + 3 * 4 : length; // the masks follow it
    uint8_t header[LONGEST_HEADER] = {0};
    oc_read_exactly(reader, header + 20, is_old ? 0 : length - 20);
    static const uint32_t usual_masks[2][4] = {{0xff0000, 0xff00, 0xff, 0xff000000},
                                               {0x7c00, 0x3e0, 0x1f}};
    for (size_t i = 0; i < 4; i++)
        layout->masks[i] = coding                ? little_endian(header + USUAL_HEADER + 4 * i, 4)
                           : i < 3 || bits == 32 ? usual_masks[bits == 16][i]
                                                 : 0;

    int64_t room = (int64_t)little_endian(start + 8, 4) - 14 - length;
    int colour_bytes = is_old ? 3 : 4;
    uint32_t stated = little_endian(header + 32, 4);
    int64_t colours =
        bits > 8 ? 0 : oc_min(stated ? oc_min(stated, 256) : 256, room / colour_bytes);
    require(reader, room >= 0 && (colours > 0 || bits > 8), "its pixels overlap its header");
    layout->is_grey = bits <= 8;
    for (int i = 0; i < colours && i < 1 << bits; i++, room -= colour_bytes) {
        layout->palette[i] = read_field(reader, colour_bytes) & 0xffffff;
        layout->is_grey &= layout->palette[i] == (layout->palette[i] & 0xff) * 0x10101;
    }
    while (room-- > 0)
        read_field(reader, 1);
}

static uint32_t pixel_at(const bmp_layout *layout, const uint8_t *row, uint64_t x) {
    uint32_t bits = layout->bits;
    const uint8_t *place = row + x * bits / 8;
    return bits > 8 ? little_endian(place, bits / 8)
                    : layout->palette[*place >> (8 - bits - x * bits % 8) & ((1u << bits) - 1)];
}

static uint8_t level_of(uint32_t pixel, uint32_t mask) {
    int shift = __builtin_ctz(mask | 1u << 31);
    uint64_t level = (pixel & mask) >> shift;
    return (uint8_t)(mask >> shift == UINT8_MAX || !mask ? level
                                                         : level * UINT8_MAX / (mask >> shift));
}

void oc_read_bmp(oc_reader *reader) {
    bmp_layout *layout = OC_NEW(reader->scope, bmp_layout, 1);
    read_layout(reader, layout);
    int channels = layout->is_grey ? 1 : reader->keeps_all && layout->masks[3] ? 4 : 3;
    uint8_t *pixels =
        oc_begin_photo(reader, layout->width, abs(layout->height), channels, OC_DEPTH_8);
    const oc_image *photo = &reader->photo;
    size_t row_bytes = oc_divide_up((int64_t)layout->width * layout->bits, 8);
    uint8_t *row = oc_allocate(reader->scope, row_bytes + 3, 1);
    uint32_t alphas = 0;
    for (int y = 0; y < photo->height; y++) {
        oc_read_exactly(reader, row, row_bytes);
        oc_read_up_to(reader->scope, reader->stream, row + row_bytes, -row_bytes % 4);
        uint8_t *target = pixels + (layout->height < 0 ? y : photo->height - 1 - y) * photo->stride;
        for (uint32_t x = 0; x < layout->width; x++) {
            uint32_t pixel = pixel_at(layout, row, x);
            alphas |= pixel & layout->masks[3];
            for (int channel = 0; channel < channels; channel++)
                *target++ = level_of(pixel, layout->masks[channel]);
        }
    }
    // Many programs leave the fourth byte zero.
    for (size_t i = 3; channels == 4 && !alphas && i < photo->bytes; i += 4)
        pixels[i] = UINT8_MAX;
}
