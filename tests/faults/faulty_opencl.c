#include "faulty_gpu.h"

#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

typedef struct held_launch {
    cl_kernel kernel;
    size_t all_threads;
    size_t group_threads;
} held_launch;

static const char arm_dots[] = "cl_arm_integer_dot_product_int8";
static const char of_nvidia[] = "cl_nv_compiler_options";
static bool has_failed_unseen;
static held_launch held;

static cl_int answer(const void *data, size_t bytes, void *value, size_t *written) {
    if (value)
        memcpy(value, data, bytes);
    if (written)
        *written = bytes;
    return CL_SUCCESS;
}

EXPORTED cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value,
                                size_t *written) {
    const char *alias = getenv("FAULTY_GPU_NAME");
    if (alias && name == CL_DEVICE_NAME)
        return answer(alias, strlen(alias) + 1, value, written);
    if (name == CL_DEVICE_EXTENSIONS && is_fault("arm_dots"))
        return answer(arm_dots, sizeof arm_dots, value, written);
    if (name == CL_DEVICE_EXTENSIONS && is_fault("serial_compiler"))
        return answer(of_nvidia, sizeof of_nvidia, value, written);
    if (alias && name == CL_DEVICE_TYPE)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), value,
                      written);
    if (alias && name == CL_DEVICE_MAX_COMPUTE_UNITS) // so that no test depends on the machine
        return answer(&(cl_uint){64}, sizeof(cl_uint), value, written);
    return REAL(clGetDeviceInfo)(device, name, room, value, written);
}

EXPORTED cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                                    const cl_device_id *devices,
                                    void (*notify)(const char *, const void *, size_t, void *),
                                    void *context, cl_int *code) {
    is_lost = false;
    return REAL(clCreateContext)(properties, count, devices, notify, context, code);
}

EXPORTED cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                               cl_int *code) {
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return is_fault("allocation") ? NULL : REAL(clCreateBuffer)(context, flags, bytes, host, code);
}

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                              const size_t *lengths, cl_int *code) {
    (void)count, (void)lengths;
    note("compile");
    traits found = read_traits(texts[0]);
    char *text = build_fails(found) ? strdup("#error the compiler gives up") : miscompile(texts[0]);
    cl_program program =
        REAL(clCreateProgramWithSource)(context, 1, (const char **)&text, NULL, code);
    free(text);
    *traits_of((uintptr_t)program) = found;
    return program;
}

EXPORTED cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value,
                                 size_t *written) {
    size_t bytes = 0;
    REAL(clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    if (name == CL_PROGRAM_BINARY_SIZES)
        return answer(&(size_t){bytes + sizeof(traits)}, sizeof bytes, value, written);
    if (name == CL_PROGRAM_BINARIES)
        memcpy(*(char **)value + bytes, traits_of((uintptr_t)program), sizeof(traits));
    return REAL(clGetProgramInfo)(program, name, room, value, written);
}

EXPORTED cl_program clCreateProgramWithBinary(cl_context context, cl_uint count,
                                              const cl_device_id *devices, const size_t *lengths,
                                              const unsigned char **binaries, cl_int *statuses,
                                              cl_int *code) {
    *code = CL_INVALID_BINARY;
    if (is_fault("refused_binary"))
        return NULL;
    size_t bytes = lengths[0] - sizeof(traits);
    cl_program program =
        REAL(clCreateProgramWithBinary)(context, count, devices, &bytes, binaries, statuses, code);
    memcpy(traits_of((uintptr_t)program), binaries[0] + bytes, sizeof(traits));
    traits_of((uintptr_t)program)->is_loaded = true;
    return program;
}

EXPORTED cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info name, size_t room, void *value,
                                         size_t *written) {
    if (name == CL_KERNEL_WORK_GROUP_SIZE && is_fault("kernel_limit"))
        return answer(&(size_t){64}, sizeof(size_t), value, written);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, written);
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                       const size_t *offset, const size_t *all_threads,
                                       const size_t *group_threads, cl_uint wait_count,
                                       const cl_event *waits, cl_event *event) {
    cl_program program;
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), (void *)&program, NULL);
    traits found = *traits_of((uintptr_t)program);
    found.threads = (int)*group_threads;
    launch_outcome outcome = launch(found);
    if (outcome == LAUNCH_IS_REFUSED && !is_fault("event_error"))
        return CL_INVALID_WORK_GROUP_SIZE;
    has_failed_unseen |= outcome == LAUNCH_IS_REFUSED;
    if (outcome != LAUNCH_RUNS)
        return event ? REAL(clEnqueueMarker)(queue, event) : CL_SUCCESS;
    // The first launch of a job ends last, so those after it read stale data.
    if (is_fault("stale_data") && !event && !held.kernel) {
        held = (held_launch){kernel, *all_threads, *group_threads};
        return CL_SUCCESS;
    }
    cl_int code = REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, all_threads,
                                               group_threads, wait_count, waits, event);
    if (event && held.kernel) {
        REAL(clEnqueueNDRangeKernel)
        (queue, held.kernel, 1, NULL, &held.all_threads, &held.group_threads, 0, NULL, NULL);
        held.kernel = NULL;
    }
    return code;
}

EXPORTED cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value,
                               size_t *written) {
    if (!has_failed_unseen)
        return REAL(clGetEventInfo)(event, name, room, value, written);
    has_failed_unseen = false;
    return answer(&(cl_int){CL_OUT_OF_RESOURCES}, sizeof(cl_int), value, written);
}

EXPORTED cl_int clFinish(cl_command_queue queue) {
    cl_int code = REAL(clFinish)(queue);
    return is_lost ? CL_OUT_OF_RESOURCES : code;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
