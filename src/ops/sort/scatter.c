// A scatter is turned into a gather: its indices are sorted, and each position of the data looks
// its update up among them. For constant indices that happens when the plan is made.
#include "base/numbers.h"
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/sort/sort.h"
#include "ops/sort/sort.kernel.h"

#include <string.h>

extern const oc_kernel oc_kernel_fold, oc_kernel_scatter, oc_kernel_find_key;

enum {
    FOLDED_AT_ONCE = 32
};

// The most entries that may share a key.
static int longest_run(oc_builder *builder, oc_view keys) {
    int count = keys.shape.size[keys.shape.rank - 1];
    if (!keys.storage->is_constant)
        return count;
    const uint32_t *bits = oc_read_bits(builder, keys);
    int longest = 1;
    for (int i = 1, run = 1; i < oc_count(keys.shape); i++) {
        run = i % count > 0 && bits[i] == bits[i - 1] ? run + 1 : 1;
        longest = (int)oc_max(longest, run);
    }
    return longest;
}

// Puts the updates in the entries' order, with each key's total at its last entry.
static oc_view fold_updates(oc_builder *builder, oc_storage *sorted, oc_shape entries,
                            oc_view updates, int longest, int operation) {
    oc_view positions = oc_sorted_lane(sorted, entries, ENTRY_POSITION);
    positions.shape = updates.shape;
    updates = oc_take_elements(builder, updates, positions, entries.rank - 1);
    oc_type type = oc_type_of(updates) == OC_FLOAT16 ? OC_FLOAT32 : oc_type_of(updates);
    for (int64_t spacing = 1; spacing < longest; spacing *= FOLDED_AT_ONCE) {
        fold_params params = {.map = oc_index_map(updates),
                              .inner = oc_product(updates.shape, entries.rank, updates.shape.rank),
                              .spacing = (int)spacing,
                              .terms = (int)oc_min(oc_divide_up(longest, spacing), FOLDED_AT_ONCE),
                              .operation = operation};
        oc_step step = OC_STEP(fold, params, updates.storage, sorted);
        step.traits.turns = 8 * params.terms;
        oc_storage *totals =
            oc_emit(builder, &step, type, oc_plain_layout(oc_count(updates.shape)));
        updates = oc_keep_wide(oc_whole(totals, updates.shape));
    }
    return updates;
}

// Gives each key below `length` the slot of its update along the last axis of `keys`, or -1.
// `updates` begins with the axes of `keys`, and is replaced if some must be joined.
static oc_view find_slots(oc_builder *builder, oc_view keys, int length, oc_view *updates,
                          int operation) {
    oc_shape shape = keys.shape;
    int count = shape.size[shape.rank - 1];
    oc_storage *sorted = oc_sort(builder, keys, count, false);
    int longest = operation == SCATTER_REPLACES
                      ? 1
                      : longest_run(builder, oc_sorted_lane(sorted, shape, ENTRY_KEY));
    if (longest > 1)
        *updates = fold_updates(builder, sorted, shape, *updates, longest, operation);
    find_key_params params = {
        .length = length, .halvings = oc_bisection_rounds(count), .gives_position = longest == 1};
    oc_step step = OC_STEP(find_key, params, sorted);
    step.traits.turns = 4 * params.halvings;
    shape.size[shape.rank - 1] = length;
    return oc_whole(oc_emit(builder, &step, OC_INT32, oc_plain_layout(oc_count(shape))), shape);
}

// `slots` broadcasts to the data, and chooses along `axis` of the updates, which have its rank.
static oc_view emit_scatter(oc_builder *builder, oc_view data, oc_view slots, oc_view updates,
                            int axis, int operation) {
    oc_order order = oc_stored_order(data);
    scatter_params params = {
        .slots_map = oc_index_map(oc_permute(oc_broadcast(builder, slots, data.shape), order)),
        .slot_count = updates.shape.size[axis],
        .stride = updates.stride[axis],
        .operation = operation};
    updates.shape = data.shape;
    updates.stride[axis] = 0;
    params.updates_map = oc_index_map(oc_permute(updates, order));
    data = oc_permute(data, order);
    params.data_map = oc_index_map(data);
    oc_step step = OC_STEP(scatter, params, data.storage, slots.storage, updates.storage);
    step.traits.any_layout = true;
    step.traits.turns = operation != SCATTER_REPLACES;
    oc_view result =
        oc_whole(oc_emit(builder, &step, oc_type_of(data), oc_natural_layout(data)), data.shape);
    return oc_permute(operation == SCATTER_REPLACES ? result : oc_wrap(builder, result),
                      oc_inverse_order(order, data.shape.rank));
}

