// From the numbers of windows to their x, y, width and height in the image.
#include "kernel/gather.kernel.h"
#include "ops/features/cascade.kernel.h"

static inline uint gather_element(const cascade_boxes_params *p, int index) {
    int window = clamp((int)load_bits(&p->windows, index >> 2), 0, p->levels.windows - 1);
    int4 at = locate_window(&p->table, &p->levels, window);
    uint4 level = table_vector(&p->table, at[3]);
    int field = index & 3;
    return field < 2 ? (uint)(int)rintf((float)at[field] * from_bits(level[1])) : level[field];
}

#include "kernel/entry_element.kernel.h"
