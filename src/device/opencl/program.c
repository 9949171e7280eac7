// Building programs from OpenCL C.
#include "base/numbers.h"
#include "device/opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

oc_status oc_opencl_create_kernel(const oc_program *base, cl_kernel *kernel, oc_error *error) {
    const opencl_device *device = (opencl_device *)base->device;
    cl_int code;
    const opencl_program *program = (const opencl_program *)base;
    char name[32];
    snprintf(name, sizeof name, "run%.0d", (int)program->batch.number);
    *kernel = device->api.clCreateKernel(program->handle, name, &code);
    return oc_opencl_check(code, "clCreateKernel", error);
}

// From malloc; null if the driver gives none.
static char *read_build_log(const opencl_device *device, cl_program handle) {
    size_t bytes = 0;
    if (device->api.clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL,
                                          &bytes) != CL_SUCCESS)
        return NULL;
    char *log = calloc(bytes + 1, 1);
    if (log && device->api.clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, bytes,
                                                 log, NULL) != CL_SUCCESS)
        log[0] = '\0';
    return log;
}

oc_status oc_opencl_compile(const opencl_device *device, const char *text, cl_program *handle,
                            oc_error *error) {
    cl_int code;
    *handle = device->api.clCreateProgramWithSource(device->context, 1, &text,
                                                    &(size_t){strlen(text)}, &code);
    if (code != CL_SUCCESS)
        return oc_opencl_check(code, "clCreateProgramWithSource", error);
    oc_status status = CL_CALL(&device->api, error, clBuildProgram, *handle, 1, &device->id, "-w",
                               NULL, NULL); // drivers print their warnings
    char *log = status != OC_OK && error ? read_build_log(device, *handle) : NULL;
    if (log)
        oc_fail(error, status, "%s; the driver's log:\n%s", error->message, log);
    free(log);
    return status;
}

// A kernel that needs many registers may have a lower limit than its device.
static oc_status ask_thread_limit(oc_program *program, oc_error *error) {
    const opencl_device *device = (opencl_device *)program->device;
    cl_kernel kernel;
    oc_status status = oc_opencl_create_kernel(program, &kernel, error);
    if (status != OC_OK)
        return status;
    size_t limit = 0;
    status = CL_CALL(&device->api, error, clGetKernelWorkGroupInfo, kernel, device->id,
                     CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    device->api.clReleaseKernel(kernel);
    program->thread_limit = (int)oc_min((int64_t)limit, device->base.info.limits.group_threads);
    return status;
}

cl_program oc_opencl_load_binary(const opencl_device *device, oc_blob binary) {
    const unsigned char *data = binary.data;
    cl_int code;
    cl_program handle =
        data ? device->api.clCreateProgramWithBinary(device->context, 1, &device->id, &binary.bytes,
                                                     &data, NULL, &code)
             : NULL;
    if (!handle || device->api.clBuildProgram(handle, 1, &device->id, "", NULL, NULL) == CL_SUCCESS)
        return handle;
    device->api.clReleaseProgram(handle);
    return NULL;
}

// A program has an entry for each device of its context, and the caller's may have several.
oc_blob oc_opencl_binary_of(oc_scope *scope, const opencl_program *program) {
    const opencl_device *device = (opencl_device *)program->base.device;
    __typeof__(clGetProgramInfo) *ask = device->api.clGetProgramInfo;
    cl_program handle = program->handle;
    cl_uint count = 0;
    ask(handle, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);
    cl_device_id *ids = OC_NEW(scope, cl_device_id, count);
    size_t *sizes = OC_NEW(scope, size_t, count);
    void **binaries = OC_NEW(scope, void *, count);
    if (ask(handle, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id), ids, NULL) != CL_SUCCESS ||
        ask(handle, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL) != CL_SUCCESS)
        return (oc_blob){0};
    oc_blob own = {0};
    for (cl_uint i = 0; i < count; i++) {
        binaries[i] = oc_allocate(scope, sizes[i], 1);
        if (ids[i] == device->id)
            own = (oc_blob){binaries[i], sizes[i]};
    }
    return ask(handle, CL_PROGRAM_BINARIES, count * sizeof *binaries, binaries, NULL) == CL_SUCCESS
               ? own
               : (oc_blob){0};
}

oc_blob oc_opencl_save_program(oc_scope *scope, oc_program *base) {
    opencl_program *program = (opencl_program *)base;
    return program->batch.number ? oc_opencl_save_member(scope, program)
                                 : oc_opencl_binary_of(scope, program);
}

