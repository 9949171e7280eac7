#include "device/backend.h"

#include <string.h>

enum {
    PIECE_BYTES = 128 << 10,
    LEAST_SHARED_BYTES = 1 << 20 // below it, waking the threads takes longer than they save
};

typedef struct copy {
    char *to;
    const char *from;
} copy;

static void copy_piece(void *context, size_t offset, size_t bytes) {
    const copy *whole = context;
    memcpy(whole->to + offset, whole->from + offset, bytes);
}

void oc_copy_mapped(const oc_device *device, void *to, const void *from, size_t bytes) {
    if (bytes < LEAST_SHARED_BYTES)
        memcpy(to, from, bytes);
    else // The threads then sleep: spinning while the GPU works would drain a battery.
        pthreadpool_parallelize_1d_tile_1d(device->threads, copy_piece, &(copy){to, from}, bytes,
                                           PIECE_BYTES, PTHREADPOOL_FLAG_YIELD_WORKERS);
}
