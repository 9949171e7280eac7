// Padding, and what amounts to it. The borders are tables, so the kernel knows nothing of them.
#include "base/numbers.h"
#include "ops/movement/movement.h"

// What a storage is, if it is another with zeros around it. All is in the storage's order.
typedef struct oc_zero_padding {
    oc_view source;
    oc_view padded;
    int before[OC_MAX_RANK];
} oc_zero_padding;

// The position that a border repeats, or -1 for the fill value.
static int64_t source_of(oc_border border, int64_t position, int64_t length) {
    if (border == OC_BORDER_CONSTANT)
        return position >= 0 && position < length ? position : -1;
    if (border == OC_BORDER_EDGE || length == 1)
        return oc_clamp(position, 0, length - 1);
    int64_t period = border == OC_BORDER_WRAP ? length : 2 * (length - 1);
    int64_t phase = (position % period + period) % period;
    return phase < length ? phase : period - phase;
}

// Leaves only the amounts that add positions.
static oc_view crop(oc_builder *builder, oc_view view, oc_padding *padding) {
    for (int axis = 0; axis < view.shape.rank; axis++) {
        int64_t *before = &padding->before[axis];
        int64_t *after = &padding->after[axis];
        int length = view.shape.size[axis];
        if (oc_max(*before, *after) > OC_MAX_ELEMENTS || oc_min(*before, *after) < -OC_MAX_ELEMENTS)
            OC_NOT_SUPPORTED(builder, "it pads axis %d by more than %d", axis, OC_MAX_ELEMENTS);
        int64_t size = *before + length + *after;
        int64_t start = oc_clamp(-*before, 0, length);
        int64_t kept = oc_clamp(length + *after, start, length) - start;
        view = oc_slice(view, axis, (int)start, (int)kept, 1);
        *before = oc_max(*before, 0);
        *after = size - kept - *before;
    }
    return view;
}

