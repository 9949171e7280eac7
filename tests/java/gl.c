// The OpenGL ES calls of BindingTest.java, which on Android come with the platform.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include <GLES2/gl2ext.h>
#include <jni.h>

#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type Java_BindingTest_##name(JNIEnv *env, jclass self, __VA_ARGS__);                 \
    JNIEXPORT type Java_BindingTest_##name(JNIEnv *env, jclass self, __VA_ARGS__)

NATIVE(jboolean, makeContext, jint version) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    if (!eglInitialize(display, NULL, NULL))
        return JNI_FALSE;
    EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, version, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL, attributes);
    return context && eglMakeCurrent(display, NULL, NULL, context);
}

NATIVE(jint, makeTexture, jint width, jint height, jobject rgba) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 (*env)->GetDirectBufferAddress(env, rgba));
    return name;
}

NATIVE(jint, asExternal, jint texture) {
    EGLImage image =
        eglCreateImage(eglGetCurrentDisplay(), eglGetCurrentContext(), EGL_GL_TEXTURE_2D,
                       (EGLClientBuffer)(uintptr_t)texture, // NOLINT(performance-no-int-to-ptr)
                       (EGLAttrib[]){EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE});
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_EXTERNAL_OES, name);
    ((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)eglGetProcAddress("glEGLImageTargetTexture2DOES"))(
        GL_TEXTURE_EXTERNAL_OES, image);
    eglDestroyImage(eglGetCurrentDisplay(), image);
    return name;
}

NATIVE(void, readTexture, jint texture, jint width, jint height, jobject rgba) {
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE,
                 (*env)->GetDirectBufferAddress(env, rgba));
    glDeleteFramebuffers(1, &framebuffer);
}
