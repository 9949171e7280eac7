// To the host compiler a call's parameters are run-time values. Behind a test it knows them, and
// can unroll a tile and keep it in registers.
#pragma once

// A kernel may define this, through an #include <...>, to get a second copy for such calls.
#ifndef IS_USUAL_CALL
#define IS_USUAL_CALL(params) false
#define HAS_NO_USUAL_CALL
#endif

static inline bool has_tile(const kernel_launch *launch, int pixels, int groups) {
    const kernel_variant *variant = &launch->variant;
    return variant->tile_pixels == pixels && variant->tile_groups == groups &&
           variant->slices == 1 && variant->unroll == 1;
}

// The two branches differ only in what the compiler knows.
static inline void run_specialised(const kernel_launch *launch, const void *params, int block,
                                   int thread, int usual_pixels, int usual_groups) {
    // NOLINTNEXTLINE(bugprone-branch-clone)
    if (IS_USUAL_CALL(params) && has_tile(launch, usual_pixels, usual_groups))
        run_gather(launch, params, block, thread);
    else
        run_gather(launch, params, block, thread);
}
