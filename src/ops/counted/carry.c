// Carrying a count through an operator. A rule checks that the operator keeps the counted axis's
// positions apart, or makes the padding harmless, and says where that axis goes. Operators with no
// rule are refused.
#include "base/numbers.h"
#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"

#include <math.h>
#include <string.h>

typedef struct carry {
    oc_builder *builder;
    const oc_operator *row;
    const oc_view *given; // the inputs with their counts
    oc_view *inputs;      // without them; a rule may replace these
    oc_lowering op;
    // The first counted input.
    int index;
    int axis;
    oc_shape shape;
    oc_view count;
} carry;

static void require(const carry *job, bool holds, const char *otherwise) {
    if (!holds)
        OC_NOT_SUPPORTED(job->builder,
                         "axis %d of its input %d has a size that depends on the data, and %s",
                         job->axis, job->index, otherwise);
}

static void require_only(const carry *job, unsigned inputs) {
    for (int i = 0; i < job->op.input_count; i++)
        require(job, !job->given[i].count || (i < 32 && inputs >> i & 1),
                "this operator needs the size of that input when the plan is made");
}

static oc_view lower(const carry *job) {
    job->row->lower(&job->op);
    return job->op.outputs[0];
}

static void give_count(const carry *job, int axis, oc_view count) {
    for (int i = 0; i < job->op.output_count; i++)
        if (job->op.outputs[i].storage)
            job->op.outputs[i] = oc_with_count(job->builder, job->op.outputs[i], axis, count);
}

static void fill_padding(const carry *job, int index, double value) {
    oc_builder *builder = job->builder;
    if (index >= job->op.input_count || !job->given[index].count)
        return;
    oc_view view = job->inputs[index];
    if (oc_is_wide(oc_type_of(view)))
        value = fmax(value, WIDE_LOST + 1);
    int axis = job->given[index].counted_axis;
    oc_view is_filled = oc_compare(builder, OP_LESS, oc_iota(builder, view.shape.size[axis]),
                                   oc_count_of(job->given[index]));
    job->inputs[index] = oc_where(builder, oc_along_axis(builder, is_filled, view.shape, axis),
                                  view, oc_filled(builder, oc_type_of(view), (oc_shape){0}, value));
}

// Every input has the same count on the same axis from the back, or is repeated along it.
static void carry_aligned(const carry *job, bool may_repeat) {
    int from_back = job->shape.rank - job->axis;
    for (int i = 0; i < job->op.input_count; i++) {
        oc_view input = job->given[i];
        int axis = input.shape.rank - from_back;
        require(job,
                input.count ? input.count == job->count.storage && input.counted_axis == axis
                            : may_repeat && (axis < 0 || input.shape.size[axis] == 1),
                "another input does not share it");
    }
    give_count(job, lower(job).shape.rank - from_back, job->count);
}

static void carry_elementwise(const carry *job) {
    carry_aligned(job, true);
}

static void require_other_axis(const carry *job, int64_t usual) {
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", usual), job->shape.rank);
    require(job, axis != job->axis, "it works along that axis");
}

static void carry_concat(const carry *job) {
    require_other_axis(job, 1);
    carry_aligned(job, false);
}

static void carry_split(const carry *job) {
    require_only(job, 1);
    require_other_axis(job, 0);
    lower(job);
    give_count(job, job->axis, job->count);
}

static void carry_transpose(const carry *job) {
    lower(job);
    oc_ints order = oc_ints_of(&job->op, "perm", -1);
    int axis = job->shape.rank - 1 - job->axis;
    for (int i = 0; i < order.count; i++)
        if (oc_axis(&job->op, order.items[i], job->shape.rank) == job->axis)
            axis = i;
    give_count(job, axis, job->count);
}

// The counted axis must lead `axis` of the result, which may take in the axes after it.
static void give_reshaped(const carry *job, int axis) {
    oc_shape shape = job->op.outputs[0].shape;
    int capacity = job->shape.size[job->axis];
    require(job,
            axis >= 0 && axis < shape.rank && capacity > 0 && shape.size[axis] % capacity == 0 &&
                oc_product(shape, 0, axis) == oc_product(job->shape, 0, job->axis),
            "the new shape does not keep that axis");
    int factor = shape.size[axis] / capacity;
    give_count(job, axis,
               factor == 1 ? job->count
                           : oc_apply_number(job->builder, OP_INT_MULTIPLY, job->count, factor));
}

static void carry_reshape(const carry *job) {
    require_only(job, 1);
    oc_view wanted = oc_input(&job->op, 1);
    require(job, wanted.storage->is_constant, "the new shape is not a constant");
    oc_ints sizes = oc_read_ints(job->builder, wanted);
    int axis = -1;
    for (int i = 0; i < sizes.count; i++)
        axis = sizes.items[i] == -1 ? i : axis;
    if (job->axis < sizes.count && sizes.items[job->axis] == 0 &&
        !oc_int_attribute(&job->op, "allowzero", 0))
        axis = job->axis;
    require(job, axis >= 0, "the new shape fixes it");
    lower(job);
    give_reshaped(job, axis);
}

