// The kernel compiler: from a kernel's text and one call of it to a shader for that call alone.
#pragma once

#include "base/scope.h"
#include "kernel/call.h"

// What a back end must provide for each:
//
// OpenCL C 1.1: kernel `run` takes a buffer for each binding, in order, and then `int first_block`.
// GLSL ES 3.10: storage buffer N is binding N; `uniform int first_block`.
// SPIR-V 1.0: entry point `main`; binding N of set 0; first_block is a push constant at offset 0.
// With shuffles or a matrix unit it is SPIR-V 1.3, and its subgroups must be full.
// In the first two, a tensor with `has_lanes` is an image2d_t, or an array texture of one layer:
// the output in image unit 0, and binding N in texture unit N - 1. In all three, the work-group has
// `threads` threads along x; block = first_block + the group's x.
//
// GLSL ES 3.00 fragment: binding N above 0 is `uniform usampler2DArray bindingN`; colour output N
// is an unsigned render target; block = the uniform first_block + the fragment's y.
//
// A driver may drop a uniform or a binding that the shader does not use.
typedef enum oc_language {
    OC_LANGUAGE_HOST,
    OC_LANGUAGE_OPENACC,
    OC_LANGUAGE_OPENCL_C,
    OC_LANGUAGE_GLSL_COMPUTE,
    OC_LANGUAGE_GLSL_FRAGMENT,
    OC_LANGUAGE_SPIRV, // the only one that is not text
} oc_language;

// False where kernels run as the host compiler built them.
static inline bool oc_has_shaders(oc_language language) {
    return language != OC_LANGUAGE_HOST && language != OC_LANGUAGE_OPENACC;
}

typedef struct oc_shader {
    const char *code; // followed by a zero byte
    size_t code_bytes;
    int threads;
    int shared_bytes;
    int binding_count;
    int target_count;
    bool shuffles;
    bool has_byte_dots;
    int64_t loop_iterations; // the most that one thread can spend, over all its loops
} oc_shader;

// Compiles the entry point that the call implies: run_fragment for a fragment shader, else
// run_matrices with a matrix unit, else run_block with blocks, else run_cooperative with several
// slices, else run_gather. Each binding's `memory.slot` must hold its number. The code lives in
// `scope`. Throws OC_INVALID with file, line and column for a bad kernel.
oc_shader oc_compile(oc_scope *scope, const oc_kernel_call *call, oc_language language);
