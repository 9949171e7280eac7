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

// By storage number; null for constants and for all that the host reads or writes.
static arena_slot **assign_slots(oc_plan *plan) {
    oc_scope *scope = plan->arrangement;
    arena_slot **slots = OC_NEW(scope, arena_slot *, plan->storage_count);
    int *reads = OC_NEW(scope, int, plan->storage_count);
    slot_list unused = {0};
    slot_list freed = {0}; // in this wave; writing one now would need a barrier
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        const oc_storage *output = step->bindings[0];
        while (freed.count > 0 && (step->wave == 0 || step->wave != plan->steps[i - 1].step->wave))
            OC_PUSH(scope, unused, freed.items[--freed.count]);
        if (!output->is_output && !placement_of(plan, output)->host)
            slots[output->number] = take_slot(scope, &unused, shape_of(plan, output));
        for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
            const oc_storage *input = step->bindings[slot];
            if (++reads[input->number] == input->readers && slots[input->number])
                OC_PUSH(scope, freed, slots[input->number]);
        }
    }
    return slots;
}

static oc_memory *create_memory(oc_plan *plan, oc_memory_shape shape, oc_memory_use use) {
    plan->info.activation_bytes += shape.bytes;
    return oc_memory_create(plan->arrangement, plan->device, shape, use);
}

// A run writes only the elements, and the lanes past the last one must hold zero.
static oc_memory *create_input_memory(oc_plan *plan, const oc_storage *input) {
    oc_memory *memory = create_memory(plan, shape_of(plan, input), OC_MEMORY_INPUT);
    if (input->layout.channels % 4 != 0) {
        oc_scope *scratch = oc_subscope(plan->arrangement);
        size_t bytes = oc_storage_bytes(input);
        oc_check(scratch,
                 oc_memory_write(memory, oc_allocate(scratch, bytes, 1), bytes, scratch->error));
        oc_scope_release(scratch);
    }
    return memory;
}

static void place_step(oc_plan *plan, const oc_step *step, arena_slot *slot) {
    for (int binding = 1; binding < oc_call_binding_count(&step->call); binding++) {
        const oc_storage *input = step->bindings[binding];
        if (!input->is_constant && !placement_of(plan, input)->memory)
            placement_of(plan, input)->memory = create_input_memory(plan, input);
    }
    placement *output = placement_of(plan, step->bindings[0]);
    if (slot && !slot->memory)
        slot->memory = create_memory(plan, slot->shape, OC_MEMORY_WORKING);
    output->memory = slot
                         ? slot->memory
                         : create_memory(plan, shape_of(plan, step->bindings[0]), OC_MEMORY_OUTPUT);
    output->is_written_on_device = true;
}

void oc_plan_memory(oc_plan *plan) {
    plan->info.activation_bytes = 0;
    for (int i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].storage->is_input)
            placement_of(plan, plan->inputs[i].storage)->memory = NULL;
    arena_slot **slots = assign_slots(plan);
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        placement *output = placement_of(plan, step->bindings[0]);
        output->memory = NULL;
        output->is_written_on_device = false;
        if (!plan->steps[i].is_on_cpu)
            place_step(plan, step, slots[step->bindings[0]->number]);
    }
}
