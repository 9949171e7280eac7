#include "ops/builder.h"

#include "base/hash.h"

#include <string.h>

// One node may unroll to thousands.
enum {
    MOST_STORAGES = 1 << 19
};

tensor_layout oc_plain_layout(int64_t count) {
    return (tensor_layout){1, (int)count, 1};
}

oc_storage *oc_add_storage(oc_builder *builder, oc_type type, tensor_layout layout, uint64_t key) {
    if (builder->storage_count == MOST_STORAGES)
        OC_NOT_SUPPORTED(builder, "the plan needs more than %d steps and constants", MOST_STORAGES);
    oc_storage *storage = OC_NEW(builder->scope, oc_storage, 1);
    *storage = (oc_storage){.type = type,
                            .format = oc_format_of(type),
                            .layout = layout,
                            .number = builder->storage_count++,
                            .key = key};
    return storage;
}

oc_storage *oc_add_constant(oc_builder *builder, oc_type type, int64_t count, const void *data,
                            uint64_t key) {
    oc_storage *storage = oc_add_storage(builder, type, oc_plain_layout(count), key);
    storage->is_constant = storage->is_known = true;
    storage->data = data;
    if (count > 0 && !oc_needs_conversion(type) && type != OC_BOOL) {
        storage->lacks_last_lanes = count % 4 != 0;
        return storage;
    }
    void *copy = oc_allocate(builder->scope, oc_storage_bytes(storage), 1);
    storage->was_clamped = count > 0 && !oc_narrow_elements(type, data, count, copy);
    storage->data = copy;
    return storage;
}

oc_step oc_new_step(const oc_kernel *kernel, void *params, size_t params_bytes,
                    oc_storage *const *inputs, int input_count) {
    oc_step step = {.call = {.kernel = kernel,
                             .params = params,
                             .params_bytes = params_bytes,
                             .input_count = input_count}};
    for (int i = 0; i < input_count; i++)
        step.bindings[1 + i] = inputs[i];
    return step;
}

bool oc_reads_only_floats(const oc_step *step) {
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        if (!oc_is_float(step->bindings[slot]->type))
            return false;
    return true;
}

static uint64_t key_of_result(const oc_step *step, oc_type type, tensor_layout layout) {
    int result[] = {type, layout.outer, layout.channels, layout.inner,
                    step->traits.runs_every_time};
    uint64_t key = oc_hash(oc_call_hash(&step->call), result, sizeof result);
    key = oc_hash(key, step->quantised, sizeof step->quantised);
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++)
        key = oc_hash(key, &step->bindings[slot]->key, sizeof(uint64_t));
    return key;
}

static void check_readable(oc_builder *builder, const oc_storage *input) {
    if (input->was_clamped)
        OC_NOT_SUPPORTED(builder, "it computes with a %s constant that does not fit 32 bits",
                         oc_type_name(input->type));
    if (oc_storage_count(input) == 0)
        OC_NOT_SUPPORTED(builder, "it makes values from an empty tensor");
}

oc_storage *oc_emit(oc_builder *builder, const oc_step *step, oc_type type, tensor_layout layout) {
    double count = (double)layout.outer * layout.channels * layout.inner;
    if (count == 0)
        return oc_add_constant(builder, type, 0, NULL, 0);
    if (count > OC_MAX_ELEMENTS)
        OC_NOT_SUPPORTED(builder, "it needs a tensor of %.0f elements, and the limit is %d", count,
                         OC_MAX_ELEMENTS);
    uint64_t key = key_of_result(step, type, layout);
    void **known = oc_map_place(builder->scope, &builder->storages, &key, sizeof key);
    if (*known)
        return *known;

    oc_storage *output = *known = oc_add_storage(builder, type, layout, key);
    oc_step *added = output->producer = oc_copy(builder->scope, step, sizeof *step);
    added->name = step->name ? step->name : builder->node_name;
    added->call.params = oc_copy(builder->scope, step->call.params, step->call.params_bytes);
    added->bindings[0] = output;
    output->is_constant = !step->traits.runs_every_time;
    output->is_known = true;
    bool computes = step->call.launch.stage_count > 0 || step->traits.turns > 0;
    for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
        check_readable(builder, step->bindings[slot]);
        output->is_constant &= step->bindings[slot]->is_constant;
        if (!step->bindings[slot]->is_constant && step->bindings[slot]->depth >= output->depth)
            output->depth = step->bindings[slot]->depth + 1;
        output->is_known &= step->bindings[slot]->is_known;
        output->may_be_lost |= oc_is_wide(type) && (computes || step->bindings[slot]->may_be_lost);
    }
    if (!output->is_constant)
        OC_PUSH(builder->scope, builder->steps, added);
    return output;
}
