// Importing a dma-buf through Arm's extension. It bars its buffers from the API's copying commands,
// so a kernel copies their rows.
#include "base/numbers.h"
#include "device/opencl/opencl.h"

enum {
    THREAD_BYTES = 16,
    ROW_THREADS = 64, // a row has a multiple of so many, so that the driver finds a good work-group
};

// `rows` holds the offset and the stride of `to`, and then those of `from`.
static const char row_copy[] =
    "__kernel void run(__global uchar *to, __global const uchar *from, uint4 rows, uint bytes) {\n"
    "  uint x = get_global_id(0) * 16, y = get_global_id(1);\n"
    "  to += rows.s0 + y * rows.s1;\n"
    "  from += rows.s2 + y * rows.s3;\n"
    "  if (x + 16 <= bytes) vstore16(vload16(0, from + x), 0, to + x);\n"
    "  else for (; x < bytes; x++) to[x] = from[x];\n"
    "}\n";

oc_status oc_opencl_prepare_foreign(const oc_port *port, oc_error *error) {
    opencl_device *device = (opencl_device *)port->memory->device;
    if (port->resource.offset + port->resource.bytes > INT32_MAX || port->bytes > INT32_MAX)
        return oc_fail(error, OC_UNSUPPORTED, "OpenCL reaches only 2 GiB into a foreign buffer");
    if (device->row_copier)
        return OC_OK;
    opencl_program program = {.base.device = &device->base};
    oc_status status = oc_opencl_compile(device, row_copy, &program.handle, error);
    if (status == OC_OK)
        status = oc_opencl_create_kernel(&program.base, &device->row_copier, error);
    oc_opencl_destroy_program(&program.base); // the kernel holds on to it
    return status;
}

oc_status oc_opencl_copy_foreign(const oc_port *port, cl_mem from, cl_mem to, const oc_strip *strip,
                                 oc_error *error) {
    const opencl_device *device = (opencl_device *)port->memory->device;
    oc_row_copy first = oc_row_of(port, strip, 0);
    oc_row_copy second = oc_row_of(port, strip, 1);
    cl_uint4 rows = {{first.to, second.to - first.to, first.from, second.from - first.from}};
    cl_uint bytes = strip->row_bytes;
    const void *values[] = {&to, &from, &rows, &bytes};
    static const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem), sizeof rows, sizeof bytes};
    oc_status status = OC_OK;
    for (int i = 0; i < OC_COUNT(sizes) && status == OC_OK; i++)
        status = CL_CALL(&device->api, error, clSetKernelArg, device->row_copier, i, sizes[i],
                         values[i]);
    size_t threads[] = {oc_round_up(oc_divide_up(bytes, THREAD_BYTES), ROW_THREADS), strip->rows};
    return status == OC_OK ? CL_CALL(&device->api, error, clEnqueueNDRangeKernel, device->queue,
                                     device->row_copier, 2, NULL, threads, NULL, 0, NULL, NULL)
                           : status;
}

oc_status oc_opencl_import(oc_import *import, const oc_dma_buf_params *params, oc_error *error) {
    static const cl_import_properties_arm properties[] = {CL_IMPORT_TYPE_ARM,
                                                          CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
    const opencl_device *device = (opencl_device *)import->device;
    __typeof__(clImportMemoryARM) *import_memory =
        device->imports_dma_bufs ? device->api.clGetExtensionFunctionAddress("clImportMemoryARM")
                                 : NULL;
    if (!import_memory)
        return oc_fail(error, OC_UNSUPPORTED, "the driver lacks cl_arm_import_memory_dma_buf");
    oc_status status = oc_describe_linear_import(import, params, error);
    if (status != OC_OK)
        return status;
    cl_int code;
    int fd = params->planes[0].fd;
    import->result.resource.kind = OC_OPENCL_BUFFER;
    import->result.resource.opencl = import_memory(device->context, CL_MEM_READ_WRITE, properties,
                                                   &fd, import->file_bytes, &code);
    return oc_opencl_check(code, "clImportMemoryARM", error);
}

void oc_opencl_destroy_import(oc_import *import) {
    if (import->result.resource.opencl)
        ((opencl_device *)import->device)->api.clReleaseMemObject(import->result.resource.opencl);
}