static void carry_flatten(const carry *job) {
    lower(job);
    int64_t cut = oc_int_attribute(&job->op, "axis", 1);
    give_reshaped(job, job->axis >= (cut < 0 ? cut + job->shape.rank : cut));
}

static int axis_without(const carry *job, unsigned dropped) {
    return job->axis - __builtin_popcount(dropped & ((1u << job->axis) - 1));
}

static void carry_squeeze(const carry *job) {
    require_only(job, 1);
    unsigned axes = oc_axis_set(&job->op, oc_ints_of(&job->op, "axes", 1), job->shape.rank);
    require(job, axes && !(axes >> job->axis & 1), "whether that axis stays would depend on it");
    lower(job);
    give_reshaped(job, axis_without(job, axes));
}

static void carry_unsqueeze(const carry *job) {
    require_only(job, 1);
    unsigned added = oc_axis_set(&job->op, oc_ints_of(&job->op, "axes", 1), lower(job).shape.rank);
    int axis = job->axis;
    for (int i = 0; i <= axis; i++)
        axis += added >> i & 1;
    give_reshaped(job, axis);
}

static void carry_slice(const carry *job) {
    require_only(job, 1);
    const oc_lowering *op = &job->op;
    int capacity = lower(job).shape.size[job->axis];
    oc_ints starts = oc_ints_of(op, "starts", 1);
    oc_ints axes = oc_ints_of(op, "axes", 3);
    oc_ints steps = oc_ints_of(op, "steps", 4);
    oc_view count = job->count;
    for (int i = 0; i < starts.count; i++) {
        if (oc_axis(op, axes.items ? axes.items[i] : i, job->shape.rank) != job->axis)
            continue;
        require(job,
                starts.items[i] >= 0 && oc_ints_of(op, "ends", 2).items[i] >= 0 &&
                    (!steps.items || steps.items[i] == 1),
                "it slices that axis from the end or in steps");
        count = oc_apply_number(job->builder, OP_INT_SUBTRACT, count, (double)starts.items[i]);
        count = oc_apply_number(job->builder, OP_INT_MAXIMUM, count, 0);
        count = oc_apply_number(job->builder, OP_INT_MINIMUM, count, capacity);
    }
    give_count(job, job->axis, count);
}

// Negative indices count back from the count, not from the capacity.
static void index_from_count(const carry *job) {
    oc_builder *builder = job->builder;
    oc_view indices = oc_input(&job->op, 1);
    oc_view zero = oc_filled(builder, OC_INT32, (oc_shape){0}, 0);
    oc_view is_negative = oc_compare(builder, OP_LESS, indices, zero);
    indices = oc_apply(builder, OP_INT_ADD, indices,
                       oc_apply(builder, OP_KEEP_IF, job->count, is_negative));
    // An index out of range is clamped, here as in any tensor.
    indices = oc_apply(builder, OP_INT_MINIMUM, indices,
                       oc_apply_number(builder, OP_INT_SUBTRACT, job->count, 1));
    job->inputs[1] = oc_apply_number(builder, OP_INT_MAXIMUM, indices, 0);
    fill_padding(job, 0, 0);
}

static void carry_gather(const carry *job) {
    int rank = oc_input(&job->op, 0).shape.rank;
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), rank);
    int added = oc_input(&job->op, 1).shape.rank - 1;
    oc_view indices = job->given[1];
    bool keeps_axis = job->index == 0 && job->axis != axis;
    require(job, !keeps_axis || !indices.count, "so has an axis of its indices");
    if (job->index == 0 && !keeps_axis)
        index_from_count(job);
    lower(job);
    if (keeps_axis)
        give_count(job, job->axis + (job->axis > axis ? added : 0), job->count);
    else if (indices.count)
        give_count(job, axis + indices.counted_axis, oc_count_of(indices));
}

static void carry_gather_nd(const carry *job) {
    require_only(job, 2);
    require(job,
            job->axis >= oc_int_attribute(&job->op, "batch_dims", 0) &&
                job->axis < job->shape.rank - 1,
            "that axis does not list the positions to gather");
    lower(job);
    give_count(job, job->axis, job->count);
}

static void carry_across(const carry *job, unsigned joined) {
    bool keeps_axes = lower(job).shape.rank == job->shape.rank;
    if (!(joined >> job->axis & 1))
        give_count(job, keeps_axes ? job->axis : axis_without(job, joined), job->count);
}

