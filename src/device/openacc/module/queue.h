// A region with arguments makes GCC's runtime allocate and copy, which takes longer than most
// kernels. So kernels have none, and find their job through a variable on the device.
#pragma once

#include "device/openacc/module.h"

#pragma acc routine seq
const openacc_job *oc_current_job(void);

void oc_queue_jobs(const openacc_job *jobs, const openacc_start *starts, int count);
