#include "faulty_gpu.h"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <GLES3/gl31.h>

#include <GLES2/gl2ext.h>

#define GL(name) ((__typeof__(name) *)REAL(eglGetProcAddress)(#name))

static GLenum pending_error;
static GLuint current_program;

static const GLubyte *my_glGetString(GLenum name) {
    const char *alias = name == GL_RENDERER ? getenv("FAULTY_GPU_NAME") : NULL;
    return alias ? (const GLubyte *)alias : GL(glGetString)(name);
}

static GLenum my_glGetError(void) {
    GLenum code = is_lost ? GL_CONTEXT_LOST_KHR : pending_error;
    pending_error = GL_NO_ERROR;
    return code ? code : GL(glGetError)();
}

static void my_glShaderSource(GLuint shader, GLsizei count, const GLchar *const *texts,
                              const GLint *lengths) {
    if (count != 1 || lengths)
        abort();
    note("compile");
    *traits_of(shader) = read_traits(texts[0]);
    char *text = miscompile(texts[0]);
    GL(glShaderSource)(shader, 1, (const char *const *)&text, NULL);
    free(text);
}

// A program that is to fail is left with no shader of its stage.
static void my_glAttachShader(GLuint program, GLuint shader) {
    GLint stage;
    GL(glGetShaderiv)(shader, GL_SHADER_TYPE, &stage);
    if (stage != GL_VERTEX_SHADER)
        *traits_of(program) = *traits_of(shader);
    if (!build_fails(*traits_of(shader)))
        GL(glAttachShader)(program, shader);
}

static void my_glGetProgramiv(GLuint program, GLenum name, GLint *value) {
    GL(glGetProgramiv)(program, name, value);
    if (name == GL_PROGRAM_BINARY_LENGTH && *value > 0)
        *value += sizeof(traits);
}

static void my_glGetProgramBinary(GLuint program, GLsizei room, GLsizei *length, GLenum *format,
                                  void *binary) {
    GL(glGetProgramBinary)(program, room - (GLsizei)sizeof(traits), length, format, binary);
    memcpy((char *)binary + *length, traits_of(program), sizeof(traits));
    *length += sizeof(traits);
}

static void my_glProgramBinary(GLuint program, GLenum format, const void *binary, GLsizei length) {
    length -= sizeof(traits);
    memcpy(traits_of(program), (const char *)binary + length, sizeof(traits));
    traits_of(program)->is_loaded = true;
    GL(glProgramBinary)(program, format, binary, is_fault("refused_binary") ? length / 2 : length);
}

static void my_glUseProgram(GLuint program) {
    current_program = program;
    GL(glUseProgram)(program);
}

static bool launches(void) {
    launch_outcome outcome = launch(*traits_of(current_program));
    if (outcome == LAUNCH_IS_REFUSED)
        pending_error = GL_INVALID_OPERATION;
    return outcome == LAUNCH_RUNS;
}

static void my_glDispatchCompute(GLuint x, GLuint y, GLuint z) {
    if (launches())
        GL(glDispatchCompute)(x, y, z);
}

static void my_glDrawArrays(GLenum mode, GLint first, GLsizei count) {
    if (launches())
        GL(glDrawArrays)(mode, first, count);
}

static void my_glGenBuffers(GLsizei count, GLuint *names) {
    pending_error = is_fault("allocation") ? GL_OUT_OF_MEMORY : pending_error;
    GL(glGenBuffers)(count, names);
}

static void my_glGenTextures(GLsizei count, GLuint *names) {
    pending_error = is_fault("allocation") ? GL_OUT_OF_MEMORY : pending_error;
    GL(glGenTextures)(count, names);
}

EXPORTED EGLContext eglCreateContext(EGLDisplay dpy, EGLConfig config, EGLContext share_context,
                                     const EGLint *attrib_list) {
    is_lost = false;
    return REAL(eglCreateContext)(dpy, config, share_context, attrib_list);
}

EXPORTED __eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *procname) {
#define REPLACE(name)                                                                              \
    if (!strcmp(procname, #name))                                                                  \
        return (__eglMustCastToProperFunctionPointerType)my_##name;
    REPLACE(glAttachShader)
    REPLACE(glDispatchCompute)
    REPLACE(glDrawArrays)
    REPLACE(glGenBuffers)
    REPLACE(glGenTextures)
    REPLACE(glGetError)
    REPLACE(glGetProgramBinary)
    REPLACE(glGetProgramiv)
    REPLACE(glGetString)
    REPLACE(glProgramBinary)
    REPLACE(glShaderSource)
    REPLACE(glUseProgram)
    return REAL(eglGetProcAddress)(procname);
}
