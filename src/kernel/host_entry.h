// Makes the kernel that includes it a host function. The build defines OC_KERNEL_SYMBOL,
// OC_KERNEL_NAME and OC_KERNEL_PATH for each kernel file.
#pragma once

#include "kernel/call.h"
#include "kernel/host_tile.h"

#if defined(OC_SHARES_CODE) && defined(HAS_NO_USUAL_CALL)
#ifndef OC_KERNEL_HAS_MICRO // or else speed is the micro-kernel's job
__attribute__((flatten))
#endif
static void
gather_tile(const void *params, const tile *t, tile_values *out) {
    gather(params, t, out);
}

static void run_blocks(const kernel_launch *launch, const void *params, int first, int count) {
    oc_any_kernel.run_blocks(launch, &(any_params){gather_tile, params}, first, count);
}
#else
__attribute__((flatten)) static void run_blocks(const kernel_launch *launch, const void *params,
                                                int first, int count) {
    int threads = launch->variant.pixel_threads * launch->variant.group_threads;
    for (int block = first; block < first + count; block++)
        for (int thread = 0; thread < threads; thread++)
            run_specialised(launch, params, block, thread, 4, 2); // the tile that plans pick
}
#endif

#ifdef OC_KERNEL_HAS_MICRO
#include "kernel/micro_list.h"
#else
#define MICRO_KERNELS NULL
#endif

const oc_kernel OC_KERNEL_SYMBOL = {.name = OC_KERNEL_NAME,
                                    .path = OC_KERNEL_PATH,
                                    .run_blocks = run_blocks,
                                    .prepare_job = MICRO_KERNELS};
