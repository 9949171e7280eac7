// The C side of bench/python_calls.py, which loads this and hands it the objects that Python uses.
#include <ocellus/vision.h>

#include <stdlib.h>
#include <string.h>

// As a C program would run a frame. With `keeps` it copies the first output, to outlast the run.
OC_API oc_status run_plan(oc_plan *plan, const oc_image *image, const oc_tensor *tensor, bool keeps,
                          int calls);
OC_API oc_status resize(oc_device *device, const oc_image *image, int width, int height, int calls);

oc_status run_plan(oc_plan *plan, const oc_image *image, const oc_tensor *tensor, bool keeps,
                   int calls) {
    for (int i = 0; i < calls; i++) {
        oc_status status = image ? oc_plan_bind_image(plan, 0, image, NULL)
                                 : oc_plan_bind_input(plan, 0, tensor->data, tensor->bytes, NULL);
        if (status != OC_OK || (status = oc_plan_run(plan, NULL)) != OC_OK)
            return status;
        const oc_tensor *output = oc_plan_output(plan, 0);
        void *kept = keeps ? malloc(output->bytes) : NULL;
        if (kept)
            memcpy(kept, output->data, output->bytes);
        __asm__ volatile("" : : "r"(kept) : "memory"); // or the copy would be optimised away
        free(kept);
    }
    return OC_OK;
}

oc_status resize(oc_device *device, const oc_image *image, int width, int height, int calls) {
    for (int i = 0; i < calls; i++) {
        oc_error error;
        oc_resize_params size = {.width = width, .height = height};
        oc_image *result = oc_image_resize(device, image, &size, &error);
        if (!result)
            return error.status;
        oc_image_destroy(result);
    }
    return OC_OK;
}
