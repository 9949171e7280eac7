// What the photo kernel gives at the image's own size, from bytes straight to planes with no gaps.
#include "ops/vision/colour.micro.h"
#include "ops/vision/taps.kernel.h"

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    const photo_params p = *(const photo_params *)job->call->params;
    const tensor *output = &job->call->launch.output;
    source_rows source = open_source(&p.input, row_stride(&p.input), scratch);
    ptrdiff_t channels = p.reader.coding.channels;
    ptrdiff_t bytes = 4 * (ptrdiff_t)p.width;
    for (int y = part->row; y < part->row + part->size.rows; y++) {
        const uint8_t *row = source_row(&source, y);
        for (int plane = 0; plane < (channels < 3 ? 1 : 3); plane++) {
            int byte = channels >= 3 && p.reader.coding.is_bgr != p.gives_bgr ? 2 - plane : plane;
            uint8_t *target = byte_row(output, 0) + (plane * job->grid.rows + y) * bytes;
            for (ptrdiff_t x = 0; x < p.width; x += WIDE_LANES) {
                wide levels =
                    ints_to_floats(byte_of(load_pixels(row + x * channels, (int)channels), byte));
                store_at_most(target + 4 * x, (wide_ints)((levels - p.mean[plane]) / p.std[plane]),
                              bytes - 4 * x);
            }
        }
    }
    if (part->row == 0)
        clear_row_end(output, 0);
}

oc_job *prepare_job(const oc_job_request *request) {
    const photo_params *p = request->call->params;
    return job_over_items(request, run, p->input.layout.outer, p->input.layout.channels / 2,
                          spare_bytes(row_stride(&p->input)));
}
