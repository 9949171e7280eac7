// A single call is a pipeline from oc_begin_call on that runs once. The device keeps its plan.
#pragma once

#include "ops/vision/pipeline.h"

// Copies what it needs of the plan's outputs; null if memory ran out.
typedef void *oc_result_taker(const oc_plan *plan, void *context);

// These end the pipeline. The last two give what oc_image_destroy and oc_tensor_destroy free.
void *oc_finish_call(oc_device *device, const oc_stage *outputs, int count, oc_result_taker *take,
                     void *context, oc_error *error);
oc_image *oc_call_for_image(oc_device *device, oc_stage output, oc_error *error);
oc_tensor *oc_call_for_tensor(oc_device *device, oc_stage output, oc_error *error);
