// A library for OCELLUS_EGL_LIBRARY and OCELLUS_OPENCL_LIBRARY that stands before the system's
// drivers. It gives them dma-buf import, by their extensions' rules, for any file that can be
// mapped. An EGL image is a copy of the file as it was then.
//
// SHARING_DRIVER_LOG names a file that gets a line for each call of OpenGL ES that starts a shader,
// or that can move data between the host and the GPU.
#include "interop/sharing_driver.h"

#include "device/gles/api.h"
#include "device/opencl/api.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

// ---- Counting

static void note(const char *call) {
    const char *path = getenv("SHARING_DRIVER_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s\n", call);
        fclose(log);
    }
}

#define EACH_NOTED(X)                                                                              \
    X(glBufferData, (GLenum a, GLsizeiptr b, const void *c, GLenum d), (a, b, c, d))               \
    X(glBufferSubData, (GLenum a, GLintptr b, GLsizeiptr c, const void *d), (a, b, c, d))          \
    X(glCopyBufferSubData, (GLenum a, GLenum b, GLintptr c, GLintptr d, GLsizeiptr e),             \
      (a, b, c, d, e))                                                                             \
    X(glDispatchCompute, (GLuint a, GLuint b, GLuint c), (a, b, c))                                \
    X(glDrawArrays, (GLenum a, GLint b, GLsizei c), (a, b, c))                                     \
    X(glFinish, (void), ())                                                                        \
    X(glReadPixels, (GLint a, GLint b, GLsizei c, GLsizei d, GLenum e, GLenum f, void *g),         \
      (a, b, c, d, e, f, g))                                                                       \
    X(glTexSubImage3D,                                                                             \
      (GLenum a, GLint b, GLint c, GLint d, GLint e, GLsizei f, GLsizei g, GLsizei h, GLenum i,    \
       GLenum j, const void *k),                                                                   \
      (a, b, c, d, e, f, g, h, i, j, k))

#define DEFINE_NOTED(name, parameters, arguments)                                                  \
    static void my_##name parameters {                                                             \
        note(#name);                                                                               \
        name arguments;                                                                            \
    }
EACH_NOTED(DEFINE_NOTED)

static void *my_glMapBufferRange(GLenum target, GLintptr offset, GLsizeiptr bytes,
                                 GLbitfield access) {
    note("glMapBufferRange");
    return glMapBufferRange(target, offset, bytes, access);
}

// ---- EGL

static EGLImage yuv_image; // the latest

static EGLint attribute(const EGLint *list, EGLint key, EGLint otherwise) {
    for (; *list != EGL_NONE; list += 2)
        if (*list == key)
            return list[1];
    return otherwise;
}

static void decode_yuv(const EGLint *list, double y, double u, double v, uint8_t *rgba) {
    bool is_709 = attribute(list, EGL_YUV_COLOR_SPACE_HINT_EXT, 0) == EGL_ITU_REC709_EXT;
    bool is_full = attribute(list, EGL_SAMPLE_RANGE_HINT_EXT, 0) == EGL_YUV_FULL_RANGE_EXT;
    double red_share = is_709 ? 0.2126 : 0.299, blue_share = is_709 ? 0.0722 : 0.114;
    double luma = is_full ? y : (y - 16) * 255 / 219, gain = is_full ? 2 : 2. * 255 / 224;
    double red = luma + (v - 128) * gain * (1 - red_share);
    double blue = luma + (u - 128) * gain * (1 - blue_share);
    double colour[] = {red,
                       (luma - red_share * red - blue_share * blue) / (1 - red_share - blue_share),
                       blue, 255};
    for (int i = 0; i < 4; i++)
        rgba[i] = (uint8_t)lrint(fmin(fmax(colour[i], 0), 255));
}

#define PLANE(list, n, field) attribute(list, EGL_DMA_BUF_PLANE##n##_##field##_EXT, -1)
#define START(list, n) (map_file(PLANE(list, n, FD)) + PLANE(list, n, OFFSET))

// It knows ARGB8888 and NV12. Returns RGBA from malloc, or null.
static uint8_t *decode(const EGLint *list, int width, int height, bool is_nv12) {
    uint64_t modifier =
        (uint32_t)PLANE(list, 0, MODIFIER_LO) | (uint64_t)PLANE(list, 0, MODIFIER_HI) << 32;
    if ((modifier != 0 && modifier != UPSIDE_DOWN_MODIFIER) ||
        is_nv12 != (PLANE(list, 1, FD) >= 0) ||
        (is_nv12 && PLANE(list, 1, MODIFIER_LO) != PLANE(list, 0, MODIFIER_LO)))
        return NULL;
    const uint8_t *first = START(list, 0), *second = is_nv12 ? START(list, 1) : NULL;
    uint8_t *rgba = malloc((size_t)width * height * 4);
    for (int i = 0; rgba && i < width * height; i++) {
        int x = i % width, y = modifier ? height - 1 - i / width : i / width;
        const uint8_t *row = first + y * PLANE(list, 0, PITCH);
        const uint8_t *pair = is_nv12 ? second + y / 2 * PLANE(list, 1, PITCH) + x / 2 * 2 : NULL;
        if (is_nv12)
            decode_yuv(list, row[x], pair[0], pair[1], rgba + 4 * i);
        else
            memcpy(rgba + 4 * i,
                   (uint8_t[]){row[4 * x + 2], row[4 * x + 1], row[4 * x], row[4 * x + 3]}, 4);
    }
    return rgba;
}

