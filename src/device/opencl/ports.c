// Frames and their copies. The host's data crosses on a second queue, beside the running frame, to
// and from a buffer of the port's own.
#include "device/opencl/opencl.h"

typedef struct opencl_port {
    oc_port base;
    cl_mem landing;
    cl_event landed;      // the latest input's arrival there
    opencl_pinned pinned; // unless the GPU shares the host's memory
} opencl_port;

typedef struct opencl_frame {
    oc_frame base;
    cl_event end;
} opencl_frame;

static opencl_device *device_of(const oc_port *port) {
    return (opencl_device *)port->memory->device;
}

static oc_status check_buffer(const oc_port *port, oc_error *error) {
    const opencl_device *device = device_of(port);
    cl_mem buffer = port->resource.opencl;
    cl_mem_object_type type = 0;
    cl_context context = NULL;
    size_t bytes = 0;
    __typeof__(clGetMemObjectInfo) *ask = device->api.clGetMemObjectInfo;
    cl_int code =
        buffer ? ask(buffer, CL_MEM_TYPE, sizeof type, &type, NULL) : CL_INVALID_MEM_OBJECT;
    if (code == CL_SUCCESS)
        code = ask(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code == CL_SUCCESS)
        code = ask(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (code != CL_SUCCESS && code != CL_INVALID_MEM_OBJECT)
        return oc_opencl_check(code, "clGetMemObjectInfo", error);
    if (type != CL_MEM_OBJECT_BUFFER || context != device->context)
        return oc_fail(error, OC_INVALID, "the cl_mem is not a buffer of the queue's context");
    oc_status status = oc_check_buffer_size(port, bytes, error);
    return status == OC_OK && port->resource.is_foreign ? oc_opencl_prepare_foreign(port, error)
                                                        : status;
}

static oc_status prepare_port(oc_port *base, oc_error *error) {
    opencl_port *port = (opencl_port *)base;
    opencl_device *device = device_of(base);
    if (!base->leads_to_host)
        return check_buffer(base, error);
    cl_int code = CL_SUCCESS;
    if (!device->side_queue)
        device->side_queue =
            device->api.clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code != CL_SUCCESS)
        return oc_opencl_check(code, "clCreateCommandQueue", error);
    cl_bool is_unified = CL_FALSE;
    device->api.clGetDeviceInfo(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified,
                                &is_unified, NULL);
    oc_status status = is_unified || !base->is_output
                           ? oc_opencl_create_buffer(device, 0, base->bytes, &port->landing, error)
                           : OC_OK;
    return status == OC_OK && !is_unified
               ? oc_opencl_pin(device, device->side_queue, base->bytes, &port->pinned, error)
               : status;
}

static void release_event(const opencl_device *device, cl_event *event) {
    if (*event)
        device->api.clReleaseEvent(*event);
    *event = NULL;
}

static void destroy_port(oc_port *base) {
    opencl_port *port = (opencl_port *)base;
    const opencl_device *device = device_of(base);
    oc_opencl_unpin(device, device->side_queue, port->pinned);
    release_event(device, &port->landed);
    if (port->landing)
        device->api.clReleaseMemObject(port->landing);
}

static oc_status write_port(oc_port *base, const void *data, oc_error *error) {
    opencl_port *port = (opencl_port *)base;
    const opencl_device *device = device_of(base);
    release_event(device, &port->landed);
    if (port->pinned.mapped)
        oc_copy_mapped(&device->base, port->pinned.mapped, data, base->bytes);
    oc_status status =
        CL_CALL(&device->api, error, clEnqueueWriteBuffer, device->side_queue, port->landing,
                !port->pinned.mapped, 0, base->bytes,
                port->pinned.mapped ? port->pinned.mapped : data, 0, NULL, &port->landed);
    return status == OC_OK ? CL_CALL(&device->api, error, clFlush, device->side_queue) : status;
}

static oc_status read_port(oc_port *base, void *data, size_t bytes, oc_error *error) {
    const opencl_port *port = (opencl_port *)base;
    const opencl_device *device = device_of(base);
    if (!port->pinned.mapped)
        return CL_CALL(&device->api, error, clEnqueueReadBuffer, device->side_queue, port->landing,
                       CL_TRUE, 0, bytes, data, 0, NULL, NULL);
    oc_copy_mapped(&device->base, data, port->pinned.mapped, bytes);
    return OC_OK;
}