static void check_updates(oc_builder *builder, bool fits, oc_view data, oc_view updates) {
    if (!fits || oc_type_of(data) != oc_type_of(updates))
        OC_INVALID_MODEL(builder, "the updates %s %s do not fit its indices and the data %s %s",
                         oc_type_name(oc_type_of(updates)), oc_shape_text(builder, updates.shape),
                         oc_type_name(oc_type_of(data)), oc_shape_text(builder, data.shape));
}

oc_view oc_scatter_elements(oc_builder *builder, oc_view data, oc_view indices, oc_view updates,
                            int axis, int operation) {
    check_updates(builder, oc_same_shape(indices.shape, updates.shape), data, updates);
    // Indices that repeat along a whole axis, as where they choose rows, are sorted once.
    bool repeats[OC_MAX_RANK] = {false};
    for (int other = 0; other < indices.shape.rank && other < data.shape.rank; other++) {
        repeats[other] = operation == SCATTER_REPLACES && other != axis && !indices.stride[other] &&
                         indices.shape.size[other] == data.shape.size[other] &&
                         indices.shape.size[other] > 1;
        if (repeats[other])
            indices.shape.size[other] = 1;
    }
    oc_view keys =
        oc_take_elements(builder, oc_positions(builder, data.shape, axis), indices, axis);
    if (oc_count(keys.shape) == 0)
        return data;
    int last = data.shape.rank - 1;
    updates = oc_swap_axes(updates, axis, last);
    oc_view slots = find_slots(builder, oc_swap_axes(keys, axis, last), data.shape.size[axis],
                               &updates, operation);
    slots = oc_swap_axes(slots, axis, last);
    oc_padding untouched = {.fill = UINT32_MAX};
    for (int other = 0; other <= last; other++)
        untouched.after[other] =
            repeats[other] ? 0 : data.shape.size[other] - slots.shape.size[other];
    return emit_scatter(builder, data, oc_pad(builder, slots, untouched),
                        oc_swap_axes(updates, axis, last), axis, operation);
}

typedef oc_view scatterer(const oc_lowering *op, oc_view data, oc_view indices, oc_view updates,
                          int operation);

static oc_view scatter_along_axis(const oc_lowering *op, oc_view data, oc_view indices,
                                  oc_view updates, int operation) {
    int axis = oc_axis(op, oc_int_attribute(op, "axis", 0), data.shape.rank);
    return oc_scatter_elements(op->builder, data, indices, updates, axis, operation);
}

static oc_view scatter_slices(const oc_lowering *op, oc_view data, oc_view indices, oc_view updates,
                              int operation) {
    oc_builder *builder = op->builder;
    oc_check_rank(op, indices, 1, OC_MAX_RANK);
    int outer = indices.shape.rank - 1;
    int depth = indices.shape.size[outer];
    int rank = data.shape.rank;
    check_updates(builder,
                  depth <= rank && updates.shape.rank == outer + rank - depth &&
                      !memcmp(updates.shape.size, indices.shape.size, outer * sizeof(int)) &&
                      !memcmp(updates.shape.size + outer, data.shape.size + depth,
                              (rank - depth) * sizeof(int)),
                  data, updates);
    if (oc_count(updates.shape) == 0)
        return data;
    if (depth == 0) { // each update covers all of the data
        int count = oc_product(indices.shape, 0, outer);
        int size = oc_count(data.shape);
        oc_view row =
            scatter_slices(op, oc_reshape(builder, data, OC_SHAPE(builder, 1, size)),
                           oc_filled(builder, OC_INT32, OC_SHAPE(builder, count, 1), 0),
                           oc_reshape(builder, updates, OC_SHAPE(builder, count, size)), operation);
        return oc_reshape(builder, row, data.shape);
    }
    oc_shape indexed = data.shape;
    indexed.rank = depth;
    oc_view numbers = oc_positions(builder, OC_SHAPE(builder, oc_count(indexed)), 0);
    oc_view keys = oc_take_slices(builder, oc_reshape(builder, numbers, indexed), indices, 0);

    // The updates lie along the first of the indexed axes, and repeat along the others.
    oc_shape listed = data.shape;
    oc_shape spread = data.shape;
    for (int axis = 0; axis < rank; axis++)
        (axis < depth ? &listed : &spread)->size[axis] = 1;
    listed.size[0] = oc_count(keys.shape);
    updates = oc_reshape(builder, updates, listed);
    oc_view slots =
        find_slots(builder, oc_reshape(builder, keys, OC_SHAPE(builder, listed.size[0])),
                   oc_count(indexed), &updates, operation);
    memset(updates.stride + 1, 0, (depth - 1) * sizeof(int));
    return emit_scatter(builder, data, oc_reshape(builder, slots, spread), updates, 0, operation);
}

