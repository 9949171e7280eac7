#pragma once

#include "ops/view.h"

typedef enum oc_filter {
    OC_FILTER_NEAREST,
    OC_FILTER_LINEAR,
    OC_FILTER_CUBIC,
} oc_filter;

// How one axis is resized. An axis with no `centres` stays as it is.
typedef struct oc_axis_resize {
    int size;
    // For each output, its position in the input, where 0 is the middle of the first sample: a
    // whole number for the nearest filter, and NaN for the fill value.
    const double *centres;
    double spread; // above 1 the filter is that much wider, against aliasing
} oc_axis_resize;

typedef struct oc_resize {
    oc_axis_resize axes[OC_MAX_RANK];
    oc_filter filter;
    double cubic_coefficient;
    bool excludes_outside; // rather than repeating the edge
    float fill;
} oc_resize;

// Integers come out as float32, unless the filter is nearest and nothing is filled.
oc_view oc_resample(oc_builder *builder, oc_view view, const oc_resize *resize);
