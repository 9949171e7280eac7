// Reductions run along a storage's channels or its inner positions, where the axes allow it.
#include "ops/reduce/reduce.h"

#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"

#include <math.h>

extern const oc_kernel oc_kernel_reduce;

// Longer runs are joined in rounds, which also keeps their rounding error small.
enum {
    LONGEST_RUN = 1024,
    SHORTER_RUN = 256,
    MOST_SLICES = 4
};

static double identity_value(int operation) {
    if (operation == OP_MAXIMUM || operation == OP_INT_MAXIMUM || operation == OP_LOG_ADD_EXP)
        return -INFINITY;
    if (operation == OP_MINIMUM || operation == OP_INT_MINIMUM)
        return INFINITY;
    if (operation == OP_UINT_MINIMUM)
        return -1;
    return operation == OP_MULTIPLY || operation == OP_INT_MULTIPLY;
}

uint32_t oc_identity_of(int operation) {
    return oc_bits_of(operation >= OP_INT_ADD ? OC_INT32 : OC_FLOAT32, identity_value(operation));
}

// The extremes of no elements are the ends of their type's range.
static oc_view empty_result(oc_builder *builder, int operation, oc_type type, oc_shape shape) {
    double value = oc_within_type(type, identity_value(operation));
    if (oc_is_wide(type) && fabs(value) > 1)
        value = WIDE_LOST;
    return oc_filled(builder, oc_is_float(type) ? OC_FLOAT32 : type, shape, value);
}

static oc_storage *emit_round(oc_builder *builder, int operation, oc_storage *input, int length,
                              int term, oc_storage *centre) {
    static const int term_operations[] = {
        [TERM_ABSOLUTE] = OP_ABSOLUTE, [TERM_SQUARE] = OP_MULTIPLY, [TERM_EXP] = OP_EXP};
    bool is_position = term >= TERM_POSITION;
    oc_type type = is_position ? OC_INT32 : oc_is_float(input->type) ? OC_FLOAT32 : input->type;
    reduce_params params = {.operation = oc_checked_operation(operation, type),
                            .identity = oc_identity_of(operation),
                            .length = length,
                            .is_centred = centre != NULL,
                            .term = term,
                            .term_operation =
                                is_position ? oc_operation_for(OP_EQUAL, input->type)
                                            : oc_checked_operation(term_operations[term], type)};
    params.identity += oc_is_wide(type) && operation == OP_INT_MAXIMUM; // which is not WIDE_LOST
    oc_step step = oc_new_step(&oc_kernel_reduce, &params, sizeof params,
                               (oc_storage *[]){input, centre}, centre ? 2 : 1);
    tensor_layout layout = input->layout;
    step.traits.terms = length ? length : (int)oc_divide_up(layout.channels, 4);
    if (length)
        layout.inner = (int)oc_divide_up(layout.inner, length);
    else
        layout.channels = 1;
    return oc_keep_wide((oc_view){.storage = oc_emit(builder, &step, type, layout)}).storage;
}

oc_storage *oc_join_runs(oc_builder *builder, int operation, oc_storage *input, int length) {
    return emit_round(builder, operation, input, length, TERM_VALUE, NULL);
}

// Some of the axes to join, which together are one part of the storage's layout.
typedef struct stored_part {
    unsigned axes;
    bool is_channels;
} stored_part;

// Those of `axes` whose strides make up exactly `size` steps of `stride`; else 0.
static unsigned axes_that_span(oc_view view, unsigned axes, int stride, int size) {
    unsigned found = 0;
    int joined = 1;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        if ((axes >> axis & 1) && view.shape.size[axis] > 1 && view.stride[axis] >= stride &&
            view.stride[axis] * view.shape.size[axis] <= stride * size) {
            found |= 1u << axis;
            joined *= view.shape.size[axis];
        }
    }
    return joined == size ? found : 0;
}

static stored_part find_part(oc_view view, unsigned axes) {
    tensor_layout layout = view.storage->layout;
    if (!oc_is_whole(oc_permute(view, oc_stored_order(view))))
        return (stored_part){0};
    unsigned positions = axes_that_span(view, axes, 1, layout.inner);
    if (positions || layout.channels > 4 * OC_MAX_TURNS)
        return (stored_part){positions, false};
    return (stored_part){axes_that_span(view, axes, layout.inner, layout.channels), true};
}

static oc_shape joined_shape(oc_shape shape, unsigned axes) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.size[axis] = 1;
    return shape;
}

static oc_view in_order(oc_storage *storage, oc_shape shape, oc_order order) {
    oc_shape stored = oc_permute((oc_view){.shape = shape}, order).shape;
    return oc_permute(oc_whole(storage, stored), oc_inverse_order(order, shape.rank));
}

