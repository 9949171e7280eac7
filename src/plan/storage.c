// The shape of the memory that a storage needs on a device.
#include "base/numbers.h"
#include "plan/plan.h"

bool oc_uses_textures(const oc_device *device) {
    return device->backend->language == OC_LANGUAGE_GLSL_FRAGMENT;
}

// Roughly square, since some GPUs misplace texels in thin targets, and a power of two wide, which
// makes finding a texel cheap.
texture_layout oc_texture_layout(const oc_device *device, tensor_layout layout, int tile_pixels,
                                 int tile_groups) {
    if (!oc_uses_textures(device))
        return (texture_layout){0};
    int64_t tiles = oc_layout_tiles(layout, tile_pixels, tile_groups);
    int width = 1;
    while ((int64_t)width * width < tiles && 2 * width <= device->info.limits.texture_size)
        width *= 2;
    return (texture_layout){width, (int)oc_min(oc_divide_up(tiles, width), width), tile_pixels,
                            tile_groups};
}

oc_memory_shape oc_memory_shape_of(const oc_storage *storage, texture_layout texture) {
    if (texture.width == 0)
        return (oc_memory_shape){.bytes = oc_storage_bytes(storage)};
    int64_t page = (int64_t)texture.width * texture.height;
    int64_t pages = oc_divide_up(
        oc_layout_tiles(storage->layout, texture.tile_pixels, texture.tile_groups), page);
    oc_memory_shape shape = {.width = texture.width,
                             .height = texture.height,
                             .layers = (int)pages * texture.tile_pixels * texture.tile_groups,
                             .texel_words = oc_format_words(storage->format)};
    shape.bytes = (size_t)page * shape.layers * shape.texel_words * 4;
    return shape;
}
