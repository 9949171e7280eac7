// Histograms, and what is made from them.
#pragma once

#include "ops/filter/filter.kernel.h"

enum {
    BYTE_LEVELS = 256,
    BYTE_GROUPS = BYTE_LEVELS / 4,
    OTSU_RUN = 16
};

// Equal tiles that cover an image, which is mirrored where they overhang it.
typedef struct tiling {
    image_size size;
    int across;
    int down;
    int tile_width;
    int tile_height;
} tiling;

// The output is (tiles x channels, 256, parts): the counts in each `run` of a tile's units. A unit
// is a word of four pixels, or one sample.
typedef struct count_bytes_params {
    tensor image;
    tiling tiles;
    int unit_pixels;
    int run;
    int unused;
} count_bytes_params;

// The output is rows of `bins`, which lie between the edges. The source has a row of sorted
// entries for each, or of the counts of bytes.
typedef struct count_between_params {
    tensor source;
    tensor edges;
    int bins;
    int halvings; // 0 for counts
} count_between_params;

typedef struct equalise_table_params {
    tensor counts;
    uint pixels;
    int unused;
} equalise_table_params;

// For bytes, from what count_bytes gives to (cells, 4, 256). A cell lies between the centres of
// four tiles, and has a lane for each. For 16 bits, from running sums of clipped counts to a table
// for each tile.
typedef struct clahe_table_params {
    tensor counts;
    tiling tiles;
    uint limit;
    int levels;
    int unused;
    index_map running; // from (tile, level)
} clahe_table_params;

typedef struct clahe_params {
    tensor image;
    tensor table;
    tiling tiles;
    int levels;
} clahe_params;

// Otsu's method keeps the best of each run of candidates, from running sums of the counts and of
// the counts times three digits of the level. The triangle method takes the counts of bytes.
typedef struct choose_level_params {
    tensor sums;
    tensor candidates;
    int is_first;    // every level is a candidate
    uint digit_bits; // 0 for the triangle
} choose_level_params;

// The first five are in the order of oc_threshold_type.
enum {
    MAP_BINARY,
    MAP_BINARY_INVERTED,
    MAP_TRUNCATE,
    MAP_TO_ZERO,
    MAP_TO_ZERO_INVERTED,
    MAP_BY_TABLE,
};

typedef struct map_levels_params {
    tensor image;
    tensor level; // one number of the image's kind, or the table
    int rule;
    int is_float;
    uint value;
    int unused;
} map_levels_params;

// part * top / whole to the nearest, ties to even. `top` is 255 or 65535, and part <= whole <=
// 2^28.
static inline uint share_of(uint part, uint whole, uint top, bool may_overflow) {
    uint quotient = part * top / whole;
    uint rest = part * top % whole;
    if (may_overflow) {
        quotient = 0u;
        rest = 0u;
        for (int digit = 0; digit < (top > 255u ? 8 : 4); digit++) {
            uint next = 4u * rest + 3u * part;
            quotient = 4u * quotient + next / whole;
            rest = next % whole;
        }
    }
    return min(quotient + (2u * rest + (quotient & 1u) > whole ? 1u : 0u), top);
}

static inline uint lane_sum(uint4 lanes) {
    return lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

// `so_far` and `kept` are the clipped counts up to this level, and in all.
static inline uint new_level(const clahe_table_params *p, uint level, uint so_far, uint kept) {
    uint area = (uint)(p->tiles.tile_width * p->tiles.tile_height);
    uint levels = (uint)p->levels;
    uint excess = area - min(kept, area);
    uint odd = excess % levels; // these go to evenly spaced levels, from 0 on
    uint added = excess / levels * (level + 1u) + min(level / (levels / max(odd, 1u)) + 1u, odd);
    return share_of(min(so_far + added, area), area, levels - 1u, area > 0xffffffffu / levels);
}

static inline uint4 clipped_counts(const clahe_table_params *p, int cell, int corner, int group) {
    const tiling *tiles = &p->tiles;
    int x = clamp(cell % (tiles->across + 1) - 1 + corner % 2, 0, tiles->across - 1);
    int y = clamp(cell / (tiles->across + 1) - 1 + corner / 2, 0, tiles->down - 1);
    uint4 counts = splat_bits(0u);
    unrolled_for (int part = 0; part < p->counts.layout.inner; part++)
        counts += load_bits4(&p->counts, y * tiles->across + x, group, part);
    return min(counts, splat_bits(p->limit));
}
