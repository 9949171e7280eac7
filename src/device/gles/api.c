#include "device/gles/api.h"

#include "base/numbers.h"

#include <dlfcn.h>
#include <string.h>

#define VENDOR_LIBRARIES "libmali.so.1", "libmali.so", "libMali.so", "libGLES_mali.so"

static const oc_library egl_library = {
    .title = "EGL",
    .setting = "OCELLUS_EGL_LIBRARY",
    .names = (const char *const[]){"libEGL.so.1", "libEGL.so", VENDOR_LIBRARIES, NULL},
    .entry_point = "eglInitialize",
    .advice =
        "install the GPU's OpenGL ES driver (for Mesa on Debian, libegl1 and libgl1-mesa-dri)",
};

static const oc_library gles_library = {
    .title = "OpenGL ES",
    .setting = "OCELLUS_GLES_LIBRARY",
    .names = (const char *const[]){"libGLESv2.so.2", "libGLESv2.so", VENDOR_LIBRARIES, NULL},
    .entry_point = "glGetString",
    .advice = "install the one that belongs to the GPU's EGL",
};

// eglGetProcAddress may answer for any name, so the list decides.
#define LOAD_IF_LISTED(table, name, egl, list, extension)                                          \
    do {                                                                                           \
        if (oc_lists_extension(list, extension))                                                   \
            (table)->name = (__typeof__((table)->name))(egl)->eglGetProcAddress(#name);            \
    } while (0)

oc_status oc_egl_load(egl_api *egl, oc_error *error) {
    static const char *const names[] = {EGL_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    egl->library = oc_library_open(&egl_library, error);
    if (!egl->library || oc_library_bind(egl, names, dlsym, egl->library, error) != OC_OK)
        return OC_NO_DEVICE;
    const char *list = egl->eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
    egl->client_extensions = list;
    LOAD_IF_LISTED(egl, eglGetPlatformDisplayEXT, egl, list, "EGL_EXT_platform_base");
    LOAD_IF_LISTED(egl, eglQueryDevicesEXT, egl, list, "EGL_EXT_device_base");
    LOAD_IF_LISTED(egl, eglQueryDevicesEXT, egl, list, "EGL_EXT_device_enumeration");
    return OC_OK;
}

static void *find_through_egl(void *egl, const char *name) {
    return (void *)((const egl_api *)egl)->eglGetProcAddress(name);
}

// Before EGL 1.5, eglGetProcAddress need only know extensions.
static bool egl_finds_core_functions(const egl_api *egl, EGLDisplay display) {
    const char *version = egl->eglQueryString(display, EGL_VERSION);
    return (version && strncmp(version, "1.5", 3) >= 0) ||
           oc_lists_extension(egl->client_extensions, "EGL_KHR_client_get_all_proc_addresses") ||
           oc_lists_extension(egl->eglQueryString(display, EGL_EXTENSIONS),
                              "EGL_KHR_get_all_proc_addresses");
}

void *oc_egl_companion(const egl_api *egl, const oc_library *library, oc_error *error) {
    if (!oc_library_setting(library) && dlsym(egl->library, library->entry_point))
        return egl->library;
    return oc_library_open(library, error);
}

static oc_status bind_core(void *table, const char *const *names, const egl_api *egl,
                           EGLDisplay display, oc_error *error) {
    if (!oc_library_setting(&gles_library) && egl_finds_core_functions(egl, display))
        return oc_library_bind(table, names, find_through_egl, (void *)egl, error);
    void *library = oc_egl_companion(egl, &gles_library, error);
    return library ? oc_library_bind(table, names, dlsym, library, error) : OC_NO_DEVICE;
}

static const char *const es31_names[] = {ES31_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};

static bool is_at_least(const char *version, const char *least) {
    return strncmp(version, least, strlen(least)) >= 0;
}

oc_status oc_gles_load(gles_api *gl, const egl_api *egl, EGLDisplay display, bool compute,
                       oc_error *error) {
    static const char *const es30_names[] = {ES30_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    *gl = (gles_api){0};
    if (bind_core(gl, es30_names, egl, display, error) != OC_OK)
        return OC_NO_DEVICE;
    const char *version = (const char *)gl->glGetString(GL_VERSION);
    const char *renderer = (const char *)gl->glGetString(GL_RENDERER);
    if (!version || !renderer)
        return oc_fail(error, OC_NO_DEVICE,
                       "the EGL and OpenGL ES libraries belong to different drivers");
    if (compute && !is_at_least(version, "OpenGL ES 3.1"))
        return oc_fail(error, OC_NO_DEVICE,
                       "%s has %s, and compute shaders need 3.1; gles-fragment runs on 3.0",
                       renderer, version);
    if (compute && bind_core(&gl->glDispatchCompute, es31_names, egl, display, error) != OC_OK)
        return OC_NO_DEVICE;
    return OC_OK;
}

bool oc_gles_has(const gles_api *gl, const char *extension) {
    return oc_lists_extension((const char *)gl->glGetString(GL_EXTENSIONS), extension);
}

GLint oc_gles_integer(const gles_api *gl, GLenum name) {
    GLint value = 0;
    gl->glGetIntegerv(name, &value);
    return value;
}

void oc_gles_set_viewport(const gles_api *gl, const GLfloat box[4]) {
    if (gl->glViewportIndexedf)
        gl->glViewportIndexedf(0, box[0], box[1], box[2], box[3]);
    else
        gl->glViewport((GLint)box[0], (GLint)box[1], (GLint)box[2], (GLint)box[3]);
}

// Where several fill the same fields, the last that the context has stands.
#define INDEXED(suffix)                                                                            \
    "glBlendEquationi" suffix, "glBlendFuncSeparatei" suffix, "glColorMaski" suffix,               \
        "glDisablei" suffix, "glEnablei" suffix
#define OFFER(extension, field, ...)                                                               \
    {                                                                                              \
        extension, offsetof(gles_api, field), (const char *const[]) {                              \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }
static const struct {
    const char *extension;
    size_t offset;
    const char *const *names;
} offers[] = {
    OFFER("GL_EXT_draw_buffers_indexed", glBlendEquationi, INDEXED("EXT")),
    OFFER("GL_OES_draw_buffers_indexed", glBlendEquationi, INDEXED("OES")),
    OFFER("GL_EXT_primitive_bounding_box", glPrimitiveBoundingBox, "glPrimitiveBoundingBoxEXT"),
    OFFER("GL_OES_primitive_bounding_box", glPrimitiveBoundingBox, "glPrimitiveBoundingBoxOES"),
    OFFER("GL_EXT_clip_control", glClipControlEXT, "glClipControlEXT"),
    OFFER("GL_OES_viewport_array", glViewportIndexedf, "glViewportIndexedfOES"),
    OFFER("GL_QCOM_shading_rate", glShadingRate, "glShadingRateQCOM"),
    OFFER("GL_EXT_fragment_shading_rate", glShadingRate, "glShadingRateEXT"),
};

oc_status oc_gles_load_for_lent(gles_api *gl, const egl_api *egl, EGLDisplay display,
                                oc_error *error) {
    static const char *const es32_names[] = {INDEXED(""), "glPrimitiveBoundingBox", NULL};
    // What a driver lists but lacks, the application cannot have used.
    for (int i = 0; i < OC_COUNT(offers); i++)
        if (oc_gles_has(gl, offers[i].extension))
            oc_library_bind((char *)gl + offers[i].offset, offers[i].names, find_through_egl,
                            (void *)egl, NULL);
    const char *version = (const char *)gl->glGetString(GL_VERSION);
    if (is_at_least(version, "OpenGL ES 3.1") &&
        bind_core(&gl->glDispatchCompute, es31_names, egl, display, error) != OC_OK)
        return OC_NO_DEVICE;
    return is_at_least(version, "OpenGL ES 3.2")
               ? bind_core(&gl->glBlendEquationi, es32_names, egl, display, error)
               : OC_OK;
}

void oc_gles_load_extensions(gles_api *gl, const egl_api *egl, oc_device *device) {
#define LOAD_IF_ALLOWED(name, extension)                                                           \
    if (oc_may_use_extension(device, extension, oc_gles_has(gl, extension)))                       \
    gl->name = (__typeof__(gl->name))egl->eglGetProcAddress(#name)
    LOAD_IF_ALLOWED(glBufferStorageEXT, "GL_EXT_buffer_storage");
    LOAD_IF_ALLOWED(glGetGraphicsResetStatusEXT, "GL_EXT_robustness");
    LOAD_IF_ALLOWED(glMaxShaderCompilerThreadsKHR, "GL_KHR_parallel_shader_compile");
#undef LOAD_IF_ALLOWED
}

// The codes of EGL and OpenGL ES do not overlap.
static const char *code_name(unsigned code) {
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code;
    switch (code) {
        NAME(EGL_NOT_INITIALIZED)
        NAME(EGL_BAD_ACCESS)
        NAME(EGL_BAD_ALLOC)
        NAME(EGL_BAD_ATTRIBUTE)
        NAME(EGL_BAD_CONFIG)
        NAME(EGL_BAD_CONTEXT)
        NAME(EGL_BAD_CURRENT_SURFACE)
        NAME(EGL_BAD_DEVICE_EXT)
        NAME(EGL_BAD_DISPLAY)
        NAME(EGL_BAD_MATCH)
        NAME(EGL_BAD_PARAMETER)
        NAME(EGL_BAD_SURFACE)
        NAME(EGL_CONTEXT_LOST)
        NAME(GL_INVALID_ENUM)
        NAME(GL_INVALID_VALUE)
        NAME(GL_INVALID_OPERATION)
        NAME(GL_INVALID_FRAMEBUFFER_OPERATION)
        NAME(GL_OUT_OF_MEMORY)
        NAME(GL_CONTEXT_LOST_KHR)
        NAME(GL_FRAMEBUFFER_INCOMPLETE_ATTACHMENT)
        NAME(GL_FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT)
        NAME(GL_FRAMEBUFFER_UNSUPPORTED)
    case EGL_SUCCESS:
    case GL_NO_ERROR:
        return "no reason given";
    default:
        return "an error of the driver's own";
    }
#undef NAME
}

oc_status oc_gles_fail(GLenum code, const char *call, oc_error *error) {
    bool no_memory = code == GL_OUT_OF_MEMORY || code == EGL_BAD_ALLOC;
    return oc_fail(error, no_memory ? OC_OUT_OF_MEMORY : OC_DEVICE_FAILED,
                   "%s failed with %s (0x%04x)", call, code_name(code), code);
}

oc_status oc_egl_fail(const egl_api *egl, const char *call, oc_error *error) {
    return oc_gles_fail(egl->eglGetError(), call, error);
}
