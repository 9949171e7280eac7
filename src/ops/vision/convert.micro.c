#include "ops/vision/colour.micro.h"

enum {
    OPAQUE = -(1 << 24)
};

// The channels are constants.
INLINED void convert_row(const convert_params *given, const uint8_t *source, uint8_t *target,
                         int from, int to) {
    const colour_coding coding = {.is_bgr = given->from.is_bgr};
    bool swaps = given->from.is_bgr != given->to.is_bgr;
    for (ptrdiff_t x = 0, width = given->width; x < width; x += WIDE_LANES) {
        wide_ints pixels = load_pixels(source + x * from, from);
        wide_ints alpha = from == 4 ? pixels & OPAQUE : splat_ints(OPAQUE);
        wide_ints colour = pixels & 255;
        if (from >= 3 && to < 3) {
            wide_colour own = split_colour(&coding, from, pixels);
            colour = (multiply_small(own.channels[0], splat_ints(9798)) +
                      multiply_small(own.channels[1], splat_ints(19235)) +
                      multiply_small(own.channels[2], splat_ints(3735)) + 16384) >>
                     15;
        } else if (from >= 3) {
            colour =
                swaps ? colour << 16 | (pixels & 0xff00) | byte_of(pixels, 2) : pixels & ~OPAQUE;
        } else if (to >= 3) {
            colour |= colour << 8 | colour << 16;
        }
        store_pixels(target + x * to, to == 4 ? colour | alpha : colour, to);
    }
}

INLINED void convert_from(const convert_params *p, const uint8_t *source, uint8_t *target,
                          int from) {
    if (p->to.channels == 1)
        convert_row(p, source, target, from, 1);
    else if (p->to.channels == 3)
        convert_row(p, source, target, from, 3);
    else
        convert_row(p, source, target, from, 4);
}

// `step` is that of the chroma, and a constant.
INLINED void decode_row(const convert_params *p, const source_rows *source, int y, uint8_t *target,
                        int step) {
    const colour_coding coding = p->from;
    int first = first_chroma(&coding);
    int luma_byte = step == 4 ? coding.components[0].offset : 0;
    const uint8_t *lumas = source_at(source, component_offset(&coding, 0, y) - luma_byte);
    const uint8_t *firsts = source_at(source, component_offset(&coding, first, y));
    const uint8_t *seconds = source_at(source, component_offset(&coding, 3 - first, y));
    int channels = p->to.channels;
    int factors[3][3]; // for each byte of the result
    for (int i = 0; i < 3; i++) {
        const int *row = coding.to_rgb[p->to.is_bgr ? 2 - i : i];
        factors[i][0] = row[first];
        factors[i][1] = row[3 - first];
        factors[i][2] = (1 << (YUV_BITS - 1)) - 128 * (row[1] + row[2]);
    }
    for (ptrdiff_t x = 0, width = p->width; x < width; x += WIDE_LANES) {
        wide_ints words = step == 4 ? load_pixels(lumas + 2 * x, 2) : load_pixels(lumas + x, 1);
        wide_ints luma = step == 4 ? byte_of(words, luma_byte) : words;
        if (channels == 1) {
            store_bytes(target + x, luma);
            continue;
        }
        wide_ints a =
            step == 4 ? byte_of(words, 1 - luma_byte) : load_pixels(firsts + x / 2 * step, 1);
        wide_ints b = step == 1 ? load_pixels(seconds + x / 2, 1) : a;
        a = step == 1 ? SHUFFLE(a, a, EACH_TWICE) : SHUFFLE(a, a, PAIRS_FIRST);
        b = step == 1 ? SHUFFLE(b, b, EACH_TWICE) : SHUFFLE(b, b, PAIRS_SECOND);
        luma = higher_ints(luma - coding.black, splat_ints(0)) * coding.to_rgb[0][0];
        wide_ints sums[3];
        inline_for (int i = 0; i < 3; i++)
            sums[i] = (luma + a * factors[i][0] + b * factors[i][1] + factors[i][2]) >> YUV_BITS;
        wide_ints pixels = pack_bytes(sums[0], sums[1], sums[2], splat_ints(255));
        if (channels == 3)
            store_pixels(target + 3 * x, pixels, 3);
        else
            store_pixels(target + 4 * x, pixels, 4);
    }
}

static ptrdiff_t longest_row(const convert_params *p) {
    return 4 * (ptrdiff_t)p->width;
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const convert_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p->input, longest_row(p), scratch);
    int chroma_step = p->from.components[1].step;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        uint8_t *target = open_row(output, part, y, scratch + spare_bytes(longest_row(p)));
        if (p->from.channels == 1)
            convert_from(p, source_row(&source, y), target, 1);
        else if (p->from.channels == 3)
            convert_from(p, source_row(&source, y), target, 3);
        else if (p->from.channels == 4)
            convert_from(p, source_row(&source, y), target, 4);
        else if (chroma_step == 1)
            decode_row(p, &source, y, target, 1);
        else if (chroma_step == 2)
            decode_row(p, &source, y, target, 2);
        else
            decode_row(p, &source, y, target, 4);
        close_row(output, y, target);
    }
}

oc_job *prepare_job(const oc_job_request *request) {
    const convert_params *p = request->call->params;
    if (p->input.format != FORMAT_UNSIGNED_BYTE || p->from.channels == 2 || p->to.channels == 2)
        return NULL;
    return job_over_items(request, run, p->height, p->width / WIDE_QUADS,
                          2 * spare_bytes(longest_row(p)));
}
