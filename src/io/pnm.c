// PGM and PPM. stb_image reads no text, and ignores the highest level and the order of 16-bit
// samples. libnetpbm reports errors through one jump for the whole process, so threads cannot use
// it.
#include "io/reader.h"

#include <ctype.h>
#include <math.h>

static int next_byte(oc_reader *reader) {
    uint8_t byte;
    oc_read_exactly(reader, &byte, 1);
    return byte;
}

static void skip_comment(FILE *stream) {
    for (int byte = '#'; byte != '\n' && byte != '\r' && byte != EOF;)
        byte = getc(stream);
}

// Takes the space after it too, which a comment may come before.
static uint32_t read_number(oc_reader *reader) {
    int byte;
    while ((byte = next_byte(reader)) == '#' || isspace(byte))
        if (byte == '#')
            skip_comment(reader->stream);
    uint64_t value = 0;
    for (; isdigit(byte) && value <= UINT32_MAX; byte = getc(reader->stream))
        value = value * 10 + (byte - '0');
    if (value > UINT32_MAX || (byte != EOF && byte != '#' && !isspace(byte)))
        oc_throw(reader->scope, OC_INVALID, "cannot be decoded as PNM: a number is malformed");
    if (byte == '#') {
        skip_comment(reader->stream);
        if (!isspace(byte = getc(reader->stream)))
            ungetc(byte, reader->stream);
    }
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
    uint32_t white = stays_wide ? UINT16_MAX : UINT8_MAX;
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
            level = highest == white ? level : (uint32_t)lrint((double)level / highest * white);
            if (stays_wide)
                ((uint16_t *)pixels)[y * count + i] = level;
            else
                ((uint8_t *)pixels)[y * count + i] = level;
        }
    }
}
