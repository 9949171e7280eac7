#include "device/gles/context.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    GBM_USE_RENDERING = 1 << 2
};

static const oc_library gbm_library = {
    .title = "GBM",
    .setting = "OCELLUS_GBM_LIBRARY",
    .names = (const char *const[]){"libgbm.so.1", "libgbm.so", NULL},
    .entry_point = "gbm_create_device",
    .advice = "install the one that belongs to the GPU's EGL",
};

static oc_status open_gbm_device(gles_context *context, const egl_api *egl, const char *path,
                                 oc_error *error) {
    static const char *const names[] = {"gbm_create_device", "gbm_device_destroy",
                                        "gbm_surface_create", "gbm_surface_destroy", NULL};
    void *library = oc_egl_companion(egl, &gbm_library, error);
    if (!library || oc_library_bind(&context->gbm, names, dlsym, library, error) != OC_OK)
        return OC_NO_DEVICE;
    context->node = open(path, O_RDWR | O_CLOEXEC);
    if (context->node < 0)
        return oc_fail(error, OC_NO_DEVICE, "%s", strerror(errno));
    context->gbm_device = context->gbm.create_device(context->node);
    if (context->gbm_device)
        return OC_OK;
    close(context->node);
    return oc_fail(error, OC_NO_DEVICE, "gbm_create_device failed");
}

static oc_status open_display(gles_context *context, const egl_api *egl, gles_place place,
                              oc_error *error) {
    if (place.platform == EGL_PLATFORM_GBM_KHR) {
        if (open_gbm_device(context, egl, place.native, error) != OC_OK)
            return OC_NO_DEVICE;
        place.native = context->gbm_device;
    }
    // An EGL that is older than platforms takes a GBM device as its native display.
    bool by_platform = place.platform && egl->eglGetPlatformDisplayEXT;
    context->display = by_platform
                           ? egl->eglGetPlatformDisplayEXT(place.platform, place.native, NULL)
                           : egl->eglGetDisplay((EGLNativeDisplayType)place.native);
    if (!context->display)
        return oc_egl_fail(egl, by_platform ? "eglGetPlatformDisplayEXT" : "eglGetDisplay", error);
    return egl->eglInitialize(context->display, NULL, NULL)
               ? OC_OK
               : oc_egl_fail(egl, "eglInitialize", error);
}

// Null if there is none. Without EGL_KHR_create_context, version 3 has no bit of its own.
static EGLConfig choose_config(const egl_api *egl, EGLDisplay display, EGLint surface_type) {
    static const EGLint versions[] = {EGL_OPENGL_ES3_BIT, EGL_OPENGL_ES2_BIT};
    for (int i = 0; i < OC_COUNT(versions); i++) {
        const EGLint wanted[] = {EGL_RENDERABLE_TYPE, versions[i], EGL_SURFACE_TYPE, surface_type,
                                 EGL_NONE};
        EGLConfig config = NULL;
        EGLint count = 0;
        if (egl->eglChooseConfig(display, wanted, &config, 1, &count) && count)
            return config;
    }
    return NULL;
}

