// PGM and PPM. stb_image ignores their highest level and the order of 16-bit samples.
#include "io/reader.h"

#include <ctype.h>

static int next_byte(oc_reader *reader) {
    uint8_t byte;
    oc_read_exactly(reader, &byte, 1);
    return byte;
}

// Takes the byte after it too.
static uint32_t read_number(oc_reader *reader) {
    int byte = next_byte(reader);
    for (bool in_comment = false; in_comment || byte == '#' || isspace(byte);
         byte = next_byte(reader))
        in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
    uint64_t value = 0;
    for (; isdigit(byte) && value <= UINT32_MAX; byte = getc(reader->stream))
        value = value * 10 + (byte - '0');
    if (value > UINT32_MAX || (byte != EOF && byte != '#' && !isspace(byte)))
        oc_throw(reader->scope, OC_INVALID, "cannot be decoded as PNM: a number is malformed");
    if (byte == '#')
        ungetc(byte, reader->stream);
    return (uint32_t)value;
}

void oc_read_pnm(oc_reader *reader) {
    next_byte(reader);
    int kind = next_byte(reader) - '0';
    if (kind == 1 || kind == 4 || kind == 7)
        oc_throw(reader->scope, OC_UNSUPPORTED, "of PNM files, only PGM and PPM are supported");
    if (kind < 2 || kind > 6)
        oc_refuse_format(reader);
    uint32_t width = read_number(reader);
    uint32_t height = read_number(reader);
    uint32_t highest = read_number(reader);
    if (highest < 1 || highest > UINT16_MAX)
        oc_throw(reader->scope, OC_INVALID, "cannot be decoded as PNM: its highest level is %u",
                 highest);
    int channels = kind % 3 == 0 ? 3 : 1;
    bool is_wide = highest > UINT8_MAX;
    bool stays_wide = is_wide && reader->keeps_all;
    void *pixels =
        oc_begin_photo(reader, width, height, channels, stays_wide ? OC_DEPTH_16 : OC_DEPTH_8);
    size_t count = (size_t)width * channels;
    uint8_t *row = oc_allocate(reader->scope, count, 1 + is_wide);
    for (size_t y = 0; y < height; y++) {
        if (kind > 3)
            oc_read_exactly(reader, row, count << is_wide);
        for (size_t i = 0; i < count; i++) {
            uint32_t level = kind <= 3 ? read_number(reader)
                             : is_wide ? (uint32_t)row[2 * i] << 8 | row[2 * i + 1]
                                       : row[i];
            level = level < highest ? level : highest;
            if (stays_wide)
                ((uint16_t *)pixels)[y * count + i] = level;
            else
                ((uint8_t *)pixels)[y * count + i] =
                    highest == UINT8_MAX ? level : (level * UINT8_MAX + highest / 2) / highest;
        }
    }
}
