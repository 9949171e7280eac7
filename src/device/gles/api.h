// The entry points of EGL and OpenGL ES that the back ends use.
#pragma once

#include "device/library.h"
#include "device/profile.h"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

#include <GLES2/gl2ext.h>

#define EGL_ENTRY_POINTS(X)                                                                        \
    X(eglBindAPI)                                                                                  \
    X(eglChooseConfig)                                                                             \
    X(eglCreateContext)                                                                            \
    X(eglCreatePbufferSurface)                                                                     \
    X(eglCreateWindowSurface)                                                                      \
    X(eglDestroyContext)                                                                           \
    X(eglDestroySurface)                                                                           \
    X(eglGetConfigAttrib)                                                                          \
    X(eglGetCurrentContext)                                                                        \
    X(eglGetCurrentDisplay)                                                                        \
    X(eglGetCurrentSurface)                                                                        \
    X(eglGetDisplay)                                                                               \
    X(eglGetError)                                                                                 \
    X(eglGetProcAddress)                                                                           \
    X(eglInitialize)                                                                               \
    X(eglMakeCurrent)                                                                              \
    X(eglQueryAPI)                                                                                 \
    X(eglQueryString)                                                                              \
    X(eglTerminate)

#define ES30_ENTRY_POINTS(X)                                                                       \
    X(glActiveTexture)                                                                             \
    X(glAttachShader)                                                                              \
    X(glBindAttribLocation)                                                                        \
    X(glBindBuffer)                                                                                \
    X(glBindBufferBase)                                                                            \
    X(glBindBufferRange)                                                                           \
    X(glBindFramebuffer)                                                                           \
    X(glBindSampler)                                                                               \
    X(glBindTexture)                                                                               \
    X(glBindVertexArray)                                                                           \
    X(glBlendEquation)                                                                             \
    X(glBlendFuncSeparate)                                                                         \
    X(glBufferData)                                                                                \
    X(glBufferSubData)                                                                             \
    X(glCheckFramebufferStatus)                                                                    \
    X(glClientWaitSync)                                                                            \
    X(glColorMask)                                                                                 \
    X(glCompileShader)                                                                             \
    X(glCopyBufferSubData)                                                                         \
    X(glCreateProgram)                                                                             \
    X(glCreateShader)                                                                              \
    X(glDeleteBuffers)                                                                             \
    X(glDeleteFramebuffers)                                                                        \
    X(glDeleteProgram)                                                                             \
    X(glDeleteSamplers)                                                                            \
    X(glDeleteShader)                                                                              \
    X(glDeleteSync)                                                                                \
    X(glDeleteTextures)                                                                            \
    X(glDeleteVertexArrays)                                                                        \
    X(glDisable)                                                                                   \
    X(glDrawArrays)                                                                                \
    X(glDrawBuffers)                                                                               \
    X(glEnable)                                                                                    \
    X(glEnableVertexAttribArray)                                                                   \
    X(glFenceSync)                                                                                 \
    X(glFinish)                                                                                    \
    X(glFlush)                                                                                     \
    X(glFramebufferTexture2D)                                                                      \
    X(glFramebufferTextureLayer)                                                                   \
    X(glGenBuffers)                                                                                \
    X(glGenFramebuffers)                                                                           \
    X(glGenSamplers)                                                                               \
    X(glGenTextures)                                                                               \
    X(glGenVertexArrays)                                                                           \
    X(glGetBufferParameteri64v)                                                                    \
    X(glGetError)                                                                                  \
    X(glGetFloatv)                                                                                 \
    X(glGetFramebufferAttachmentParameteriv)                                                       \
    X(glGetInteger64i_v)                                                                           \
    X(glGetInteger64v)                                                                             \
    X(glGetIntegeri_v)                                                                             \
    X(glGetIntegerv)                                                                               \
    X(glGetProgramBinary)                                                                          \
    X(glGetProgramInfoLog)                                                                         \
    X(glGetProgramiv)                                                                              \
    X(glGetShaderInfoLog)                                                                          \
    X(glGetShaderiv)                                                                               \
    X(glGetString)                                                                                 \
    X(glGetTexParameteriv)                                                                         \
    X(glGetUniformLocation)                                                                        \
    X(glIsBuffer)                                                                                  \
    X(glIsEnabled)                                                                                 \
    X(glIsProgram)                                                                                 \
    X(glIsTexture)                                                                                 \
    X(glLinkProgram)                                                                               \
    X(glMapBufferRange)                                                                            \
    X(glPauseTransformFeedback)                                                                    \
    X(glPixelStorei)                                                                               \
    X(glProgramBinary)                                                                             \
    X(glProgramParameteri)                                                                         \
    X(glReadPixels)                                                                                \
    X(glResumeTransformFeedback)                                                                   \
    X(glSamplerParameteri)                                                                         \
    X(glShaderSource)                                                                              \
    X(glTexParameteri)                                                                             \
    X(glTexStorage2D)                                                                              \
    X(glTexStorage3D)                                                                              \
    X(glTexSubImage3D)                                                                             \
    X(glUniform1i)                                                                                 \
    X(glUniformMatrix4fv)                                                                          \
    X(glUnmapBuffer)                                                                               \
    X(glUseProgram)                                                                                \
    X(glVertexAttribPointer)                                                                       \
    X(glViewport)

