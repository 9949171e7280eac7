#include "passes/passes.h"

#include <string.h>

void oc_prune_steps(oc_builder *builder) {
    oc_step **steps = builder->steps.items;
    int count = builder->steps.count;
    for (int i = 0; i < count; i++)
        for (int slot = 0; slot < oc_call_binding_count(&steps[i]->call); slot++)
            steps[i]->bindings[slot]->readers = 0;
    int first_kept = count;
    for (int i = count - 1; i >= 0; i--) {
        oc_step *step = steps[i];
        const oc_storage *output = step->bindings[0];
        if (output->readers == 0 && !output->is_output)
            continue;
        for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
            step->bindings[slot]->readers++;
        steps[--first_kept] = step;
    }
    builder->steps.count -= first_kept;
    if (first_kept > 0)
        memmove(steps, steps + first_kept, builder->steps.count * sizeof(oc_step *));
}
