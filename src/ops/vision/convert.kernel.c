// From any format to one with 1 to 4 channels.
#include "ops/vision/load_colour.kernel.h"

static inline int output_channels(const convert_params *p) {
    return p->to.channels;
}

static inline uint grey_of(const convert_params *p, uint4 colour, int x, int y) {
    if (p->from.channels == 0)
        return (uint)load_yuv(&p->input, &p->from, 0, x, y);
    if (p->from.channels < 3)
        return colour[0];
    if (p->from.is_float != 0)
        return to_bits(luma_of(from_bits4(colour)));
    return (9798u * colour[0] + 19235u * colour[1] + 3735u * colour[2] + 16384u) >> 15u;
}

static inline uint4 gather_pixel(const convert_params *p, const tile *t, int x, int y) {
    (void)t;
    uint4 colour = load_colour(&p->input, &p->from, x, y);
    if (p->to.channels < 3)
        return (uint4){grey_of(p, colour, x, y), colour[3], 0u, 0u};
    return p->to.is_bgr != 0 ? (uint4){colour[2], colour[1], colour[0], colour[3]} : colour;
}

#include "ops/vision/entry_pixel.kernel.h"

#include "kernel/entry_tile.kernel.h"
