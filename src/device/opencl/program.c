// Building programs from OpenCL C.
#include "base/numbers.h"
#include "device/opencl/opencl.h"

#include <stdlib.h>

oc_status oc_opencl_create_kernel(const oc_program *base, cl_kernel *kernel, oc_error *error) {
    const opencl_device *device = (opencl_device *)base->device;
    cl_int code;
    *kernel = device->api.clCreateKernel(((const opencl_program *)base)->handle, "run", &code);
    return oc_opencl_check(code, "clCreateKernel", error);
}

static void append_build_log(const opencl_program *program, oc_error *error) {
    const opencl_device *device = (opencl_device *)program->base.device;
    size_t bytes = 0;
    if (device->api.clGetProgramBuildInfo(program->handle, device->id, CL_PROGRAM_BUILD_LOG, 0,
                                          NULL, &bytes) != CL_SUCCESS)
        return;
    char *log = calloc(bytes + 1, 1);
    if (log && device->api.clGetProgramBuildInfo(program->handle, device->id, CL_PROGRAM_BUILD_LOG,
                                                 bytes, log, NULL) == CL_SUCCESS)
        oc_fail(error, error->status, "%s; the driver's log:\n%s", error->message, log);
    free(log);
}

static oc_status compile(opencl_program *program, oc_error *error) {
    const opencl_device *device = (opencl_device *)program->base.device;
    oc_shader *shader = &program->base.shader;
    cl_int code;
    program->handle = device->api.clCreateProgramWithSource(device->context, 1, &shader->code,
                                                            &shader->code_bytes, &code);
    if (code != CL_SUCCESS)
        return oc_opencl_check(code, "clCreateProgramWithSource", error);
    oc_status status = CL_CALL(&device->api, error, clBuildProgram, program->handle, 1, &device->id,
                               "", NULL, NULL);
    if (status != OC_OK)
        append_build_log(program, error);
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

static bool load_binary(opencl_program *program) {
    const opencl_device *device = (opencl_device *)program->base.device;
    const unsigned char *data = program->base.binary.data;
    if (!data)
        return false;
    cl_int code;
    program->handle = device->api.clCreateProgramWithBinary(
        device->context, 1, &device->id, &program->base.binary.bytes, &data, NULL, &code);
    if (code == CL_SUCCESS &&
        device->api.clBuildProgram(program->handle, 1, &device->id, "", NULL, NULL) == CL_SUCCESS &&
        ask_thread_limit(&program->base, NULL) == OC_OK)
        return true;
    oc_opencl_destroy_program(&program->base);
    program->handle = NULL;
    return false;
}

oc_blob oc_opencl_save_program(oc_scope *scope, oc_program *base) {
    const opencl_api *api = &((opencl_device *)base->device)->api;
    cl_program handle = ((opencl_program *)base)->handle;
    size_t bytes = 0;
    if (api->clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) !=
        CL_SUCCESS)
        return (oc_blob){0};
    void *data = oc_allocate(scope, bytes, 1);
    if (api->clGetProgramInfo(handle, CL_PROGRAM_BINARIES, sizeof data, &data, NULL) != CL_SUCCESS)
        return (oc_blob){0};
    return (oc_blob){data, bytes};
}

static void build_program(void *programs, size_t index) {
    oc_program *program = ((oc_program **)programs)[index];
    program->is_from_binary = load_binary((opencl_program *)program);
    if (program->is_from_binary)
        return;
    oc_error why;
    if (compile((opencl_program *)program, &why) != OC_OK ||
        ask_thread_limit(program, &why) != OC_OK)
        oc_program_fail(program, why.status, "%s", why.message);
}

void oc_opencl_build_programs(oc_device *device, oc_program *const *programs, int count) {
    pthreadpool_parallelize_1d(device->threads, build_program, (void *)programs, count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
}

void oc_opencl_destroy_program(oc_program *base) {
    cl_program handle = ((opencl_program *)base)->handle;
    if (handle)
        ((opencl_device *)base->device)->api.clReleaseProgram(handle);
}
