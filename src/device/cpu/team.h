// Runs calls on the CPU's threads: by their micro-kernels where those accept them, and else by
// their gather kernels.
#pragma once

#include "kernel/job.h"

#include <pthreadpool.h>

typedef struct oc_team oc_team;

// Never null. The call's variant is the one for its gather kernel.
oc_job *oc_prepare_job(const oc_job_request *request, int set);

// Allocates all that running the jobs in order needs. `threads` may be null.
oc_team *oc_form_team(oc_scope *scope, pthreadpool_t threads, oc_job *const *jobs, int count);
void oc_run_team(oc_team *team);

oc_team *oc_team_for(const oc_job_request *request, int set, pthreadpool_t threads);
// Runs a call once, by a plain method, on inputs that are all there.
void oc_run_call(oc_scope *scope, const oc_kernel_call *call, int set, pthreadpool_t threads);

// The whole of one `outer` of the job's grid.
oc_part oc_whole_part(const oc_job *job, int outer);
// Runs any box of it on this thread, in as many parts as that takes.
void oc_run_box(const oc_job *job, const oc_part *box, char *scratch);
