// What the parts of oc_verify share.
#pragma once

#include "plan/check.h"

typedef struct verification {
    oc_report report;
    oc_scope scope; // owns the report
    oc_plan *plan;
    const oc_graph *graph;
    const oc_tensor *expected;
    int expected_count;
} verification;

// verify_steps.c: fills in the steps, the first wrong one and the reproduction.
void oc_verify_steps(verification *job);
