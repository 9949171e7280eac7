// Binding and running.
#include "device/host/host.h"
#include "graph/image.h"
#include "ops/user/user.h"
#include "plan/plan.h"

#include <string.h>

plan_input *oc_unbind_input(oc_plan *plan, int index, oc_error *error) {
    if (index < 0 || index >= plan->input_count) {
        oc_fail(error, OC_INVALID, "there is no input %d; the model has %d", index,
                plan->input_count);
        return NULL;
    }
    plan_input *input = &plan->inputs[index];
    input->bound = NULL;
    input->link.is_bound = false;
    if (!plan->frames) // whose thread may be running, and which borrow nothing
        oc_host_lend(placement_of(plan, input->storage)->memory, NULL);
    return input;
}

static plan_input *input_to_bind(oc_plan *plan, int index, bool is_image, oc_error *error) {
    plan_input *input = oc_unbind_input(plan, index, error);
    if (!input || is_image == (input->image != NULL))
        return input;
    oc_fail(error, OC_INVALID, "input \"%s\" was planned for %s", input->tensor.name,
            is_image ? "tensors, not for photos" : "photos; bind an image");
    return NULL;
}

oc_status oc_plan_bind_input(oc_plan *plan, int index, const void *data, size_t bytes,
                             oc_error *error) {
    plan_input *input = input_to_bind(plan, index, false, error);
    if (!input)
        return OC_INVALID;
    if (bytes != input->tensor.bytes || (bytes && !data))
        return oc_fail(error, OC_INVALID, "input \"%s\" takes %zu bytes of %s, not %zu",
                       input->tensor.name, input->tensor.bytes, oc_type_name(input->tensor.type),
                       data ? bytes : 0);
    input->bound = data;
    return OC_OK;
}

oc_status oc_plan_bind_image(oc_plan *plan, int index, const oc_image *image, oc_error *error) {
    plan_input *input = input_to_bind(plan, index, true, error);
    if (!input)
        return OC_INVALID;
    oc_status status = oc_check_planned_image(image, input->image, error);
    if (status == OC_OK) {
        input->bound = image->data;
        input->bound_image = *image;
    }
    return status;
}

oc_status oc_write_placed(const oc_plan *plan, const oc_storage *storage, const void *data,
                          size_t bytes, oc_error *error) {
    const placement *place = placement_of(plan, storage);
    if (place->host)
        memcpy(place->host, data, bytes);
    return place->memory ? oc_memory_write(place->memory, data, bytes, error) : OC_OK;
}

oc_status oc_read_placed(const oc_plan *plan, const oc_storage *storage, void *data, size_t bytes,
                         oc_error *error) {
    const placement *place = placement_of(plan, storage);
    if (!place->host || place->is_written_on_device)
        return oc_memory_read(place->memory, data, bytes, error);
    memcpy(data, place->host, bytes);
    return OC_OK;
}

// Gives the first, and forgets them all.
static oc_status report_stray_reads(const oc_plan *plan, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; oc_is_on_host(plan) && i < plan->info.steps; i++)
        if (oc_report_stray_read(plan->steps[i].step, status == OC_OK ? error : NULL) != OC_OK)
            status = OC_INVALID;
    return status;
}

oc_status oc_run_steps(const oc_plan *plan, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; i < plan->info.steps && status == OC_OK; i++) {
        const planned_step *planned = &plan->steps[i];
        if (planned->is_on_cpu)
            status = oc_run_cpu_step(plan, planned, error);
        else if (planned->commands)
            status = oc_commands_submit(planned->commands, error);
        if (status == OC_OK && plan->is_serial)
            status = oc_device_wait(plan->device, error);
    }
    return status;
}

oc_status oc_run_callers_steps(const oc_plan *plan, oc_error *error) {
    report_stray_reads(plan, NULL);
    oc_status status = oc_run_steps(plan, error);
    return status == OC_OK ? report_stray_reads(plan, error) : status;
}

oc_status oc_upload_input(const oc_plan *plan, plan_frame *frame, const plan_input *input,
                          oc_error *error) {
    const oc_tensor *described = &input->tensor;
    if (!input->bound && input->storage->readers != 0)
        return oc_fail(error, OC_INVALID, "nothing is bound to input \"%s\"", described->name);
    if (input->planned_values && input->bound &&
        memcmp(input->planned_values, input->bound, described->bytes) != 0)
        return oc_fail(error, OC_INVALID,
                       "the values of input \"%s\" decide shapes, and differ from those that the "
                       "plan was made for",
                       described->name);
    if (input->storage->readers == 0)
        return OC_OK;
    if (input->image)
        return oc_upload_image(plan, frame, input, error);
    const placement *place = placement_of(plan, input->storage);
    if (!input->staging && !place->host && described->bytes == oc_storage_bytes(input->storage) &&
        oc_is_direct(plan, input) && oc_host_lend(place->memory, input->bound))
        return OC_OK;
    const void *data = input->staging ? input->staging : input->bound;
    if (input->staging && !oc_narrow_elements(described->type, input->bound,
                                              oc_storage_count(input->storage), input->staging))
        return oc_fail(error, OC_UNSUPPORTED, "input \"%s\" has a value that does not fit 32 bits",
                       described->name);
    return oc_send_input(plan, frame, input->storage, data, oc_element_bytes(input->storage),
                         error);
}

