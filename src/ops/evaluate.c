// Constant folding: steps run on the host, through the same kernels as on a device.
#include "device/host/host.h"
#include "ops/builder.h"

// Results up to this size are kept; larger ones, weights above all, are made anew when needed.
enum {
    KEPT_BYTES = 64 << 10
};

typedef struct evaluation {
    oc_builder *builder;
    oc_scope *scratch;
    oc_storage *wanted;
    oc_map results; // by storage number
} evaluation;

static const void *result_of(const evaluation *job, oc_storage *storage) {
    storage->decides_shapes |= storage->is_input;
    return storage->data ? storage->data
                         : oc_map_get(&job->results, &storage->number, sizeof storage->number);
}

static oc_storage *first_missing_input(const evaluation *job, const oc_step *step) {
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        if (!result_of(job, step->bindings[slot]))
            return step->bindings[slot];
    return NULL;
}

static void run_producer(evaluation *job, oc_storage *output) {
    const oc_step *step = output->producer;
    oc_kernel_call call = oc_step_call(job->scratch, step);
    call.launch.variant = oc_host_variant(output->layout, 1, 1);
    size_t bytes = oc_storage_bytes(output);
    void *result = oc_allocate(job->scratch, bytes, 1);
    *oc_map_place(job->scratch, &job->results, &output->number, sizeof output->number) = result;
    for (int slot = 0; slot < oc_call_binding_count(&call); slot++)
        oc_call_binding(&call, slot)->memory.address = (void *)result_of(job, step->bindings[slot]);
    oc_host_run(bytes > KEPT_BYTES ? job->builder->threads : NULL, &call, 0, oc_call_blocks(&call));
}

// With a stack of its own, since a chain of constants may be as long as the model.
static void evaluate_all(evaluation *job) {
    OC_LIST(oc_storage *) pending = {0};
    OC_PUSH(job->scratch, pending, job->wanted);
    while (pending.count > 0) {
        oc_storage *next = pending.items[pending.count - 1];
        oc_storage *missing = first_missing_input(job, next->producer);
        if (missing) {
            OC_PUSH(job->scratch, pending, missing);
        } else {
            run_producer(job, next);
            pending.count--;
        }
    }
}

const void *oc_evaluate(oc_builder *builder, oc_storage *storage, oc_scope *scratch) {
    evaluation job = {builder, scratch, storage, {0}};
    if (result_of(&job, storage))
        return storage->data;
    evaluate_all(&job);
    const void *result = result_of(&job, storage);
    if (oc_storage_bytes(storage) <= KEPT_BYTES)
        storage->data = oc_copy(builder->scope, result, oc_storage_bytes(storage));
    return result;
}
