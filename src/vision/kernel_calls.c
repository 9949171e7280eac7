// A user's kernel as a single call.
#include "vision/call.h"

#include <ocellus/kernel.h>

static bool has_room(const void *inputs, int count, oc_error *error) {
    bool fits = inputs && count >= 1 && count <= OC_MAX_KERNEL_INPUTS;
    if (!fits)
        oc_fail(error, OC_INVALID, "a kernel has from 1 to %d inputs", OC_MAX_KERNEL_INPUTS);
    return fits;
}

oc_image *oc_kernel_make_image(oc_device *device, const oc_user_kernel *kernel,
                               const oc_image *inputs, int input_count,
                               const oc_kernel_params *params, oc_error *error) {
    if (!has_room(inputs, input_count, error))
        return NULL;
    if (params && params->tensor) {
        oc_fail(error, OC_INVALID, "this call gives an image, and cannot describe it as a tensor");
        return NULL;
    }
    oc_stage stages[OC_MAX_KERNEL_INPUTS] = {oc_begin_call(inputs)};
    for (int i = 1; i < input_count; i++)
        stages[i] = oc_pipeline_input(stages[0], &inputs[i]);
    return oc_call_for_image(
        device, oc_then_kernel(stages[0], kernel, stages + 1, input_count - 1, params), error);
}

oc_tensor *oc_kernel_make_tensor(oc_device *device, const oc_user_kernel *kernel,
                                 const oc_tensor *inputs, int input_count,
                                 const oc_kernel_params *params, oc_error *error) {
    if (!has_room(inputs, input_count, error))
        return NULL;
    oc_stage stages[OC_MAX_KERNEL_INPUTS] = {oc_begin_empty(true)};
    for (int i = 0; i < input_count; i++)
        stages[i] = oc_build_input(stages[0], &inputs[i]);
    return oc_call_for_tensor(
        device, oc_then_kernel(stages[0], kernel, stages + 1, input_count - 1, params), error);
}
