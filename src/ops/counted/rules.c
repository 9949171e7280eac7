// How each operator carries a count. A rule checks that the operator keeps the counted axis's
// positions apart, or makes the padding harmless, and says where that axis goes.
#include "base/numbers.h"
#include "ops/counted/carry.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"
#include "ops/reduce/reduce.h"
#include "ops/sort/sort.h"

#include <math.h>
#include <string.h>

// Counts that were computed apart must be equal in each run, so the least capacity holds them all.
static void share_count(const oc_carry *job, int index) {
    oc_expect_size(job->builder, oc_count_of(job->given[index]), job->count);
    int capacity = job->shape.size[job->axis];
    for (int i = 0; i < job->op.input_count; i++)
        if (job->given[i].count)
            capacity = (int)oc_min(capacity, job->given[i].shape.size[job->given[i].counted_axis]);
    job->inputs[index] =
        oc_slice(job->inputs[index], job->given[index].counted_axis, 0, capacity, 1);
}

// Every input has the same count on the same axis from the back, or is repeated along it.
static void carry_aligned(const oc_carry *job, bool may_repeat) {
    int from_back = job->shape.rank - job->axis;
    for (int i = 0; i < job->op.input_count; i++) {
        oc_view input = job->given[i];
        int axis = input.shape.rank - from_back;
        oc_carry_require(job,
                         input.count ? input.counted_axis == axis
                                     : may_repeat && (axis < 0 || input.shape.size[axis] == 1),
                         "another input does not share it");
        if (input.count)
            share_count(job, i);
    }
    oc_give_count(job, oc_carry_lower(job).shape.rank - from_back, job->count);
}

static void carry_elementwise(const oc_carry *job) {
    carry_aligned(job, true);
}

// Only the type of the second input is read.
static void carry_cast_like(const oc_carry *job) {
    oc_carry_lower(job);
    if (job->index == 0)
        oc_give_count(job, job->axis, job->count);
}

static void carry_unchanged(const oc_carry *job) {
    job->op.outputs[0] = job->given[0];
}

static void require_other_axis(const oc_carry *job, int64_t usual) {
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", usual), job->shape.rank);
    oc_carry_require(job, axis != job->axis, "it works along that axis");
}

// Along the counted axis, the parts are joined whole, and then their padding is taken out.
static void carry_concat(const oc_carry *job) {
    oc_builder *builder = job->builder;
    if (oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 1), job->shape.rank) != job->axis) {
        carry_aligned(job, false);
        return;
    }
    oc_view joined = oc_carry_lower(job);
    oc_view *flags = OC_NEW(builder->scope, oc_view, job->op.input_count);
    for (int i = 0; i < job->op.input_count; i++) {
        oc_view part = job->given[i];
        oc_carry_require(job, !part.count || part.counted_axis == job->axis, "so has another axis");
        oc_shape line = OC_SHAPE(builder, part.shape.size[job->axis]);
        flags[i] = part.count ? oc_reshape(builder, oc_filled_positions(builder, part), line)
                              : oc_filled(builder, OC_BOOL, line, 1);
    }
    job->op.outputs[0] =
        oc_compress(builder, joined, oc_join(builder, flags, job->op.input_count, 0), job->axis);
}

static void carry_softmax(const oc_carry *job) {
    int end;
    int first = oc_softmax_axes(&job->op, &end);
    oc_carry_require(job, job->axis < first || job->axis >= end, "it works along that axis");
    carry_aligned(job, false);
}

static void carry_split(const oc_carry *job) {
    oc_carry_require_only(job, 1);
    require_other_axis(job, 0);
    oc_carry_lower(job);
    oc_give_count(job, job->axis, job->count);
}

static void carry_transpose(const oc_carry *job) {
    oc_carry_lower(job);
    oc_ints order = oc_ints_of(&job->op, "perm", -1);
    int axis = job->shape.rank - 1 - job->axis;
    for (int i = 0; i < order.count; i++)
        if (oc_axis(&job->op, order.items[i], job->shape.rank) == job->axis)
            axis = i;
    oc_give_count(job, axis, job->count);
}

