#include "plan/variant.h"

#include "base/numbers.h"
#include "device/host/host.h"
#include "device/openacc/openacc.h"
#include "plan/plan.h"

#include <stdlib.h>

enum {
    MAX_SLICES = 64,
    MAX_UNROLL = 4,
    MAX_THREADS = 512,
    MAX_TILE_VECTORS = 16
};

typedef struct ranked_variant {
    kernel_variant variant;
    double cycles;
    int position; // so that ties sort the same everywhere
} ranked_variant;

typedef struct variant_search {
    oc_scope *scope;
    const oc_device *device;
    const gpu_family *family;
    const oc_step *step;
    int thread_limit;
    bool all;
    OC_LIST(ranked_variant) found;
} variant_search;

static bool suits_family(const variant_search *search, kernel_variant variant) {
    const gpu_family *family = search->family;
    if (oc_uses_textures(search->device)) {
        // Terms that share a texel cost few more registers than one.
        int vectors = variant.tile_pixels * variant.tile_groups;
        return vectors <= family->tile_vectors &&
               (family->shares_sums || variant.unroll == 1 ||
                (variant.unroll == 2 && oc_texel_room(search->step->bindings[1]) > 1));
    }
    if (variant.blocks)
        return variant.group_threads <= oc_max(family->group_threads, OC_LEAST_BLOCK_THREADS);
    if (variant.matrix.threads)
        return family->shares_sums;
    return oc_variant_threads(variant) <= family->group_threads &&
           variant.tile_pixels * variant.tile_groups * variant.unroll <= family->tile_vectors &&
           (family->shares_sums || variant.slices * variant.unroll == 1);
}

// What does not suit the family stays in the list, behind all that does, for tuners and tests.
static void consider(variant_search *search, kernel_variant variant, double cycles) {
    cycles *= suits_family(search, variant) ? 1 : 1e9;
    ranked_variant ranked = {variant, cycles, search->found.count};
    if (search->all || search->found.count == 0)
        OC_PUSH(search->scope, search->found, ranked);
    else if (cycles < search->found.items[0].cycles)
        search->found.items[0] = ranked;
}

// Where threads are not grouped, the tile with the fewest loads for its results wins.
static double loads_a_vector(const oc_step *step, int pixels, int groups) {
    tensor_layout layout = step->bindings[0]->layout;
    if (step->traits.patch_rows)
        return (double)oc_layout_tiles(layout, pixels, groups) *
               oc_patch_cost(step, pixels, groups);
    return (double)oc_layout_tiles(layout, pixels, groups) *
           (step->traits.pixel_loads * pixels + step->traits.group_loads * groups);
}

static void consider_group(variant_search *search, kernel_variant variant) {
    const oc_device_info *info = &search->device->info;
    int threads = variant.pixel_threads * variant.group_threads * variant.slices;
    int64_t shared_bytes =
        (int64_t)sizeof(uint4) * threads * variant.tile_pixels * variant.tile_groups;
    if (variant.slices > 1 && shared_bytes > info->limits.shared_bytes)
        return;
    const oc_step_traits *traits = &search->step->traits;
    int64_t most_unroll = traits->pixel_loads ? oc_divide_up(traits->terms, variant.slices) : 1;
    for (; variant.unroll <= oc_clamp(most_unroll, 1, MAX_UNROLL); variant.unroll *= 2)
        if (variant.unroll * variant.tile_pixels * variant.tile_groups <= MAX_TILE_VECTORS)
            consider(search, variant, oc_estimate_cycles(info, search->step, variant));
}

// Each count is a power of two, and stops at the first that covers its axis.
static void consider_groups(variant_search *search, kernel_variant variant) {
    tensor_layout layout = search->step->bindings[0]->layout;
    int64_t pixel_tiles = oc_divide_up((int64_t)layout.outer * layout.inner, variant.tile_pixels);
    int64_t group_tiles = oc_divide_up(oc_divide_up(layout.channels, 4), variant.tile_groups);
    int64_t most_slices = oc_clamp(search->step->traits.terms, 1, MAX_SLICES);
    int limit = search->thread_limit;
    // Threads in different rows of an image share no cache line.
    int most_across =
        search->step->traits.row_spacing ? (int)oc_max(4, limit / group_tiles) : limit;
    if (search->step->traits.patch_rows && variant.tile_pixels > 1)
        most_across = 1; // which keeps a tile's pixels next to each other
    for (int across = 1; across <= oc_min(limit, most_across) && across < 2 * pixel_tiles;
         across *= 2) {
        for (int down = 1; across * down <= limit && down < 2 * group_tiles; down *= 2) {
            for (int slices = 1; across * down * slices <= limit && slices <= most_slices;
                 slices *= 2) {
                bool covers = across >= pixel_tiles && down >= group_tiles;
                if (across * down * slices < oc_min(limit, 32) && !covers)
                    continue;
                variant.pixel_threads = across;
                variant.group_threads = down;
                variant.slices = slices;
                consider_group(search, variant);
            }
        }
    }
}

