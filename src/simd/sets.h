// Choosing among the instruction sets of kernel/cpu_sets.h.
#pragma once

#include "base/error.h"
#include "kernel/cpu_sets.h"

enum {
    OC_NO_SET = -1 // gather kernels only
};

// A set's number is its place in that list. Null past the last one.
const char *oc_set_name(int set);
// The best that the processor has, or the one that OCELLUS_CPU_SET names.
oc_status oc_choose_set(int *set, oc_error *error);
