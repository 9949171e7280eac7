// A window that slides over each channel on its own: depthwise convolution and pooling.
#pragma once

#include "ops/micro/patch.h"

typedef enum slide_kind {
    SLIDE_SUM,
    SLIDE_MAXIMUM,
    SLIDE_INT_MAXIMUM,
} slide_kind;

// Only a sum has `weights`, with the taps along `inner`. Null if the window is too large.
oc_job *prepare_slide(const oc_job_request *request, const sliding_window *window, slide_kind kind,
                      const tensor *weights) IN_EACH_SET(prepare_slide);
