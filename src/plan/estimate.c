// A step takes as long as the busiest part of its busiest compute unit: arithmetic, the nearest
// cache, the link to the next one, or one thread's chain of loads.
#include "base/numbers.h"
#include "plan/variant.h"

#include <math.h>

int64_t oc_step_work(const oc_step *step) {
    const oc_step_traits *traits = &step->traits;
    return oc_layout_vectors(step->bindings[0]->layout) * oc_max(traits->turns, 1) *
           oc_max(traits->terms, 1) * 4 * oc_max(traits->group_loads, 1);
}

double oc_estimate_cycles(const oc_device_info *info, const oc_step *step, kernel_variant variant) {
    if (variant.matrix.threads)
        return oc_estimate_matrix_cycles(info, step, variant);
    const gpu_family *family = oc_family_of(info);
    const oc_step_traits *traits = &step->traits;
    double pixels = variant.tile_pixels;
    double groups = variant.tile_groups;
    int threads = variant.pixel_threads * variant.group_threads * variant.slices;
    int64_t blocks =
        oc_layout_tiles(step->bindings[0]->layout, variant.tile_pixels * variant.pixel_threads,
                        variant.tile_groups * variant.group_threads);
    double unit_blocks = (double)oc_divide_up(blocks, oc_compute_units(info));
    double waves = unit_blocks * (double)oc_divide_up(threads, family->wave);
    double turns =
        (double)(oc_max(traits->turns, 1) * oc_divide_up(oc_max(traits->terms, 1), variant.slices));

    double pixel_loads = traits->pixel_loads ? traits->pixel_loads * pixels : pixels * groups;
    double group_loads = traits->group_loads * groups;
    double instructions =
        4 * fmax(traits->group_loads, 1) * pixels * groups + 6 * pixel_loads + 2 * group_loads + 4;
    double stores = 30 * pixels * groups / variant.slices + 30 * pixels + 20;
    double exchange = variant.slices > 1 ? 8 * fmax(pixels * groups, variant.slices / 2.0) + 10 : 0;
    double arithmetic = waves * (turns * instructions + stores + exchange) / 4;
    double lines = fmax((double)family->wave / variant.pixel_threads, 1);
    double near_cache =
        waves * (turns * (pixel_loads * fmax(4, lines) + group_loads * fmax(2, lines)) + exchange);
    double terms = (double)oc_max(traits->terms, 1);
    double far_cache = unit_blocks * terms * 16 / 40 *
                       (pixel_loads * variant.pixel_threads * sqrt(fmax(traits->turns, 1)) +
                        group_loads * variant.group_threads * fmax(traits->turns, 1));
    double registers = 4 * (pixels * groups + pixel_loads + group_loads) + 24;
    double resident = fmax(fmin(floor(65536 / registers / threads), fmin(2048.0 / threads, 24)), 1);
    double chain = ceil(unit_blocks / resident) *
                   (turns * (300.0 / variant.unroll + instructions) + 600 + 4 * exchange);
    double busiest = fmax(fmax(arithmetic, near_cache), far_cache);
    return fmax(busiest, chain) + 0.3 * fmin(busiest, chain) +
           0.05 * (arithmetic + near_cache + far_cache);
}
