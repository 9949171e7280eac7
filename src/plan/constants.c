// Constants on the device. Plans of one graph share them, so a new input size packs nothing again.
#include "base/numbers.h"
#include "device/host/host.h"
#include "plan/plan.h"

#include <stdlib.h>

typedef struct oc_shared_constant {
    struct oc_shared_constant *next;
    oc_device *device;
    uint64_t key;
    int references;
    oc_scope scope;
    oc_memory *memory;
    bool is_filled; // a plan may try again after a failure halfway
    uint64_t checksum;
} oc_shared_constant;

typedef struct upload {
    oc_builder *builder;
    oc_storage *storage;
    oc_memory_shape shape;
    oc_shared_constant *constant;
} upload;

// The link that points to the constant with that key, or to null.
static oc_shared_constant **find_link(oc_device *device, uint64_t key) {
    oc_shared_constant **link = &device->constants[key % OC_COUNT(device->constants)];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static uint64_t key_of(const oc_storage *constant, bool has_lanes) {
    return constant->key + 2 * (uint64_t)constant->format + has_lanes;
}

bool oc_is_uploaded(oc_device *device, const oc_storage *constant) {
    const oc_shared_constant *plain = *find_link(device, key_of(constant, false));
    const oc_shared_constant *in_lanes = *find_link(device, key_of(constant, true));
    return (plain && plain->is_filled) || (in_lanes && in_lanes->is_filled);
}

static void release_constant(void *resource) {
    oc_shared_constant *constant = resource;
    if (--constant->references > 0)
        return;
    *find_link(constant->device, constant->key) = constant->next;
    oc_scope_release(&constant->scope);
    free(constant);
}

static void create_memory(void *context) {
    upload *job = context;
    oc_shared_constant *constant = job->constant;
    constant->memory =
        oc_memory_create(&constant->scope, constant->device, job->shape, OC_MEMORY_CONSTANT);
}

static oc_memory *memory_for(oc_scope *scope, upload *job) {
    if (!job->constant->memory)
        oc_check(scope, oc_try(&job->constant->scope, create_memory, job, scope->error));
    return job->constant->memory;
}

// One constant is on the host at a time.
static void fill_constant(oc_plan *plan, upload *job) {
    oc_scope *scope = &plan->scope;
    oc_scope *scratch = oc_subscope(scope);
    size_t bytes = oc_storage_bytes(job->storage);
    // A driver may touch new memory at once, so a GPU's comes after the file's pages have gone.
    void *room = oc_is_on_host(plan) ? oc_host_bytes(memory_for(scope, job)) : NULL;
    const void *data = oc_evaluate_in(job->builder, job->storage, scratch, room);
    oc_check(scope, oc_memory_write(memory_for(scope, job), data, bytes, scope->error));
    if (!oc_is_on_host(plan))
        job->constant->checksum = oc_hash_weights(plan->device, 0, data, bytes);
    job->constant->is_filled = true;
    oc_scope_release(scratch);
}

static void place_constant(oc_plan *plan, oc_builder *builder, oc_storage *storage) {
    oc_scope *scope = &plan->scope;
    placement *place = placement_of(plan, storage);
    uint64_t key = key_of(storage, place->texture.has_lanes);
    oc_shared_constant **link = find_link(plan->device, key);
    if (!*link) {
        *link = calloc(1, sizeof **link);
        if (!*link)
            oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
        **link = (oc_shared_constant){.device = plan->device, .key = key};
    }
    oc_shared_constant *constant = *link;
    constant->references++;
    oc_defer(scope, release_constant, constant);
    if (!constant->is_filled)
        fill_constant(plan, &(upload){builder, storage, oc_memory_shape_of(storage, place->texture),
                                      constant});
    place->memory = constant->memory;
    place->checksum = constant->checksum;
}

void oc_plan_constants(oc_plan *plan, oc_builder *builder) {
    oc_scope *scope = oc_subscope(&plan->scope);
    oc_map counted = {0};
    plan->info.weight_bytes = 0;
    for (int i = 0; i < plan->info.steps; i++) {
        const oc_step *step = plan->steps[i].step;
        for (int slot = 1; slot < oc_call_binding_count(&step->call); slot++) {
            if (plan->steps[i].is_on_cpu || !step->bindings[slot]->is_constant)
                continue;
            placement *place = placement_of(plan, step->bindings[slot]);
            if (!place->memory || place->memory->shape.has_lanes != place->texture.has_lanes)
                place_constant(plan, builder, step->bindings[slot]);
            void **seen = oc_map_place(scope, &counted, &place->memory, sizeof(oc_memory *));
            plan->info.weight_bytes += *seen ? 0 : place->memory->shape.bytes;
            *seen = place;
        }
    }
    oc_scope_release(scope);
}