// Gives the output its true shape, and closes the gaps that its padding leaves in `elements`.
static oc_status drop_padding(const oc_plan *plan, const plan_frame *frame, plan_output *output,
                              char *elements, oc_error *error) {
    int32_t count = 0;
    oc_status status = oc_receive_output(plan, frame, output->count, &count, sizeof count, error);
    tensor_layout parts = oc_layout_at(output->capacity, output->counted_axis);
    if (status != OC_OK)
        return status;
    if (count < 0 || count > parts.channels)
        return oc_fail(error, OC_WRONG_RESULT,
                       "the device counted %d entries of output \"%s\", which has room for %d",
                       count, output->tensor.name, parts.channels);
    size_t entry = (size_t)parts.inner * oc_format_words(output->storage->format);
    for (size_t row = 1; row < (size_t)parts.outer; row++)
        memmove(elements + row * count * entry, elements + row * parts.channels * entry,
                count * entry);
    output->tensor.shape[output->counted_axis] = count;
    output->tensor.bytes = oc_tensor_count(&output->tensor) * oc_type_size(output->tensor.type);
    return OC_OK;
}

static void show(plan_output *output, const void *values) {
    output->tensor.data = values;
    if (output->image)
        output->image->data = values;
}

void oc_forget_outputs(oc_plan *plan) {
    for (int i = 0; i < plan->output_count; i++)
        show(&plan->outputs[i], NULL);
}

oc_status oc_download_output(const oc_plan *plan, const plan_frame *frame, plan_output *output,
                             oc_error *error) {
    if (!frame && oc_is_on_host(plan) && !output->staging && !output->count &&
        (output->storage->layout.outer == 1 || output->storage->layout.channels % 4 == 0)) {
        const oc_memory *memory = placement_of(plan, output->storage)->memory;
        show(output, memory ? oc_host_bytes(memory) : output->values);
        return OC_OK; // it is read where it lies
    }
    show(output, output->values);
    void *elements = output->staging ? output->staging : output->values;
    const oc_storage *storage = output->storage;
    oc_status status =
        storage->layout.outer > 1
            ? oc_read_rows(plan, frame, storage, elements, error)
            : oc_receive_output(plan, frame, storage, elements, oc_element_bytes(storage), error);
    if (status == OC_OK && output->count)
        status = drop_padding(plan, frame, output, elements, error);
    if (status == OC_OK && output->staging &&
        !oc_widen_elements(output->tensor.type, output->staging, oc_tensor_count(&output->tensor),
                           output->values))
        return oc_fail(error, OC_UNSUPPORTED,
                       "output \"%s\" comes from a value that does not fit 32 bits",
                       output->tensor.name);
    return status;
}

oc_status oc_upload_inputs(const oc_plan *plan, oc_error *error) {
    oc_status status = OC_OK;
    for (int i = 0; i < plan->input_count && status == OC_OK; i++)
        status = oc_upload_input(plan, NULL, &plan->inputs[i], error);
    return status;
}

oc_status oc_check_guards(const oc_plan *plan, const plan_frame *frame, oc_error *error) {
    if (!plan->guards_verdict)
        return OC_OK;
    int32_t verdict = 0;
    oc_status status =
        oc_receive_output(plan, frame, plan->guards_verdict, &verdict, sizeof verdict, error);
    int count = plan->builder->guards.count;
    if (status != OC_OK || verdict == 0)
        return status;
    if (verdict < 0 || verdict > count)
        return oc_fail(error, OC_WRONG_RESULT, "the device reports a fault that cannot occur");
    const oc_run_guard *guard = &plan->builder->guards.items[count - verdict];
    return oc_fail(error, guard->status, "%s", guard->message);
}

oc_status oc_plan_run(oc_plan *plan, oc_error *error) {
    if (plan->frames && oc_needs_frame(plan))
        return oc_run_as_frame(plan, error);
    oc_status status = oc_device_enter(plan->device, error);
    if (status == OC_OK)
        status = oc_upload_inputs(plan, error);
    if (status == OC_OK)
        status = oc_run_callers_steps(plan, error);
    if (status == OC_OK)
        status = oc_check_guards(plan, NULL, error);
    for (int i = 0; i < plan->output_count && status == OC_OK; i++)
        status = oc_download_output(plan, NULL, &plan->outputs[i], error);
    oc_device_leave(plan->device);
    if (status != OC_OK)
        oc_forget_outputs(plan);
    return status;
}
