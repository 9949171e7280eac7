#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t oc_hash(uint64_t seed, const void *data, size_t bytes) {
    return XXH3_64bits_withSeed(data, bytes, seed);
}
