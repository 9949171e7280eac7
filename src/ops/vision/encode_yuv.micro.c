// An item is a pair of rows. Lanes of chroma alternate between its two components.
#include "ops/vision/colour.micro.h"

typedef struct factors {
    wide_ints of[3];
} factors;

INLINED wide_ints weigh(const wide_colour *colour, const factors *by, int start) {
    return colour->channels[0] * by->of[0] + colour->channels[1] * by->of[1] +
           colour->channels[2] * by->of[2] + start;
}

// Gives the bytes of a packed row, or else Y and then, if `chroma` is set, pairs of chroma.
static void encode_row(const convert_params *p, const uint8_t *source, uint8_t *lumas,
                       uint8_t *chroma) {
    const colour_coding from = p->from;
    const colour_coding to = p->to;
    int first = first_chroma(&to);
    int half = 1 << (YUV_BITS - 1);
    factors for_luma;
    factors for_chroma;
    for (int i = 0; i < 3; i++) {
        for_luma.of[i] = splat_ints(to.from_rgb[0][i]);
        for_chroma.of[i] = select_ints(LANE_NUMBERS % 2 == 0, splat_ints(to.from_rgb[first][i]),
                                       splat_ints(to.from_rgb[3 - first][i]));
    }
    for (ptrdiff_t x = 0, width = p->width; x < width; x += WIDE_LANES) {
        wide_ints pixels =
            from.channels == 3 ? load_pixels(source + 3 * x, 3) : load_pixels(source + 4 * x, 4);
        wide_colour colour = split_colour(&from, 3, pixels);
        wide_ints luma =
            saturate_to_byte(weigh(&colour, &for_luma, (to.black << YUV_BITS) + half) >> YUV_BITS);
        if (to.row_shift)
            store_bytes(lumas + x, luma);
        if (to.row_shift && !chroma)
            continue;
        inline_for (int i = 0; i < 3; i++) {
            wide_ints own = colour.channels[i];
            wide_ints left = SHUFFLE(own, own, PAIRS_FIRST);
            colour.channels[i] = left + (to.row_shift ? left : SHUFFLE(own, own, PAIRS_SECOND));
        }
        wide_ints shared = saturate_to_byte(
            weigh(&colour, &for_chroma, (256 << YUV_BITS) + 2 * half) >> (YUV_BITS + 1));
        if (to.row_shift)
            store_bytes(chroma + x, shared);
        else
            store_pixels(lumas + 2 * x,
                         to.components[0].offset ? shared | luma << 8 : luma | shared << 8, 2);
    }
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const convert_params *p = job->call->params;
    const tensor *output = &job->call->launch.output;
    const colour_coding *to = &p->to;
    size_t room = spare_bytes(row_stride(&p->input));
    source_rows source = open_source(&p->input, row_stride(&p->input), scratch);
    uint8_t *lumas = (uint8_t *)scratch + room;
    uint8_t *restrict chroma = lumas + room;
    uint8_t *target = output->memory.address;
    for (int y = 2 * part->row; y < 2 * (part->row + part->size.rows); y++) {
        encode_row(p, source_row(&source, y), lumas, y % 2 ? NULL : chroma);
        memcpy(target + (ptrdiff_t)y * to->components[0].stride, lumas, to->components[0].stride);
        if (!to->row_shift || y % 2)
            continue;
        uint8_t *restrict firsts = target + component_offset(to, first_chroma(to), y);
        uint8_t *restrict seconds = target + component_offset(to, 2, y);
        if (to->components[1].step == 2) {
            memcpy(firsts, chroma, p->width);
            continue;
        }
        for (ptrdiff_t x = 0, count = p->width / 2; x < count; x++) {
            firsts[x] = chroma[2 * x];
            seconds[x] = chroma[2 * x + 1];
        }
    }
    if (part->row == 0)
        clear_row_end(output, 0);
}

oc_job *prepare_job(const oc_job_request *request) {
    const convert_params *p = request->call->params;
    if (p->from.channels < 3 || p->width % 2 || p->height % 2 ||
        request->call->launch.output.layout.inner > 1)
        return NULL;
    return job_over_items(request, run, p->height / 2, 4 * p->width / WIDE_QUADS,
                          3 * spare_bytes(row_stride(&p->input)));
}