static void carry_arg_extreme(const carry *job) {
    require_other_axis(job, 0);
    carry_across(job,
                 1u << oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), job->shape.rank));
}

static void carry_reduction(const carry *job) {
    static const struct {
        const char *name;
        double neutral;
    } fillers[] = {
        {"ReduceSum", 0}, {"ReduceProd", 1}, {"ReduceMax", -INFINITY}, {"ReduceMin", INFINITY}};
    require_only(job, 1);
    unsigned axes = oc_axis_set(&job->op, oc_ints_of(&job->op, "axes", 1), job->shape.rank);
    if (!axes && !oc_int_attribute(&job->op, "noop_with_empty_axes", 0))
        axes = (1u << job->shape.rank) - 1;
    bool is_safe = !(axes >> job->axis & 1);
    for (int i = 0; i < OC_COUNT(fillers) && !is_safe; i++) {
        is_safe =
            !strcmp(fillers[i].name, job->row->name) && oc_type_of(job->inputs[0]) != OC_UINT32;
        if (is_safe)
            fill_padding(job, 0, fillers[i].neutral);
    }
    require(job, is_safe, "it works along that axis");
    carry_across(job, axes);
}

// The result at the capacity and that at 0 give the line on which the true one lies.
static void carry_shape(const carry *job) {
    oc_builder *builder = job->builder;
    job->inputs[0].shape.size[job->axis] = 0;
    oc_view base = lower(job);
    job->inputs[0].shape.size[job->axis] = 1;
    oc_view slope = oc_apply(builder, OP_INT_SUBTRACT, lower(job), base);
    job->op.outputs[0] =
        oc_apply(builder, OP_INT_ADD, base, oc_apply(builder, OP_INT_MULTIPLY, slope, job->count));
}

static void carry_non_zero(const carry *job) {
    fill_padding(job, 0, 0);
    lower(job);
}

// Padding is never selected: its flags are false, and its scores NaN.
static void carry_compress(const carry *job) {
    require(job, job->op.input_count == 2 && job->given[1].count == job->count.storage,
            "its condition does not share it");
    oc_view data = job->given[0];
    bool has_axis = oc_attribute_of(&job->op, "axis", OC_ATTRIBUTE_INTS) != NULL;
    int axis =
        has_axis ? oc_axis(&job->op, oc_int_attribute(&job->op, "axis", 0), data.shape.rank) : 0;
    require(job, !data.count || data.counted_axis == axis, "it selects along another axis");
    fill_padding(job, 1, 0);
    lower(job);
}

static void carry_suppression(const carry *job) {
    require_only(job, 3);
    oc_input(&job->op, 1);
    require(job,
            job->index == 0 && job->axis == 1 && job->given[1].count &&
                job->given[1].counted_axis == 2,
            "it is not the number of boxes and of scores");
    fill_padding(job, 1, NAN);
    lower(job);
}

static const struct {
    void (*rule)(const carry *job);
    const char *names; // with a space on each side
} rules[] = {
    {carry_elementwise,
     " Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr"
     " BitwiseXor Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater"
     " GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log"
     " Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid"
     " Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor "},
    {carry_reduction, " ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean"
                      " ReduceMin ReduceProd ReduceSum ReduceSumSquare "},
    {carry_arg_extreme, " ArgMax ArgMin "},
    {carry_compress, " Compress "},
    {carry_concat, " Concat "},
    {carry_flatten, " Flatten "},
    {carry_gather, " Gather "},
    {carry_gather_nd, " GatherND "},
    {carry_non_zero, " NonZero "},
    {carry_reshape, " Reshape "},
    {carry_shape, " Shape Size "},
    {carry_slice, " Slice "},
    {carry_split, " Split "},
    {carry_squeeze, " Squeeze "},
    {carry_suppression, " NonMaxSuppression "},
    {carry_transpose, " Transpose "},
    {carry_unsqueeze, " Unsqueeze "},
};

void oc_lower_counted(const oc_lowering *op, const oc_operator *row) {
    oc_scope *scope = op->builder->scope;
    carry job = {.builder = op->builder, .row = row, .given = op->inputs, .op = *op};
    job.op.inputs = job.inputs = oc_copy(scope, op->inputs, op->input_count * sizeof(oc_view));
    for (int i = op->input_count - 1; i >= 0; i--) {
        job.index = job.inputs[i].count ? i : job.index;
        job.inputs[i].count = NULL;
    }
    job.axis = op->inputs[job.index].counted_axis;
    job.shape = op->inputs[job.index].shape;
    job.count = oc_count_of(op->inputs[job.index]);
    const char *word = oc_format(scope, " %s ", row->name);
    for (int i = 0; i < OC_COUNT(rules); i++) {
        if (strstr(rules[i].names, word)) {
            rules[i].rule(&job);
            return;
        }
    }
    require(&job, false, "this operator cannot carry such a size");
}
