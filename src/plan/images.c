// Images between the host's rows and a storage's, which are padded to whole vectors.
#include "device/host/host.h"
#include "graph/image.h"
#include "plan/plan.h"

#include <ocellus/vision.h>

#include <string.h>

static size_t stored_row_bytes(const oc_storage *storage) {
    return oc_storage_bytes(storage) / storage->layout.outer;
}

// As when a result is fed back.
static bool lies_in_an_output(const oc_plan *plan, const plan_input *input) {
    uintptr_t start = (uintptr_t)input->bound;
    size_t bytes = input->image ? input->image->bytes : input->tensor.bytes;
    for (int i = 0; i < plan->output_count; i++) {
        const oc_memory *memory = placement_of(plan, plan->outputs[i].storage)->memory;
        uintptr_t output = (uintptr_t)oc_host_bytes(memory);
        if (output && start < output + memory->shape.bytes && start + bytes > output)
            return true;
    }
    return false;
}

bool oc_is_direct(const oc_plan *plan, const plan_input *input) {
    return placement_of(plan, input->storage)->memory && plan->device->backend->has_micro_kernels &&
           !plan->frames && !lies_in_an_output(plan, input);
}

oc_status oc_upload_image(const oc_plan *plan, plan_frame *frame, const plan_input *input,
                          oc_error *error) {
    const oc_storage *storage = input->storage;
    oc_planes given = oc_planes_of(&input->bound_image);
    oc_planes stored = oc_planes_of(input->image);
    bool widens = oc_needs_conversion(storage->type);
    if (!oc_is_yuv(input->image->format))
        stored.at[0].stride = stored_row_bytes(storage);
    // A gap cannot go along, since spare lanes must be zero.
    bool is_alike = !widens;
    for (int i = 0; i < given.count; i++)
        is_alike &= given.at[i].offset == stored.at[i].offset &&
                    given.at[i].stride == stored.at[i].stride &&
                    given.at[i].stride == given.at[i].row_bytes;
    oc_memory *memory = placement_of(plan, storage)->memory;
    bool is_direct = oc_is_direct(plan, input);
    if (is_direct && is_alike && input->image->bytes == oc_storage_bytes(storage) &&
        oc_host_lend(memory, input->bound))
        return OC_OK;
    if (is_alike)
        return oc_send_input(plan, frame, storage, input->bound, input->image->bytes, error);
    oc_host_lend(is_direct ? memory : NULL, NULL);
    char *staging = is_direct ? oc_host_bytes(memory) : input->staging;
    for (int i = 0; i < given.count; i++) {
        for (int y = 0; y < given.at[i].rows; y++) {
            const char *from =
                (const char *)input->bound + given.at[i].offset + y * given.at[i].stride;
            void *to = staging + stored.at[i].offset + y * stored.at[i].stride;
            if (widens)
                oc_narrow_elements(storage->type, from, storage->layout.channels, to);
            else
                memcpy(to, from, given.at[i].row_bytes);
        }
    }
    return oc_send_input(plan, frame, storage, staging, oc_storage_bytes(storage), error);
}

oc_status oc_read_rows(const oc_plan *plan, const plan_frame *frame, const oc_storage *storage,
                       char *elements, oc_error *error) {
    oc_status status =
        oc_receive_output(plan, frame, storage, elements, oc_storage_bytes(storage), error);
    size_t row = (size_t)storage->layout.channels * oc_format_words(storage->format);
    size_t stride = stored_row_bytes(storage);
    for (int y = 1; y < storage->layout.outer && row != stride; y++)
        memmove(elements + y * row, elements + y * stride, row);
    return status;
}

const oc_image *oc_plan_output_image(const oc_plan *plan, int index) {
    return oc_plan_output(plan, index) ? plan->outputs[index].image : NULL;
}
