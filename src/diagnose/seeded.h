// Running a plan on made-up inputs, so that two devices can be compared.
#pragma once

#include "base/scope.h"

// Floats are from -1 to 1, and bytes and booleans take every value. Wider integers tend to be
// indices or divisors, so they are from 1 to 3, and of either sign if they have one.
void *oc_seeded_values(oc_scope *scope, oc_type type, int64_t count, int seed);

// Poisons all that steps write, binds values that depend on each input's position alone, and
// runs.
oc_status oc_run_seeded(oc_plan *plan, oc_error *error);

// OC_WRONG_RESULT if floats are further apart than `tolerance`, as oc_tensor_error measures it, or
// integers than `levels`.
oc_status oc_compare_outputs(const oc_plan *actual, const oc_plan *expected, double tolerance,
                             int levels, oc_error *error);
