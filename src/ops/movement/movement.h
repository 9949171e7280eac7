#pragma once

#include "ops/movement/movement.kernel.h"
#include "ops/window.h"

// ---- join.c

// The parts have one type, and one shape but for `axis`.
oc_view oc_join(oc_builder *builder, const oc_view *parts, int count, int axis);

// ---- arrange.c

// For each position of an axis, what it adds to the source's row-major index, or NO_SOURCE.
typedef struct oc_picks {
    const int32_t *offsets[OC_MAX_RANK]; // null for an axis that follows its stride
    uint32_t fill;
} oc_picks;

// A view whose axes may follow tables. `view` has the result's shape.
oc_view oc_pick(oc_builder *builder, oc_view view, const oc_picks *picks);

// ---- pad.c

typedef enum oc_border {
    OC_BORDER_CONSTANT,
    OC_BORDER_REFLECT,
    OC_BORDER_EDGE,
    OC_BORDER_WRAP,
} oc_border;

// Negative amounts crop.
typedef struct oc_padding {
    int64_t before[OC_MAX_RANK];
    int64_t after[OC_MAX_RANK];
    oc_border border;
    uint32_t fill;
} oc_padding;

oc_view oc_pad(oc_builder *builder, oc_view view, oc_padding padding);
// If `input` was padded with zeros along the window's axes, gives what it was before, and adds
// that padding to the window's.
oc_view oc_absorb_padding(oc_view input, oc_window *window);

// ---- gather.c. Negative indices count from the end. One that is out of range is an error if it
// is constant, and is clamped otherwise; passes/guards.c reports those of a model's own nodes.

// As numpy.take.
oc_view oc_take(oc_builder *builder, oc_view data, oc_view indices, int axis);
// As ONNX's GatherElements and GatherND.
oc_view oc_take_elements(oc_builder *builder, oc_view data, oc_view indices, int axis);
oc_view oc_take_slices(oc_builder *builder, oc_view data, oc_view indices, int batch_axes);

// ---- generate.c

// The int32 position along `axis` of each element of `shape`.
oc_view oc_positions(oc_builder *builder, oc_shape shape, int axis);
// An input with one element, which must be known when the plan is made.
uint32_t oc_scalar_bits(const oc_lowering *op, int input);
double oc_scalar_number(const oc_lowering *op, int input);
