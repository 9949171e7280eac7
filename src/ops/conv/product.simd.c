#include "ops/conv/product.h"

typedef void tile_function(const product *factors, const sink *into, int pixel, int tiles);

INLINED void add_float_term(wide sums[][MOST_TILE_WIDES], const char *input, const char *weights,
                            ptrdiff_t group_bytes, int lanes, int groups, int wides) {
    inline_for (int lane = 0; lane < 4; lane++) {
        if (lane > 0 && lane >= lanes)
            break;
        wide values[TILE_WIDES];
        input = WIDE_REGISTERS < 32 ? opaque(input) : input; // loading again beats spilling
        inline_for (int i = 0; i < wides; i++)
            values[i] = spread_lane(load_wide(input + i * WIDE_BYTES), lane);
        each_of_tile (g, i)
            sums[g][i] = multiply_add(load_repeated(weights + g * group_bytes + lane * QUAD_BYTES),
                                      values[i], sums[g][i]);
    }
}

INLINED void multiply_float_tiles(const product *factors, const sink *into, int pixel, int tiles,
                                  int groups, int wides) {
    ptrdiff_t group_bytes = factors->weights.group_bytes;
    const char *ahead = factors->ahead;
    const char *ahead_end = ahead + (pixel == 0 ? factors->ahead_bytes : 0);
    const int *end = factors->offsets + factors->terms;
    int lanes = factors->lanes;
    for (; tiles > 0; tiles--, pixel += wides * WIDE_QUADS) {
        wide sums[TILE_GROUPS][MOST_TILE_WIDES];
        each_of_tile (g, i)
            sums[g][i] = splat_wide(0);
        const char *input = factors->input + pixel * QUAD_BYTES;
        const char *weights = factors->weights.address;
        const int *offset = factors->offsets;
        if (lanes < 4) {
            for (; offset < end; offset++, weights += 4 * QUAD_BYTES)
                add_float_term(sums, input + *offset, weights, group_bytes, lanes, groups, wides);
        } else {
            for (; offset < end; offset++, weights += 4 * QUAD_BYTES) {
                if (ahead < ahead_end) {
                    __builtin_prefetch(ahead, 0, 2);
                    __builtin_prefetch(ahead + OC_CACHE_LINE, 0, 2);
                    ahead += (ptrdiff_t)2 * OC_CACHE_LINE;
                }
                add_float_term(sums, input + *offset, weights, group_bytes, 4, groups, wides);
            }
        }
        pour_tile(into, sums, groups, wides, pixel, WIDE_QUADS);
    }
}

#if DOTS_TAKE_SHORTS
// Here a register holds neighbouring groups of one pixel, which needs no shuffles until the end.
INLINED void multiply_byte_tiles(const product *factors, const sink *into, int pixel, int tiles,
                                 int groups, int wides) {
    int across = (groups + WIDE_QUADS - 1) / WIDE_QUADS;
    const int *end = factors->offsets + factors->terms;
    for (; tiles > 0; tiles--, pixel += wides * WIDE_QUADS) {
        wide_ints sums[TILE_PIXELS][TILE_GROUPS / WIDE_QUADS] = {0};
        const char *input = factors->input + (ptrdiff_t)pixel * 4;
        const char *weights = factors->weights.address;
        const int *offset = factors->offsets;
        do {
            wide values[TILE_GROUPS / WIDE_QUADS];
            inline_for (int k = 0; k < across; k++)
                values[k] = load_wide(weights + k * WIDE_BYTES);
            const char *pixels = opaque(input + *offset);
            inline_for (ptrdiff_t i = 0; i < (ptrdiff_t)wides * WIDE_QUADS; i++) {
                int pair;
                memcpy(&pair, pixels + 4 * i, sizeof pair);
                inline_for (int k = 0; k < across; k++)
                    sums[i][k] = add_dots(sums[i][k], splat_ints(pair), (wide_ints)values[k]);
            }
            weights += TILE_GROUPS * QUAD_BYTES;
        } while (++offset < end);
        wide floats[TILE_GROUPS][MOST_TILE_WIDES];
        inline_for (int i = 0; i < wides; i++) {
            wide quads[TILE_GROUPS];
            inline_for (int k = 0; k < TILE_GROUPS; k++)
                quads[k] = ints_to_floats(sums[i * WIDE_QUADS + k % WIDE_QUADS][k / WIDE_QUADS]);
            transpose_quads(quads);
            inline_for (int g = 0; g < groups; g++)
                floats[g][i] = quads[g];
        }
        pour_tile(into, floats, groups, wides, pixel, WIDE_QUADS);
    }
}
#else
INLINED void multiply_byte_tiles(const product *factors, const sink *into, int pixel, int tiles,
                                 int groups, int wides) {
    ptrdiff_t group_bytes = factors->weights.group_bytes;
    const int *end = factors->offsets + factors->terms;
    for (; tiles > 0; tiles--, pixel += wides * WIDE_QUADS) {
        wide_ints sums[TILE_GROUPS][TILE_WIDES];
        each_of_tile (g, i)
            sums[g][i] = (wide_ints)load_repeated(&factors->group_starts[g]);
        if (factors->pixel_starts)
            each_of_tile (g, i)
                sums[g][i] += spread_words((wide_ints)load_wide(factors->pixel_starts + pixel), i);
        const char *input = factors->input + (ptrdiff_t)pixel * 4;
        const char *weights = factors->weights.address;
        const int *offset = factors->offsets;
        do {
            wide_ints values[TILE_WIDES];
            inline_for (int i = 0; i < wides; i++)
                values[i] = spread_words((wide_ints)load_wide(input + *offset), i);
            each_of_tile (g, i)
                sums[g][i] = add_dots(sums[g][i], values[i],
                                      (wide_ints)load_repeated(weights + g * group_bytes));
            weights += QUAD_BYTES;
        } while (++offset < end);
        wide floats[TILE_GROUPS][MOST_TILE_WIDES];
        each_of_tile (g, i)
            floats[g][i] = ints_to_floats(sums[g][i]);
        pour_tile(into, floats, groups, wides, pixel, WIDE_QUADS);
    }
}
#endif

