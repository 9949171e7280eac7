// A window that slides over each channel on its own: depthwise convolution and pooling.
#pragma once

#include "ops/micro/patch.h"

// Sums with `weights`, which have the taps along `inner`; without any, takes the largest value.
// Null if the window is too large.
oc_job *prepare_slide(const oc_job_request *request, const sliding_window *window,
                      const tensor *weights) IN_EACH_SET(prepare_slide);
