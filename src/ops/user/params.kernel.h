// The parameters of a step that runs a user's kernel, and the loads that it reads through.
#pragma once

#include "kernel/user_types.kernel.h"
#include "ops/vision/pixels.kernel.h"

enum {
    MAX_USER_INPUTS = 8,

    HOLDS_FLOATS = 0,
    HOLDS_SIGNED,
    HOLDS_UNSIGNED,
};

typedef struct user_source {
    int holds;
    int is_image;
    int count;
    index_map axes;   // the view's own shape and strides
    index_map merged; // the same with the fewest axes
} user_source;

// The kernel's own arguments follow it.
typedef struct user_params {
    tensor tensors[MAX_USER_INPUTS];
    user_source sources[MAX_USER_INPUTS];
    place whole;  // with what is the same for every call
    int channels; // of the output if it is an image, else 1
    int gives_pixels;
    int arguments_offset;
    int unused;
} user_params;

// An image is in the row layout.
static inline uint4 load_clamped_bits(const tensor *t, const user_source *source, int form,
                                      int4 first, int4 rest) {
    const index_map *axes = &source->axes;
    if (form == READ_PIXEL)
        return load_pixel(t, axes->shape[2], clamp(first[0], 0, axes->shape[1] - 1),
                          clamp(first[1], 0, axes->shape[0] - 1));
    if (form == READ_BY_INDEX)
        return splat_bits(
            load_bits(t, map_index(&source->merged, clamp(first[0], 0, source->count - 1))));
    int index = axes->offset;
    unrolled_for (int axis = 0; axis < axes->rank; axis++)
        index += clamp(axis < 4 ? first[axis] : rest[axis - 4], 0, axes->shape[axis] - 1) *
                 axes->stride[axis];
    return splat_bits(load_bits(t, index));
}

static inline float4 load_clamped(const user_params *p, int slot, int form, int4 first, int4 rest) {
    const user_source *source = &p->sources[slot];
    uint4 bits = load_clamped_bits(&p->tensors[slot], source, form, first, rest);
    if (source->holds == HOLDS_SIGNED)
        return to_float4((int4){(int)bits[0], (int)bits[1], (int)bits[2], (int)bits[3]});
    return sample_values(bits, source->holds == HOLDS_FLOATS);
}

static inline void find_place(const user_params *p, int index, place *at) {
    const place *whole = &p->whole;
    at->width = whole->width;
    at->height = whole->height;
    at->x = index / p->channels % whole->width;
    at->y = index / p->channels / whole->width % whole->height;
    // Devices divide differently, so `whole` has the reciprocals of the sizes.
    at->u = ((float)at->x + 0.5f) * whole->u;
    at->v = ((float)at->y + 0.5f) * whole->v;
    at->index = index;
    at->rank = whole->rank;
    int rest = index;
    unrolled_for (int axis = MAX_RANK - 1; axis >= 0; axis--) {
        at->shape[axis] = whole->shape[axis];
        at->coordinate[axis] = axis < whole->rank ? rest % whole->shape[axis] : 0;
        rest = axis < whole->rank ? rest / whole->shape[axis] : rest;
    }
}