// These two return the surface's config, or null.
static EGLConfig create_pbuffer(gles_context *context, const egl_api *egl) {
    static const EGLint one_pixel[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    EGLConfig config = choose_config(egl, context->display, EGL_PBUFFER_BIT);
    if (config)
        context->surface = egl->eglCreatePbufferSurface(context->display, config, one_pixel);
    return context->surface ? config : NULL;
}

static EGLConfig create_gbm_window(gles_context *context, const egl_api *egl) {
    EGLConfig config = choose_config(egl, context->display, EGL_WINDOW_BIT);
    EGLint format;
    if (config && egl->eglGetConfigAttrib(context->display, config, EGL_NATIVE_VISUAL_ID, &format))
        context->gbm_surface =
            context->gbm.create_surface(context->gbm_device, 1, 1, format, GBM_USE_RENDERING);
    if (context->gbm_surface)
        context->surface = egl->eglCreateWindowSurface(
            context->display, config, (EGLNativeWindowType)context->gbm_surface, NULL);
    return context->surface ? config : NULL;
}

static oc_status create_handle(gles_context *context, const egl_api *egl, EGLConfig config,
                               int minor_version, oc_error *error) {
    // From the best to what every driver takes. Unless asked, a driver hides a reset of the GPU.
    const EGLint attempts[][7] = {
        {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, minor_version,
         EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT, EGL_LOSE_CONTEXT_ON_RESET_EXT,
         EGL_NONE},
        {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, minor_version, EGL_NONE},
        {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE},
    };
    EGLenum previous_api = egl->eglQueryAPI();
    if (!egl->eglBindAPI(EGL_OPENGL_ES_API))
        return oc_egl_fail(egl, "eglBindAPI", error);
    for (int i = 0; i < OC_COUNT(attempts) && !context->handle; i++)
        context->handle =
            egl->eglCreateContext(context->display, config, EGL_NO_CONTEXT, attempts[i]);
    oc_status status =
        context->handle ? OC_OK : oc_egl_fail(egl, "eglCreateContext for OpenGL ES 3", error);
    egl->eglBindAPI(previous_api);
    return status;
}

oc_status oc_gles_context_create(gles_context *context, const egl_api *egl, gles_place place,
                                 int minor_version, oc_error *error) {
    oc_status status = open_display(context, egl, place, error);
    if (status != OC_OK)
        return status;
    // Nothing is drawn to the surface, but PowerVR drivers have crashed without one.
    EGLConfig config = create_pbuffer(context, egl);
    const char *extensions = egl->eglQueryString(context->display, EGL_EXTENSIONS);
    if (!config && oc_lists_extension(extensions, "EGL_KHR_surfaceless_context"))
        return create_handle(context, egl, choose_config(egl, context->display, 0), minor_version,
                             error);
    if (!config && context->gbm_device)
        config = create_gbm_window(context, egl);
    if (!config)
        return oc_fail(error, OC_NO_DEVICE,
                       "a context needs a surface there, and it has no pbuffer%s",
                       context->gbm_device ? " or GBM window" : "");
    return create_handle(context, egl, config, minor_version, error);
}

void oc_gles_context_destroy(gles_context *context, const egl_api *egl) {
    if (context->handle)
        egl->eglDestroyContext(context->display, context->handle);
    if (context->surface)
        egl->eglDestroySurface(context->display, context->surface);
    // Any other display is shared by the whole process, and eglTerminate counts no references.
    if (context->gbm_device) {
        if (context->display)
            egl->eglTerminate(context->display);
        if (context->gbm_surface)
            context->gbm.destroy_surface(context->gbm_surface);
        context->gbm.destroy_device(context->gbm_device);
        close(context->node);
    }
    *context = (gles_context){0};
}

oc_status oc_gles_context_enter(gles_context *context, const egl_api *egl, oc_error *error) {
    context->previous = (egl_binding){
        .api = egl->eglQueryAPI(),
        .display = egl->eglGetCurrentDisplay(),
        .draw = egl->eglGetCurrentSurface(EGL_DRAW),
        .read = egl->eglGetCurrentSurface(EGL_READ),
        .context = egl->eglGetCurrentContext(),
    };
    if (context->previous.api != EGL_OPENGL_ES_API && !egl->eglBindAPI(EGL_OPENGL_ES_API))
        return oc_egl_fail(egl, "eglBindAPI", error);
    if (!egl->eglMakeCurrent(context->display, context->surface, context->surface, context->handle))
        return oc_egl_fail(egl, "eglMakeCurrent", error);
    return OC_OK;
}

void oc_gles_context_leave(gles_context *context, const egl_api *egl) {
    const egl_binding *previous = &context->previous;
    // Released first, so that another thread can enter even if the old context cannot come back.
    if (egl->eglGetCurrentContext() == context->handle)
        egl->eglMakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    if (previous->api != EGL_OPENGL_ES_API)
        egl->eglBindAPI(previous->api);
    if (previous->context)
        egl->eglMakeCurrent(previous->display, previous->draw, previous->read, previous->context);
}
