#include "device/trial.h"

#include "base/hash.h"
#include "base/numbers.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define TRIAL_SUFFIX ".trial"

enum {
    STRIKES_KEY = 1,
    FIRST_STRIKE_SECONDS = 3600
};

const char *oc_form_of(const oc_kernel *kernel, kernel_variant variant) {
    if (variant.matrix.threads)
        return "matrix";
    if (variant.blocks)
        return "block";
    if (variant.slices > 1)
        return "cooperative";
    return variant.tile_pixels * variant.tile_groups > 1 ? "tiled" : kernel->name;
}

static uint64_t key_of(const char *form) {
    return oc_hash(0, form, strlen(form));
}

// The form's own record, or else the one that it would replace.
static int find_strike(const oc_device *device, uint64_t form) {
    int weakest = 0;
    for (int i = 0; i < OC_COUNT(device->strikes); i++) {
        if (device->strikes[i].form == form)
            return i;
        weakest = device->strikes[i].count < device->strikes[weakest].count ? i : weakest;
    }
    return weakest;
}

static void save_strikes(oc_device *device) {
    oc_cache_put(&device->cache, STRIKES_KEY, (oc_blob){device->strikes, sizeof device->strikes});
}

// A file is written only once it is locked, so one with contents and no lock has lost its owner.
static void count_if_left_behind(oc_device *device, int folder, const char *name) {
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    uint64_t form;
    if (read(file, &form, sizeof form) == sizeof form && flock(file, LOCK_EX | LOCK_NB) == 0 &&
        unlinkat(folder, name, 0) == 0) {
        oc_strike *strike = &device->strikes[find_strike(device, form)];
        *strike = (oc_strike){form, strike->form == form ? strike->count + 1 : 1, time(NULL)};
        save_strikes(device);
    }
    close(file);
}

void oc_load_strikes(oc_scope *scope, oc_device *device) {
    oc_blob saved = oc_cache_get(scope, &device->cache, STRIKES_KEY);
    if (saved.bytes == sizeof device->strikes)
        memcpy(device->strikes, saved.data, saved.bytes);
    const char *prefix = oc_format(scope, "%016" PRIx64 "-", device->cache.identity);
    DIR *folder = opendir(device->cache.folder);
    if (!folder)
        return;
    for (const struct dirent *each; (each = readdir(folder));)
        if (!strncmp(each->d_name, prefix, strlen(prefix)) && strstr(each->d_name, TRIAL_SUFFIX))
            count_if_left_behind(device, dirfd(folder), each->d_name);
    closedir(folder);
}

bool oc_has_crashed_in(const oc_device *device, const char *form) {
    const oc_strike *strike = &device->strikes[find_strike(device, key_of(form))];
    return strike->form == key_of(form) &&
           (strike->count > 1 || time(NULL) - strike->time < FIRST_STRIKE_SECONDS);
}

void oc_device_interrupt(oc_device *device) {
    if (__atomic_load_n(&device->is_on_trial, __ATOMIC_ACQUIRE))
        unlink(device->trial_path);
}

static void remove_trial_file(void *resource) {
    oc_device *device = resource;
    if (!device->is_on_trial)
        return;
    oc_device_interrupt(device);
    __atomic_store_n(&device->is_on_trial, false, __ATOMIC_RELEASE);
    close(device->trial_file);
}

void oc_begin_trial(oc_scope *scope, oc_device *device, const char *form) {
    remove_trial_file(device);
    oc_defer(scope, remove_trial_file, device);
    int file = device->trial_file = oc_cache_create_file(&device->cache, device->cache.identity,
                                                         TRIAL_SUFFIX, device->trial_path);
    __atomic_store_n(&device->is_on_trial, file >= 0, __ATOMIC_RELEASE);
    uint64_t key = key_of(form);
    if (file >= 0 && (flock(file, LOCK_EX) != 0 || write(file, &key, sizeof key) != sizeof key))
        remove_trial_file(device);
}

void oc_end_trial(oc_device *device) {
    remove_trial_file(device);
}

void oc_clear_strikes(oc_device *device, const char *form) {
    oc_strike *strike = &device->strikes[find_strike(device, key_of(form))];
    if (strike->form == key_of(form)) {
        *strike = (oc_strike){0};
        save_strikes(device);
    }
}
