// Rows of x, y, size, angle and response. The inputs are the points and, unless upright, the
// directions.
#include "kernel/gather.kernel.h"
#include "kernel/trigonometry.kernel.h"
#include "ops/features/surf/surf.kernel.h"

static inline float degrees_of(uint4 direction) {
    int x = (int)direction[0];
    int y = (int)direction[1];
    float angle = y == 0 ? 0.0f : angle_of(fabsf((float)x), fabsf((float)y)) * 57.29578f;
    angle = x < 0 ? 180.0f - angle : angle;
    return y < 0 ? 360.0f - angle : angle;
}

static inline uint gather_element(const surf_params *p, int index) {
    int field = index % 5;
    if (field == 3) {
        if (p->is_upright != 0)
            return to_bits(0.0f);
        return to_bits(degrees_of(load_bits4(&p->inputs[1], 0, 0, index / 5)));
    }
    uint4 point = load_bits4(&p->inputs[0], 0, 0, index / 5);
    int unit = field < 3 ? SURF_SUBPIXELS : SURF_LEVEL * SURF_LEVEL;
    return to_bits((float)(int)point[min(field, 3)] / (float)unit);
}

#include "kernel/entry_element.kernel.h"
