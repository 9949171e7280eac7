// Stands between the back ends' tables and the system's drivers. It counts their objects, and fails
// a call as the API's specification lets it fail.
#include "base/numbers.h"
#include "device/gles/api.h"
#include "device/opencl/api.h"
#include "device/vulkan/api.h"
#include "soak/ledger.h"

#include <string.h>

// On a 64-bit machine every argument and result of these calls is a word, so one function serves.
typedef uintptr_t word;
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
typedef word any_function(PARAMETERS);

// Arguments are numbered from 1.
typedef struct behaviour {
    bool can_fail;
    bool acts_anyway;   // as a wait does, after which nothing is left running
    bool sets_gl_error; // for the next glGetError
    intptr_t failure;   // what it returns then
    int code_at;        // where OpenCL wants the code instead
    resource makes;
    resource drops;
    resource retains; // its first argument
    int handle_at;    // 0 for the result; of what it makes, a pointer that may be null
    bool has_names;   // a count and an array of them
} behaviour;

#define EGL .can_fail = true
#define GL .can_fail = true, .sets_gl_error = true
#define CL .can_fail = true, .failure = CL_OUT_OF_HOST_MEMORY
#define CL_WITH_CODE(at) .can_fail = true, .code_at = (at)
#define VK .can_fail = true, .failure = VK_ERROR_OUT_OF_HOST_MEMORY
#define MAKES(kind, at) .makes = (kind), .handle_at = (at)
#define DROPS(kind, at) .drops = (kind), .handle_at = (at)

