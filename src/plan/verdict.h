// What the check decided about a plan, as the cache keeps it.
#pragma once

#include "plan/plan.h"

typedef struct oc_verdict {
    uint64_t fingerprint;
    bool distrusts_binaries; // the driver's stored programs once gave another fingerprint
} oc_verdict;

// From the model's content and each step in the variant that it has now.
uint64_t oc_verdict_key(oc_plan *plan, const oc_graph *graph);

// A hit also gives the steps their retreats and faults.
bool oc_load_verdict(oc_plan *plan, uint64_t key, oc_verdict *verdict);
void oc_save_verdict(oc_plan *plan, uint64_t key, oc_verdict verdict);
