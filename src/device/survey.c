#include "device/survey.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "device/driver.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NAMED_DRIVER "OCELLUS_*_LIBRARY=?*"

// The order of the environment does not matter.
static uint64_t hash_settings(const char *pattern) {
    uint64_t sum = 0;
    for (char **setting = environ; setting && *setting; setting++)
        if (fnmatch(pattern, *setting, 0) == 0)
            sum += oc_hash(0, *setting, strlen(*setting));
    return sum;
}

// 0 if there are none.
static uint64_t hash_gpu_files(void) {
    uint64_t hash = 0;
    for (const char *const *pattern = oc_gpu_files; *pattern; pattern++) {
        glob_t files = {0};
        glob(*pattern, 0, NULL, &files);
        for (char **path = files.gl_pathv; path && *path; path++)
            hash = oc_hash(hash + (access(*path, R_OK | W_OK) == 0), *path, strlen(*path));
        globfree(&files);
    }
    return hash;
}

bool oc_may_have_gpu(void) {
    // Android does not let an application list them.
    return hash_gpu_files() || hash_settings(NAMED_DRIVER) || access("/dev", R_OK) != 0;
}

uint64_t oc_hash_surroundings(void) {
    static const char *const settings[] = {
        NAMED_DRIVER, "LD_LIBRARY_PATH=*",      "VK_*", "OCL_ICD_*", "__EGL_*", "MESA_*",
        "RUSTICL_*",  "CUDA_VISIBLE_DEVICES=*",
    };
    struct utsname system = {0};
    uname(&system);
    uint64_t hash = oc_hash(hash_gpu_files(), system.release, strlen(system.release));
    for (int i = 0; i < OC_COUNT(settings); i++)
        hash += hash_settings(settings[i]);
    return hash;
}

typedef struct listing {
    char text[32 << 10];
    size_t length;
} listing;

// The loader's lock is held, so this must not throw.
static int list_library(struct dl_phdr_info *library, size_t bytes, void *context) {
    (void)bytes;
    listing *list = context;
    const char *path = library->dlpi_name;
    if (path && path[0] == '/' && list->length + strlen(path) + 1 < sizeof list->text)
        list->length += sprintf(list->text + list->length, "%s\n", path);
    return 0;
}

void oc_list_driver_files(oc_scope *scope, oc_text *paths) {
    if (!paths->chars)
        oc_append(scope, paths,
                  "/etc/ld.so.cache\n/etc/OpenCL/vendors\n/etc/vulkan/icd.d\n"
                  "/usr/share/vulkan/icd.d\n/usr/share/glvnd/egl_vendor.d\n");
    listing *list = OC_NEW(scope, listing, 1);
    dl_iterate_phdr(list_library, list);
    for (const char *line = list->text, *end; (end = strchr(line, '\n')); line = end + 1)
        if (!memmem(paths->chars, paths->length, line, end + 1 - line))
            oc_append(scope, paths, "%.*s", (int)(end + 1 - line), line);
}

uint64_t oc_hash_driver_files(const char *paths) {
    uint64_t hash = 0;
    for (const char *end; (end = strchr(paths, '\n')); paths = end + 1) {
        char path[PATH_MAX];
        struct stat file = {0};
        snprintf(path, sizeof path, "%.*s", (int)(end - paths), paths);
        stat(path, &file);
        hash = oc_hash(hash, (int64_t[]){file.st_size, file.st_mtime}, sizeof(int64_t[2]));
    }
    return hash;
}