#define EACH_CALL(X)                                                                               \
    X(eglBindAPI, EGL)                                                                             \
    X(eglChooseConfig, EGL)                                                                        \
    X(eglCreateContext, EGL, MAKES(CONTEXT, 0))                                                    \
    X(eglCreateImageKHR, EGL, MAKES(IMAGE, 0))                                                     \
    X(eglCreatePbufferSurface, EGL, MAKES(SURFACE, 0))                                             \
    X(eglDestroyContext, DROPS(CONTEXT, 2))                                                        \
    X(eglDestroyImageKHR, DROPS(IMAGE, 2))                                                         \
    X(eglDestroySurface, DROPS(SURFACE, 2))                                                        \
    X(eglGetDisplay, EGL)                                                                          \
    X(eglGetPlatformDisplayEXT, EGL)                                                               \
    X(eglGetProcAddress, .can_fail = false)                                                        \
    X(eglInitialize, EGL)                                                                          \
    X(eglMakeCurrent, EGL)                                                                         \
    X(eglQueryDevicesEXT, EGL)                                                                     \
    X(glAttachShader, GL)                                                                          \
    X(glBindBuffer, GL)                                                                            \
    X(glBindBufferBase, GL)                                                                        \
    X(glBindFramebuffer, GL)                                                                       \
    X(glBindImageTexture, GL)                                                                      \
    X(glBindSampler, GL)                                                                           \
    X(glBindTexture, GL)                                                                           \
    X(glBindVertexArray, GL)                                                                       \
    X(glBufferData, GL)                                                                            \
    X(glBufferStorageEXT, GL)                                                                      \
    X(glBufferSubData, GL)                                                                         \
    X(glCheckFramebufferStatus, GL)                                                                \
    X(glClientWaitSync, GL, .failure = GL_WAIT_FAILED)                                             \
    X(glCompileShader, GL)                                                                         \
    X(glCopyBufferSubData, GL)                                                                     \
    X(glCreateProgram, GL, MAKES(PROGRAM, 0))                                                      \
    X(glCreateShader, GL, MAKES(SHADER, 0))                                                        \
    X(glDeleteBuffers, .drops = BUFFER, .has_names = true)                                         \
    X(glDeleteFramebuffers, .drops = FRAMEBUFFER, .has_names = true)                               \
    X(glDeleteProgram, DROPS(PROGRAM, 1))                                                          \
    X(glDeleteSamplers, .drops = SAMPLER, .has_names = true)                                       \
    X(glDeleteShader, DROPS(SHADER, 1))                                                            \
    X(glDeleteSync, DROPS(FENCE, 1))                                                               \
    X(glDeleteTextures, .drops = TEXTURE, .has_names = true)                                       \
    X(glDeleteVertexArrays, .drops = VERTEX_ARRAY, .has_names = true)                              \
    X(glDispatchCompute, GL)                                                                       \
    X(glDrawArrays, GL)                                                                            \
    X(glDrawBuffers, GL)                                                                           \
    X(glEGLImageTargetTexture2DOES, GL)                                                            \
    X(glEnableVertexAttribArray, GL)                                                               \
    X(glFenceSync, GL, MAKES(FENCE, 0))                                                            \
    X(glFinish, GL)                                                                                \
    X(glFlush, GL)                                                                                 \
    X(glFramebufferTexture2D, GL)                                                                  \
    X(glFramebufferTextureLayer, GL)                                                               \
    X(glGenBuffers, GL, .makes = BUFFER, .has_names = true)                                        \
    X(glGenFramebuffers, GL, .makes = FRAMEBUFFER, .has_names = true)                              \
    X(glGenSamplers, GL, .makes = SAMPLER, .has_names = true)                                      \
    X(glGenTextures, GL, .makes = TEXTURE, .has_names = true)                                      \
    X(glGenVertexArrays, GL, .makes = VERTEX_ARRAY, .has_names = true)                             \
    X(glGetError, .can_fail = false)                                                               \
    X(glGetProgramBinary, GL)                                                                      \
    X(glGetProgramiv, GL)                                                                          \
    X(glLinkProgram, GL)                                                                           \
    X(glMapBufferRange, GL)                                                                        \
    X(glProgramBinary, GL)                                                                         \
    X(glReadPixels, GL)                                                                            \
    X(glSamplerParameteri, GL)                                                                     \
    X(glShaderSource, GL)                                                                          \
    X(glTexParameteri, GL)                                                                         \
    X(glTexStorage2D, GL)                                                                          \
    X(glTexStorage3D, GL)                                                                          \
    X(glTexSubImage3D, GL)                                                                         \
    X(glUniform1i, GL)                                                                             \
    X(glUniformMatrix4fv, GL)                                                                      \
    X(glUnmapBuffer, GL, .acts_anyway = true)                                                      \
    X(glUseProgram, GL)                                                                            \
    X(glVertexAttribPointer, GL)                                                                   \
    X(clBuildProgram, CL)                                                                          \
    X(clCreateBuffer, CL_WITH_CODE(5), MAKES(BUFFER, 0))                                           \
    X(clCreateCommandQueue, CL_WITH_CODE(4), MAKES(QUEUE, 0))                                      \
    X(clCreateContext, CL_WITH_CODE(6), MAKES(CONTEXT, 0))                                         \
    X(clCreateImage2D, CL_WITH_CODE(8), MAKES(BUFFER, 0))                                          \
    X(clCreateKernel, CL_WITH_CODE(3), MAKES(KERNEL, 0))                                           \
    X(clCreateKernelsInProgram, CL)                                                                \
    X(clCreateProgramWithBinary, CL_WITH_CODE(7), MAKES(PROGRAM, 0))                               \
    X(clCreateProgramWithSource, CL_WITH_CODE(5), MAKES(PROGRAM, 0))                               \
    X(clEnqueueCopyBuffer, CL, MAKES(EVENT, 9))                                                    \
    X(clEnqueueCopyBufferRect, CL, MAKES(EVENT, 13))                                               \
    X(clEnqueueMapBuffer, CL_WITH_CODE(10), MAKES(EVENT, 9))                                       \
    X(clEnqueueMapImage, CL_WITH_CODE(12), MAKES(EVENT, 11))                                       \
    X(clEnqueueMarker, CL, MAKES(EVENT, 2))                                                        \
    X(clEnqueueNDRangeKernel, CL, MAKES(EVENT, 9))                                                 \
    X(clEnqueueReadBuffer, CL, MAKES(EVENT, 9))                                                    \
    X(clEnqueueUnmapMemObject, CL, MAKES(EVENT, 6))                                                \
    X(clEnqueueWriteBuffer, CL, MAKES(EVENT, 9))                                                   \
    X(clFinish, CL, .acts_anyway = true)                                                           \
    X(clFlush, CL)                                                                                 \
    X(clGetCommandQueueInfo, CL)                                                                   \
    X(clGetDeviceIDs, CL)                                                                          \
    X(clGetDeviceInfo, CL)                                                                         \
    X(clGetEventInfo, CL)                                                                          \
    X(clGetExtensionFunctionAddress, .can_fail = false)                                            \
    X(clGetKernelWorkGroupInfo, CL)                                                                \
    X(clGetMemObjectInfo, CL)                                                                      \
    X(clGetPlatformIDs, CL)                                                                        \
    X(clGetProgramBuildInfo, CL)                                                                   \
    X(clGetProgramInfo, CL)                                                                        \
    X(clImportMemoryARM, CL_WITH_CODE(6), MAKES(BUFFER, 0))                                        \
    X(clReleaseCommandQueue, DROPS(QUEUE, 1))                                                      \
    X(clReleaseContext, DROPS(CONTEXT, 1))                                                         \
    X(clReleaseEvent, DROPS(EVENT, 1))                                                             \
    X(clReleaseKernel, DROPS(KERNEL, 1))                                                           \
    X(clReleaseMemObject, DROPS(BUFFER, 1))                                                        \
    X(clReleaseProgram, DROPS(PROGRAM, 1))                                                         \
    X(clRetainCommandQueue, CL, .retains = QUEUE)                                                  \
    X(clRetainContext, CL, .retains = CONTEXT)                                                     \
    X(clRetainProgram, CL, .retains = PROGRAM)                                                     \
    X(clSetKernelArg, CL)                                                                          \
    X(clWaitForEvents, CL, .acts_anyway = true)                                                    \
    X(vkAllocateCommandBuffers, VK)                                                                \
    X(vkAllocateDescriptorSets, VK)                                                                \
    X(vkAllocateMemory, VK, MAKES(MEMORY, 4))                                                      \
    X(vkBeginCommandBuffer, VK)                                                                    \
    X(vkBindBufferMemory, VK)                                                                      \
    X(vkCreateBuffer, VK, MAKES(BUFFER, 4))                                                        \
    X(vkCreateCommandPool, VK, MAKES(COMMAND_POOL, 4))                                             \
    X(vkCreateComputePipelines, VK, MAKES(PROGRAM, 6))                                             \
    X(vkCreateDescriptorPool, VK, MAKES(DESCRIPTOR_POOL, 4))                                       \
    X(vkCreateDescriptorSetLayout, VK, MAKES(SET_LAYOUT, 4))                                       \
    X(vkCreateDevice, VK, MAKES(CONTEXT, 4))                                                       \
    X(vkCreateFence, VK, MAKES(FENCE, 4))                                                          \
    X(vkCreateInstance, VK, MAKES(INSTANCE, 3))                                                    \
    X(vkCreatePipelineCache, VK, MAKES(PIPELINE_CACHE, 4))                                         \
    X(vkCreatePipelineLayout, VK, MAKES(PIPELINE_LAYOUT, 4))                                       \
    X(vkCreateShaderModule, VK, MAKES(SHADER, 4))                                                  \
    X(vkDestroyBuffer, DROPS(BUFFER, 2))                                                           \
    X(vkDestroyCommandPool, DROPS(COMMAND_POOL, 2))                                                \
    X(vkDestroyDescriptorPool, DROPS(DESCRIPTOR_POOL, 2))                                          \
    X(vkDestroyDescriptorSetLayout, DROPS(SET_LAYOUT, 2))                                          \
    X(vkDestroyDevice, DROPS(CONTEXT, 1))                                                          \
    X(vkDestroyFence, DROPS(FENCE, 2))                                                             \
    X(vkDestroyInstance, DROPS(INSTANCE, 1))                                                       \
    X(vkDestroyPipeline, DROPS(PROGRAM, 2))                                                        \
    X(vkDestroyPipelineCache, DROPS(PIPELINE_CACHE, 2))                                            \
    X(vkDestroyPipelineLayout, DROPS(PIPELINE_LAYOUT, 2))                                          \
    X(vkDestroyShaderModule, DROPS(SHADER, 2))                                                     \
    X(vkEndCommandBuffer, VK)                                                                      \
    X(vkEnumerateDeviceExtensionProperties, VK)                                                    \
    X(vkEnumerateInstanceExtensionProperties, VK)                                                  \
    X(vkEnumeratePhysicalDevices, VK)                                                              \
    X(vkFlushMappedMemoryRanges, VK)                                                               \
    X(vkFreeMemory, DROPS(MEMORY, 2))                                                              \
    X(vkGetDeviceProcAddr, .can_fail = false)                                                      \
    X(vkGetFenceStatus, VK)                                                                        \
    X(vkGetMemoryFdPropertiesKHR, VK)                                                              \
    X(vkGetPipelineCacheData, VK)                                                                  \
    X(vkInvalidateMappedMemoryRanges, VK)                                                          \
    X(vkMapMemory, VK)                                                                             \
    X(vkQueueSubmit, VK)                                                                           \
    X(vkQueueWaitIdle, VK, .acts_anyway = true)                                                    \
    X(vkResetFences, VK)                                                                           \
    X(vkWaitForFences, VK, .acts_anyway = true)

