#include "io/reader.h"

#include <jpeglib.h>

#include <jerror.h>

static _Noreturn void throw_error(j_common_ptr jpeg) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        oc_throw(jpeg->client_data, OC_INVALID, "the file is cut short");
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    oc_throw(jpeg->client_data,
             jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? OC_OUT_OF_MEMORY : OC_INVALID,
             "cannot be decoded as JPEG: %s", message);
}

// After most warnings libjpeg makes up the pixels that it lacks. These few lose nothing, and
// cameras' files do raise them.
static void judge_warning(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                    code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless)
        throw_error(jpeg);
}

// A scan of a few bytes costs a pass over the whole picture.
static void limit_scans(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > OC_MAX_JPEG_SCANS)
        oc_throw(jpeg->client_data, OC_UNSUPPORTED, "the JPEG has more than %d scans",
                 OC_MAX_JPEG_SCANS);
}

static void destroy_decoder(void *jpeg) {
    jpeg_destroy_decompress(jpeg);
}

static j_decompress_ptr create_decoder(oc_scope *scope) {
    j_decompress_ptr jpeg = OC_NEW(scope, struct jpeg_decompress_struct, 1);
    jpeg->client_data = scope;
    jpeg->err = jpeg_std_error(OC_NEW(scope, struct jpeg_error_mgr, 1));
    jpeg->err->error_exit = throw_error;
    jpeg->err->emit_message = judge_warning;
    oc_defer(scope, destroy_decoder, jpeg);
    jpeg_create_decompress(jpeg);
    jpeg->progress = OC_NEW(scope, struct jpeg_progress_mgr, 1);
    jpeg->progress->progress_monitor = limit_scans;
    return jpeg;
}

// JPEG files hold inks inverted: 255 is none.
static void inks_to_rgb(const uint8_t *inks, uint8_t *rgb, size_t width) {
    for (size_t x = 0; x < width; x++, inks += 4)
        for (int channel = 0; channel < 3; channel++)
            *rgb++ = (inks[channel] * inks[3] + 127) / 255;
}

void oc_read_jpeg(oc_reader *reader) {
    j_decompress_ptr jpeg = create_decoder(reader->scope);
    jpeg_stdio_src(jpeg, reader->stream);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);

    bool grey = jpeg->out_color_space == JCS_GRAYSCALE;
    uint8_t *pixels =
        oc_begin_photo(reader, jpeg->image_width, jpeg->image_height, grey ? 1 : 3, OC_DEPTH_8);
    uint8_t *inks = NULL;
    if (jpeg->out_color_space == JCS_CMYK)
        inks = oc_allocate(reader->scope, jpeg->image_width, 4);
    else if (!grey)
        jpeg->out_color_space = JCS_RGB; // libjpeg refuses this for a file of two channels
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *row = pixels + jpeg->output_scanline * reader->photo.stride;
        jpeg_read_scanlines(jpeg, inks ? &inks : &row, 1);
        if (inks)
            inks_to_rgb(inks, row, jpeg->output_width);
    }

    jpeg_saved_marker_ptr marker = jpeg->marker_list;
    while (marker && !oc_has_exif_header(marker->data, marker->data_length))
        marker = marker->next;
    if (marker)
        oc_turn_upright(reader, marker->data, marker->data_length);
    jpeg_finish_decompress(jpeg);
}
