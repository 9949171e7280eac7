// What a phone's application has before it meets Ocellus: an OpenGL ES context, and a camera that
// fills an external texture. Here there is no window, and the camera shows one photo.
#pragma once

#include <ocellus/ocellus.h>

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include <GLES2/gl2ext.h>

static inline bool start_opengl_es(void) {
    PFNEGLQUERYDEVICESEXTPROC list_devices =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT gpu;
    EGLint count = 0;
    EGLDisplay display = list_devices && list_devices(1, &gpu, &count) && count
                             ? eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, gpu, NULL)
                             : eglGetDisplay(EGL_DEFAULT_DISPLAY);
    if (!eglInitialize(display, NULL, NULL))
        return false;
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

// `pixels` is RGBA, or null for a texture that is to be written.
static inline GLuint create_texture(int width, int height, const void *pixels) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    if (!pixels) // Ocellus writes an immutable texture with one pass less
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height);
    else
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     pixels);
    return texture;
}

static inline GLuint start_camera(const oc_image *rgba) {
    uintptr_t source = create_texture(rgba->width, rgba->height, rgba->data);
    EGLImage image =
        eglCreateImage(eglGetCurrentDisplay(), eglGetCurrentContext(), EGL_GL_TEXTURE_2D,
                       (EGLClientBuffer)source, // NOLINT(performance-no-int-to-ptr)
                       (EGLAttrib[]){EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE});
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_EXTERNAL_OES, texture);
    ((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)eglGetProcAddress("glEGLImageTargetTexture2DOES"))(
        GL_TEXTURE_EXTERNAL_OES, image);
    eglDestroyImage(eglGetCurrentDisplay(), image);
    return texture;
}

// As SurfaceTexture.getTransformMatrix, for a buffer whose first row is the top one.
static inline void get_camera_transform(float *matrix) {
    static const float upright[16] = {1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1};
    for (int i = 0; i < 16; i++)
        matrix[i] = upright[i];
}

static inline void read_texture(GLuint texture, int width, int height, void *rgba) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
    glDeleteFramebuffers(1, &framebuffer);
}
