#include "device/driver.h"

#include "base/numbers.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

// A driver layered on one of these, such as zink or rusticl, repeats its name.
static const struct {
    const char *name;
    int loop_iterations;
} software_renderers[] = {
    {"llvmpipe", 65535}, // past that it leaves every loop early, with no error
    {"softpipe", 0},
    {"SwiftShader", 0},
};

void oc_recognise_software(oc_device_info *info) {
    for (int i = 0; i < OC_COUNT(software_renderers); i++) {
        if (strcasestr(info->gpu, software_renderers[i].name)) {
            info->is_gpu = false;
            info->limits.loop_iterations = software_renderers[i].loop_iterations;
        }
    }
}

oc_status oc_fail_device_number(int count, oc_error *error) {
    if (count == 1)
        return oc_fail(error, OC_NO_DEVICE, "there is only one");
    return oc_fail(error, OC_NO_DEVICE, "there are only %d, numbered from 0", count);
}

const char *const oc_gpu_files[] = {
    "/dev/dri/renderD*", "/dev/mali*", "/dev/kgsl-3d0", "/dev/galcore", "/dev/nvidiactl",
    "/dev/nvmap",        "/dev/pvr*",  "/dev/kfd",      "/dev/dxg",     NULL,
};

void oc_hint_at_permissions(const char *const *patterns, oc_error *error) {
    for (bool denied = false; error && *patterns && !denied; patterns++) {
        glob_t files = {0};
        glob(*patterns, 0, NULL, &files);
        for (size_t i = 0; i < files.gl_pathc && !denied; i++) {
            denied = access(files.gl_pathv[i], R_OK | W_OK) != 0 && errno == EACCES;
            if (denied)
                oc_fail(error, error->status,
                        "%s; this user may not open %s: join the group that owns it (usually "
                        "render or video) and log in again",
                        error->message, files.gl_pathv[i]);
        }
        globfree(&files);
    }
}