#define AS_NUMBER(name, ...) CALL_##name,
enum {
    EACH_CALL(AS_NUMBER)
};

static word intercept(int number, const word *arguments, const void *site);

#define AS_FUNCTION(name, ...)                                                                     \
    static word in_place_of_##name(PARAMETERS) {                                                   \
        return intercept(CALL_##name, (word[]){0, a, b, c, d, e, f, g, h, i, j, k, l, m},          \
                         __builtin_return_address(0));                                             \
    }
EACH_CALL(AS_FUNCTION)

#define AS_ROW(name, ...) {#name, in_place_of_##name, NULL, {__VA_ARGS__}},
static struct call {
    const char *name;
    any_function *substitute;
    any_function *real;
    behaviour does;
} calls[] = {EACH_CALL(AS_ROW)};

static GLenum pending_gl_error;
static int left_to_contexts;

int take_objects_left_to_contexts(void) {
    int count = left_to_contexts;
    left_to_contexts = 0;
    return count;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static any_function *substitute_for(const char *name, any_function *real) {
    for (int i = 0; real && i < OC_COUNT(calls); i++)
        if (!strcmp(calls[i].name, name) && real != calls[i].substitute) {
            calls[i].real = real;
            return calls[i].substitute;
        }
    return real;
}

// These take or give a GLuint, whose word may have anything in its upper half.
static word handle_in(int number, word value) {
    bool is_name = number == CALL_glCreateProgram || number == CALL_glCreateShader ||
                   number == CALL_glDeleteProgram || number == CALL_glDeleteShader;
    return is_name ? (GLuint)value : value;
}

// The ledger is a set. Further references to an object of OpenCL's are noted at the addresses
// within it.
static word unused_reference(resource kind, word object) {
    while (is_held(kind, object))
        object++;
    return object;
}

static void keep_count(int number, const word *arguments, word result) {
    const behaviour *does = &calls[number].does;
    word given = arguments[does->handle_at];
    if (does->has_names) {
        for (int i = 0; i < (GLsizei)arguments[1]; i++)
            (does->makes ? note_taken : note_returned)(does->makes ? does->makes : does->drops,
                                                       ((const GLuint *)arguments[2])[i]);
    } else if (does->retains) {
        note_taken(does->retains, unused_reference(does->retains, arguments[1]));
    } else if (does->makes && does->handle_at == 0) {
        note_taken(does->makes, handle_in(number, result));
    } else if (does->makes && given && (does->code_at || (int)result == 0)) {
        note_taken(does->makes, *(const word *)given);
    }
}

static word intercept(int number, const word *arguments, const void *site) {
    const struct call *call = &calls[number];
    const behaviour *does = &call->does;
    bool fails = does->can_fail && is_refused(DRIVER_CALLS, call->name, site);
    word result = 0;
    // Beforehand, since another thread may get the same handle at once.
    if (number == CALL_clReleaseProgram)
        note_returned(PROGRAM, unused_reference(PROGRAM, arguments[1]) - 1);
    else if (does->drops && does->handle_at)
        note_returned(does->drops, handle_in(number, arguments[does->handle_at]));
    if (!fails || does->acts_anyway) {
        result = call->real(arguments[1], arguments[2], arguments[3], arguments[4], arguments[5],
                            arguments[6], arguments[7], arguments[8], arguments[9], arguments[10],
                            arguments[11], arguments[12], arguments[13]);
        keep_count(number, arguments, result);
    }
    if (fails) {
        if (does->sets_gl_error)
            pending_gl_error = GL_OUT_OF_MEMORY;
        if (does->code_at)
            *(cl_int *)arguments[does->code_at] = CL_OUT_OF_HOST_MEMORY;
        // Vulkan leaves the outputs of a call that fails undefined.
        if (does->makes && does->handle_at && does->failure == VK_ERROR_OUT_OF_HOST_MEMORY)
            *(word *)arguments[does->handle_at] = 0xbad;
        return does->failure;
    }
    if (number == CALL_vkGetDeviceProcAddr)
        return (word)substitute_for((const char *)arguments[2], (any_function *)result);
    if (number == CALL_eglGetProcAddress || number == CALL_clGetExtensionFunctionAddress)
        return (word)substitute_for((const char *)arguments[1], (any_function *)result);
    // A context has one error flag, which the first error sets.
    if (number == CALL_glGetError && pending_gl_error)
        result = pending_gl_error;
    if (number == CALL_glGetError || number == CALL_eglDestroyContext)
        pending_gl_error = GL_NO_ERROR;
    for (resource kind = BUFFER; number == CALL_eglDestroyContext && kind <= FENCE; kind++)
        left_to_contexts += forget_all(kind);
    return result;
}
// NOLINTEND(performance-no-int-to-ptr)

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(oc_library_bind) __real_oc_library_bind, __wrap_oc_library_bind;

oc_status __wrap_oc_library_bind(void *table, const char *const *names,
                                 void *(*find)(void *source, const char *name), void *source,
                                 oc_error *error) {
    oc_status status = __real_oc_library_bind(table, names, find, source, error);
    any_function **entries = table;
    for (int i = 0; status == OC_OK && names[i]; i++)
        entries[i] = substitute_for(names[i], entries[i]);
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
