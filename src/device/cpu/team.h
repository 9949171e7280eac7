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

// A team for one call, in the processor's best instruction set.
oc_team *oc_team_for(const oc_job_request *request, pthreadpool_t threads);

// The whole of one `outer` of the job's grid.
oc_part oc_whole_part(const oc_job *job, int outer);