static oc_status copy_strip(const oc_port *port, cl_mem outside, const oc_strip *strip,
                            oc_error *error) {
    const opencl_device *device = device_of(port);
    cl_mem inside = ((const opencl_memory *)port->memory)->buffer;
    cl_mem from = port->is_output ? inside : outside;
    cl_mem to = port->is_output ? outside : inside;
    if (port->resource.is_foreign)
        return oc_opencl_copy_foreign(port, from, to, strip, error);
    oc_row_copy first = oc_row_of(port, strip, 0);
    oc_row_copy second = oc_row_of(port, strip, 1);
    const cl_event *landed = &((const opencl_port *)port)->landed;
    int rows = strip->rows - 1;
    oc_status status = OC_OK;
    if (rows > 0)
        status = CL_CALL(&device->api, error, clEnqueueCopyBufferRect, device->queue, from, to,
                         (size_t[3]){first.from}, (size_t[3]){first.to},
                         (size_t[3]){strip->row_bytes, rows, 1}, second.from - first.from, 0,
                         second.to - first.to, 0, 0, NULL, NULL);
    // Some drivers want room for a gap after a rectangle's last row too.
    oc_row_copy last = oc_row_of(port, strip, rows);
    return status == OC_OK ? CL_CALL(&device->api, error, clEnqueueCopyBuffer, device->queue, from,
                                     to, last.from, last.to, strip->row_bytes, *landed != NULL,
                                     *landed ? landed : NULL, NULL)
                           : status;
}

static oc_status move_all(oc_frame *frame, oc_port *const *ports, int count, oc_error *error) {
    const opencl_device *device = (opencl_device *)frame->device;
    oc_status status = OC_OK;
    for (int i = 0; i < count && status == OC_OK; i++) {
        const oc_port *port = ports[i];
        void *mapped = ((const opencl_port *)port)->pinned.mapped;
        if (mapped && port->is_output) {
            status = CL_CALL(&device->api, error, clEnqueueReadBuffer, device->queue,
                             ((const opencl_memory *)port->memory)->buffer, CL_FALSE, 0,
                             port->bytes, mapped, 0, NULL, NULL);
            continue;
        }
        cl_mem outside =
            port->leads_to_host ? ((const opencl_port *)port)->landing : port->resource.opencl;
        for (int strip = 0; strip < port->strip_count && status == OC_OK; strip++)
            status = copy_strip(port, outside, &port->strips[strip], error);
    }
    return status;
}

static void destroy_frame(oc_frame *frame) {
    release_event((opencl_device *)frame->device, &((opencl_frame *)frame)->end);
}

static oc_status send_out(oc_frame *frame, oc_port *const *ports, int count, oc_error *error) {
    const opencl_device *device = (opencl_device *)frame->device;
    destroy_frame(frame);
    oc_status status = move_all(frame, ports, count, error);
    if (status == OC_OK)
        status = CL_CALL(&device->api, error, clEnqueueMarker, device->queue,
                         &((opencl_frame *)frame)->end);
    return status == OC_OK ? CL_CALL(&device->api, error, clFlush, device->queue) : status;
}

static bool is_done(oc_frame *frame) {
    return oc_opencl_outcome_of((opencl_device *)frame->device, ((opencl_frame *)frame)->end) <=
           CL_COMPLETE;
}

// Also takes the watched events that are over, so that their list never fills and forces a wait.
static oc_status wait_for_frame(oc_frame *frame, oc_error *error) {
    opencl_device *device = (opencl_device *)frame->device;
    cl_int code = device->api.clWaitForEvents(1, &((opencl_frame *)frame)->end);
    cl_int outcome = oc_opencl_take_outcomes(device);
    return oc_opencl_check(outcome < 0 ? outcome : code, "work on the device", error);
}

const oc_interop oc_opencl_interop = {
    .kinds = 1u << OC_OPENCL_BUFFER,
    .port_bytes = sizeof(opencl_port),
    .frame_bytes = sizeof(opencl_frame),
    .import_bytes = sizeof(oc_import),
    .prepare_port = prepare_port,
    .destroy_port = destroy_port,
    .write_port = write_port,
    .read_port = read_port,
    .destroy_frame = destroy_frame,
    .bring_in = move_all,
    .enqueue = oc_opencl_submit,
    .send_out = send_out,
    .is_done = is_done,
    .wait = wait_for_frame,
    .import = oc_opencl_import,
    .destroy_import = oc_opencl_destroy_import,
};
