// The module's include path finds this before src/kernel/host_entry.h, so each kernel file ends in
// an OpenACC region instead of a host loop.
#pragma once

#include "device/openacc/module/queue.h"
#include "kernel/host_tile.h"

OC_API openacc_kernel OC_KERNEL_SYMBOL;

// Flattening spares each function of the kernel a `routine` directive.
__attribute__((flatten)) void OC_KERNEL_SYMBOL(int block_count) {
#pragma acc parallel num_gangs(block_count) vector_length(OPENACC_LANES) async(OPENACC_QUEUE)
    {
        const openacc_job *job = oc_current_job();
        int threads = job->launch.variant.pixel_threads * job->launch.variant.group_threads;
#pragma acc loop gang
        for (int block = 0; block < job->block_count; block++) {
#pragma acc loop vector
            for (int thread = 0; thread < threads; thread++)
                if (has_tile(&job->launch, 1, 1))
                    run_specialised(&job->launch, job + 1, job->first_block + block, thread, 1, 1);
        }
    }
}
