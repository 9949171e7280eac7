// Loads and stores: all that knows how a tensor is stored. Coordinates must be in range.
#pragma once

#include "kernel/types.kernel.h"
#include "kernel/vectors.kernel.h"

#include <kernel/host_builtins.h>

static inline int group_count(const tensor *t) {
    return divide_up(t->layout.channels, 4);
}

static inline int pixel_count(const tensor *t) {
    return t->layout.outer * t->layout.inner;
}

static inline int vector_index(const tensor *t, int outer, int group, int inner) {
    return (outer * group_count(t) + group) * t->layout.inner + inner;
}

static inline uint4 clear_spare_lanes(const tensor *t, int group, uint4 bits) {
    uint4 cleared = bits;
    int channels = t->layout.channels;
    if (channels % 4 != 0) {
        unrolled_for (int lane = channels % 4; lane < 4; lane++)
            cleared[lane] = group < channels / 4 ? bits[lane] : 0u;
    }
    return cleared;
}

static inline uint4 decode_vector(int format, uint4 words) {
    if (format == FORMAT_WORD)
        return words;
    if (format == FORMAT_HALF)
        return to_bits4((float4){unpack_low_half(words[0]), unpack_high_half(words[0]),
                                 unpack_low_half(words[1]), unpack_high_half(words[1])});
    uint4 bytes = (uint4){words[0], words[0] >> 8u, words[0] >> 16u, words[0] >> 24u} & 255u;
    return format == FORMAT_SIGNED_BYTE ? (bytes ^ 128u) - 128u : bytes;
}

static inline uint4 encode_vector(int format, uint4 bits) {
    if (format == FORMAT_WORD)
        return bits;
    if (format == FORMAT_HALF) {
        float4 value = from_bits4(bits);
        return (uint4){pack_halves(value[0], value[1]), pack_halves(value[2], value[3]), 0u, 0u};
    }
    uint4 bytes = bits & 255u;
    return (uint4){bytes[0] | bytes[1] << 8u | bytes[2] << 16u | bytes[3] << 24u, 0u, 0u, 0u};
}

// The words of one of the vectors that share a texel.
static inline uint4 part_of_texel(int format, uint4 words, int part) {
    if (format == FORMAT_HALF)
        return (uint4){part == 0 ? words[0] : words[2], part == 0 ? words[1] : words[3], 0u, 0u};
    return format == FORMAT_WORD ? words : (uint4){words[part], 0u, 0u, 0u};
}

// Tile number n of a texture's writer covers the pixels n % pixel_tiles + k * pixel_tiles, and the
// groups from n / pixel_tiles * tile_groups on. Tiles past one layer's texels start another page.
// Where the width is pixel_tiles, the divisions by it fold away: x is the pixel and y the group.
// Gives x, y, the layer, and which of the texel's vectors it is.
static inline int4 locate_texel(const tensor *t, int outer, int group, int inner) {
    const texture_layout *texture = &t->texture;
    int group_targets = texture->tile_groups / texture->texel_groups;
    int texel = vector_index(t, outer, group, inner) / texture->texel_inners;
    int target = 0;
    if (texture->tile_pixels * texture->tile_groups > 1) {
        int pixel = outer * t->layout.inner + inner;
        int pixel_tiles = divide_up(pixel_count(t), texture->tile_pixels);
        int bundle = group / texture->texel_groups;
        texel = bundle / group_targets * pixel_tiles + pixel % pixel_tiles;
        target = pixel / pixel_tiles * group_targets + bundle % group_targets;
    }
    int row = texel / texture->width;
    int first_layer = row / texture->height * texture->tile_pixels * group_targets;
    return (int4){texel % texture->width, row % texture->height, first_layer + target,
                  group % texture->texel_groups + inner % texture->texel_inners};
}

static inline uint4 lanes_of_words(int format, uint4 words) {
    if (format == FORMAT_HALF)
        return (uint4){words[0], words[0] >> 16u, words[1], words[1] >> 16u} & 65535u;
    return decode_vector(format == FORMAT_WORD ? FORMAT_WORD : FORMAT_UNSIGNED_BYTE, words);
}

static inline uint4 decode_lanes(int format, uint4 lanes) {
    if (format == FORMAT_HALF)
        return to_bits4((float4){unpack_low_half(lanes[0]), unpack_low_half(lanes[1]),
                                 unpack_low_half(lanes[2]), unpack_low_half(lanes[3])});
    return format == FORMAT_SIGNED_BYTE ? (lanes ^ 128u) - 128u : lanes;
}

// A vector's lanes if the texture has them, or else its words.
static inline uint4 read_texel(const tensor *t, int outer, int group, int inner) {
    int4 at = locate_texel(t, known_below(outer, t->layout.outer),
                           known_below(group, group_count(t)), known_below(inner, t->layout.inner));
    uint4 texel = read_texture(t->memory, at[0], at[1], at[2]);
    return t->texture.has_lanes != 0 ? texel : part_of_texel(t->format, texel, at[3]);
}

