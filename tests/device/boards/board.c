// EGL 1.4 with only the extensions that the board lists. What needs another is refused, as the
// specifications have it.
#include "device/boards/board.h"

#include "base/numbers.h"
#include "support/test.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    XRGB8888 = 0x34325258,
    MAX_ATTRIBUTES = 32
};

void *__real_dlopen(const char *name, int flags);
__typeof__(__real_dlopen) __wrap_dlopen;
__typeof__(glob) __real_glob, __wrap_glob;

board_record board_seen;
int failing_request;
static const board *installed;
static char root[] = "/tmp/ocellus-board-XXXXXX";
static char node[64];
static EGLint pending_error;
static bool barrier_is_unflushed;
static int gbm_device, gbm_surface; // only their addresses count

const char *install_board(const board *chosen) {
    installed = chosen;
    board_seen = (board_record){0};
    failing_request = 0;
    memset(root + strlen(root) - 6, 'X', 6);
    assert_non_null(mkdtemp(root));
    snprintf(node, sizeof node, "%s/%s", root, chosen->node ? chosen->node : "none");
    assert_int_equal(chmod(root, 0755) | close(creat(node, 0666)) | chmod(node, 0666), 0);
    return node;
}

void remove_board(void) {
    assert_int_equal(unlink(node) | rmdir(root), 0);
}

void *__wrap_dlopen(const char *name, int flags) {
    for (const board_library *library = installed->libraries; library->name; library++)
        if (!strcmp(library->name, name))
            return __real_dlopen(library->mock, flags);
    char absent[PATH_MAX];
    snprintf(absent, sizeof absent, "%s/%s", root, name);
    return __real_dlopen(*name == '/' ? name : absent, flags);
}

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", root, strrchr(pattern, '/'));
    return __real_glob(moved, flags, on_error, found);
}

static void *real_entry_point(const char *name) {
    if (!strncmp(name, "cl", 2))
        return dlsym(__real_dlopen("libOpenCL.so.1", RTLD_LAZY), name);
    void *(*find)(const char *) =
        dlsym(__real_dlopen("libEGL.so.1", RTLD_LAZY), "eglGetProcAddress");
    return find(name);
}

#define REAL(name) ((__typeof__(name) *)real_entry_point(#name))

static void *refuse(EGLint code) {
    pending_error = code;
    return NULL;
}

static bool fails_now(void) {
    if (++board_seen.requests != failing_request)
        return false;
    refuse(EGL_BAD_ALLOC);
    return true;
}

static bool has(const char *extension) {
    return oc_lists_extension(installed->display_extensions, extension);
}

static EGLint get_error(void) {
    EGLint code = pending_error ? pending_error : REAL(eglGetError)();
    pending_error = 0;
    return code;
}

static const char *query_string(EGLDisplay display, EGLint name) {
    if (!display)
        return installed->client_extensions ? installed->client_extensions
                                            : refuse(EGL_BAD_DISPLAY);
    return name == EGL_VERSION ? "1.4 mock" : installed->display_extensions;
}

static void *get_proc_address(const char *name) {
    bool is_extension = strstr(name, "EXT") || strstr(name, "KHR");
    return is_extension || has("EGL_KHR_get_all_proc_addresses") ? board_entry_point(name) : NULL;
}

static EGLDisplay get_display(void *native) {
    if (fails_now())
        return NULL;
    if (native != (installed->needs_gbm ? &gbm_device : NULL))
        return refuse(EGL_BAD_DISPLAY);
    return REAL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
}

static EGLDisplay get_platform_display(EGLenum platform, void *native, const EGLint *attributes) {
    (void)attributes;
    return platform == EGL_PLATFORM_GBM_KHR ? get_display(native) : refuse(EGL_BAD_PARAMETER);
}

static EGLBoolean initialize(EGLDisplay display, EGLint *major, EGLint *minor) {
    if (access(node, R_OK | W_OK) != 0)
        return refuse(EGL_NOT_INITIALIZED) != NULL;
    return !fails_now() && REAL(eglInitialize)(display, major, minor);
}

// Mesa's pbuffers stand in for windows.
static EGLBoolean choose_config(EGLDisplay display, const EGLint *wanted, EGLConfig *configs,
                                EGLint room, EGLint *count) {
    EGLint passed[MAX_ATTRIBUTES];
    int length = 0;
    *count = 0;
    for (; wanted[length] != EGL_NONE; length += 2) {
        EGLint name = passed[length] = wanted[length];
        EGLint value = wanted[length + 1];
        if (name == EGL_RENDERABLE_TYPE && value & EGL_OPENGL_ES3_BIT &&
            !has("EGL_KHR_create_context"))
            return refuse(EGL_BAD_ATTRIBUTE) != NULL;
        if (name == EGL_SURFACE_TYPE && value & EGL_PBUFFER_BIT && installed->no_pbuffer)
            return EGL_TRUE;
        passed[length + 1] = name == EGL_SURFACE_TYPE ? EGL_PBUFFER_BIT : value;
    }
    passed[length] = EGL_NONE;
    return !fails_now() && REAL(eglChooseConfig)(display, passed, configs, room, count);
}