static void build_program(void *programs, size_t index) {
    oc_program *program = ((oc_program **)programs)[index];
    opencl_program *own = (opencl_program *)program;
    const opencl_device *device = (opencl_device *)program->device;
    if (!own->handle && program->binary.bytes > sizeof own->batch) {
        own->handle = oc_opencl_load_binary(device, program->binary);
        program->is_from_binary = true;
    }
    if (own->handle && ask_thread_limit(program, NULL) == OC_OK)
        return;
    oc_opencl_destroy_program(program);
    *own = (opencl_program){.base = *program};
    program->is_from_binary = false;
    oc_error why;
    if (oc_opencl_compile(device, program->shader.code, &own->handle, &why) != OC_OK ||
        ask_thread_limit(program, &why) != OC_OK)
        oc_program_fail(program, why.status, "%s", why.message);
}

void oc_opencl_build_programs(oc_device *device, oc_program *const *programs, int count) {
    if (((opencl_device *)device)->builds_in_batches)
        oc_opencl_build_batches((opencl_device *)device, programs, count);
    pthreadpool_parallelize_1d(device->threads, build_program, (void *)programs, count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
}

// Notes what the kernel needs, if that is more than those before it do, and releases it. The first
// failure stays in `code`.
static void measure_kernel(const opencl_device *device, cl_kernel kernel, oc_source_build *build,
                           cl_int *code) {
    size_t group[3] = {0};
    size_t limit = 0;
    cl_ulong shared_bytes = 0;
#define ASK(name, answer)                                                                          \
    if (*code == CL_SUCCESS)                                                                       \
    *code = device->api.clGetKernelWorkGroupInfo(kernel, device->id, name, sizeof(answer),         \
                                                 &(answer), NULL)
    ASK(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, group);
    ASK(CL_KERNEL_WORK_GROUP_SIZE, limit);
    ASK(CL_KERNEL_LOCAL_MEM_SIZE, shared_bytes);
#undef ASK
    device->api.clReleaseKernel(kernel);
    build->shared_bytes = oc_max(build->shared_bytes, (int64_t)shared_bytes);
    if (group[0] * group[1] * group[2] <=
        (size_t)(build->group[0] * build->group[1] * build->group[2]))
        return;
    build->thread_limit = (int64_t)limit;
    for (int axis = 0; axis < 3; axis++)
        build->group[axis] = (int64_t)group[axis];
}

static void destroy_tried_program(void *program) {
    oc_opencl_destroy_program(program);
}

oc_source_build oc_opencl_try_source(oc_scope *scope, oc_device *base, oc_source_kind kind,
                                     const char *text) {
    (void)kind;
    const opencl_device *device = (opencl_device *)base;
    const opencl_api *api = &device->api;
    opencl_program *program = OC_NEW(scope, opencl_program, 1);
    program->base.device = base;
    oc_defer(scope, destroy_tried_program, program);
    oc_status status = oc_opencl_compile(device, text, &program->handle, scope->error);
    oc_check(scope, program->handle && status != OC_OUT_OF_MEMORY ? OC_OK : status);
    char *log = read_build_log(device, program->handle);
    if (log)
        oc_defer(scope, free, log);
    oc_source_build build = {.is_built = status == OC_OK,
                             .log = log ? log : "",
                             .extensions =
                                 oc_opencl_property(scope, api, device->id, CL_DEVICE_EXTENSIONS)};
    const size_t *axis_limits =
        oc_opencl_property(scope, api, device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    for (int axis = 0; axis < 3; axis++)
        build.axis_limits[axis] = (int64_t)axis_limits[axis];
    cl_uint count = 0;
    if (build.is_built)
        oc_check(scope, CL_CALL(api, scope->error, clCreateKernelsInProgram, program->handle, 0,
                                NULL, &count));
    cl_kernel *kernels = OC_NEW(scope, cl_kernel, count);
    if (count)
        oc_check(scope, CL_CALL(api, scope->error, clCreateKernelsInProgram, program->handle, count,
                                kernels, NULL));
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++)
        measure_kernel(device, kernels[i], &build, &code);
    oc_check(scope, oc_opencl_check(code, "clGetKernelWorkGroupInfo", scope->error));
    return build;
}

void oc_opencl_destroy_program(oc_program *base) {
    cl_program handle = ((opencl_program *)base)->handle;
    if (handle)
        ((opencl_device *)base->device)->api.clReleaseProgram(handle);
}
