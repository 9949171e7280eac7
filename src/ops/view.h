// Operators pass views to each other: a shape and strides over a storage's row-major indices.
// Reshaping, transposing, slicing and broadcasting only make another view; elements move when a
// kernel needs them in a layout of its own.
#pragma once

#include "ops/builder.h"

typedef struct oc_shape {
    int rank;
    int size[OC_MAX_RANK];
} oc_shape;

typedef struct oc_view {
    oc_storage *storage; // null for an input that is left out
    oc_shape shape;
    int stride[OC_MAX_RANK];
    int offset;
    // If the size of one axis depends on the data: see counted/counted.h. Operators get no such
    // input.
    int counted_axis;
    oc_storage *count;
} oc_view;

// A permutation: axis i of the result is axis[i] of the source.
typedef struct oc_order {
    int axis[OC_MAX_RANK];
} oc_order;

typedef struct oc_ints {
    const int64_t *items;
    int count;
} oc_ints;

// ---- shape.c

// Checks the rank, the signs and the number of elements.
oc_shape oc_make_shape(oc_builder *builder, int rank, const int64_t *sizes);
#define OC_SHAPE(builder, ...)                                                                     \
    oc_make_shape(builder, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                     \
                  (int64_t[]){__VA_ARGS__})
// Of the sizes from axis `first` up to `end`.
int oc_product(oc_shape shape, int first, int end);
int oc_count(oc_shape shape);
bool oc_same_shape(oc_shape a, oc_shape b);
oc_shape oc_broadcast_shapes(oc_builder *builder, oc_shape a, oc_shape b);
oc_shape oc_with_axis(oc_builder *builder, oc_shape shape, int axis, int size);
oc_shape oc_without_axis(oc_shape shape, int axis);
// As "[1, 3, 224, 224]".
const char *oc_shape_text(oc_builder *builder, oc_shape shape);
// The layout whose channels are that axis.
tensor_layout oc_layout_at(oc_shape shape, int axis);
oc_order oc_inverse_order(oc_order order, int rank);

// ---- view.c

static inline oc_type oc_type_of(oc_view view) {
    return view.storage->type;
}

// Keeps floats in 32 bits even in an fp16 plan: for sums, statistics and coordinates, which a half
// would overflow or blur. It also covers the moves and elementwise steps before and after.
static inline oc_view oc_keep_wide(oc_view view) {
    view.storage->stays_wide = true;
    return view;
}

// All of the storage, in row-major order.
oc_view oc_whole(oc_storage *storage, oc_shape shape);
bool oc_is_whole(oc_view view);
// The axes from the slowest in the storage to the fastest.
oc_order oc_stored_order(oc_view view);
oc_view oc_permute(oc_view view, oc_order order);
oc_view oc_swap_axes(oc_view view, int first, int second);
// The caller has checked the range; `step` may be negative.
oc_view oc_slice(oc_view view, int axis, int start, int count, int step);
oc_view oc_broadcast(oc_builder *builder, oc_view view, oc_shape shape);
// With size 1 for each axis that is broadcast.
oc_view oc_without_repeats(oc_view view);
// Emits a step only where no strides can express it.
oc_view oc_reshape(oc_builder *builder, oc_view view, oc_shape shape);
// A layout that keeps the storage's channels as channels, if the view has them.
tensor_layout oc_natural_layout(oc_view view);
index_map oc_index_map(oc_view view);

// ---- movement/arrange.c

// A storage with the view's elements in row-major order, in that layout.
oc_storage *oc_arrange(oc_builder *builder, oc_view view, tensor_layout layout);

// ---- constants.c

// `elements` are of `type`, and are copied.
oc_view oc_constant(oc_builder *builder, oc_type type, oc_shape shape, const void *elements);
// One value, repeated.
oc_view oc_filled(oc_builder *builder, oc_type type, oc_shape shape, double value);
oc_view oc_filled_with_bits(oc_builder *builder, oc_type type, oc_shape shape, uint32_t bits);
// The 32 bits that kernels see for that value.
uint32_t oc_bits_of(oc_type type, double value);
// These compute the view now, and throw if it depends on an input whose values were not given.
// Integers beyond 32 bits are clamped.
const uint32_t *oc_read_bits(oc_builder *builder, oc_view view);
oc_ints oc_read_ints(oc_builder *builder, oc_view view);
const float *oc_read_floats(oc_builder *builder, oc_view view);
