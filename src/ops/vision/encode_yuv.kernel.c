// From any format to the bytes of a YUV image.
#include "ops/vision/load_colour.kernel.h"

// Before rounding.
static inline int scaled_component(const convert_params *p, int which, int x, int y) {
    int column = min(x, p->width - 1);
    if (p->keeps_yuv != 0)
        return load_yuv(&p->input, &p->from, which, column, y) << YUV_BITS;
    uint4 colour = load_colour(&p->input, &p->from, column, y);
    int sum = (which == 0 ? p->to.black : 128) << YUV_BITS;
    unrolled_for (int i = 0; i < 3; i++)
        sum += p->to.from_rgb[which][i] * (int)colour[i];
    return sum;
}

// As in OpenCV, a pair of pixels gets the mean of its chroma, and a square that of its first pixel.
static inline uint component_at(const convert_params *p, int which, int place) {
    const yuv_component *component = &p->to.components[which];
    int y = place / component->stride;
    int x = place % component->stride / component->step;
    if (which == 0)
        return to_byte(scaled_component(p, 0, x, min(y, p->height - 1)));
    y = min(y << p->to.row_shift, p->height - 1);
    int first = scaled_component(p, which, 2 * x, y);
    if (p->to.row_shift != 0)
        return to_byte(first);
    return to_byte((first + scaled_component(p, which, 2 * x + 1, y)) / 2);
}

static inline uint gather_element(const convert_params *p, int index) {
    uint value = 0u;
    unrolled_for (int which = 0; which < 3; which++) {
        const yuv_component *component = &p->to.components[which];
        int place = index - component->offset;
        int rows = which == 0 ? p->height : (p->height + p->to.row_shift) >> p->to.row_shift;
        if (place >= 0 && place < rows * component->stride && place % component->step == 0)
            value = component_at(p, which, max(place, 0));
    }
    return value;
}

#include "kernel/entry_element.kernel.h"
