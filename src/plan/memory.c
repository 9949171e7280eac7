// The arena: a few buffers or textures that the steps' results take turns in. Each is bound whole,
// so programs hold no offsets, and only single tensors have to fit the device's largest buffer.
#include "plan/plan.h"

typedef struct arena_slot {
    oc_memory_shape shape;
    oc_memory *memory;
} arena_slot;

typedef OC_LIST(arena_slot *) slot_list;

// The smallest that is large enough, or else the largest, which then grows.
static bool suits_better(size_t bytes, size_t best_bytes, size_t needed) {
    return best_bytes < needed ? bytes > best_bytes : bytes >= needed && bytes < best_bytes;
}

static bool can_hold(oc_memory_shape slot, oc_memory_shape needed) {
    return slot.width == needed.width && slot.height == needed.height &&
           slot.layers == needed.layers && slot.texel_words == needed.texel_words;
}

static arena_slot *take_slot(oc_scope *scope, slot_list *unused, oc_memory_shape needed) {
    int best = -1;
    for (int i = 0; i < unused->count; i++)
        if (can_hold(unused->items[i]->shape, needed) &&
            (best < 0 || suits_better(unused->items[i]->shape.bytes,
                                      unused->items[best]->shape.bytes, needed.bytes)))
            best = i;
    arena_slot *slot = best < 0 ? OC_NEW(scope, arena_slot, 1) : unused->items[best];
    if (best >= 0)
        unused->items[best] = unused->items[--unused->count];
    if (slot->shape.bytes < needed.bytes)
        slot->shape = needed;
    return slot;
}

static oc_memory_shape shape_of(const oc_plan *plan, const oc_storage *storage) {
    return oc_memory_shape_of(storage, placement_of(plan, storage)->texture);
}

// By storage number; null for inputs, outputs and constants.
static arena_slot **assign_slots(oc_plan *plan, int storage_count) {
    oc_scope *scope = &plan->scope;
    arena_slot **slots = OC_NEW(scope, arena_slot *, storage_count);
    int *reads = OC_NEW(scope, int, storage_count);
    slot_list unused = {0};
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        const oc_storage *output = step->bindings[0];
        if (!output->is_output)
            slots[output->number] = take_slot(scope, &unused, shape_of(plan, output));
        for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
            const oc_storage *input = step->bindings[slot];
            if (++reads[input->number] == input->readers && slots[input->number])
                OC_PUSH(scope, unused, slots[input->number]);
        }
    }
    return slots;
}

static oc_memory *create_memory(oc_plan *plan, oc_memory_shape shape, oc_memory_use use) {
    plan->info.activation_bytes += shape.bytes;
    return oc_memory_create(&plan->scope, plan->device, shape, use);
}

void oc_plan_memory(oc_plan *plan, int storage_count) {
    for (int i = 0; i < plan->input_count; i++) {
        const oc_storage *input = plan->inputs[i].storage;
        if (input->readers > 0)
            placement_of(plan, input)->memory =
                create_memory(plan, shape_of(plan, input), OC_MEMORY_INPUT);
    }
    arena_slot **slots = assign_slots(plan, storage_count);
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_storage *output = plan->steps[i].step->bindings[0];
        arena_slot *slot = slots[output->number];
        if (slot && !slot->memory)
            slot->memory = create_memory(plan, slot->shape, OC_MEMORY_WORKING);
        placement_of(plan, output)->memory =
            slot ? slot->memory : create_memory(plan, shape_of(plan, output), OC_MEMORY_OUTPUT);
    }
}
