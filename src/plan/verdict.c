// A verdict is a header, a record for each step, and then a text for each step.
#include "plan/verdict.h"

#include "base/hash.h"

#include <string.h>

typedef struct verdict_header {
    uint64_t fingerprint;
    int32_t distrusts_binaries;
    int32_t is_serial;
} verdict_header;

typedef struct step_record {
    int32_t retreat;
    int32_t thread_limit;
} step_record;

static uint64_t hash_weights(oc_scope *scope, const oc_device *device, const oc_graph *graph) {
    bool *is_hashed = OC_NEW(scope, bool, graph->value_count);
    uint64_t hash = 0;
    for (int i = 0; i < graph->nodes.count; i++) {
        const oc_node *node = &graph->nodes.items[i];
        for (int k = 0; k < node->inputs.count; k++) {
            const oc_value *value = node->inputs.items[k];
            if (value && value->tensor.data && !is_hashed[value->index])
                hash = oc_hash_weights(device, hash, value->tensor.data, value->tensor.bytes);
            if (value)
                is_hashed[value->index] = true;
        }
    }
    return hash;
}

uint64_t oc_verdict_key(oc_plan *plan, const oc_graph *graph) {
    oc_scope *scope = oc_subscope(&plan->scope);
    uint64_t key = hash_weights(scope, plan->device, graph);
    for (int i = 0; i < plan->info.steps; i++) {
        const planned_step *planned = &plan->steps[i];
        oc_kernel_call call = oc_step_call(scope, planned->step);
        call.launch.variant = planned->variant;
        uint64_t step[OC_MAX_BINDINGS + 2] = {oc_call_hash(&call),
                                              planned->is_on_cpu + 2 * planned->wants_textures};
        for (int slot = 0; slot < oc_call_binding_count(&call); slot++)
            step[2 + slot] = planned->step->bindings[slot]->number;
        key = oc_hash(key, step, sizeof step);
    }
    oc_scope_release(scope);
    return key;
}

static size_t texts_offset(const oc_plan *plan) {
    return sizeof(verdict_header) + plan->info.steps * sizeof(step_record);
}

static bool is_well_formed(const oc_plan *plan, oc_blob entry) {
    if (entry.bytes < texts_offset(plan))
        return false;
    const step_record *records = (const step_record *)((const verdict_header *)entry.data + 1);
    size_t offset = texts_offset(plan);
    for (int i = 0; i < plan->info.steps; i++) {
        if (offset >= entry.bytes || (uint32_t)records[i].retreat > RETREAT_TO_CPU ||
            records[i].thread_limit < 0)
            return false;
        offset += strnlen((const char *)entry.data + offset, entry.bytes - offset) + 1;
    }
    return offset == entry.bytes;
}

bool oc_load_verdict(oc_plan *plan, uint64_t key, oc_verdict *verdict) {
    oc_blob entry = oc_cache_get(&plan->scope, &plan->device->cache, key);
    if (!is_well_formed(plan, entry))
        return false;
    const verdict_header *header = entry.data;
    const step_record *records = (const step_record *)(header + 1);
    const char *text = (const char *)entry.data + texts_offset(plan);
    for (int i = 0; i < plan->info.steps; i++, text += strlen(text) + 1) {
        planned_step *planned = &plan->steps[i];
        planned->retreat = (step_retreat)records[i].retreat;
        planned->thread_limit = records[i].thread_limit;
        planned->fault = *text ? text : NULL;
    }
    plan->is_serial = header->is_serial;
    *verdict = (oc_verdict){header->fingerprint, header->distrusts_binaries};
    return true;
}

void oc_save_verdict(oc_plan *plan, uint64_t key, oc_verdict verdict) {
    size_t bytes = texts_offset(plan);
    for (int i = 0; i < plan->info.steps; i++)
        bytes += 1 + (plan->steps[i].fault ? strlen(plan->steps[i].fault) : 0);
    verdict_header *header = oc_allocate(&plan->scope, bytes, 1);
    *header = (verdict_header){verdict.fingerprint, verdict.distrusts_binaries, plan->is_serial};
    step_record *records = (step_record *)(header + 1);
    char *text = (char *)header + texts_offset(plan);
    for (int i = 0; i < plan->info.steps; i++) {
        const planned_step *planned = &plan->steps[i];
        records[i] = (step_record){planned->retreat, planned->thread_limit};
        text = stpcpy(text, planned->fault ? planned->fault : "") + 1;
    }
    oc_cache_put(&plan->device->cache, key, (oc_blob){header, bytes});
}
