// The entry points that the back end uses, all of them in OpenCL 1.1.
#pragma once

#include "device/library.h"

#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define OPENCL_ENTRY_POINTS(X)                                                                     \
    X(clBuildProgram)                                                                              \
    X(clCreateBuffer)                                                                              \
    X(clCreateCommandQueue)                                                                        \
    X(clCreateContext)                                                                             \
    X(clCreateImage2D)                                                                             \
    X(clCreateKernel)                                                                              \
    X(clCreateKernelsInProgram)                                                                    \
    X(clCreateProgramWithBinary)                                                                   \
    X(clCreateProgramWithSource)                                                                   \
    X(clEnqueueCopyBuffer)                                                                         \
    X(clEnqueueCopyBufferRect)                                                                     \
    X(clEnqueueMapBuffer)                                                                          \
    X(clEnqueueMapImage)                                                                           \
    X(clEnqueueMarker)                                                                             \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueUnmapMemObject)                                                                     \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clFinish)                                                                                    \
    X(clFlush)                                                                                     \
    X(clGetCommandQueueInfo)                                                                       \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)                                                                             \
    X(clGetEventInfo)                                                                              \
    X(clGetExtensionFunctionAddress)                                                               \
    X(clGetKernelWorkGroupInfo)                                                                    \
    X(clGetMemObjectInfo)                                                                          \
    X(clGetPlatformIDs)                                                                            \
    X(clGetProgramBuildInfo)                                                                       \
    X(clGetProgramInfo)                                                                            \
    X(clReleaseCommandQueue)                                                                       \
    X(clReleaseContext)                                                                            \
    X(clReleaseEvent)                                                                              \
    X(clReleaseKernel)                                                                             \
    X(clReleaseMemObject)                                                                          \
    X(clReleaseProgram)                                                                            \
    X(clRetainCommandQueue)                                                                        \
    X(clRetainContext)                                                                             \
    X(clRetainProgram)                                                                             \
    X(clSetKernelArg)                                                                              \
    X(clWaitForEvents)

typedef struct opencl_api {
    OPENCL_ENTRY_POINTS(OC_ENTRY_POINT_FIELD)
} opencl_api;

oc_status oc_opencl_load(opencl_api *api, oc_error *error);

// Turns what the driver returned for `call` into a status.
oc_status oc_opencl_check(cl_int code, const char *call, oc_error *error);
// For the entry points that return their code.
#define CL_CALL(api, error, name, ...) oc_opencl_check((api)->name(__VA_ARGS__), #name, error)
