// The device that was found fastest for a model, as the cache keeps it.
#pragma once

#include "plan/plan.h"

enum {
    OC_MOST_RIVALS = 16
};

typedef struct oc_choice {
    char device[32];
    uint64_t identity;               // of that device's cache, and so of its driver
    uint64_t rivals[OC_MOST_RIVALS]; // the same for each GPU that was tried; then zeros
    int cpu_steps;                   // in its plan
    char reason[OC_REASON_BYTES];
} oc_choice;

// Of all that speed depends on, but for the drivers. The weights' values are no part of it. The
// threads are in the identity of the cpu device's cache, which holds the choices.
uint64_t oc_choice_key(const oc_graph *graph, const oc_plan_params *params, const oc_device *cpu);

// A choice lapses when one of `driver_files` or a rival's tuning changes.
void oc_save_choice(oc_scope *scope, oc_device *cpu, uint64_t key, const oc_choice *choice,
                    const char *driver_files);
// Null for a miss.
const oc_choice *oc_load_choice(oc_scope *scope, const oc_device *cpu, uint64_t key);