// The sum of each element and its updates, over their number. Integers round down.
static oc_view scatter_mean(const oc_lowering *op, scatterer *scatter, oc_view data,
                            oc_view indices, oc_view updates) {
    oc_builder *builder = op->builder;
    oc_type type = oc_type_of(data);
    if (type == OC_BOOL)
        OC_INVALID_MODEL(builder, "bools have no mean");
    check_updates(builder, true, data, updates);
    oc_type wide = oc_is_float(type) ? OC_FLOAT32 : OC_INT64;
    oc_view sums = scatter(op, oc_cast(builder, data, wide), indices,
                           oc_cast(builder, updates, wide), oc_checked_operation(OP_ADD, wide));
    oc_view counts = scatter(op, oc_filled(builder, OC_INT32, data.shape, 1), indices,
                             oc_filled(builder, OC_INT32, updates.shape, 1), OP_INT_ADD);
    if (wide == OC_FLOAT32) {
        counts = oc_cast(builder, counts, wide);
    } else {
        sums = oc_apply(builder, OP_SUBTRACT, sums, oc_apply(builder, OP_MODULO, sums, counts));
        oc_view lost = oc_filled(builder, OC_INT32, (oc_shape){0}, WIDE_LOST);
        oc_guard(builder, oc_compare(builder, OP_EQUAL, sums, lost), NULL, OC_UNSUPPORTED,
                 "the sum for a mean does not fit 32 bits");
    }
    return oc_cast(builder, oc_apply(builder, OP_DIVIDE, sums, counts), type);
}

int oc_scatter_reduction(const oc_lowering *op) {
    static const char *const names[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    return oc_choice_attribute(op, "reduction", names);
}

// The setting is true for ScatterND.
static void lower_scatter(const oc_lowering *op) {
    static const int on_numbers[] = {0, OP_ADD, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM};
    static const int on_truths[] = {0, OP_OR, OP_AND, OP_OR, OP_AND};
    scatterer *scatter = op->settings[0] ? scatter_slices : scatter_along_axis;
    oc_view data = oc_input(op, 0);
    oc_view indices = oc_input(op, 1);
    oc_view updates = oc_input(op, 2);
    int choice = oc_scatter_reduction(op);
    if (choice == OC_COUNT(on_numbers)) {
        op->outputs[0] = scatter_mean(op, scatter, data, indices, updates);
        return;
    }
    oc_type type = oc_type_of(data);
    int operation = choice == 0       ? SCATTER_REPLACES
                    : type == OC_BOOL ? on_truths[choice]
                                      : oc_checked_operation(on_numbers[choice], type);
    op->outputs[0] = scatter(op, data, indices, updates, operation);
}

static void lower_tensor_scatter(const oc_lowering *op) {
    static const char *const modes[] = {"linear", "circular", NULL};
    oc_builder *builder = op->builder;
    oc_view data = op->outputs[0] = oc_input(op, 0);
    oc_view updates = oc_input(op, 1);
    int axis = oc_axis(op, oc_int_attribute(op, "axis", -2), data.shape.rank);
    int length = data.shape.size[axis];
    oc_shape others = updates.shape;
    others.size[axis] = length;
    check_updates(builder,
                  axis > 0 && oc_same_shape(others, data.shape) &&
                      updates.shape.size[axis] <= length,
                  data, updates);
    if (oc_count(updates.shape) == 0)
        return;
    oc_view slots = oc_along_axis(builder, oc_positions(builder, OC_SHAPE(builder, length), 0),
                                  data.shape, axis);
    bool is_circular = oc_choice_attribute(op, "mode", modes);
    if (oc_has_input(op, 2)) {
        oc_view starts = oc_cast(builder, op->inputs[2], OC_INT32);
        if (!is_circular)
            oc_guard_range(builder, starts, 0, length - updates.shape.size[axis], "a write index");
        slots = oc_apply(builder, OP_INT_SUBTRACT, slots,
                         oc_along_axis(builder, starts, data.shape, 0));
    }
    if (is_circular)
        slots = oc_apply_number(builder, OP_INT_MODULO, slots, length);
    op->outputs[0] = emit_scatter(builder, data, slots, updates, axis, SCATTER_REPLACES);
}

const oc_operator oc_scatter_operators[] = {
    {"Scatter", lower_scatter, {false}},
    {"ScatterElements", lower_scatter, {false}},
    {"ScatterND", lower_scatter, {true}},
    {"TensorScatter", lower_tensor_scatter, {0}},
    {0},
};