static EGLImage my_eglCreateImageKHR(EGLDisplay display, EGLContext context, EGLenum target,
                                     EGLClientBuffer buffer, const EGLint *list) {
    int width = attribute(list, EGL_WIDTH, 0), height = attribute(list, EGL_HEIGHT, 0);
    EGLint code = attribute(list, EGL_LINUX_DRM_FOURCC_EXT, 0);
    bool is_nv12 = code == 0x3231564e;
    // Unless it is asked to preserve them, a driver may lose the pixels.
    bool is_known = attribute(list, EGL_IMAGE_PRESERVED_KHR, EGL_FALSE) && !context && !buffer &&
                    target == EGL_LINUX_DMA_BUF_EXT && (is_nv12 || code == 0x34325241);
    uint8_t *rgba = is_known ? decode(list, width, height, is_nv12) : NULL;
    if (!rgba)
        return eglCreateImage(display, NULL, EGL_NONE, NULL, NULL); // for its error
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
    free(rgba);
    EGLImage image = eglCreateImage(display, eglGetCurrentContext(), EGL_GL_TEXTURE_2D,
                                    (void *)(uintptr_t)texture, // NOLINT(performance-no-int-to-ptr)
                                    NULL);
    glDeleteTextures(1, &texture);
    yuv_image = is_nv12 ? image : NULL;
    return image;
}

static void my_glEGLImageTargetTexture2DOES(GLenum target, GLeglImageOES image) {
    ((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)REAL(eglGetProcAddress)("glEGLImageTargetTexture2DOES"))(
        target, image == yuv_image && target != GL_TEXTURE_EXTERNAL_OES ? NULL : image);
}

OC_API const char *eglQueryString(EGLDisplay dpy, EGLint name) {
    static char list[8192];
    const char *answer = REAL(eglQueryString)(dpy, name);
    if (!dpy || name != EGL_EXTENSIONS || !answer)
        return answer;
    snprintf(list, sizeof list,
             "%s EGL_EXT_image_dma_buf_import EGL_EXT_image_dma_buf_import_modifiers", answer);
    return list;
}

OC_API __eglMustCastToProperFunctionPointerType eglGetProcAddress(const char *procname) {
#define REPLACE(name, ...)                                                                         \
    if (!strcmp(procname, #name))                                                                  \
        return (__eglMustCastToProperFunctionPointerType)my_##name;
    EACH_NOTED(REPLACE)
    REPLACE(eglCreateImageKHR)
    REPLACE(glEGLImageTargetTexture2DOES)
    REPLACE(glMapBufferRange)
    return REAL(eglGetProcAddress)(procname);
}

// ---- OpenCL

static cl_mem import_memory(cl_context context, cl_mem_flags flags,
                            const cl_import_properties_arm *properties, void *memory, size_t bytes,
                            cl_int *code) {
    *code = CL_INVALID_PROPERTY;
    if (properties[0] != CL_IMPORT_TYPE_ARM || properties[1] != CL_IMPORT_TYPE_DMA_BUF_ARM ||
        properties[2] || (off_t)bytes > lseek(*(int *)memory, 0, SEEK_END))
        return NULL;
    return clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, map_file(*(int *)memory),
                          code);
}

// Only kernels may use an imported buffer.
static bool is_imported(cl_mem buffer) {
    cl_mem_flags flags = 0;
    clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    return flags & CL_MEM_USE_HOST_PTR;
}

// A copy of a rectangle is always followed by one of these.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
OC_API cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                  size_t from_offset, size_t to_offset, size_t bytes,
                                  cl_uint wait_count, const cl_event *waits, cl_event *event) {
    if (is_imported(from) || is_imported(to))
        return CL_INVALID_OPERATION;
    return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, bytes, wait_count,
                                     waits, event);
}

OC_API void *clGetExtensionFunctionAddress(const char *func_name) {
    return !strcmp(func_name, "clImportMemoryARM") ? (void *)import_memory : NULL;
}

OC_API cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name,
                              size_t param_value_size, void *param_value,
                              size_t *param_value_size_ret) {
    // The last has programs built in batches.
    static const char list[] =
        "cl_arm_import_memory cl_arm_import_memory_dma_buf cl_nv_compiler_options";
    if (param_name != CL_DEVICE_EXTENSIONS)
        return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                     param_value_size_ret);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof list;
    snprintf(param_value, param_value_size, "%s", list);
    return CL_SUCCESS;
}