// clang-format off
#if WIDE_REGISTERS == 32
#define EACH_WIDTH(X, kind, groups) X(kind, groups, 1) X(kind, groups, 2) X(kind, groups, 3) X(kind, groups, 4)
#else
#define EACH_WIDTH(X, kind, groups) X(kind, groups, 1) X(kind, groups, 2) X(kind, groups, 3)
#endif
#define EACH_SHAPE(X, kind)                                                                        \
    EACH_WIDTH(X, kind, 1) EACH_WIDTH(X, kind, 2) EACH_WIDTH(X, kind, 3) EACH_WIDTH(X, kind, 4)
#define DEFINE_TILE(kind, groups, wides)                                                           \
    static void kind##_##groups##x##wides(const product *factors, const sink *into, int pixel,     \
                                          int tiles) {                                             \
        multiply_##kind##_tiles(factors, into, pixel, tiles, groups, wides);                       \
    }
#define NAME_TILE(kind, groups, wides) kind##_##groups##x##wides,
EACH_SHAPE(DEFINE_TILE, float)
EACH_SHAPE(DEFINE_TILE, byte)
// clang-format on

// The last tile ends with the row, and so may repeat a few pixels. A tile of one register would
// wait on its own sums, so the one before it shares.
static void multiply_row(tile_function *const *by_width, const product *factors, const sink *into,
                         int pixels) {
    int wides = (pixels + WIDE_QUADS - 1) / WIDE_QUADS;
    int tiles = pixels / TILE_PIXELS;
    tiles -= tiles > 0 && wides - tiles * TILE_WIDES == 1;
    if (tiles > 0)
        by_width[TILE_WIDES - 1](factors, into, 0, tiles);
    int done = tiles * TILE_PIXELS;
    int left = wides - tiles * TILE_WIDES;
    if (left > TILE_WIDES || (left > 1 && left * WIDE_QUADS > pixels)) {
        int half = left > TILE_WIDES ? (left + 1) / 2 : left - 1;
        by_width[half - 1](factors, into, done, 1);
        left -= half;
    }
    if (left > 0)
        by_width[left - 1](factors, into, (int)oc_max(pixels - left * WIDE_QUADS, 0), 1);
}

void multiply_floats(const product *factors, const sink *into, int groups, int pixels) {
    static tile_function *const tiles[] = {EACH_SHAPE(NAME_TILE, float)};
    multiply_row(&tiles[(ptrdiff_t)(groups - 1) * TILE_WIDES], factors, into, pixels);
}

void multiply_bytes(const product *factors, const sink *into, int groups, int pixels) {
    static tile_function *const tiles[] = {EACH_SHAPE(NAME_TILE, byte)};
    multiply_row(&tiles[(ptrdiff_t)(groups - 1) * TILE_WIDES], factors, into, pixels);
}

void multiply_pixel(const product *factors, const sink *into, int groups, int pixels) {
    (void)pixels;
    enum {
        TERM_WIDES = 4 / WIDE_QUADS
    };
    wide sums[TILE_GROUPS][TERM_WIDES] = {0};
    for (ptrdiff_t term = 0; term < factors->terms; term++) {
        wide_ints quad = (wide_ints)load_repeated(factors->input + factors->offsets[term]);
        inline_for (int g = 0; g < TILE_GROUPS; g++) {
            const char *weights =
                factors->weights.address + oc_min(g, groups - 1) * factors->weights.group_bytes;
            inline_for (int i = 0; i < TERM_WIDES; i++)
                sums[g][i] = multiply_add(load_wide(weights + (term * TERM_WIDES + i) * WIDE_BYTES),
                                          (wide)spread_words(quad, i), sums[g][i]);
        }
    }
    for (int g = 0; g < groups; g++) {
        float4 total = {0};
        inline_for (int lane = 0; lane < 4; lane++)
            total += quad_at(sums[g][lane / WIDE_QUADS], lane % WIDE_QUADS);
        store_quad(into->target.address + g * into->target.group_bytes, total);
    }
}
