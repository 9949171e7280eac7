// A step takes as long as the busiest part of its busiest compute unit: arithmetic, the nearest
// cache, the link to the next one, or one thread's chain of loads. The constants are fitted to
// what bench/variants.c measured on an NVIDIA H100.
#include "base/numbers.h"
#include "plan/plan.h"
#include "plan/variant.h"

#include <math.h>

int64_t oc_step_work(const oc_step *step) {
    const oc_step_traits *traits = &step->traits;
    return oc_layout_vectors(step->bindings[0]->layout) * oc_max(traits->turns, 1) *
           oc_max(traits->terms, 1) * 4 * oc_max(traits->group_loads, 1);
}

// The cache lines that one load of a wave touches.
static double lines_a_load(const gpu_family *family, const oc_step_traits *traits,
                           kernel_variant variant) {
    if (!traits->row_spacing)
        return (double)family->wave / variant.pixel_threads;
    double rows = fmin(variant.pixel_threads, family->wave);
    return rows * ceil(fmin(variant.group_threads, family->wave / rows) *
                       fmin(traits->row_spacing / 128.0, 1));
}

double oc_patch_cost(const oc_step *step, int rows, int groups) {
    return (rows + step->traits.margin_rows) * (groups + step->traits.margin_groups) +
           (step->traits.margin_rows + 2) * rows * groups + 2;
}

// Large patches share more loads, but leave fewer threads, whose stores lie further apart.
static double estimate_patches(const oc_device_info *info, const oc_step *step,
                               kernel_variant variant) {
    const oc_storage *output = step->bindings[0];
    int threads = oc_variant_threads(variant);
    int wave = oc_family_of(info)->wave;
    double blocks =
        (double)oc_layout_tiles(output->layout, oc_block_pixels(variant), oc_block_groups(variant));
    double waves = blocks * (double)oc_divide_up(threads, wave) / oc_compute_units(info);
    double spread = 0.1 * (variant.tile_groups - 1) *
                        (variant.tile_groups + oc_format_words(output->format) - 1) +
                    (double)wave / (double)oc_min(variant.group_threads, wave) +
                    0.04 * fabs(log2(threads / 96.0));
    return OC_LAUNCH_CYCLES +
           4 * (waves + 8) * spread * oc_patch_cost(step, variant.tile_pixels, variant.tile_groups);
}

double oc_estimate_cycles(const oc_device_info *info, const oc_step *step, kernel_variant variant) {
    if (variant.matrix.threads)
        return oc_estimate_matrix_cycles(info, step, variant);
    if (variant.blocks) // it does less work than any gather form
        return OC_LAUNCH_CYCLES - variant.group_threads;
    if (step->traits.patch_rows)
        return estimate_patches(info, step, variant);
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
    double taps = fmax(traits->turns, 1);
    double terms = fmax(traits->terms, 1);
    double turns = taps * ceil(terms / variant.slices);

    // For one thread; the first three for each of its turns.
    double pixel_loads = traits->pixel_loads ? traits->pixel_loads * pixels : pixels * groups;
    double group_loads = traits->group_loads * groups;
    double instructions = 4 * fmax(traits->group_loads, 1) * pixels * groups + 11 * pixel_loads +
                          0.66 * group_loads + 1.8;
    double overhead = 49 * pixels * groups / variant.slices + 18 * pixels * taps + 27;
    double exchange = variant.slices > 1 ? 11 * pixels * groups + 0.65 * variant.slices : 0;

    double arithmetic = waves * (turns * instructions + overhead + exchange) / 4;
    double lines = lines_a_load(family, traits, variant);
    double near_cache =
        waves *
        (turns * (pixel_loads * fmax(3.6, 0.83 * lines) + group_loads * fmax(4.2, 0.61 * lines)) +
         exchange);
    double far_cache = unit_blocks * terms *
                       (0.23 * pixel_loads * variant.pixel_threads * sqrt(taps) +
                        0.29 * group_loads * variant.group_threads * taps);
    double registers = 4 * (pixels * groups + pixel_loads + group_loads) + 24;
    double resident = fmin(floor(65536 / registers / threads), fmin(2048.0 / threads, 32));
    if (variant.slices > 1)
        resident = fmin(resident, floor(98e3 / (16 * threads * pixels * groups)));
    double turn_latency =
        90 / sqrt(variant.unroll) + 0.19 * instructions + 41 * (pixel_loads + group_loads);
    double chain = ceil(unit_blocks / fmax(resident, 1)) *
                   (turns * turn_latency + 490 + 0.91 * exchange + 2.7 * overhead);
    double busiest = fmax(fmax(arithmetic, near_cache), far_cache);
    return OC_LAUNCH_CYCLES + 47 * unit_blocks + fmax(busiest, chain) +
           0.22 * fmin(busiest, chain) + 0.021 * (arithmetic + near_cache + far_cache);
}

// Fitted with bench/tiles.c. A fragment shader is bound by its fetches while there are plenty of
// fragments, and by the wait for each turn of its loop when there are few.
double oc_estimate_fetches(const oc_step *step, kernel_variant variant) {
    const oc_step_traits *traits = &step->traits;
    const double fragments_in_flight = 500;
    double pixels = variant.tile_pixels;
    double groups = variant.tile_groups;
    double fetches = 0;
    if (traits->pixel_loads)
        fetches += 1.2 * traits->pixel_loads * pixels /
                   fmin(variant.unroll, oc_texel_room(step->bindings[1]));
    if (traits->scaled_binding)
        fetches +=
            traits->group_loads * groups / oc_texel_room(step->bindings[traits->scaled_binding]);
    double fragments = (double)oc_layout_tiles(step->bindings[0]->layout, variant.tile_pixels,
                                               variant.tile_groups);
    double term = (fragments + fragments_in_flight) * (fetches + pixels * groups / 2) +
                  fragments_in_flight * 2 / variant.unroll;
    return term * (double)oc_round_up(oc_max(traits->terms, 1), variant.unroll);
}