static void carry_flatten(const oc_carry *job) {
    oc_carry_lower(job);
    int64_t cut = oc_int_attribute(&job->op, "axis", 1);
    oc_give_reshaped(job, job->axis >= (cut < 0 ? cut + job->shape.rank : cut));
}

static int axis_without(const oc_carry *job, unsigned dropped) {
    return job->axis - __builtin_popcount(dropped & ((1u << job->axis) - 1));
}

static void carry_squeeze(const oc_carry *job) {
    oc_carry_require_only(job, 1);
    unsigned axes = oc_axis_set(&job->op, oc_ints_of(&job->op, "axes", 1), job->shape.rank);
    oc_carry_require(job, axes && !(axes >> job->axis & 1),
                     "whether that axis stays would depend on it");
    oc_carry_lower(job);
    oc_give_reshaped(job, axis_without(job, axes));
}

static void carry_unsqueeze(const oc_carry *job) {
    oc_carry_require_only(job, 1);
    unsigned added =
        oc_axis_set(&job->op, oc_ints_of(&job->op, "axes", 1), oc_carry_lower(job).shape.rank);
    int axis = job->axis;
    for (int i = 0; i <= axis; i++)
        axis += added >> i & 1;
    oc_give_reshaped(job, axis);
}

// Negative indices count back from the count, not from the capacity.
static void index_from_count(const oc_carry *job) {
    oc_builder *builder = job->builder;
    oc_view indices = oc_input(&job->op, 1);
    oc_view zero = oc_filled(builder, OC_INT32, (oc_shape){0}, 0);
    oc_view is_negative = oc_compare(builder, OP_LESS, indices, zero);
    indices = oc_apply(builder, OP_INT_ADD, indices,
                       oc_apply(builder, OP_KEEP_IF, job->count, is_negative));
    oc_view kept = oc_apply(builder, OP_INT_MINIMUM, indices,
                            oc_apply_number(builder, OP_INT_SUBTRACT, job->count, 1));
    if (!job->given[1].count)
        oc_guard(builder,
                 oc_apply(builder, OP_OR, oc_compare(builder, OP_LESS, kept, indices),
                          oc_compare(builder, OP_LESS, indices, zero)),
                 NULL, OC_INVALID, "an index is outside an axis whose size depends on the data");
    job->inputs[1] = oc_apply_number(builder, OP_INT_MAXIMUM, kept, 0);
    oc_fill_padding(job, 0, 0);
}

static void carry_gather(const oc_carry *job) {
    int rank = oc_input(&job->op, 0).shape.rank;
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), rank);
    int added = oc_input(&job->op, 1).shape.rank - 1;
    oc_view indices = job->given[1];
    bool keeps_axis = job->index == 0 && job->axis != axis;
    oc_carry_require(job, !keeps_axis || !indices.count, "so has an axis of its indices");
    if (job->index == 0 && !keeps_axis)
        index_from_count(job);
    oc_carry_lower(job);
    if (keeps_axis)
        oc_give_count(job, job->axis + (job->axis > axis ? added : 0), job->count);
    else if (indices.count)
        oc_give_count(job, axis + indices.counted_axis, oc_count_of(indices));
}

// The padding repeats the last entry, which changes nothing where updates replace.
static void scatter_entries(const oc_carry *job, int axis) {
    oc_builder *builder = job->builder;
    oc_input(&job->op, 2);
    oc_carry_require(job,
                     job->given[1].count && job->given[1].counted_axis == axis &&
                         job->given[2].count && job->given[2].counted_axis == axis,
                     "it is not the number of indices and of updates");
    oc_carry_require(job, !oc_scatter_reduction(&job->op), "it has a reduction");
    oc_view count = oc_count_of(job->given[1]);
    oc_expect_size(builder, oc_count_of(job->given[2]), count);
    int capacity = (int)oc_min(job->given[1].shape.size[axis], job->given[2].shape.size[axis]);
    oc_view entries = oc_apply(builder, OP_MINIMUM, oc_iota(builder, capacity),
                               oc_apply_number(builder, OP_SUBTRACT, count, 1));
    for (int i = 1; i <= 2; i++) {
        oc_view all = oc_slice(job->inputs[i], axis, 0, capacity, 1);
        job->inputs[i] = oc_broadcast(
            builder, oc_take(builder, oc_without_repeats(all), entries, axis), all.shape);
    }
    job->op.outputs[0] =
        oc_where(builder, oc_cast(builder, count, OC_BOOL), oc_carry_lower(job), job->inputs[0]);
}

