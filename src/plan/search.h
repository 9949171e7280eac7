// The search for one kind of step's fastest variant: what has been measured, and what to try next.
#pragma once

#include "plan/variant.h"

typedef struct measured_variant {
    int index;           // in the list
    double milliseconds; // infinite for one that failed
} measured_variant;

typedef struct oc_search {
    oc_variants variants;
    double *estimates;                  // as logarithms
    OC_LIST(measured_variant) measured; // the fastest first
} oc_search;

oc_search oc_start_search(oc_scope *scope, const oc_device *device, const oc_step *step,
                          int thread_limit);
// The position of a variant in the list, or -1.
int oc_find_variant(oc_variants variants, kernel_variant variant);
// The most promising one that is not yet measured; -1 if none is left.
int oc_propose_variant(const oc_search *search);
void oc_record_time(oc_scope *scope, oc_search *search, int index, double milliseconds);