static void consider_fragment(variant_search *search, kernel_variant variant) {
    const oc_step *step = search->step;
    const oc_storage *output = step->bindings[0];
    int vectors = variant.tile_pixels * variant.tile_groups;
    texture_layout texture =
        oc_texture_layout(search->device, output, variant.tile_pixels, variant.tile_groups);
    if (step->traits.patch_rows && variant.tile_pixels > 1)
        return; // a fragment's pixels are far apart
    // What is read back must have its texels in order.
    if (oc_texture_targets(texture) > search->device->info.limits.render_targets ||
        (vectors > 1 && (output->is_output || output->is_read_back)))
        return;
    int64_t most_unroll =
        oc_clamp(step->traits.pixel_loads ? step->traits.terms : 1, 1, MAX_UNROLL);
    for (; variant.unroll <= most_unroll; variant.unroll *= 2)
        if (variant.unroll * vectors <= 2 * MAX_TILE_VECTORS)
            consider(search, variant,
                     step->traits.patch_rows ? loads_a_vector(step, 1, variant.tile_groups)
                                             : oc_estimate_fetches(step, variant));
}

static void consider_tile(variant_search *search, int pixels, int groups) {
    const oc_storage *output = search->step->bindings[0];
    kernel_variant variant = {pixels, groups, 1, 1, 1, 1, {0}, 0};
    double loads = loads_a_vector(search->step, pixels, groups);
    switch (search->device->backend->language) {
    case OC_LANGUAGE_HOST:
        consider(search, oc_host_variant(output->layout, pixels, groups), loads);
        break;
    case OC_LANGUAGE_GLSL_FRAGMENT:
        consider_fragment(search, variant);
        break;
    case OC_LANGUAGE_OPENACC:
        if (pixels * groups == 1)
            consider(search, oc_openacc_variant(output->layout), loads);
        break;
    default:
        consider_groups(search, variant);
    }
}

static void consider_blocks(variant_search *search) {
    const oc_step *step = search->step;
    if (search->device->info.limits.shared_bytes < OC_BLOCK_SHARED_BYTES ||
        (!step->traits.finishes_blocks &&
         (step->call.launch.stage_count > 0 || step->bindings[0]->format == FORMAT_HALF)))
        return;
    int most = (int)oc_min(step->traits.block_threads, search->thread_limit);
    for (int threads = OC_LEAST_BLOCK_THREADS; threads <= most; threads *= 2) {
        kernel_variant variant = {1, 1, 1, threads, 1, 1, {0}, step->traits.blocks};
        consider(search, variant, oc_estimate_cycles(&search->device->info, step, variant));
    }
}

static int compare_ranked(const void *first, const void *second) {
    const ranked_variant *a = first;
    const ranked_variant *b = second;
    return a->cycles != b->cycles ? (a->cycles > b->cycles) - (a->cycles < b->cycles)
                                  : a->position - b->position;
}

oc_variants oc_list_variants(oc_scope *scope, const oc_device *device, const oc_step *step,
                             int thread_limit, bool all) {
    const gpu_family *family = oc_family_of(&device->info);
    variant_search search = {scope, device, family, step, MAX_THREADS, all, {0}};
    if (device->info.limits.group_threads)
        search.thread_limit = (int)oc_min(search.thread_limit, device->info.limits.group_threads);
    if (thread_limit)
        search.thread_limit = (int)oc_min(search.thread_limit, thread_limit);

    tensor_layout layout = step->bindings[0]->layout;
    int most_vectors = step->traits.pixel_loads || step->traits.patch_rows ? MAX_TILE_VECTORS : 1;
    int64_t most_pixels =
        oc_min(step->traits.patch_rows ? step->traits.patch_rows : MAX_TILE_PIXELS,
               (int64_t)layout.outer * layout.inner);
    int64_t most_groups = oc_min(MAX_TILE_GROUPS, oc_divide_up(layout.channels, 4));
    for (int pixels = 1; pixels <= most_pixels; pixels *= 2)
        for (int groups = 1; groups <= most_groups && pixels * groups <= most_vectors; groups *= 2)
            if (step->traits.group_multiple % groups == 0)
                consider_tile(&search, pixels, groups);

    consider_blocks(&search);
    oc_variants with_matrices = oc_list_matrix_variants(scope, device, step, search.thread_limit);
    for (int i = 0; i < with_matrices.count; i++)
        consider(&search, with_matrices.items[i],
                 oc_estimate_cycles(&device->info, step, with_matrices.items[i]));

    if (search.found.count > 1)
        qsort(search.found.items, search.found.count, sizeof(ranked_variant), compare_ranked);
    oc_variants variants = {0};
    for (int i = 0; i < search.found.count; i++)
        OC_PUSH(scope, variants, search.found.items[i].variant);
    return variants;
}
