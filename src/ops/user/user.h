// Users' kernels as operators. Their text becomes a shader between params.kernel.h and
// entry.kernel.h. The host goes through those same two files, and calls the kernel's host build or
// interprets it.
#pragma once

#include "compiler/routine.h"
#include "ops/operator.h"

#include <ocellus/kernel.h>

#include <stdatomic.h>

// ---- lower.c

// Makes the node one that runs a copy of the kernel. Unless `is_settled`, the type and shape of its
// output are only what a file states.
void oc_give_kernel(oc_scope *scope, oc_node *node, const oc_user_kernel *kernel, bool is_settled);
bool oc_runs_user_kernel(const oc_node *node);
const char *oc_user_kernel_text(const oc_node *node); // if it does

// The first read outside an input since the last report.
typedef struct oc_stray_read {
    atomic_bool has_happened;
    oc_read_site site; // its line is 0 in a host build
    int coordinates[OC_MAX_RANK];
    int output_index;
} oc_stray_read;

// A user's kernel in one step. It lives as long as the plan.
typedef struct oc_user_step {
    oc_kernel kernel;
    void (*host)(const void *arguments, const void *at, float result[4]);
    const oc_routine *routine;
    const char *input_names[OC_MAX_KERNEL_INPUTS];
    oc_stray_read stray;
} oc_user_step;

// ---- attributes.c

// Throws unless the node's operator has an attribute of that name. A kernel's numbers are known
// only once it is planned.
void oc_check_attribute_name(oc_scope *scope, const oc_node *node, const char *name);

// ---- host.c

void oc_run_user_blocks(const oc_kernel_call *call, int first, int count);
// OC_INVALID if the step runs a user's kernel that has read outside an input on the host since the
// last such call.
oc_status oc_report_stray_read(const oc_step *step, oc_error *error);