static void carry_scatter_nd(const oc_carry *job) {
    oc_carry_require_only(job, 6);
    oc_carry_require(job, job->shape.rank > 1, "it is not the number of indices and of updates");
    scatter_entries(job, 0);
}

static void carry_scatter_elements(const oc_carry *job) {
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), job->shape.rank);
    oc_carry_require(job, axis == job->axis, "it works along another axis");
    if (job->index == 0) {
        oc_shape all = oc_input(&job->op, 1).shape;
        job->inputs[1] = oc_without_repeats(job->inputs[1]);
        index_from_count(job);
        job->inputs[1] = oc_broadcast(job->builder, job->inputs[1], all);
    }
    scatter_entries(job, axis);
    if (job->index == 0)
        oc_give_count(job, axis, job->count);
}

// Each image or row of the first input gives one of the result.
static void carry_batch(const oc_carry *job) {
    const oc_lowering *op = &job->op;
    oc_carry_require_only(job, 1);
    bool is_product = !strcmp(job->row->name, "Gemm") || !strcmp(job->row->name, "MatMul");
    oc_shape added = oc_has_input(op, 2) ? op->inputs[2].shape : (oc_shape){0};
    oc_carry_require(job,
                     job->axis == 0 && job->shape.rank > 1 && !oc_int_attribute(op, "transA", 0) &&
                         (!is_product || oc_input(op, 1).shape.rank <= 2) &&
                         (added.rank < job->shape.rank || added.size[0] == 1),
                     "it is not the batch alone");
    oc_carry_lower(job);
    oc_give_count(job, 0, job->count);
}

static void carry_regions(const oc_carry *job) {
    oc_carry_require_only(job, 6);
    oc_input(&job->op, 2);
    oc_carry_require(job, job->index == 1 && job->axis == 0 && job->given[2].count,
                     "it is not the number of regions and of their images");
    for (int i = 1; i <= 2; i++) {
        oc_fill_padding(job, i, 0);
        share_count(job, i);
    }
    oc_carry_lower(job);
    oc_give_count(job, 0, job->count);
}

static void carry_gather_nd(const oc_carry *job) {
    oc_carry_require_only(job, 2);
    oc_carry_require(job,
                     job->axis >= oc_int_attribute(&job->op, "batch_dims", 0) &&
                         job->axis < job->shape.rank - 1,
                     "that axis does not list the positions to gather");
    oc_carry_lower(job);
    oc_give_count(job, job->axis, job->count);
}

static void carry_across(const oc_carry *job, unsigned joined) {
    bool keeps_axes = oc_carry_lower(job).shape.rank == job->shape.rank;
    if (!(joined >> job->axis & 1))
        oc_give_count(job, keeps_axes ? job->axis : axis_without(job, joined), job->count);
}

static void carry_arg_extreme(const oc_carry *job) {
    require_other_axis(job, 0);
    carry_across(job,
                 1u << oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), job->shape.rank));
}

static void carry_reduction(const oc_carry *job) {
    static const struct {
        const char *name;
        double neutral;
    } fillers[] = {
        {"ReduceSum", 0}, {"ReduceProd", 1}, {"ReduceMax", -INFINITY}, {"ReduceMin", INFINITY}};
    oc_carry_require_only(job, 1);
    unsigned axes = oc_reduced_axes(&job->op);
    bool is_safe = !(axes >> job->axis & 1);
    for (int i = 0; i < OC_COUNT(fillers) && !is_safe; i++) {
        is_safe =
            !strcmp(fillers[i].name, job->row->name) && oc_type_of(job->inputs[0]) != OC_UINT32;
        if (is_safe)
            oc_fill_padding(job, 0, fillers[i].neutral);
    }
    oc_carry_require(job, is_safe, "it works along that axis");
    carry_across(job, axes);
}

