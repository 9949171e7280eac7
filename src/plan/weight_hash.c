#include "base/hash.h"
#include "base/numbers.h"
#include "plan/plan.h"

enum {
    MOST_PIECES = 64,
    LEAST_PIECE_BYTES = 256 << 10
};

typedef struct hashing {
    const char *data;
    size_t piece_bytes;
    uint64_t hashes[MOST_PIECES];
} hashing;

static void hash_piece(void *context, size_t offset, size_t bytes) {
    hashing *job = context;
    job->hashes[offset / job->piece_bytes] = oc_hash(0, job->data + offset, bytes);
}

uint64_t oc_hash_weights(const oc_device *device, uint64_t seed, const void *data, size_t bytes) {
    if (bytes <= LEAST_PIECE_BYTES)
        return oc_hash(seed, data, bytes);
    hashing job = {data, oc_max((int64_t)(bytes / MOST_PIECES + 1), LEAST_PIECE_BYTES), {0}};
    pthreadpool_parallelize_1d_tile_1d(device->threads, hash_piece, &job, bytes, job.piece_bytes,
                                       PTHREADPOOL_FLAG_YIELD_WORKERS);
    return oc_hash(seed, job.hashes, sizeof job.hashes);
}
