// What vision operators share. An operator is
//   - a kernel (see pixels.kernel.h),
//   - an oc_vision_operator, with its `describe` and `lower` functions,
//   - oc_then_NAME, which is one line, and a line in src/vision/calls.c for oc_image_NAME,
//   - a row in the table of cli/image.c.
// colour.c shows all of it.
//
// An image is a view [height, width, channels] of uint8, uint16 or float32. A YUV image is a view
// of its bytes, with no gaps.
#pragma once

#include "graph/compose.h"
#include "graph/image.h"
#include "ops/operator.h"

#include <ocellus/vision.h>

// ---- pipeline.c: composing

// A node while it is added. Mistakes are thrown in `scope`.
typedef struct oc_composing {
    oc_scope *scope;
    struct oc_pipeline *pipeline;
    // The node's own copy, in which to fill in defaults. Its bytes are the key of a kept plan, so
    // it has no padding, and a pointer in it is cleared once oc_compose_table has taken its data.
    void *params;
    oc_image source;   // the first input
    oc_image result;   // the first output: as the source, until it is changed
    bool gives_tensor; // set if that output is no image
    int more_outputs;  // tensors after it; see oc_stage_output
} oc_composing;

// What is done to the first input before the operator gets it.
typedef enum oc_intake {
    OC_TAKES_PIXELS, // YUV becomes RGB
    OC_TAKES_GREY,   // every other format becomes grey
    OC_TAKES_ANY,
    OC_TAKES_TENSOR, // or an image; `source` is blank for a tensor
} oc_intake;

typedef struct oc_vision_operator {
    oc_operator row; // its name begins with "ocellus."
    size_t params_bytes;
    void (*describe)(oc_composing *node); // checks the parameters; may be null
    oc_intake intake;
} oc_vision_operator;

// Adds a node. Null parameters are all zero.
oc_stage oc_then(oc_stage image, const oc_vision_operator *chosen, const void *params);
// The same with further inputs; one whose pipeline is null is left out.
oc_stage oc_then_with(const oc_stage *inputs, int count, const oc_vision_operator *chosen,
                      const void *params);
// Output number `index` of the node whose first output is `stage`.
oc_stage oc_stage_output(oc_stage stage, int index);

// These copy the tensor, and make it the node's next input. A table is a constant. So is a setting
// in a pipeline, but a single call uploads it, so that other values need no other plan; `lower`
// must not read it.
void oc_compose_table(oc_composing *node, oc_tensor table);
void oc_compose_setting(oc_composing *node, oc_tensor setting);

// For an operator that takes any format, samples it with that filter, and gives YUV as RGB.
void oc_describe_sampling(oc_composing *node, int width, int height, oc_interpolation filter);

// ---- images.c: lowering

// The node's parameters, as `describe` left them.
const void *oc_params_of(const oc_lowering *op);
const oc_image *oc_input_image(const oc_lowering *op, int index);
const oc_image *oc_output_image(const oc_lowering *op);

// (height, width x channels, 1), so each row begins a vector. The host reads and writes images in
// this layout. That of a vector, as a YUV image is, is plain.
tensor_layout oc_row_layout(oc_shape shape);
// The view's elements in that layout; a step only if they are not.
oc_storage *oc_rows(oc_builder *builder, oc_view image);
// Emits a step that writes that layout, with its threads along the rows.
oc_view oc_emit_rows(oc_builder *builder, oc_step *step, oc_type type, oc_shape shape);
// The same, for the node's first output as `describe` gave it.
void oc_emit_result(const oc_lowering *op, oc_step *step);
// Makes a step whose kernel gives floats round them, and saturate to uint8 or uint16.
void oc_add_rounding(oc_step *step, oc_type type);
// The nearest value that a sample of that type can hold.
double oc_level_of(oc_type type, double value);
oc_storage *oc_table_storage(oc_builder *builder, oc_tensor table);
void oc_add_constant_stage(oc_step *step, int operation, uint32_t bits);
