// A headless OpenGL ES context, which stays out of the way of the application's own.
#pragma once

#include "device/gles/api.h"

// Where to get a display.
typedef struct gles_place {
    EGLenum platform; // 0 for the default display
    void *native;     // an EGL device, or for GBM the path of a DRM node
} gles_place;

// What a thread has current.
typedef struct egl_binding {
    EGLenum api;
    EGLDisplay display;
    EGLSurface draw;
    EGLSurface read;
    EGLContext context;
} egl_binding;

// In the order of their names in context.c.
typedef struct gbm_api {
    void *(*create_device)(int file);
    void (*destroy_device)(void *device);
    void *(*create_surface)(void *device, uint32_t width, uint32_t height, uint32_t format,
                            uint32_t flags);
    void (*destroy_surface)(void *surface);
} gbm_api;

typedef struct gles_context {
    EGLDisplay display;
    EGLSurface surface;
    EGLContext handle;
    egl_binding previous; // between enter and leave
    gbm_api gbm;
    void *gbm_device;
    void *gbm_surface;
    int node; // open while there is a GBM device
} gles_context;

// Asks for OpenGL ES 3.`minor_version`, and may get 3.0. Destroy must follow, even if this fails.
oc_status oc_gles_context_create(gles_context *context, const egl_api *egl, gles_place place,
                                 int minor_version, oc_error *error);
// Leaves it zeroed, and accepts a zeroed one.
void oc_gles_context_destroy(gles_context *context, const egl_api *egl);

// Makes it current. Leave must follow, even if this fails, and restores what the thread had.
oc_status oc_gles_context_enter(gles_context *context, const egl_api *egl, oc_error *error);
void oc_gles_context_leave(gles_context *context, const egl_api *egl);
