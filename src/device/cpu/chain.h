#pragma once

#include "device/backend.h"
#include "kernel/job.h"

// Joins the first of `count` jobs with as many of the next as gain by it, and says how many that
// is. Returns the first if none does.
oc_job *oc_chain_jobs(oc_scope *scope, oc_job *const *jobs, const oc_dispatch *const *dispatches,
                      int count, int *taken);
