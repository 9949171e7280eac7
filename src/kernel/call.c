#include "kernel/call.h"

#include "base/hash.h"
#include "base/numbers.h"

#include <string.h>

int oc_call_binding_count(const oc_kernel_call *call) {
    return 1 + call->input_count + call->launch.operand_count;
}

tensor *oc_call_binding(oc_kernel_call *call, int slot) {
    if (slot == 0)
        return &call->launch.output;
    if (slot <= call->input_count)
        return (tensor *)call->params + (slot - 1);
    return &call->launch.operands[slot - 1 - call->input_count];
}

void oc_run_blocks(const oc_kernel_call *call, int first, int count) {
    if (call->kernel->surroundings)
        call->kernel->surroundings->run(call, first, count);
    else
        call->kernel->run_blocks(&call->launch, call->params, first, count);
}

uint64_t oc_call_hash(const oc_kernel_call *call) {
    _Static_assert(sizeof(tensor) == sizeof(tensor_memory) + 14 * sizeof(int), "padding is hashed");
    uint64_t hash = oc_hash(call->input_count, call->kernel->name, strlen(call->kernel->name));
    if (call->kernel->text)
        hash = oc_hash(hash, call->kernel->text, strlen(call->kernel->text));
    hash = oc_hash(hash, &call->launch, sizeof call->launch);
    return oc_hash(hash, call->params, call->params_bytes);
}

int oc_variant_threads(kernel_variant variant) {
    return variant.pixel_threads * variant.group_threads * variant.slices *
           (int)oc_max(variant.matrix.threads, 1);
}

int oc_block_pixels(kernel_variant variant) {
    return variant.tile_pixels * variant.pixel_threads * (int)oc_max(variant.matrix.rows, 1);
}

int oc_block_groups(kernel_variant variant) {
    return variant.tile_groups * variant.group_threads * (int)oc_max(variant.matrix.columns / 4, 1);
}

bool oc_call_draws(const oc_kernel_call *call) {
    return call->launch.output.texture.width > 0 && !call->launch.output.texture.has_lanes;
}

int oc_call_blocks(const oc_kernel_call *call) {
    const tensor *output = &call->launch.output;
    const kernel_variant *variant = &call->launch.variant;
    if (!call->kernel->path)
        return 1;
    if (variant->blocks)
        return variant->blocks;
    if (oc_call_draws(call))
        return (int)oc_divide_up(
            oc_layout_tiles(output->layout, variant->tile_pixels, variant->tile_groups),
            output->texture.width);
    return (int)oc_layout_tiles(output->layout, oc_block_pixels(*variant),
                                oc_block_groups(*variant));
}

int oc_call_threads(const oc_kernel_call *call) {
    if (oc_call_draws(call))
        return call->launch.output.texture.width;
    return oc_variant_threads(call->launch.variant);
}

int oc_format_words(int format) {
    return format == FORMAT_WORD ? 4 : format == FORMAT_HALF ? 2 : 1;
}

int64_t oc_layout_tiles(tensor_layout layout, int tile_pixels, int tile_groups) {
    return oc_divide_up((int64_t)layout.outer * layout.inner, tile_pixels) *
           oc_divide_up(oc_divide_up(layout.channels, 4), tile_groups);
}

int64_t oc_layout_vectors(tensor_layout layout) {
    return oc_layout_tiles(layout, 1, 1);
}
