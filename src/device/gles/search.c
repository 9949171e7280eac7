// Finding the GPUs that EGL can reach with no window system. Only a context tells what is behind a
// display, and making one is slow, so the search ends as soon as it has the GPU that was asked for.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/gles/gles.h"

#include <dlfcn.h>
#include <glob.h>
#include <string.h>

enum {
    MAX_EGL_DEVICES = 64
};

typedef struct software_renderer {
    gles_place place;
    const char *name;
} software_renderer;

typedef struct device_search {
    oc_scope scope;
    gles_device *device;
    int index;
    int gpu_count; // above `index` once that GPU is open
    OC_LIST(software_renderer) software;
    oc_text failures;
    glob_t render_nodes;
} device_search;

static void note_software(device_search *search, gles_place place, const char *name) {
    for (int i = 0; i < search->software.count; i++)
        if (!strcmp(search->software.items[i].name, name))
            return;
    OC_PUSH(&search->scope, search->software, {place, oc_copy(&search->scope, name, strlen(name))});
}

static void try_place(device_search *search, const char *title, gles_place place) {
    gles_device *device = search->device;
    if (search->gpu_count > search->index)
        return;
    oc_error why;
    oc_text *failures = &search->failures;
    if (oc_gles_open_at(device, place, &why) != OC_OK) {
        if (!failures->chars || !strstr(failures->chars, why.message))
            oc_append(&search->scope, failures, "%s%s: %s", failures->chars ? "; " : "", title,
                      why.message);
    } else if (!device->base.info.is_gpu) {
        note_software(search, place, device->base.info.gpu);
    } else if (search->gpu_count++ == search->index) {
        return;
    }
    oc_gles_context_destroy(&device->context, &device->egl);
}

static bool has_platform(const device_search *search, const char *extension) {
    const egl_api *egl = &search->device->egl;
    return egl->eglGetPlatformDisplayEXT && oc_lists_extension(egl->client_extensions, extension);
}

static void try_egl_devices(device_search *search) {
    const egl_api *egl = &search->device->egl;
    EGLDeviceEXT devices[MAX_EGL_DEVICES];
    EGLint count = 0;
    if (has_platform(search, "EGL_EXT_platform_device") && egl->eglQueryDevicesEXT &&
        egl->eglQueryDevicesEXT(MAX_EGL_DEVICES, devices, &count))
        for (int i = 0; i < count; i++)
            try_place(search, oc_format(&search->scope, "EGL device %d", i),
                      (gles_place){EGL_PLATFORM_DEVICE_EXT, devices[i]});
}

static void try_surfaceless(device_search *search) {
    if (has_platform(search, "EGL_MESA_platform_surfaceless"))
        try_place(search, "the surfaceless platform",
                  (gles_place){EGL_PLATFORM_SURFACELESS_MESA, NULL});
}

static void try_default_display(device_search *search) {
    try_place(search, "the default display", (gles_place){0});
}

// An EGL with no platforms cannot say that it takes GBM, unless it brings its own.
static bool takes_gbm(const device_search *search) {
    const egl_api *egl = &search->device->egl;
    if (!egl->eglGetPlatformDisplayEXT)
        return dlsym(egl->library, "gbm_create_device");
    return has_platform(search, "EGL_KHR_platform_gbm") ||
           has_platform(search, "EGL_MESA_platform_gbm");
}

static void try_render_nodes(device_search *search) {
    if (!takes_gbm(search))
        return;
    // The first to open a card becomes its master, so that is for kernels with no render node.
    if (glob("/dev/dri/renderD*", 0, NULL, &search->render_nodes) == GLOB_NOMATCH)
        glob("/dev/dri/card*", 0, NULL, &search->render_nodes);
    for (size_t i = 0; i < search->render_nodes.gl_pathc; i++) {
        char *path = search->render_nodes.gl_pathv[i];
        try_place(search, path, (gles_place){EGL_PLATFORM_GBM_KHR, path});
    }
}

static void find_and_open(void *context) {
    static void (*const ways[])(device_search *) = {try_egl_devices, try_surfaceless,
                                                    try_default_display, try_render_nodes};
    device_search *search = context;
    oc_scope *scope = &search->scope;
    // Once one way has found a GPU, the later ones would only find it again.
    for (int i = 0; i < OC_COUNT(ways) && search->gpu_count == 0; i++)
        ways[i](search);
    if (search->gpu_count > search->index)
        return;
    int count = search->gpu_count + search->software.count;
    if (count == 0)
        oc_throw(scope, OC_NO_DEVICE, "EGL has no usable display (%s)", search->failures.chars);
    if (search->index >= count)
        oc_check(scope, oc_fail_device_number(count, scope->error));
    gles_place place = search->software.items[search->index - search->gpu_count].place;
    oc_check(scope, oc_gles_open_at(search->device, place, scope->error));
}

oc_status oc_gles_open(oc_device *base, int index, int *count, oc_error *error) {
    gles_device *device = (gles_device *)base;
    device->compute = base->backend->language == OC_LANGUAGE_GLSL_COMPUTE;
    oc_status status = oc_egl_load(&device->egl, error);
    if (status != OC_OK)
        return status;
    if (base->lent)
        return oc_gles_open_lent(device, error);
    device_search search = {.device = device, .index = index};
    status = oc_try(&search.scope, find_and_open, &search, error);
    bool ended_early = search.gpu_count > index;
    *count = search.gpu_count + search.software.count + ended_early;
    // The nodes that GBM was tried on may be cards, which are none of the usual files.
    bool tried_cards =
        search.render_nodes.gl_pathc && strstr(search.render_nodes.gl_pathv[0], "/card");
    if (*count == 0)
        oc_hint_at_permissions(
            tried_cards ? (const char *const *)search.render_nodes.gl_pathv : oc_gpu_files, error);
    globfree(&search.render_nodes);
    oc_scope_release(&search.scope);
    return status;
}
