#include "plan/choice.h"

#include "base/hash.h"
#include "device/survey.h"
#include "ops/user/user.h"
#include "plan/tuning.h"

#include <string.h>

typedef struct choice_entry {
    oc_choice choice;
    uint64_t stamp;
    char driver_files[];
} choice_entry;

#define HASH_NUMBERS(hash, ...)                                                                    \
    oc_hash(hash, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? oc_hash(hash, text, strlen(text) + 1) : hash;
}

// A few integers tend to be sizes.
static uint64_t hash_tensor(uint64_t hash, const oc_tensor *described, bool is_constant) {
    for (int axis = 0; axis < described->rank && axis < OC_MAX_RANK; axis++)
        hash = HASH_NUMBERS(hash, described->shape[axis]);
    if (is_constant && described->data && described->bytes <= sizeof(int64_t[2 * OC_MAX_RANK]))
        hash = oc_hash(hash, described->data, described->bytes);
    return HASH_NUMBERS(hash, described->type, described->rank);
}

static uint64_t hash_values(uint64_t hash, oc_values values) {
    for (int i = 0; i < values.count; i++)
        if (values.items[i])
            hash = hash_tensor(hash + values.items[i]->index, &values.items[i]->tensor, true);
    return hash;
}

static uint64_t hash_nodes(uint64_t hash, oc_nodes nodes) {
    for (int i = 0; i < nodes.count; i++) {
        const oc_node *node = &nodes.items[i];
        hash = hash_values(hash_text(hash, node->operator_name), node->inputs);
        // A user's kernel also has an address, which differs between processes.
        hash = oc_runs_user_kernel(node) ? hash_text(hash, oc_user_kernel_text(node))
                                         : oc_hash(hash, node->own_params, node->own_params_bytes);
        for (int k = 0; k < node->attributes.count; k++) {
            const oc_attribute *attribute = &node->attributes.items[k];
            if (attribute->kind == OC_ATTRIBUTE_INTS)
                hash = oc_hash(hash, attribute->ints, attribute->count * sizeof(int64_t));
            else if (attribute->kind == OC_ATTRIBUTE_TENSOR)
                hash = hash_tensor(hash, attribute->tensor, true);
            else if (attribute->kind == OC_ATTRIBUTE_GRAPH)
                hash = hash_nodes(hash, attribute->graph->nodes);
        }
    }
    return hash;
}

uint64_t oc_choice_key(const oc_graph *graph, const oc_plan_params *params, const oc_device *cpu) {
    uint64_t hash = hash_nodes(oc_hash_surroundings(), graph->nodes);
    hash = hash_values(hash_values(hash, graph->inputs), graph->outputs);
    for (int i = 0; params->inputs && i < params->input_count; i++) {
        const oc_input_params *input = &params->inputs[i];
        hash = hash_tensor(hash_text(hash, input->tensor.name), &input->tensor, false);
        if (input->photo)
            hash =
                HASH_NUMBERS(hash, input->photo->format, input->photo->width, input->photo->height);
    }
    const oc_device_params *devices = params->devices;
    if (devices)
        hash = hash_text(hash, devices->profile ? devices->profile->name : devices->limits);
    return HASH_NUMBERS(hash_text(hash, params->tuning), params->precision, params->strict,
                        cpu->cores.threads);
}

static uint64_t stamp_of(oc_scope *scope, const oc_device *cpu, const choice_entry *entry) {
    uint64_t stamp = oc_hash_driver_files(entry->driver_files);
    oc_cache rival = cpu->cache;
    for (int i = 0; i < OC_MOST_RIVALS && entry->choice.rivals[i]; i++) {
        rival.identity = entry->choice.rivals[i];
        stamp = hash_text(stamp, oc_cached_tunings(scope, &rival));
    }
    return stamp;
}

void oc_save_choice(oc_scope *scope, oc_device *cpu, uint64_t key, const oc_choice *choice,
                    const char *driver_files) {
    size_t bytes = sizeof(choice_entry) + strlen(driver_files);
    choice_entry *entry = oc_allocate(scope, bytes + 1, 1);
    entry->choice = *choice;
    memcpy(entry->driver_files, driver_files, bytes - sizeof *entry);
    entry->stamp = stamp_of(scope, cpu, entry);
    oc_cache_put(&cpu->cache, key, (oc_blob){entry, bytes});
    oc_cache_trim(scope, &cpu->cache);
}

const oc_choice *oc_load_choice(oc_scope *scope, const oc_device *cpu, uint64_t key) {
    oc_blob stored = oc_cache_get(scope, &cpu->cache, key);
    const choice_entry *entry = stored.data;
    if (stored.bytes < sizeof *entry || entry->choice.device[sizeof entry->choice.device - 1] ||
        entry->choice.reason[sizeof entry->choice.reason - 1])
        return NULL;
    return entry->stamp == stamp_of(scope, cpu, entry) ? &entry->choice : NULL;
}
