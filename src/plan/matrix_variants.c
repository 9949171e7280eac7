// The variants that use a device's matrix unit; see ops/conv/conv_matrices.kernel.h.
#include "base/numbers.h"
#include "plan/variant.h"

#include <math.h>

enum {
    MOST_MATRICES = 8,
    ITEM_BYTES = 16
};

typedef struct block_shape {
    int threads;
    int pixels;
    int channels;
    int terms; // in one chunk
    int shared_bytes;
    int64_t chunks;
} block_shape;

static block_shape shape_of(const oc_step *step, kernel_variant variant) {
    block_shape block = {.threads = oc_variant_threads(variant),
                         .pixels = oc_block_pixels(variant),
                         .channels = 4 * oc_block_groups(variant),
                         .terms = variant.slices * variant.unroll * variant.matrix.depth};
    block.shared_bytes =
        ITEM_BYTES *
        (int)oc_max(block.pixels * (block.terms / 8 + 1) + block.terms * (block.channels / 8 + 1),
                    (int64_t)variant.slices * block.pixels * (block.channels / 4 + 1));
    block.chunks = oc_divide_up(4 * (int64_t)step->traits.turns * step->traits.terms, block.terms);
    return block;
}

static bool fits(const oc_device *device, const oc_step *step, kernel_variant variant,
                 int thread_limit) {
    block_shape block = shape_of(step, variant);
    tensor_layout layout = step->bindings[0]->layout;
    const matrix_unit *unit = &variant.matrix;
    bool is_needed =
        (block.pixels == unit->rows || block.pixels < 2 * (int64_t)layout.outer * layout.inner) &&
        (block.channels == unit->columns || block.channels < 2 * layout.channels) &&
        (block.terms == unit->depth || block.terms < 8 * step->traits.turns * step->traits.terms);
    return is_needed && block.threads <= thread_limit && block.threads >= block.pixels &&
           variant.tile_pixels * variant.tile_groups <= MOST_MATRICES &&
           block.shared_bytes <= device->info.limits.shared_bytes &&
           step->traits.group_multiple % (block.channels / 4) == 0 &&
           block.pixels * block.terms / 8 <= MAX_MATRIX_FETCHES * block.threads &&
           block.channels * block.terms / 16 <= MAX_MATRIX_FETCHES / 2 * block.threads &&
           block.pixels * block.channels / 4 <= MAX_MATRIX_RESULTS * block.threads;
}

oc_variants oc_list_matrix_variants(oc_scope *scope, const oc_device *device, const oc_step *step,
                                    int thread_limit) {
    oc_variants found = {0};
    if (!device->matrix.threads || !step->traits.has_matrix_form ||
        step->bindings[1]->format != FORMAT_HALF || step->bindings[2]->format != FORMAT_HALF)
        return found;
    // Each field is a power of two: 1, 2 or 4, and for the last two up to 16 and 8.
    for (int code = 0; code < 3 * 3 * 3 * 3 * 5 * 4; code++) {
        kernel_variant variant = {
            1 << code % 3,      1 << code / 3 % 3, 1 << code / 9 % 3, 1 << code / 27 % 3,
            1 << code / 81 % 5, 1 << code / 405,   device->matrix,    0};
        if (fits(device, step, variant, thread_limit))
            OC_PUSH(scope, found, variant);
    }
    return found;
}

// The multiplying is nearly free; what counts is moving each chunk, and waiting for it.
double oc_estimate_matrix_cycles(const oc_device_info *info, const oc_step *step,
                                 kernel_variant variant) {
    block_shape block = shape_of(step, variant);
    int64_t blocks = oc_layout_tiles(step->bindings[0]->layout, block.pixels, block.channels / 4);
    double unit_blocks = (double)oc_divide_up(blocks, oc_compute_units(info));
    double resident =
        fmax(fmin(fmin(floor(73e3 / block.shared_bytes), 1024.0 / block.threads), 16), 1);
    double chunk_items = (block.pixels + 0.81 * block.channels) * block.terms / 8;
    double result_items = block.pixels * block.channels / 4.0;
    double moving = unit_blocks * (0.61 * (double)block.chunks * chunk_items +
                                   result_items * (0.75 + 0.22 * variant.slices));
    double products = variant.unroll * variant.tile_pixels * variant.tile_groups;
    double chain =
        ceil(unit_blocks / resident) *
        ((double)block.chunks * (420 + 27 * chunk_items / block.threads + 7.6 * products) + 440 +
         33 * result_items / block.threads);
    return OC_LAUNCH_CYCLES + fmax(moving, chain) + 0.7 * fmin(moving, chain);
}