// The result at the capacity and that at 0 give the line on which the true one lies.
static void carry_shape(const oc_carry *job) {
    oc_builder *builder = job->builder;
    job->inputs[0].shape.size[job->axis] = 0;
    oc_view base = oc_carry_lower(job);
    job->inputs[0].shape.size[job->axis] = 1;
    oc_view slope = oc_apply(builder, OP_INT_SUBTRACT, oc_carry_lower(job), base);
    job->op.outputs[0] =
        oc_apply(builder, OP_INT_ADD, base, oc_apply(builder, OP_INT_MULTIPLY, slope, job->count));
    job->op.outputs[0].storage->may_be_lost = false;
}

static void carry_non_zero(const oc_carry *job) {
    oc_fill_padding(job, 0, 0);
    oc_carry_lower(job);
}

// Padding is never selected: its flags are false, and its scores NaN.
static void carry_compress(const oc_carry *job) {
    oc_carry_require(job, job->op.input_count == 2 && job->given[1].count == job->count.storage,
                     "its condition does not share it");
    oc_view data = job->given[0];
    bool has_axis = oc_attribute_of(&job->op, "axis", OC_ATTRIBUTE_INTS) != NULL;
    int axis =
        has_axis ? oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), data.shape.rank) : 0;
    oc_carry_require(job, !data.count || data.counted_axis == axis,
                     "it selects along another axis");
    oc_fill_padding(job, 1, 0);
    oc_carry_lower(job);
}

static void carry_suppression(const oc_carry *job) {
    oc_carry_require_only(job, 3);
    oc_input(&job->op, 1);
    oc_carry_require(job,
                     job->index == 0 && job->axis == 1 && job->given[1].count &&
                         job->given[1].counted_axis == 2,
                     "it is not the number of boxes and of scores");
    oc_fill_padding(job, 1, NAN);
    oc_carry_lower(job);
}

// A row of ones is farther than any descriptor.
static void carry_match(const oc_carry *job) {
    for (int i = 0; i < 2; i++)
        oc_carry_require(job, !job->given[i].count || job->given[i].counted_axis == 0,
                         "it is not the number of descriptors");
    oc_fill_padding(job, 1, 1);
    oc_carry_lower(job);
    if (job->index == 0)
        oc_give_count(job, 0, job->count);
}

static const struct {
    void (*rule)(const oc_carry *job);
    const char *names; // with a space on each side
} rules[] = {
    {carry_elementwise,
     " Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr"
     " BitwiseXor Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater"
     " GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log"
     " Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid"
     " Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor"
     " Expm1 GeGLU Log1p SwiGLU "},
    {carry_reduction, " ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean"
                      " ReduceMin ReduceProd ReduceSum ReduceSumSquare "},
    {carry_unchanged, " tflite.RankIfSingle "},
    {carry_arg_extreme, " ArgMax ArgMin "},
    {carry_batch, " AveragePool Conv ConvTranspose Gemm GlobalAveragePool MatMul "},
    {oc_carry_broadcast, " ConstantOfShape Expand "},
    {carry_cast_like, " CastLike "},
    {carry_compress, " Compress "},
    {carry_concat, " Concat "},
    {carry_flatten, " Flatten "},
    {carry_gather, " Gather "},
    {carry_gather_nd, " GatherND "},
    {carry_match, " ocellus.Match "},
    {carry_non_zero, " NonZero "},
    {oc_carry_range, " Range "},
    {carry_regions, " RoiAlign "},
    {oc_carry_reshape, " Reshape "},
    {carry_scatter_elements, " ScatterElements "},
    {carry_scatter_nd, " ScatterND "},
    {carry_shape, " Shape Size "},
    {oc_carry_slice, " Slice "},
    {carry_softmax, " LogSoftmax Softmax "},
    {carry_split, " Split "},
    {carry_squeeze, " Squeeze "},
    {carry_suppression, " NonMaxSuppression "},
    {oc_carry_top_k, " TopK "},
    {carry_transpose, " Transpose "},
    {carry_unsqueeze, " Unsqueeze "},
};

void oc_apply_carry_rule(const oc_carry *job) {
    const char *word = oc_format(job->builder->scope, " %s ", job->row->name);
    for (int i = 0; i < OC_COUNT(rules); i++) {
        if (strstr(rules[i].names, word)) {
            rules[i].rule(job);
            return;
        }
    }
    oc_carry_require(job, false, "this operator cannot carry such a size");
}
