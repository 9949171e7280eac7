// 1 for each sample that gives a keypoint. The inputs are the responses and the mask.
#include "ops/features/surf/surf_marks.kernel.h"

static inline uint gather_element(const surf_params *p, int number) {
    bool is_strong = is_above_threshold(p, load_bits4(&p->inputs[0], 0, 0, number));
    return is_strong ? (uint)gives_keypoint(p, number) : 0u;
}

#include "kernel/entry_element.kernel.h"