#define ES31_ENTRY_POINTS(X)                                                                       \
    X(glDispatchCompute)                                                                           \
    X(glBindImageTexture)                                                                          \
    X(glGetTexLevelParameteriv)                                                                    \
    X(glMemoryBarrier)

typedef struct egl_api {
    EGL_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    // Null where EGL does not list them:
    PFNEGLGETPLATFORMDISPLAYEXTPROC eglGetPlatformDisplayEXT;
    PFNEGLQUERYDEVICESEXTPROC eglQueryDevicesEXT;
    const char *client_extensions;
    void *library;
} egl_api;

typedef struct gles_api {
    ES30_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    // Null without compute shaders, unless an application's context has them:
    ES31_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
    // Null where the driver does not list them:
    PFNGLBUFFERSTORAGEEXTPROC glBufferStorageEXT;
    PFNGLGETGRAPHICSRESETSTATUSEXTPROC glGetGraphicsResetStatusEXT;
    PFNGLMAXSHADERCOMPILERTHREADSKHRPROC glMaxShaderCompilerThreadsKHR;
    // The rest is set only in an application's context that has it. These five come together:
    PFNGLBLENDEQUATIONIEXTPROC glBlendEquationi;
    PFNGLBLENDFUNCSEPARATEIEXTPROC glBlendFuncSeparatei;
    PFNGLCOLORMASKIEXTPROC glColorMaski;
    PFNGLDISABLEIEXTPROC glDisablei;
    PFNGLENABLEIEXTPROC glEnablei;
    PFNGLPRIMITIVEBOUNDINGBOXEXTPROC glPrimitiveBoundingBox;
    PFNGLCLIPCONTROLEXTPROC glClipControlEXT;
    PFNGLVIEWPORTINDEXEDFOESPROC glViewportIndexedf;
    void(GL_APIENTRYP glShadingRate)(GLenum rate);
} gles_api;

oc_status oc_egl_load(egl_api *egl, oc_error *error);
// As oc_library_open, but a vendor's one library for all goes before the system's of that name.
void *oc_egl_companion(const egl_api *egl, const oc_library *library, oc_error *error);
// Needs a current context on the display, and refuses one that is too old.
oc_status oc_gles_load(gles_api *gl, const egl_api *egl, EGLDisplay display, bool compute,
                       oc_error *error);
// Adds what it takes to put back the state of an application's context.
oc_status oc_gles_load_for_lent(gles_api *gl, const egl_api *egl, EGLDisplay display,
                                oc_error *error);
// Adds the optional entry points that the device may use.
void oc_gles_load_extensions(gles_api *gl, const egl_api *egl, oc_device *device);

bool oc_gles_has(const gles_api *gl, const char *extension);
GLint oc_gles_integer(const gles_api *gl, GLenum name);
// Unlike glViewport, it leaves an application's other viewports alone.
void oc_gles_set_viewport(const gles_api *gl, const GLfloat box[4]);

// Reports the EGL call that has just failed.
oc_status oc_egl_fail(const egl_api *egl, const char *call, oc_error *error);
// Reports what glGetError returned after `call`.
oc_status oc_gles_fail(GLenum code, const char *call, oc_error *error);
