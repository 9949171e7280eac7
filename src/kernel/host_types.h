// The kernel language's built-in types, for the host compiler.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef unsigned int uint;
typedef float float4 __attribute__((vector_size(16)));
typedef int int4 __attribute__((vector_size(16)));
typedef uint uint4 __attribute__((vector_size(16)));

// An address on the host; to the kernel compiler, the number of a binding.
typedef union tensor_memory {
    _Alignas(8) uint64_t bits;
    int32_t slot;
    void *address;
} tensor_memory;
