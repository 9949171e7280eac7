#include "base/numbers.h"
#include "kernel/access.kernel.h"
#include "plan/check.h"

#include <string.h>

// Copies between a texture's texels and row-major contents, in either direction.
static void reorder(const oc_plan *plan, const oc_storage *storage, char *texels, char *contents,
                    bool to_texels) {
    tensor t = {.format = storage->format,
                .layout = storage->layout,
                .texture = placement_of(plan, storage)->texture};
    oc_memory_shape shape = placement_of(plan, storage)->memory->shape;
    size_t bytes = (size_t)oc_format_words(t.format) * 4;
    for (int outer = 0; outer < t.layout.outer; outer++) {
        for (int group = 0; group < group_count(&t); group++) {
            for (int inner = 0; inner < t.layout.inner; inner++, contents += bytes) {
                int4 at = locate_texel(&t, outer, group, inner);
                size_t index = ((size_t)at[2] * shape.height + at[1]) * shape.width + at[0];
                char *texel = texels + index * shape.texel_words * 4 + at[3] * bytes;
                memcpy(to_texels ? texel : contents, to_texels ? contents : texel, bytes);
            }
        }
    }
}

static bool is_tiled(const placement *place) {
    return place->memory && place->texture.tile_pixels * place->texture.tile_groups > 1;
}

void *oc_download(oc_scope *scope, const oc_plan *plan, const oc_storage *storage) {
    const placement *place = placement_of(plan, storage);
    void *contents = oc_allocate(scope, oc_storage_bytes(storage), 1);
    if (!is_tiled(place)) {
        oc_check(scope,
                 oc_read_placed(plan, storage, contents, oc_storage_bytes(storage), scope->error));
        return contents;
    }
    void *texels = oc_allocate(scope, place->memory->shape.bytes, 1);
    oc_check(scope,
             oc_memory_read(place->memory, texels, place->memory->shape.bytes, scope->error));
    reorder(plan, storage, texels, contents, false);
    return contents;
}

static void *poisoned(oc_scope *scope, size_t bytes) {
    uint32_t *words = oc_allocate(scope, bytes, 1);
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = OC_POISON;
    return words;
}

void oc_upload(oc_scope *scope, const oc_plan *plan, const oc_storage *storage,
               const void *contents) {
    const placement *place = placement_of(plan, storage);
    if (!is_tiled(place)) {
        oc_check(scope,
                 oc_write_placed(plan, storage, contents, oc_storage_bytes(storage), scope->error));
        return;
    }
    void *texels = poisoned(scope, place->memory->shape.bytes);
    reorder(plan, storage, texels, (char *)contents, true);
    oc_check(scope,
             oc_memory_write(place->memory, texels, place->memory->shape.bytes, scope->error));
}

void oc_poison(oc_scope *scope, oc_memory *memory) {
    oc_scope *scratch = oc_subscope(scope);
    oc_check(scope, oc_memory_write(memory, poisoned(scratch, memory->shape.bytes),
                                    memory->shape.bytes, scope->error));
    oc_scope_release(scratch);
}

static uint32_t seeded_bits(const oc_storage *storage, uint32_t random, seeded_signs signs) {
    oc_type type = storage->type;
    uint32_t sign = random >> 7 << 31;
    if (oc_is_float(type))
        return (0x3e800000u + (random >> 8)) | (signs == SIGNS_NONE ? 0 : sign);
    if (type == OC_BOOL)
        return random >> 31;
    if (storage->format != FORMAT_WORD)
        return 1 + (random >> 8) % 255;
    uint32_t size = 1 + (random >> 29);
    bool is_signed = type == OC_INT16 || type == OC_INT32 || type == OC_INT64;
    return signs == SIGNS_OF_ALL && is_signed && sign ? -size : size;
}

void *oc_seeded_contents(oc_scope *scope, const oc_storage *storage, uint64_t seed,
                         seeded_signs signs) {
    tensor t = {.format = storage->format, .layout = storage->layout};
    t.memory.address = oc_allocate(scope, oc_storage_bytes(storage), 1);
    uint64_t state = (seed + 1) * 0x9e3779b97f4a7c15u;
    for (int outer = 0; outer < t.layout.outer; outer++) {
        for (int group = 0; group < group_count(&t); group++) {
            int lanes = (int)oc_min(t.layout.channels - 4 * group, 4);
            for (int inner = 0; inner < t.layout.inner; inner++) {
                uint4 bits = {0};
                for (int lane = 0; lane < lanes; lane++) {
                    state = state * 6364136223846793005u + 1442695040888963407u;
                    bits[lane] = seeded_bits(storage, (uint32_t)(state >> 32), signs);
                }
                store_bits4(&t, outer, group, inner, bits);
            }
        }
    }
    return t.memory.address;
}