oc_view oc_ready_to_reduce(oc_builder *builder, oc_view view, unsigned axes) {
    int count = oc_count(view.shape);
    if (count == 0 || find_part(view, axes).axes)
        return view;
    oc_order stored = oc_stored_order(view);
    oc_view sorted = oc_permute(view, stored);
    int length = count / oc_count(joined_shape(view.shape, axes));
    // Where the joined axis runs along some of the channels, whole vectors can be copied.
    for (int i = 0; i < view.shape.rank && length <= 4 * OC_MAX_TURNS; i++)
        if ((axes >> stored.axis[i] & 1) && sorted.shape.size[i] == length && length > 1 &&
            sorted.stride[i] == view.storage->layout.inner && sorted.stride[i] > 1)
            return in_order(oc_arrange(builder, sorted, oc_layout_at(sorted.shape, i)), view.shape,
                            stored);
    oc_order order = {{0}};
    for (unsigned is_joined = 0, placed = 0; is_joined < 2; is_joined++)
        for (int i = 0; i < view.shape.rank; i++)
            if ((axes >> stored.axis[i] & 1) == is_joined)
                order.axis[placed++] = stored.axis[i];
    tensor_layout layout = {1, count / length, length};
    return in_order(oc_arrange(builder, oc_permute(view, order), layout), view.shape, order);
}

static oc_view join_part(oc_builder *builder, int operation, oc_view view, stored_part part,
                         oc_terms terms) {
    oc_order order = oc_stored_order(view);
    oc_shape shape = joined_shape(view.shape, part.axes);
    tensor_layout layout = view.storage->layout;
    *(part.is_channels ? &layout.channels : &layout.inner) = 1;
    oc_storage *centre = NULL;
    if (terms.centre.storage)
        centre = oc_arrange(builder, oc_permute(oc_broadcast(builder, terms.centre, shape), order),
                            layout);
    oc_storage *joined = view.storage;
    do {
        int left = part.is_channels ? 0 : joined->layout.inner;
        joined = emit_round(builder, operation, joined, left > LONGEST_RUN ? SHORTER_RUN : left,
                            terms.kind, centre);
        terms.kind = TERM_VALUE;
        centre = NULL;
    } while (!oc_same_layout(joined->layout, layout));
    return in_order(joined, shape, order);
}

// The one joined axis, if it is so short that adding its slices beats moving it into place; or -1.
static int short_axis(oc_view view, unsigned axes) {
    int length = oc_count(view.shape) / oc_count(joined_shape(view.shape, axes));
    if (length == 1 || length > MOST_SLICES || find_part(view, axes).axes)
        return -1;
    for (int axis = 0; axis < view.shape.rank; axis++)
        if ((axes >> axis & 1) && view.shape.size[axis] == length)
            return view.stride[axis] > view.storage->layout.inner ? axis : -1;
    return -1;
}

static oc_view add_slices(oc_builder *builder, oc_view view, int axis) {
    oc_view sum = oc_slice(view, axis, 0, 1, 1);
    for (int i = 1; i < view.shape.size[axis]; i++)
        sum = oc_apply_as(builder, OC_FLOAT32, OP_ADD, sum, oc_slice(view, axis, i, 1, 1));
    return oc_keep_wide(sum);
}

oc_view oc_reduce_terms(oc_builder *builder, int operation, oc_view view, unsigned axes,
                        oc_terms terms) {
    oc_shape shape = joined_shape(view.shape, axes);
    operation =
        oc_operation_for(operation, terms.kind >= TERM_POSITION ? OC_INT32 : oc_type_of(view));
    if (oc_count(view.shape) == 0)
        return empty_result(builder, operation, oc_type_of(view), shape);
    bool is_plain_sum = operation == OP_ADD && terms.kind == TERM_VALUE && !terms.centre.storage;
    int sliced = is_plain_sum ? short_axis(view, axes) : -1;
    if (sliced >= 0)
        return add_slices(builder, view, sliced);
    while (oc_count(view.shape) > oc_count(shape) || terms.kind != TERM_VALUE ||
           terms.centre.storage) {
        view = oc_ready_to_reduce(builder, view, axes);
        stored_part part = find_part(view, axes);
        part.is_channels &= part.axes != 0; // with nothing to join, runs have one position
        view = join_part(builder, operation, view, part, terms);
        terms = (oc_terms){0};
    }
    return oc_is_float(oc_type_of(view)) ? oc_cast(builder, view, OC_FLOAT32)
                                         : oc_wrap(builder, view);
}

oc_view oc_mean_of_terms(oc_builder *builder, oc_view view, unsigned axes, oc_terms terms) {
    oc_view sum = oc_reduce_terms(builder, OP_ADD, view, axes, terms);
    double length = (double)oc_count(view.shape) / (double)oc_max(oc_count(sum.shape), 1);
    return oc_apply_number(builder, OP_DIVIDE, sum, length);
}

oc_view oc_reduce(oc_builder *builder, int operation, oc_view view, unsigned axes) {
    return oc_cast(builder, oc_reduce_terms(builder, operation, view, axes, (oc_terms){0}),
                   oc_type_of(view));
}

oc_view oc_mean(oc_builder *builder, oc_view view, unsigned axes) {
    oc_type type = oc_type_of(view);
    if (!oc_is_float(type) && oc_type_size(type) < 4)
        view = oc_cast(builder, view, OC_INT32);
    return oc_cast(builder, oc_mean_of_terms(builder, view, axes, (oc_terms){0}), type);
}
