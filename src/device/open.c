// Finding and opening devices by name.
#include "base/clock.h"
#include "base/numbers.h"
#include "device/cpu/cpu.h"
#include "device/device.h"
#include "device/driver.h"
#include "device/host/host.h"
#include "device/interop.h"
#include "device/openacc/openacc.h"
#include "device/profile.h"
#include "device/survey.h"
#include "simd/sets.h"

#include <ocellus/diagnose.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_THREADS = 1024
};

// In order of preference.
static const oc_backend *const backends[] = {
    &oc_vulkan_backend,  &oc_opencl_backend, &oc_gles_backend,      &oc_gles_fragment_backend,
    &oc_openacc_backend, &oc_cpu_backend,    &oc_reference_backend,
};

static void destroy_device(oc_device *device) {
    device->references = 1; // so that the plans below do not close it again
    if (device->kept)
        device->release_kept(device->kept);
    device->backend->close(device);
    pthreadpool_destroy(device->threads);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

static oc_device *open_numbered(const oc_backend *backend, int index, const void *lent,
                                const oc_device_params *params, int *count, oc_error *error) {
    *count = 0;
    oc_device *device = calloc(1, backend->device_bytes);
    oc_cores cores = oc_own_cores(params->threads);
    pthreadpool_t threads = device ? oc_start_threads(&cores) : NULL;
    if (!threads) {
        free(device);
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *device = (oc_device){
        .backend = backend, .lent = lent, .cores = cores, .threads = threads, .references = 1};
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&device->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    double start = oc_now_in_milliseconds();
    if (oc_choose_set(&device->cpu_set, error) != OC_OK ||
        oc_open_within(device, params->profile, index, count, error) != OC_OK) {
        destroy_device(device);
        return NULL;
    }
    device->info.open_ms = oc_now_in_milliseconds() - start;
    if (params->profile) { // which describes neither
        device->matrix = (matrix_unit){0};
        device->features = (device_features){0};
    }
    oc_cache_open(&device->cache, params->cache_folder, backend->name, &device->info);
    snprintf(device->info.name, sizeof device->info.name, index ? "%s:%d" : "%s", backend->name,
             index);
    return device;
}

static oc_device *open_best_gpu(const oc_device_params *params, oc_error *error) {
    oc_error reasons;
    oc_fail(&reasons, OC_NO_DEVICE, "no real GPU was found");
    for (int i = 0; i < OC_COUNT(backends); i++) {
        if (!oc_has_shaders(backends[i]->language))
            continue;
        int count;
        oc_error why;
        oc_device *device = open_numbered(backends[i], 0, NULL, params, &count, &why);
        if (device && device->info.is_gpu)
            return device;
        if (device) {
            oc_fail(&why, OC_NO_DEVICE, "%s runs on the CPU, and is used only by name",
                    device->info.gpu);
            oc_hint_at_permissions(oc_gpu_files, &why);
        }
        oc_device_close(device);
        oc_fail(&reasons, OC_NO_DEVICE, "%s\n  %s: %s", reasons.message, backends[i]->name,
                why.message);
    }
    oc_fail(error, OC_NO_DEVICE, "%s", reasons.message);
    return NULL;
}

// The N of "" or ":N"; -1 for anything else.
static int parse_index(const char *suffix) {
    if (!*suffix)
        return 0;
    size_t digits = strspn(suffix + 1, "0123456789");
    return digits >= 1 && digits <= 4 && !suffix[1 + digits] ? (int)strtol(suffix + 1, NULL, 10)
                                                             : -1;
}

static oc_device *open_named(const char *name, const void *lent, const oc_device_params *params,
                             oc_error *error) {
    size_t length = strcspn(name, ":");
    int index = parse_index(name + length);
    for (int i = 0; i < OC_COUNT(backends) && index >= 0; i++) {
        if (strlen(backends[i]->name) != length || strncmp(backends[i]->name, name, length) != 0)
            continue;
        int count;
        oc_error why;
        oc_device *device = open_numbered(backends[i], index, lent, params, &count, &why);
        if (!device)
            oc_fail(error, why.status, "cannot open device %s: %s", name, why.message);
        return device;
    }
    oc_error unknown;
    oc_fail(&unknown, OC_INVALID, "unknown device \"%.80s\"; the names are auto, gpu", name);
    for (int i = 0; i < OC_COUNT(backends); i++)
        oc_fail(&unknown, OC_INVALID, "%s, %s", unknown.message, backends[i]->name);
    oc_fail(error, OC_INVALID, "%s", unknown.message);
    return NULL;
}

// Gives a copy in which a named profile is data.
static oc_status settle_params(const oc_device_params *given, oc_device_params *params,
                               oc_error *error) {
    *params = given ? *given : (oc_device_params){0};
    if (params->threads < 0 || params->threads > MAX_THREADS)
        return oc_fail(error, OC_INVALID, "%d threads were asked for; the range is 1 to %d",
                       params->threads, MAX_THREADS);
    return given ? oc_choose_profile(given, &params->profile, error) : OC_OK;
}

oc_device *oc_device_open(const oc_device_params *params, oc_error *error) {
    oc_device_params settled;
    if (settle_params(params, &settled, error) != OC_OK)
        return NULL;
    params = &settled;
    if (!params->name || !strcmp(params->name, "auto")) {
        oc_device *gpu = oc_may_have_gpu() ? open_best_gpu(params, NULL) : NULL;
        return gpu ? gpu : open_named(oc_cpu_backend.name, NULL, params, error);
    }
    if (!strcmp(params->name, "gpu"))
        return open_best_gpu(params, error);
    return open_named(params->name, NULL, params, error);
}

oc_device *oc_device_open_lent(const char *name, const void *lent, const oc_device_params *params,
                               oc_error *error) {
    oc_device_params settled;
    return settle_params(params, &settled, error) == OC_OK ? open_named(name, lent, &settled, error)
                                                           : NULL;
}

oc_status oc_device_list(const oc_device_params *params, oc_device_visitor *visit, void *context,
                         oc_error *error) {
    oc_device_params settled;
    oc_status status = settle_params(params, &settled, error);
    params = &settled;
    for (int i = 0; i < OC_COUNT(backends) && status == OC_OK; i++) {
        for (int index = 0, count = 1; index < count; index++) {
            oc_error why;
            oc_device *device = open_numbered(backends[i], index, NULL, params, &count, &why);
            if (index > 0 && index >= count)
                break;
            oc_device_info missing = {0};
            snprintf(missing.name, sizeof missing.name, index ? "%s:%d" : "%s", backends[i]->name,
                     index);
            visit(context, device ? &device->info : &missing, device ? NULL : why.message);
            oc_device_close(device);
        }
    }
    return status;
}

const char *oc_device_kind(int index) {
    return index >= 0 && index < OC_COUNT(backends) ? backends[index]->name : NULL;
}

const char *oc_gpu_kind(int index) {
    for (int i = 0; i < OC_COUNT(backends); i++)
        if (oc_has_shaders(backends[i]->language) && index-- == 0)
            return backends[i]->name;
    return NULL;
}

oc_device *oc_device_retain(oc_device *device) {
    __atomic_add_fetch(&device->references, 1, __ATOMIC_RELAXED);
    return device;
}

void oc_device_close(oc_device *device) {
    if (device && __atomic_sub_fetch(&device->references, 1, __ATOMIC_ACQ_REL) == 0)
        destroy_device(device);
}

const oc_device_info *oc_device_describe(const oc_device *device) {
    return &device->info;
}
