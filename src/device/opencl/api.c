#include "device/opencl/api.h"

#include <dlfcn.h>

// Android does not search this folder, and its vendors do not all add a libOpenCL.so.
#if __SIZEOF_POINTER__ == 8
#define ANDROID_MALI "/vendor/lib64/egl/libGLES_mali.so"
#else
#define ANDROID_MALI "/vendor/lib/egl/libGLES_mali.so"
#endif

static const oc_library opencl_library = {
    .title = "OpenCL",
    .setting = "OCELLUS_OPENCL_LIBRARY",
    .names = (const char *const[]){"libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so",
                                   "libMali.so", "libGLES_mali.so", "libPVROCL.so.1",
                                   "libPVROCL.so", ANDROID_MALI, NULL},
    .entry_point = "clGetPlatformIDs",
    .advice = "install the GPU's OpenCL driver and a loader (ocl-icd-libopencl1 on Debian)",
};

oc_status oc_opencl_load(opencl_api *api, oc_error *error) {
    static const char *const names[] = {OPENCL_ENTRY_POINTS(OC_ENTRY_POINT_NAME) NULL};
    void *library = oc_library_open(&opencl_library, error);
    return library ? oc_library_bind(api, names, dlsym, library, error) : OC_NO_DEVICE;
}

static const char *code_name(cl_int code) {
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code;
    switch (code) {
        NAME(CL_DEVICE_NOT_FOUND)
        NAME(CL_DEVICE_NOT_AVAILABLE)
        NAME(CL_COMPILER_NOT_AVAILABLE)
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        NAME(CL_OUT_OF_RESOURCES)
        NAME(CL_OUT_OF_HOST_MEMORY)
        NAME(CL_BUILD_PROGRAM_FAILURE)
        NAME(CL_MAP_FAILURE)
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        NAME(CL_INVALID_VALUE)
        NAME(CL_INVALID_PLATFORM)
        NAME(CL_INVALID_DEVICE)
        NAME(CL_INVALID_CONTEXT)
        NAME(CL_INVALID_COMMAND_QUEUE)
        NAME(CL_INVALID_MEM_OBJECT)
        NAME(CL_INVALID_BINARY)
        NAME(CL_INVALID_BUILD_OPTIONS)
        NAME(CL_INVALID_PROGRAM)
        NAME(CL_INVALID_PROGRAM_EXECUTABLE)
        NAME(CL_INVALID_KERNEL_NAME)
        NAME(CL_INVALID_KERNEL_DEFINITION)
        NAME(CL_INVALID_KERNEL)
        NAME(CL_INVALID_ARG_INDEX)
        NAME(CL_INVALID_ARG_VALUE)
        NAME(CL_INVALID_ARG_SIZE)
        NAME(CL_INVALID_KERNEL_ARGS)
        NAME(CL_INVALID_WORK_GROUP_SIZE)
        NAME(CL_INVALID_WORK_ITEM_SIZE)
        NAME(CL_INVALID_EVENT)
        NAME(CL_INVALID_OPERATION)
        NAME(CL_INVALID_BUFFER_SIZE)
        NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    default:
        return "an error of the driver's own";
    }
#undef NAME
}

oc_status oc_opencl_check(cl_int code, const char *call, oc_error *error) {
    if (code == CL_SUCCESS)
        return OC_OK;
    // CL_OUT_OF_RESOURCES is not among these: drivers give it for faults and large groups too.
    bool no_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return oc_fail(error, no_memory ? OC_OUT_OF_MEMORY : OC_DEVICE_FAILED, "%s failed with %s (%d)",
                   call, code_name(code), code);
}