oc_view oc_pad(oc_builder *builder, oc_view view, oc_padding padding) {
    view = crop(builder, view, &padding);
    int rank = view.shape.rank;
    int64_t sizes[OC_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = padding.before[axis] + view.shape.size[axis] + padding.after[axis];
    oc_shape shape = oc_make_shape(builder, rank, sizes);
    if (oc_same_shape(shape, view.shape))
        return view;
    if (oc_count(view.shape) == 0) {
        if (padding.border != OC_BORDER_CONSTANT && oc_count(shape) > 0)
            OC_INVALID_MODEL(builder, "an empty tensor has no border to repeat");
        return oc_filled_with_bits(builder, oc_type_of(view), shape, padding.fill);
    }

    oc_order order = oc_stored_order(view);
    oc_zero_padding record = {.source = oc_permute(view, order)};
    oc_picks picks = {.fill = padding.fill};
    for (int stored = 0; stored < rank; stored++) {
        int axis = order.axis[stored];
        int length = view.shape.size[axis];
        record.before[stored] = (int)padding.before[axis];
        if (shape.size[axis] == length)
            continue;
        int32_t *offsets = OC_NEW(builder->scope, int32_t, shape.size[axis]);
        for (int i = 0; i < shape.size[axis]; i++) {
            int64_t source = source_of(padding.border, i - padding.before[axis], length);
            offsets[i] = source < 0 ? NO_SOURCE : (int32_t)source * view.stride[axis];
        }
        picks.offsets[stored] = offsets;
    }
    view.shape = shape;
    record.padded = oc_pick(builder, oc_permute(view, order), &picks);
    if (padding.border == OC_BORDER_CONSTANT && padding.fill == 0 && oc_is_float(oc_type_of(view)))
        record.padded.storage->zero_padding = oc_copy(builder->scope, &record, sizeof record);
    return oc_permute(record.padded, oc_inverse_order(order, rank));
}

// The axis of the padded storage that an axis of `view` walks from end to end, or -1.
static int stored_axis(const oc_view *padded, oc_view view, int axis) {
    for (int stored = 0; stored < padded->shape.rank; stored++)
        if (padded->shape.size[stored] == view.shape.size[axis] &&
            padded->stride[stored] == view.stride[axis])
            return stored;
    return -1;
}

oc_view oc_absorb_padding(oc_view input, oc_window *window) {
    const oc_zero_padding *record = input.storage->zero_padding;
    if (!record || !oc_is_whole(oc_permute(input, oc_stored_order(input))))
        return input;
    oc_view source = {record->source.storage, input.shape, .offset = record->source.offset};
    oc_window wider = *window;
    for (int axis = 0; axis < input.shape.rank; axis++) {
        if (input.shape.size[axis] == 1)
            continue;
        int stored = stored_axis(&record->padded, input, axis);
        if (stored < 0)
            return input;
        source.shape.size[axis] = record->source.shape.size[stored];
        source.stride[axis] = record->source.stride[stored];
        int added = input.shape.size[axis] - source.shape.size[axis];
        if (added == 0)
            continue;
        if (axis < 2)
            return input;
        int slid = 3 - input.shape.rank + axis;
        wider.slide.input[slid] -= added;
        wider.slide.pad[slid] += record->before[stored];
        wider.pad_after[slid] += added - record->before[stored];
    }
    *window = wider;
    return source;
}

static oc_ints read_amounts(const oc_lowering *op, const char *name, int count) {
    oc_ints amounts = oc_ints_of(op, name, 1);
    if (amounts.count != count)
        OC_INVALID_MODEL(op->builder, "its %s has %d values instead of %d", name, amounts.count,
                         count);
    return amounts;
}

static void lower_pad(const oc_lowering *op) {
    static const char *const borders[] = {"constant", "reflect", "edge", "wrap", NULL};
    oc_view input = oc_input(op, 0);
    oc_ints axes = oc_axes_or_all(op, 3, input.shape.rank);
    oc_ints pads = read_amounts(op, "pads", 2 * axes.count);
    oc_padding padding = {.border = (oc_border)oc_choice_attribute(op, "mode", borders)};
    if (padding.border == OC_BORDER_CONSTANT)
        padding.fill = oc_has_input(op, 2) && oc_count(oc_input_like(op, 2, 0).shape) > 0
                           ? oc_scalar_bits(op, 2)
                           : oc_bits_of(oc_type_of(input), oc_float_attribute(op, "value", 0));
    for (int i = 0; i < axes.count; i++) {
        int axis = oc_axis(op, axes.items[i], input.shape.rank);
        padding.before[axis] = pads.items[i];
        padding.after[axis] = pads.items[axes.count + i];
    }
    op->outputs[0] = oc_pad(op->builder, input, padding);
}

static void lower_center_crop_pad(const oc_lowering *op) {
    oc_view input = oc_input(op, 0);
    oc_ints axes = oc_axes_or_all(op, -1, input.shape.rank);
    oc_ints sizes = read_amounts(op, "shape", axes.count);
    oc_padding padding = {0};
    for (int i = 0; i < axes.count; i++) {
        int axis = oc_axis(op, axes.items[i], input.shape.rank);
        int64_t added = OC_SHAPE(op->builder, sizes.items[i]).size[0] - input.shape.size[axis];
        padding.before[axis] = added / 2;
        padding.after[axis] = added - added / 2;
    }
    op->outputs[0] = oc_pad(op->builder, input, padding);
}

static void lower_tile(const oc_lowering *op) {
    oc_view view = oc_input(op, 0);
    oc_ints given = read_amounts(op, "repeats", view.shape.rank);
    oc_padding padding = {.border = OC_BORDER_WRAP};
    for (int axis = 0; axis < view.shape.rank; axis++) {
        int repeats = OC_SHAPE(op->builder, given.items[axis]).size[0];
        oc_shape repeated = view.shape;
        if (repeated.size[axis] == 1)
            repeated.size[axis] = repeats;
        else
            padding.after[axis] = (int64_t)(repeats - 1) * repeated.size[axis];
        view = oc_broadcast(op->builder, view, repeated);
    }
    op->outputs[0] = oc_pad(op->builder, view, padding);
}

const oc_operator oc_pad_operators[] = {
    {"CenterCropPad", lower_center_crop_pad, {0}},
    {"Pad", lower_pad, {0}},
    {"Tile", lower_tile, {0}},
    {0},
};