// As floats if the tensor is quantised, and then too with zeros past the last channel.
static inline uint4 dequantise(const tensor *t, int group, uint4 bits) {
    if (t->quantised.scale == 0.0f)
        return bits;
    int4 integers = (int4){(int)bits[0], (int)bits[1], (int)bits[2], (int)bits[3]};
    float4 values = to_float4(integers - t->quantised.zero_point) * t->quantised.scale;
    return clear_spare_lanes(t, group, to_bits4(values));
}

static inline uint4 load_bits4(const tensor *t, int outer, int group, int inner) {
    if (HAS_TEXTURES != 0 && t->texture.width > 0) {
        uint4 texel = read_texel(t, outer, group, inner);
        return dequantise(t, group,
                          t->texture.has_lanes != 0 ? decode_lanes(t->format, texel)
                                                    : decode_vector(t->format, texel));
    }
    int index = vector_index(t, outer, group, inner);
    if (t->format == FORMAT_WORD)
        return read_buffer(t->memory, 4, index);
    if (t->format == FORMAT_HALF)
        return decode_vector(FORMAT_HALF, read_buffer(t->memory, 2, index));
    return dequantise(t, group, decode_vector(t->format, read_buffer(t->memory, 1, index)));
}

// A vector of bytes as it is stored, with lane 0 in the low bits.
static inline uint load_word(const tensor *t, int outer, int group, int inner) {
    if (HAS_TEXTURES == 0 || t->texture.width == 0)
        return read_buffer(t->memory, 1, vector_index(t, outer, group, inner))[0];
    uint4 texel = read_texel(t, outer, group, inner);
    return t->texture.has_lanes != 0 ? encode_vector(t->format, texel)[0] : texel[0];
}

static inline float4 load4(const tensor *t, int outer, int group, int inner) {
    return from_bits4(load_bits4(t, outer, group, inner));
}

// The vector that holds an element, by its row-major index, and the element's lane.
static inline uint4 load_bits_around(const tensor *t, int index, int *lane) {
    int outer = 0;
    int channel = known_below(index, t->layout.outer * t->layout.channels * t->layout.inner);
    int inner = 0;
    if (t->layout.inner > 1) {
        inner = channel % t->layout.inner;
        channel = channel / t->layout.inner;
    }
    if (t->layout.outer > 1) {
        outer = channel / t->layout.channels;
        channel = channel % t->layout.channels;
    }
    *lane = channel & 3;
    return load_bits4(t, outer, channel >> 2, inner);
}

// For a matrix unit, from a buffer of halves as they are: one vector in two words, and the vectors
// 2 * couple and the next of a tensor whose `inner` is even.
static inline uint4 load_halves4(const tensor *t, int outer, int group, int inner) {
    return read_buffer(t->memory, 2, vector_index(t, outer, group, inner));
}

static inline uint4 load_halves8(const tensor *t, int group, int couple) {
    return read_buffer(t->memory, 4, group * (t->layout.inner / 2) + couple);
}

// One element by its row-major index, whatever the layout.
static inline uint load_bits(const tensor *t, int index) {
    int lane;
    uint4 lanes = load_bits_around(t, index, &lane);
    return lanes[lane];
}

static inline float load(const tensor *t, int index) {
    return from_bits(load_bits(t, index));
}

// The same for a tensor of words in the layout (1, count, 1), without the rest of the vector. A
// kernel that uses one of these two on a tensor uses nothing else on it.
static inline uint load_scalar(const tensor *t, int index) {
    if (HAS_TEXTURES != 0 && t->texture.width > 0)
        return load_bits(t, index);
    return read_buffer(t->memory, 1, index)[0];
}

static inline void store_scalar(const tensor *t, int index, uint bits) {
    write_buffer(t->memory, 1, index, splat_bits(bits));
}

// As if each part of the layout that is 1 were repeated, and `outer` whatever its size.
static inline uint4 load_repeated_bits4(const tensor *t, int outer, int group, int inner) {
    uint4 lanes = load_bits4(t, t->layout.outer > 1 ? outer % t->layout.outer : 0,
                             t->layout.channels > 1 ? group : 0, t->layout.inner > 1 ? inner : 0);
    return t->layout.channels > 1 ? lanes : splat_bits(lanes[0]);
}

static inline void store_bits4(const tensor *t, int outer, int group, int inner, uint4 bits) {
    int index = vector_index(t, outer, group, inner);
    if (HAS_TEXTURES != 0 && t->texture.width > 0) {
        int4 at =
            locate_texel(t, known_below(outer, t->layout.outer), known_below(group, group_count(t)),
                         known_below(inner, t->layout.inner));
        write_texture(at[0], at[1], lanes_of_words(t->format, encode_vector(t->format, bits)));
    } else if (t->format == FORMAT_WORD)
        write_buffer(t->memory, 4, index, bits);
    else if (t->format == FORMAT_HALF)
        write_buffer(t->memory, 2, index, encode_vector(FORMAT_HALF, bits));
    else
        write_buffer(t->memory, 1, index, encode_vector(t->format, bits));
}

static inline int map_index(const index_map *map, int index) {
    int mapped = map->offset;
    int rest = index;
    unrolled_for (int axis = map->rank - 1; axis > 0; axis--) {
        mapped += rest % map->shape[axis] * map->stride[axis];
        rest /= map->shape[axis];
    }
    return mapped + rest * map->stride[0];
}
