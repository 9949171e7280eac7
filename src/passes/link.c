#include "kernel/job.h"
#include "passes/passes.h"

// A smaller tensor stays in a core's cache anyway.
enum {
    LEAST_LINKED_BYTES = 384 << 10
};

void oc_link_steps(oc_builder *builder) {
    oc_step **steps = builder->steps.items;
    for (int i = 0, wave = 1, links = 1; i < builder->steps.count; i++) {
        const oc_storage *output = steps[i]->bindings[0];
        steps[i]->wave = wave;
        steps[i]->feeds_next = i + 1 < builder->steps.count && links < OC_MOST_LINKS &&
                               steps[i + 1]->bindings[1] == output && output->readers == 1 &&
                               !output->is_output && oc_storage_bytes(output) >= LEAST_LINKED_BYTES;
        links = steps[i]->feeds_next ? links + 1 : 1;
        wave += !steps[i]->feeds_next;
    }
}
