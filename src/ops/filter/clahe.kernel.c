// Each pixel blends what the tables of the four nearest tiles make of it, in whole numbers. The
// weights count half pixels, since that is where the tiles' centres lie.
#include "ops/filter/levels.kernel.h"

static inline uint4 look_up_corners(const clahe_params *p, int across, int down, uint value) {
    const tiling *tiles = &p->tiles;
    int level = known_below((int)value, p->levels);
    if (p->levels == BYTE_LEVELS)
        return load_bits4(&p->table, down * (tiles->across + 1) + across, 0, level);
    uint4 corners = splat_bits(0u);
    unrolled_for (int corner = 0; corner < 4; corner++) {
        int x = clamp(across - 1 + corner % 2, 0, tiles->across - 1);
        int y = clamp(down - 1 + corner / 2, 0, tiles->down - 1);
        corners[corner] = load_bits(&p->table, (y * tiles->across + x) * p->levels + level);
    }
    return corners;
}

static inline uint blend(const clahe_params *p, int x, int y, uint value) {
    int width = p->tiles.tile_width;
    int height = p->tiles.tile_height;
    uint4 corners =
        look_up_corners(p, (2 * x + width) / (2 * width), (2 * y + height) / (2 * height), value);
    uint across = (uint)(2 * width);
    uint down = (uint)(2 * height);
    uint right = (uint)(2 * x + width) % across;
    uint lower = (uint)(2 * y + height) % down;
    uint top = corners[0] * (across - right) + corners[1] * right;
    uint bottom = corners[2] * (across - right) + corners[3] * right;
    if (across * down <= 0xffffffffu / (uint)p->levels)
        return (top * (down - lower) + bottom * lower + across * down / 2u) / (across * down);
    uint wholes = top / across * (down - lower) + bottom / across * lower;
    uint rests = top % across * (down - lower) + bottom % across * lower;
    return (wholes + rests / across + down / 2u) / down;
}

static inline uint4 gather_vector(const clahe_params *p, int outer, int group, int inner) {
    uint4 values = load_bits4(&p->image, outer, group, inner);
    unrolled_for (int lane = 0; lane < 4; lane++)
        values[lane] =
            blend(p, min(4 * group + lane, p->tiles.size.width - 1), outer, values[lane]);
    return values;
}

#include "kernel/entry_vector.kernel.h"
