#include "ops/vision/weigh.micro.h"

static void take_sums(const weighing *own, const oc_part *band, int first, int count, wide *sums,
                      wide_ints is_filled) {
    const photo_params p = *(const photo_params *)own->job.call->params;
    bool is_grey = p.reader.coding.channels < 3;
    int red = !is_grey && p.reader.coding.is_bgr ? 2 : 0;
    for (int x = 0; x < count; x++) {
        wide *pixel = sums + 4 * (ptrdiff_t)x;
        wide colour[3] = {pixel[red], pixel[!is_grey], pixel[is_grey ? 0 : 2 - red]};
        if (p.takes_luma)
            colour[0] = 0.299f * colour[0] + 0.587f * colour[1] + 0.114f * colour[2];
        wide_ints takes_fill = is_filled | -is_filled_column(own, first + x);
        inline_for (int i = 0; i < 3; i++) {
            wide value = p.gives_bgr ? colour[2 - i] : colour[i];
            pixel[i] = (select_wide(takes_fill, splat_wide(p.fill), value) - p.mean[i]) / p.std[i];
        }
        pixel[3] = splat_wide(0);
    }
    finish_sums(own, band, 4 * first, 4 * count, sums);
}

static void run(const oc_job *job, const oc_part *part, char *scratch) {
    weigh_part((const weighing *)job, part, scratch, take_sums);
}

oc_job *prepare_job(const oc_job_request *request) {
    const photo_params *p = request->call->params;
    int height = request->call->launch.output.layout.inner / p->width;
    return (oc_job *)prepare_weighing(request, run, &p->reader, p->width, height, 4, 0);
}
