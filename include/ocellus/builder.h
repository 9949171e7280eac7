// Networks built by calls, with no model file. A network is a pipeline (see vision.h) whose stages
// are ONNX's operators, so the two kinds of stage mix:
//
//     oc_stage x = oc_build_begin(&(oc_tensor){.rank = 4, .shape = {1, 3, 224, 224}});
//     oc_stage y = oc_then_operator(x, "Conv", (oc_stage[]){oc_build_constant(x, &weights)}, 1);
//     oc_build_ints(y, "strides", (int64_t[]){2, 2}, 2);
//     y = oc_then_operator(y, "Relu", NULL, 0);
//     oc_graph *graph = oc_pipeline_finish(&y, 1, &error);
//
// Every call copies what it is given. After a mistake the later calls do nothing, and
// oc_pipeline_finish reports it. Shapes and attributes' values are checked in planning.
//
// Threads. As in vision.h: one thread at a time builds a network.
#pragma once

#include <ocellus/vision.h>

#ifdef __cplusplus
extern "C" {
#endif

// The first input. Its name, type and shape count; sizes may be open, and the name null.
OC_API oc_stage oc_build_begin(const oc_tensor *input);
// One more input, or a constant, of the pipeline that `stage` belongs to. A constant needs `data`
// and `bytes`.
OC_API oc_stage oc_build_input(oc_stage stage, const oc_tensor *input);
OC_API oc_stage oc_build_constant(oc_stage stage, const oc_tensor *constant);

// A node of that operator, as the newest operator set defines it. Its inputs are `first` and then
// `others`, where a zeroed stage leaves an optional one out. An image is [height, width, channels].
OC_API oc_stage oc_then_operator(oc_stage first, const char *name, const oc_stage *others,
                                 int other_count);
// One more output of the node that gave `stage`, as Split and TopK have.
OC_API oc_stage oc_build_next_output(oc_stage stage);

// These give an attribute to the node that gave `stage`, or replace one. It is a mistake if the
// operator has no attribute of that name, or if the newest operator set has made it an input.
OC_API void oc_build_int(oc_stage stage, const char *name, int64_t value);
OC_API void oc_build_ints(oc_stage stage, const char *name, const int64_t *values, int count);
OC_API void oc_build_float(oc_stage stage, const char *name, float value);
OC_API void oc_build_floats(oc_stage stage, const char *name, const float *values, int count);
OC_API void oc_build_text(oc_stage stage, const char *name, const char *text);
OC_API void oc_build_tensor(oc_stage stage, const char *name, const oc_tensor *value);

// Names the tensor, and the node if this is its first output, for outputs, errors and reports.
OC_API void oc_build_name(oc_stage stage, const char *name);

#ifdef __cplusplus
}
#endif
