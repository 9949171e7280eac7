// The shape of the memory that a storage needs on a device.
#include "base/numbers.h"
#include "plan/plan.h"

enum {
    THINNEST = 4,
    FEWEST_TEXELS = 64,  // less stays in any cache
    WIDEST_TARGET = 2048 // a row is the least that one draw can do
};

bool oc_uses_textures(const oc_device *device) {
    return device->backend->language == OC_LANGUAGE_GLSL_FRAGMENT;
}

int oc_texel_room(const oc_storage *storage) {
    return 4 / oc_format_words(storage->format);
}

// A row of texels for each group needs no arithmetic to find a texel, and gives a block of
// fragments few pixels and few weights to read. Other textures are roughly square, since fragments
// run in 2x2 quads and some GPUs misplace texels in thin targets, and a power of two wide.
static int texture_width(int64_t texels, int64_t row, int most, bool is_rendered) {
    if (row >= THINNEST && texels / row >= THINNEST &&
        row <= (is_rendered ? oc_min(most, WIDEST_TARGET) : most))
        return (int)row;
    int width = 1;
    while ((int64_t)width * width < texels && 2 * width <= most)
        width *= 2;
    return width;
}

texture_layout oc_texture_layout(const oc_device *device, const oc_storage *storage,
                                 int tile_pixels, int tile_groups) {
    if (!oc_uses_textures(device))
        return (texture_layout){0};
    tensor_layout layout = storage->layout;
    int room = oc_texel_room(storage);
    texture_layout texture = {
        .tile_pixels = tile_pixels,
        .tile_groups = tile_groups,
        .texel_groups = (int)oc_min(room, tile_groups),
        .texel_inners = storage->is_constant && layout.inner % room == 0 ? room : 1,
    };
    int64_t texels = oc_layout_tiles(layout, tile_pixels, tile_groups) / texture.texel_inners;
    int64_t row = tile_pixels * tile_groups == 1
                      ? layout.inner / texture.texel_inners
                      : oc_divide_up((int64_t)layout.outer * layout.inner, tile_pixels);
    int most = device->info.limits.texture_size;
    texture.width = texture_width(texels, row, most, !storage->is_constant);
    int64_t rows = oc_divide_up(texels, texture.width);
    texture.height = (int)oc_divide_up(rows, oc_divide_up(rows, most));
    return texture;
}

// All zero if it does not suit one layer.
static texture_layout layout_with_lanes(const oc_device *device, const oc_storage *storage) {
    int64_t texels = oc_layout_vectors(storage->layout);
    int most = device->info.limits.texture_size;
    int width = texture_width(texels, storage->layout.inner, most, false);
    if (oc_divide_up(texels, width) > most)
        width = texture_width(texels, 0, most, false);
    if (texels < FEWEST_TEXELS || oc_divide_up(texels, width) > most)
        return (texture_layout){0};
    return (texture_layout){.width = width,
                            .height = (int)oc_divide_up(texels, width),
                            .tile_pixels = 1,
                            .tile_groups = 1,
                            .texel_groups = 1,
                            .texel_inners = 1,
                            .has_lanes = true};
}

// What the host reads or writes in each run stays a buffer, and so does the output of a block form.
void oc_choose_textures(oc_plan *plan) {
    if (!plan->device->has_compute_textures)
        return;
    oc_scope *scope = oc_subscope(&plan->scope);
    bool *is_barred = OC_NEW(scope, bool, plan->storage_count);
    bool has_fault = oc_has_shown_fault(plan);
    for (int i = 0; i < plan->info.steps; i++) {
        const planned_step *planned = &plan->steps[i];
        for (int slot = 0; slot < oc_call_binding_count(&planned->step->call); slot++) {
            const oc_storage *storage = planned->step->bindings[slot];
            bool is_own = slot == 0 || storage->is_constant;
            is_barred[storage->number] |=
                has_fault || planned->is_on_cpu || storage->is_input || storage->is_output ||
                (is_own && !planned->wants_textures) || (slot == 0 && planned->variant.blocks);
            placement_of(plan, storage)->texture = is_barred[storage->number]
                                                       ? (texture_layout){0}
                                                       : layout_with_lanes(plan->device, storage);
        }
    }
    oc_scope_release(scope);
}

int oc_texture_targets(texture_layout texture) {
    return texture.tile_pixels * texture.tile_groups / texture.texel_groups;
}

oc_memory_shape oc_memory_shape_of(const oc_storage *storage, texture_layout texture) {
    if (texture.width == 0)
        return (oc_memory_shape){.bytes = oc_storage_bytes(storage)};
    int64_t page = (int64_t)texture.width * texture.height;
    int64_t tiles = oc_layout_tiles(storage->layout, texture.tile_pixels, texture.tile_groups);
    int64_t pages = oc_divide_up(tiles / texture.texel_inners, page);
    oc_memory_shape shape = {.width = texture.width,
                             .height = texture.height,
                             .layers = (int)pages * oc_texture_targets(texture),
                             .texel_words = oc_format_words(storage->format) *
                                            texture.texel_groups * texture.texel_inners,
                             .has_lanes = texture.has_lanes};
    shape.bytes = (size_t)page * shape.layers * shape.texel_words * 4;
    return shape;
}
