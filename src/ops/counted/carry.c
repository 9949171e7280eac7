// Carrying a count through an operator: the way in, and what the rules do it with.
#include "ops/counted/carry.h"

#include "ops/elementwise/elementwise.h"

#include <string.h>

void oc_carry_require(const oc_carry *job, bool holds, const char *otherwise) {
    if (!holds)
        OC_NOT_SUPPORTED(job->builder,
                         "axis %d of its input %d has a size that depends on the data, and %s",
                         job->axis, job->index, otherwise);
}

void oc_carry_require_only(const oc_carry *job, unsigned inputs) {
    for (int i = 0; i < job->op.input_count; i++)
        oc_carry_require(job, !job->given[i].count || (i < 32 && inputs >> i & 1),
                         "this operator needs the size of that input when the plan is made");
}

oc_view oc_carry_lower(const oc_carry *job) {
    job->row->lower(&job->op);
    return job->op.outputs[0];
}

void oc_give_count(const oc_carry *job, int axis, oc_view count) {
    for (int i = 0; i < job->op.output_count; i++) {
        oc_view *output = &job->op.outputs[i];
        if (!output->storage)
            continue;
        oc_carry_require(job, axis >= 0 && axis < output->shape.rank,
                         "its result has no such axis");
        *output = oc_with_count(job->builder, *output, axis, count);
    }
}

void oc_give_reshaped(const oc_carry *job, int axis) {
    oc_shape shape = job->op.outputs[0].shape;
    int capacity = job->shape.size[job->axis];
    oc_carry_require(job,
                     axis >= 0 && axis < shape.rank && capacity > 0 &&
                         shape.size[axis] % capacity == 0 &&
                         oc_product(shape, 0, axis) == oc_product(job->shape, 0, job->axis),
                     "the new shape does not keep that axis");
    int factor = shape.size[axis] / capacity;
    oc_give_count(job, axis,
                  factor == 1 ? job->count
                              : oc_apply_number(job->builder, OP_INT_MULTIPLY, job->count, factor));
}

void oc_fill_padding(const oc_carry *job, int index, double value) {
    oc_builder *builder = job->builder;
    if (index >= job->op.input_count || !job->given[index].count)
        return;
    oc_view view = job->inputs[index];
    job->inputs[index] = oc_where(builder, oc_filled_positions(builder, job->given[index]), view,
                                  oc_filled(builder, oc_type_of(view), (oc_shape){0},
                                            oc_within_type(oc_type_of(view), value)));
}

bool oc_involves_counts(const oc_lowering *op, const oc_operator *row) {
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i].count)
            return true;
    int sizes =
        !strcmp(row->name, "Expand") || !strcmp(row->name, "TopK") || !strcmp(row->name, "Range");
    return (sizes || !strcmp(row->name, "ConstantOfShape")) && oc_has_input(op, sizes) &&
           !oc_is_float(oc_type_of(op->inputs[sizes])) &&
           oc_assuming_counts(op->builder, op->inputs[sizes], true).storage;
}

void oc_lower_counted(const oc_lowering *op, const oc_operator *row) {
    oc_scope *scope = op->builder->scope;
    oc_carry job = {.builder = op->builder, .row = row, .given = op->inputs, .op = *op};
    job.op.inputs = job.inputs = oc_copy(scope, op->inputs, op->input_count * sizeof(oc_view));
    for (int i = op->input_count - 1; i >= 0; i--) {
        job.index = job.inputs[i].count ? i : job.index;
        job.inputs[i].count = NULL;
    }
    job.axis = op->inputs[job.index].counted_axis;
    job.shape = op->inputs[job.index].shape;
    job.count = oc_count_of(op->inputs[job.index]);
    oc_apply_carry_rule(&job);
}
