// Makes the kernel that includes it a host function. The build defines OC_KERNEL_SYMBOL,
// OC_KERNEL_NAME and OC_KERNEL_PATH for each kernel file.
#pragma once

#include "kernel/call.h"
#include "kernel/host_tile.h"

__attribute__((flatten)) static void run_blocks(const kernel_launch *launch, const void *params,
                                                int first, int count) {
    int threads = launch->variant.pixel_threads * launch->variant.group_threads;
    for (int block = first; block < first + count; block++)
        for (int thread = 0; thread < threads; thread++)
            run_specialised(launch, params, block, thread, 4, 2); // the tile that plans pick
}

const oc_kernel OC_KERNEL_SYMBOL = {OC_KERNEL_NAME, OC_KERNEL_PATH, run_blocks, NULL};
