// A kernel, and one use of it with every size known.
#pragma once

#include "kernel/types.kernel.h"

#include <stddef.h>

struct oc_job_request;
struct oc_kernel_call;

// A user's kernel is only a few functions. These say what makes it a whole one.
typedef struct oc_surroundings {
    const char *before;   // embedded files, whose names the user's text cannot see
    const char *after[2]; // which may be null
    void (*run)(const struct oc_kernel_call *call, int first, int count); // for `run_blocks`
} oc_surroundings;

// The build makes `oc_kernel_NAME` from each file NAME.kernel.c.
//
// A host-only kernel is plain C instead. Its `run_blocks` is called once, with addresses in its
// tensors; it must write all of its output, may not allocate, and takes no epilogue. Its step runs
// on the CPU whatever the device.
typedef struct oc_kernel {
    const char *name;
    const char *path; // of its text among the embedded sources; null for a host-only kernel
    void (*run_blocks)(const kernel_launch *launch, const void *params, int first, int count);
    const char *text; // for a kernel that is not among them
    // By instruction set, if it has a micro-kernel; see job.h.
    struct oc_job *(*const *prepare_job)(const struct oc_job_request *request);
    const oc_surroundings *surroundings; // set if `text` is a user's
} oc_kernel;

enum {
    OC_MAX_KERNEL_INPUTS = 8,
    OC_MAX_BINDINGS = 1 + OC_MAX_KERNEL_INPUTS + MAX_EPILOGUE_OPERANDS
};

// Bindings are numbered: the output is 0, then come the inputs, then the epilogue's operands.
typedef struct oc_kernel_call {
    const oc_kernel *kernel;
    kernel_launch launch;
    void *params; // the kernel's own struct, which begins with its input tensors
    size_t params_bytes;
    int input_count;
} oc_kernel_call;

int oc_call_binding_count(const oc_kernel_call *call);
tensor *oc_call_binding(oc_kernel_call *call, int slot);

// On the host, where its bindings hold addresses.
void oc_run_blocks(const oc_kernel_call *call, int first, int count);

// Equal for calls that compile to the same program.
uint64_t oc_call_hash(const oc_kernel_call *call);

// Of one work-group.
int oc_variant_threads(kernel_variant variant);
int oc_block_pixels(kernel_variant variant);
int oc_block_groups(kernel_variant variant);

// A call runs as blocks of threads. A block is a work-group, or one row of a render target.
bool oc_call_draws(const oc_kernel_call *call);
int oc_call_blocks(const oc_kernel_call *call);
int oc_call_threads(const oc_kernel_call *call);

// 32-bit words in one stored vector.
int oc_format_words(int format);
int64_t oc_layout_vectors(tensor_layout layout);
// The texels that a texture needs in each of its render targets: one a tile.
int64_t oc_layout_tiles(tensor_layout layout, int tile_pixels, int tile_groups);
