// A GPU runs dispatches side by side until it meets a barrier, and a small step takes little more
// than its launch. So small steps move forward to share a wave with others that they do not depend
// on.
#include "base/numbers.h"
#include "passes/passes.h"

#include <stdlib.h>

enum {
    SMALL_BYTES = 1 << 20, // of output; moving a larger one forward would only cost memory
    WIDEST_WAVE = 16,
};

static int compare_waves(const void *first, const void *second) {
    const oc_step *a = *(oc_step *const *)first;
    const oc_step *b = *(oc_step *const *)second;
    return a->wave != b->wave ? a->wave - b->wave : a->bindings[0]->number - b->bindings[0]->number;
}

void oc_group_in_waves(oc_builder *builder) {
    int *widths = OC_NEW(builder->scope, int, builder->steps.count + 2);
    int last = 0;
    for (int i = 0; i < builder->steps.count; i++) {
        oc_step *step = builder->steps.items[i];
        int wave = oc_storage_bytes(step->bindings[0]) > SMALL_BYTES ? last + 1 : 1;
        for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
            const oc_storage *input = step->bindings[slot];
            if (input->producer && !input->is_constant)
                wave = (int)oc_max(wave, input->producer->wave + 1);
        }
        step->wave = widths[wave] < WIDEST_WAVE   ? wave
                     : widths[last] < WIDEST_WAVE ? last
                                                  : last + 1;
        widths[step->wave]++;
        last = (int)oc_max(last, step->wave);
    }
    if (builder->steps.count > 1)
        qsort(builder->steps.items, builder->steps.count, sizeof(oc_step *), compare_waves);
}