static EGLBoolean get_config_attrib(EGLDisplay display, EGLConfig config, EGLint name,
                                    EGLint *value) {
    if (fails_now())
        return EGL_FALSE;
    *value = XRGB8888;
    return name == EGL_NATIVE_VISUAL_ID || REAL(eglGetConfigAttrib)(display, config, name, value);
}

static EGLSurface create_window_surface(EGLDisplay display, EGLConfig config, void *window,
                                        const EGLint *attributes) {
    if (fails_now())
        return NULL;
    return window == &gbm_surface ? REAL(eglCreatePbufferSurface)(display, config, attributes)
                                  : refuse(EGL_BAD_NATIVE_WINDOW);
}

static EGLContext create_context(EGLDisplay display, EGLConfig config, EGLContext shared,
                                 const EGLint *attributes) {
    if (!config)
        return refuse(EGL_BAD_CONFIG);
    for (const EGLint *name = attributes; *name != EGL_NONE; name += 2)
        if (*name != EGL_CONTEXT_CLIENT_VERSION &&
            !(*name == EGL_CONTEXT_MINOR_VERSION && has("EGL_KHR_create_context")))
            return refuse(EGL_BAD_ATTRIBUTE);
    return fails_now() ? NULL : REAL(eglCreateContext)(display, config, shared, attributes);
}

static EGLBoolean make_current(EGLDisplay display, EGLSurface draw, EGLSurface read,
                               EGLContext context) {
    if (context && !draw && !has("EGL_KHR_surfaceless_context"))
        return refuse(EGL_BAD_MATCH) != NULL;
    return REAL(eglMakeCurrent)(display, draw, read, context);
}

static const GLubyte *get_string(GLenum name) {
    return name == GL_RENDERER ? (const GLubyte *)installed->renderer : REAL(glGetString)(name);
}

static void memory_barrier(GLbitfield bits) {
    board_seen.barriers++;
    barrier_is_unflushed = true;
    REAL(glMemoryBarrier)(bits);
}

static void flush(void) {
    barrier_is_unflushed = false;
    REAL(glFlush)();
}

static void dispatch_compute(GLuint x, GLuint y, GLuint z) {
    board_seen.unflushed_barriers += barrier_is_unflushed;
    barrier_is_unflushed = false;
    REAL(glDispatchCompute)(x, y, z);
}

static cl_int get_platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    return access(node, R_OK | W_OK) == 0 ? REAL(clGetPlatformIDs)(room, platforms, count)
                                          : CL_OUT_OF_HOST_MEMORY;
}

static void *create_gbm_device(int file) {
    assert_int_equal(fcntl(file, F_GETFL) & O_ACCMODE, O_RDWR);
    if (fails_now())
        return NULL;
    board_seen.gbm_objects++;
    return &gbm_device;
}

static void *create_gbm_surface(void *device, uint32_t width, uint32_t height, uint32_t format,
                                uint32_t flags) {
    if (device != &gbm_device || !width || !height || format != XRGB8888 || !flags || fails_now())
        return NULL;
    board_seen.gbm_objects++;
    return &gbm_surface;
}

// A surface goes before its device.
static void destroy_gbm_object(void *object) {
    assert_int_equal(board_seen.gbm_objects--, object == &gbm_device ? 1 : 2);
}

void *board_entry_point(const char *name) {
    static const struct {
        const char *name;
        void *function;
    } own[] = {
        {"clGetPlatformIDs", get_platform_ids},
        {"eglChooseConfig", choose_config},
        {"eglCreateContext", create_context},
        {"eglCreateWindowSurface", create_window_surface},
        {"eglGetConfigAttrib", get_config_attrib},
        {"eglGetDisplay", get_display},
        {"eglGetError", get_error},
        {"eglGetPlatformDisplayEXT", get_platform_display},
        {"eglGetProcAddress", get_proc_address},
        {"eglInitialize", initialize},
        {"eglMakeCurrent", make_current},
        {"eglQueryString", query_string},
        {"gbm_create_device", create_gbm_device},
        {"gbm_device_destroy", destroy_gbm_object},
        {"gbm_surface_create", create_gbm_surface},
        {"gbm_surface_destroy", destroy_gbm_object},
        {"glDispatchCompute", dispatch_compute},
        {"glFlush", flush},
        {"glGetString", get_string},
        {"glMemoryBarrier", memory_barrier},
    };
    for (int i = 0; i < OC_COUNT(own); i++)
        if (!strcmp(own[i].name, name))
            return own[i].function;
    return real_entry_point(name);
}
