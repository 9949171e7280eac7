// What a node's inputs must satisfy in each run, so that no fault turns into a plausible result.
#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "passes/passes.h"

#include <string.h>

static oc_view integer(oc_builder *builder, int32_t value) {
    return oc_filled(builder, OC_INT32, (oc_shape){0}, value);
}

static oc_view without_count(oc_view view) {
    view.count = NULL;
    return view;
}

// A 64-bit result passes the mark of an overflow on, and a float that is made from it is NaN. An
// operator that only compares such values would drop the mark.
static void guard_overflow(const oc_lowering *op, const char *name, int index) {
    oc_builder *builder = op->builder;
    const oc_view *input = &op->inputs[index];
    if (!input->storage || !input->storage->may_be_lost || !op->outputs[0].storage)
        return;
    oc_type result = oc_type_of(op->outputs[0]);
    bool compares = !strcmp(name, "ArgMax") || !strcmp(name, "ArgMin") || !strcmp(name, "TopK") ||
                    !strcmp(name, "OneHot");
    if (!compares && (oc_is_wide(result) || (oc_is_float(result) && index == 0)))
        return;
    oc_view faults =
        oc_compare(builder, OP_EQUAL, without_count(*input), integer(builder, WIDE_LOST));
    oc_guard(builder, faults, input, OC_UNSUPPORTED, "it reads a value that does not fit 32 bits");
}

// The sizes of the axes that the node's input 1 indexes; no storage if it is no such node.
static oc_view indexed_sizes(const oc_lowering *op, const char *name) {
    static const char *const along_one_axis[] = {"Gather", "GatherElements", "Scatter",
                                                 "ScatterElements"};
    for (int i = 0; i < OC_COUNT(along_one_axis); i++) {
        if (strcmp(name, along_one_axis[i]) != 0)
            continue;
        oc_shape data = op->inputs[0].shape;
        return integer(op->builder,
                       data.size[oc_axis(op, oc_int_attribute(op, "axis", 0), data.rank)]);
    }
    if (strcmp(name, "GatherND") != 0 && strcmp(name, "ScatterND") != 0)
        return (oc_view){0};
    oc_shape indices = op->inputs[1].shape;
    int first =
        name[0] == 'G' ? oc_axis(op, oc_int_attribute(op, "batch_dims", 0), indices.rank) : 0;
    return oc_constant(op->builder, OC_INT32, OC_SHAPE(op->builder, indices.size[indices.rank - 1]),
                       op->inputs[0].shape.size + first);
}

// Constant indices have been checked already, and counted ones come from a search in the data.
static void guard_indices(const oc_lowering *op, const char *name) {
    oc_builder *builder = op->builder;
    if (!oc_has_input(op, 1) || op->inputs[1].storage->is_constant || op->inputs[1].count)
        return;
    oc_view sizes = indexed_sizes(op, name);
    if (!sizes.storage)
        return;
    oc_view indices = oc_without_repeats(op->inputs[1]);
    // For a negative index, -1 - index counts from the other end.
    oc_view distances = oc_apply_as(builder, OC_INT32, OP_XOR, indices, integer(builder, -1));
    distances = oc_apply(builder, OP_MAXIMUM, distances, indices);
    oc_guard(builder, oc_apply_as(builder, OC_INT32, OP_LESS_OR_EQUAL, sizes, distances), NULL,
             OC_INVALID,
             oc_format(builder->scope, "an index is outside the data %s",
                       oc_shape_text(builder, op->inputs[0].shape)));
}

void oc_guard_node(const oc_lowering *op, const oc_operator *row) {
    for (int i = 0; i < op->input_count; i++)
        guard_overflow(op, row->name, i);
    guard_indices(op, row->name);
}
