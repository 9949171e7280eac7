// For tests that look for accesses outside a tensor, under the address sanitizer.
#pragma once

#include "device/backend.h"

// The sequence follows from the last seed, on every platform.
void seed_choices(uint64_t seed);
// From 0 to `count` - 1.
size_t choose(size_t count);
// Often close to `usual`, and else small or at the edge of some type.
int64_t awkward_integer(int64_t usual);
float awkward_float(void);
// Overwrites one element, which may be unaligned.
void make_awkward(oc_type type, void *element);

// Has the sanitizer report any access past the first `used` bytes.
void fence(void *memory, size_t used, size_t capacity);
// A host device on one thread, whose buffers are small and end where the sanitizer sees it.
// `backend` must outlive it, and may be changed afterwards.
oc_device *open_fenced(const char *name, oc_backend *backend);
