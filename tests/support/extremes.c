#include "support/extremes.h"

#include "base/numbers.h"
#include "device/host/host.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)(memory), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION ASAN_POISON_MEMORY_REGION
#endif

static unsigned short state[3];

void seed_choices(uint64_t seed) {
    seed *= UINT64_C(0x9e3779b97f4a7c15);
    memcpy(state, &(uint64_t){seed >> 16}, sizeof state);
}

size_t choose(size_t count) {
    return (size_t)(erand48(state) * (double)count);
}

int64_t awkward_integer(int64_t usual) {
    static const int edges[] = {7, 8, 12, 15, 16, 24, 28, 30, 31, 31, 31, 32, 32, 62, 63, 63};
    uint64_t step = choose(3) - 1;
    uint64_t edge = (UINT64_C(1) << edges[choose(OC_COUNT(edges))]) + step;
    uint64_t options[] = {(uint64_t)usual + step, 0, choose(5), choose(18) - 7, edge, edge, -edge};
    return (int64_t)options[choose(OC_COUNT(options))];
}

float awkward_float(void) {
    static const float edges[] = {0, 0.5F, 0.01F, 1e-9F, 1e-40F, 1e20F, FLT_MAX, INFINITY, NAN};
    float size = choose(3) ? edges[choose(OC_COUNT(edges))] : (float)awkward_integer(1);
    return choose(3) ? size : -size;
}

void make_awkward(oc_type type, void *element) {
    size_t size = oc_type_size(type);
    int64_t bits = 0;
    memcpy(&bits, element, size);
    bits = awkward_integer(bits);
    if (type == OC_FLOAT32)
        memcpy(element, &(float){awkward_float()}, size);
    else if (type == OC_FLOAT64)
        memcpy(element, &(double){awkward_float()}, size);
    else
        memcpy(element, &bits, size);
}

void fence(void *memory, size_t used, size_t capacity) {
    ASAN_POISON_MEMORY_REGION(memory, capacity);
    ASAN_UNPOISON_MEMORY_REGION(memory, used);
}

static oc_status create_exactly(oc_memory *memory, oc_error *error) {
    oc_status status = oc_host_create_memory(memory, error);
    // The allocation is rounded up to whole cache lines.
    if (status == OC_OK)
        fence(((oc_host_memory *)memory)->bytes, memory->shape.bytes,
              (memory->shape.bytes + 63) / 64 * 64);
    return status;
}

oc_device *open_fenced(const char *name, oc_backend *backend) {
    oc_device *device =
        oc_device_open(&(oc_device_params){name, .threads = 1, .cache_folder = ""}, NULL);
    if (!device)
        abort();
    *backend = *device->backend;
    backend->create_memory = create_exactly;
    device->backend = backend;
    device->info.limits.buffer_bytes = 1 << 20;
    return device;
}
