// A library for OCELLUS_EGL_LIBRARY, OCELLUS_OPENCL_LIBRARY and OCELLUS_VULKAN_LIBRARY that stands
// before the system's drivers and acts out their faults. Ocellus knows nothing of it.
//
// FAULTY_GPU_FAULT names the fault; faulty_gpu.c lists them.
// FAULTY_GPU_IN confines it to "weighted" programs, which read two tensors or more, or to
//   "cooperative" ones.
// FAULTY_GPU_NAME is the name that the GPU goes by.
// FAULTY_GPU_LOG names a file that gets a line for each compilation, and for a hang.
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

// What is known of a shader or a program. A binary carries it at its end.
typedef struct traits {
    int threads; // 0 where only a launch tells
    bool is_weighted;
    bool is_cooperative;
    bool is_loaded; // from a binary
} traits;

typedef enum launch_outcome {
    LAUNCH_RUNS,
    LAUNCH_IS_DROPPED,
    LAUNCH_IS_REFUSED,
} launch_outcome;

extern bool is_lost; // until the next context is created

bool is_fault(const char *name);
void note(const char *line);

// By a handle or a name of the driver's.
traits *traits_of(uint64_t handle);
traits read_traits(const char *source);
// The source as the faulty compiler understands it; from malloc.
char *miscompile(const char *source);
// These two may crash or hang instead.
bool build_fails(traits program);
launch_outcome launch(traits program);
