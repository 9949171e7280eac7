#pragma once

#include <stddef.h>
#include <stdint.h>

// Chains through `seed`; start with 0.
uint64_t oc_hash(uint64_t seed, const void *data, size_t bytes);
