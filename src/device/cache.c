#include "device/cache.h"

#include "base/hash.h"
#include "kernel/call.h"
#include "kernel/sources.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define ENTRY_SUFFIX ".ocellus"

enum {
    MOST_BYTES = 256 << 20,
    KEY_DIGITS = 16
};

typedef struct cached_file {
    const char *name;
    int64_t bytes;
    struct timespec used;
} cached_file;

static uint64_t hash_text(uint64_t seed, const char *text) {
    return oc_hash(seed, text, strlen(text) + 1);
}

// Nothing in it tells one unit from its twins, so that a prepared cache can be copied to them.
static uint64_t identify(const char *backend, const oc_device_info *info) {
    uint64_t hash = hash_text(hash_text(0, oc_version()), backend);
    hash = hash_text(hash_text(hash_text(hash, info->api), info->gpu), info->driver);
    return hash_text(hash, oc_kernel_sources.hash);
}

void oc_cache_open(oc_cache *cache, const char *folder, const char *backend,
                   const oc_device_info *info) {
    const char *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    const char *below = "";
    folder = folder ? folder : getenv("OCELLUS_CACHE_DIR");
    if (!folder && shared && shared[0] == '/') {
        folder = shared;
        below = "/ocellus";
    } else if (!folder && home && home[0]) {
        folder = home;
        below = "/.cache/ocellus";
    }
    *cache = (oc_cache){.identity = identify(backend, info)};
    if (folder && (size_t)snprintf(cache->folder, sizeof cache->folder, "%s%s", folder, below) >=
                      sizeof cache->folder)
        cache->folder[0] = '\0';
}

static uint64_t full_key(const oc_cache *cache, uint64_t key) {
    return oc_hash(cache->identity, &key, sizeof key);
}

static void entry_path(const oc_cache *cache, uint64_t key, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 ENTRY_SUFFIX, cache->folder, key);
}

static void close_file(void *file) {
    close(*(int *)file);
}

// An entry is a checksum, seeded with its key, and then its bytes.
static oc_blob read_entry(oc_scope *scope, int file, uint64_t key) {
    struct stat status;
    uint64_t checksum;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_BYTES ||
        read(file, &checksum, sizeof checksum) != sizeof checksum)
        return (oc_blob){0};
    size_t bytes = (size_t)status.st_size - sizeof checksum;
    void *data = oc_allocate(scope, bytes + 1, 1);
    if (read(file, data, bytes) != (ssize_t)bytes || oc_hash(key, data, bytes) != checksum)
        return (oc_blob){0};
    futimens(file, NULL);
    return (oc_blob){data, bytes};
}

oc_blob oc_cache_get(oc_scope *scope, const oc_cache *cache, uint64_t key) {
    if (!cache->folder[0])
        return (oc_blob){0};
    char path[PATH_MAX];
    entry_path(cache, full_key(cache, key), path);
    oc_scope *reading = oc_subscope(scope);
    int *file = OC_NEW(reading, int, 1);
    *file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    oc_blob entry = {0};
    if (*file >= 0) {
        oc_defer(reading, close_file, file);
        entry = read_entry(scope, *file, full_key(cache, key));
    }
    oc_scope_release(reading);
    return entry;
}

bool oc_cache_has(const oc_cache *cache, uint64_t key) {
    char path[PATH_MAX];
    entry_path(cache, full_key(cache, key), path);
    return cache->folder[0] && access(path, R_OK) == 0;
}

int oc_cache_create_file(const oc_cache *cache, uint64_t key, const char *suffix,
                         char path[PATH_MAX]) {
    if (!cache->folder[0])
        return -1;
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 "-XXXXXX%s", cache->folder, key, suffix);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    return mkostemps(path, (int)strlen(suffix), O_CLOEXEC);
}

void oc_cache_put(oc_cache *cache, uint64_t key, oc_blob entry) {
    char unfinished[PATH_MAX];
    char path[PATH_MAX];
    key = full_key(cache, key);
    int file = oc_cache_create_file(cache, key, ENTRY_SUFFIX, unfinished);
    if (file < 0)
        return;
    uint64_t checksum = oc_hash(key, entry.data, entry.bytes);
    struct iovec parts[] = {{&checksum, sizeof checksum}, {(void *)entry.data, entry.bytes}};
    // Readable by all, since a cache is often prepared by another user than the one who runs it.
    bool is_whole = writev(file, parts, 2) == (ssize_t)(sizeof checksum + entry.bytes) &&
                    fchmod(file, 0644) == 0;
    entry_path(cache, key, path);
    if (close(file) != 0 || !is_whole || rename(unfinished, path) != 0)
        unlink(unfinished);
    cache->has_grown = true;
}

// The folder may hold the user's own files too.
static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           (!strcmp(name + KEY_DIGITS, ENTRY_SUFFIX) ||
            fnmatch("-??????" ENTRY_SUFFIX, name + KEY_DIGITS, 0) == 0);
}

static int compare_latest_first(const void *first, const void *second) {
    struct timespec a = ((const cached_file *)first)->used;
    struct timespec b = ((const cached_file *)second)->used;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                                : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static void close_folder(void *folder) {
    closedir(folder);
}

void oc_cache_trim(oc_scope *scope, oc_cache *cache) {
    oc_scope *listing = oc_subscope(scope);
    DIR *folder = cache->has_grown ? opendir(cache->folder) : NULL;
    cache->has_grown = false;
    if (!folder)
        return;
    oc_defer(listing, close_folder, folder);
    OC_LIST(cached_file) files = {0};
    struct stat status;
    for (const struct dirent *each; (each = readdir(folder));)
        if (is_entry(each->d_name) && fstatat(dirfd(folder), each->d_name, &status, 0) == 0)
            OC_PUSH(listing, files,
                    (cached_file){oc_format(listing, "%s", each->d_name),
                                  (status.st_size / 4096 + 1) * 4096, status.st_mtim});
    if (files.count > 1)
        qsort(files.items, files.count, sizeof *files.items, compare_latest_first);
    int64_t total = 0;
    for (int i = 0; i < files.count; i++)
        if ((total += files.items[i].bytes) > MOST_BYTES)
            unlinkat(dirfd(folder), files.items[i].name, 0);
    oc_scope_release(listing);
}
