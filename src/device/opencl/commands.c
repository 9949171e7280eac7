// Recording, submitting and waiting. The queue is in order, so no dispatch needs a barrier.
#include "device/opencl/opencl.h"

#include <stdlib.h>

static oc_status prepare_kernel(const opencl_api *api, const oc_dispatch *dispatch,
                                cl_kernel *kernel, oc_error *error) {
    oc_status status = oc_opencl_create_kernel(dispatch->program, kernel, error);
    int bindings = dispatch->program->shader.binding_count;
    for (int slot = 0; slot < bindings && status == OC_OK; slot++)
        status = CL_CALL(api, error, clSetKernelArg, *kernel, slot, sizeof(cl_mem),
                         &((opencl_memory *)dispatch->bindings[slot])->buffer);
    if (status != OC_OK)
        return status;
    return CL_CALL(api, error, clSetKernelArg, *kernel, bindings, sizeof(cl_int),
                   &dispatch->first_block);
}

oc_status oc_opencl_record(oc_commands *base, oc_error *error) {
    opencl_commands *commands = (opencl_commands *)base;
    commands->kernels = calloc(base->count + 1, sizeof(cl_kernel));
    if (!commands->kernels)
        return oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
    oc_status status = OC_OK;
    for (int i = 0; i < base->count && status == OC_OK; i++)
        status = prepare_kernel(&((opencl_device *)base->device)->api, &base->dispatches[i],
                                &commands->kernels[i], error);
    return status;
}

void oc_opencl_destroy_commands(oc_commands *base) {
    cl_kernel *kernels = ((opencl_commands *)base)->kernels;
    for (int i = 0; kernels && i < base->count && kernels[i]; i++)
        ((opencl_device *)base->device)->api.clReleaseKernel(kernels[i]);
    free(kernels);
}

static oc_status enqueue(opencl_commands *commands, int index, oc_error *error) {
    opencl_device *device = (opencl_device *)commands->base.device;
    const oc_dispatch *dispatch = &commands->base.dispatches[index];
    size_t group_threads = dispatch->program->shader.threads;
    size_t all_threads = group_threads * dispatch->block_count;
    // Events cost time, so only the end of each job has one.
    bool ends_job = dispatch->flushes || index == commands->base.count - 1;
    cl_event event = NULL;
    oc_status status = CL_CALL(&device->api, error, clEnqueueNDRangeKernel, device->queue,
                               commands->kernels[index], 1, NULL, &all_threads, &group_threads, 0,
                               NULL, ends_job ? &event : NULL);
    if (status == OC_OK && ends_job)
        status = oc_opencl_watch(device, event, error);
    if (status == OC_OK && dispatch->flushes)
        status = CL_CALL(&device->api, error, clFlush, device->queue);
    return status;
}

oc_status oc_opencl_submit(oc_commands *base, oc_error *error) {
    opencl_device *device = (opencl_device *)base->device;
    oc_status status = OC_OK;
    for (int i = 0; i < base->output_count; i++)
        ((opencl_memory *)base->outputs[i])->fetched = false;
    for (int i = 0; i < base->count && status == OC_OK; i++)
        status = enqueue((opencl_commands *)base, i, error);
    for (int i = 0; i < base->output_count && status == OC_OK; i++)
        status = oc_opencl_fetch(base->outputs[i], error);
    return status == OC_OK ? CL_CALL(&device->api, error, clFlush, device->queue) : status;
}

oc_status oc_opencl_watch(opencl_device *device, cl_event event, oc_error *error) {
    device->watched[device->watched_count++] = event;
    return device->watched_count == OPENCL_WATCHED_EVENTS ? oc_opencl_wait(&device->base, error)
                                                          : OC_OK;
}

cl_int oc_opencl_outcome_of(const opencl_device *device, cl_event event) {
    cl_int outcome = CL_COMPLETE;
    cl_int code = device->api.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                             sizeof outcome, &outcome, NULL);
    return code == CL_SUCCESS ? outcome : code;
}

cl_int oc_opencl_take_outcomes(opencl_device *device) {
    cl_int code = CL_SUCCESS;
    int kept = 0;
    for (int i = 0; i < device->watched_count; i++) {
        cl_event event = device->watched[i];
        cl_int outcome =
            kept ? CL_QUEUED : oc_opencl_outcome_of(device, event); // they end in order
        code = code == CL_SUCCESS && outcome < 0 ? outcome : code;
        if (outcome > CL_COMPLETE)
            device->watched[kept++] = event;
        else
            device->api.clReleaseEvent(event);
    }
    device->watched_count = kept;
    return code;
}

oc_status oc_opencl_wait(oc_device *base, oc_error *error) {
    opencl_device *device = (opencl_device *)base;
    oc_status status = CL_CALL(&device->api, error, clFinish, device->queue);
    cl_int code = oc_opencl_take_outcomes(device);
    while (device->watched_count > 0) // on a lost device, these never end
        device->api.clReleaseEvent(device->watched[--device->watched_count]);
    device->waits++;
    return status == OC_OK ? oc_opencl_check(code, "work on the device", error) : status;
}
