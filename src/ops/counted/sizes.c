// Exporters read a count with Shape, compute with it, and hand it back as a size. Such a size is
// planned at its value for full counts. Guards fail a run in which that turns out to be no bound.
#include "ops/counted/carry.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"

#include <math.h>
#include <string.h>

enum {
    MOST_SIZE_STEPS = 1024 // behind one size
};

static oc_storage *assuming(oc_builder *builder, oc_storage *storage, bool are_full, int *budget) {
    if (storage->is_constant)
        return storage;
    if (storage->capacity)
        return oc_filled(builder, OC_INT32, (oc_shape){0}, are_full ? storage->capacity : 0)
            .storage;
    if (!storage->producer || --*budget < 0)
        return NULL;
    oc_step step = *storage->producer;
    for (int slot = 1; slot < oc_call_binding_count(&step.call); slot++) {
        step.bindings[slot] = assuming(builder, step.bindings[slot], are_full, budget);
        if (!step.bindings[slot])
            return NULL;
    }
    return oc_emit(builder, &step, storage->type, storage->layout);
}

oc_view oc_assuming_counts(oc_builder *builder, oc_view view, bool are_full) {
    view.storage = view.storage->is_constant
                       ? NULL
                       : assuming(builder, view.storage, are_full, &(int){MOST_SIZE_STEPS});
    return view;
}

static void guard_size(oc_builder *builder, oc_view faults) {
    oc_guard(builder, faults, NULL, OC_UNSUPPORTED,
             "a size that depends on the data does not fit its other inputs");
}

void oc_expect_size(oc_builder *builder, oc_view actual, oc_view expected) {
    if (actual.storage != expected.storage)
        guard_size(builder, oc_not(builder, oc_compare(builder, OP_EQUAL, actual, expected)));
}

static oc_view number(oc_builder *builder, int64_t value) {
    return oc_filled(builder, OC_INT32, (oc_shape){0}, (double)value);
}

// Keeps `size` from 0 to `most`, and fails a run in which it is not.
static oc_view within(oc_builder *builder, oc_view size, int64_t most) {
    oc_view kept = oc_apply_number(builder, OP_MAXIMUM, size, 0);
    kept = oc_apply_number(builder, OP_MINIMUM, kept, (double)most);
    oc_expect_size(builder, size, kept);
    return kept;
}

// A list of sizes, of which at most one follows counts.
typedef struct size_list {
    oc_ints fullest;
    int varying;    // -1 for none
    oc_view actual; // of that one
} size_list;

static oc_view size_at(oc_builder *builder, oc_view sizes, int position) {
    sizes = oc_reshape(builder, sizes, OC_SHAPE(builder, oc_count(sizes.shape)));
    oc_view size = oc_reshape(builder, oc_slice(sizes, 0, position, 1, 1), (oc_shape){0});
    return oc_cast(builder, size, OC_INT32);
}

// The operator gets the fullest sizes in place of that input.
static size_list take_sizes(const oc_carry *job, int index) {
    oc_builder *builder = job->builder;
    oc_view given = oc_input(&job->op, index);
    oc_view fullest = oc_assuming_counts(builder, given, true);
    if (!fullest.storage)
        return (size_list){oc_read_ints(builder, given), -1, {0}};
    job->inputs[index] = fullest;
    size_list sizes = {oc_read_ints(builder, fullest), -1, {0}};
    oc_ints emptiest = oc_read_ints(builder, oc_assuming_counts(builder, given, false));
    for (int i = 0; i < emptiest.count; i++) {
        oc_view actual = size_at(builder, given, i);
        if (emptiest.items[i] == sizes.fullest.items[i]) {
            oc_expect_size(builder, actual, number(builder, emptiest.items[i]));
            continue;
        }
        if (sizes.varying >= 0)
            OC_NOT_SUPPORTED(builder, "more than one of its sizes depends on the data");
        sizes.varying = i;
        sizes.actual = actual;
    }
    return sizes;
}

// ConstantOfShape and Expand, whose last input is the shape.
void oc_carry_broadcast(const oc_carry *job) {
    int index = !strcmp(job->row->name, "Expand");
    oc_carry_require_only(job, index);
    size_list sizes = take_sizes(job, index);
    int rank = oc_carry_lower(job).shape.rank;
    int axis = rank - sizes.fullest.count + sizes.varying;
    if (job->count.storage) {
        int own = rank - job->shape.rank + job->axis;
        int position = own - rank + sizes.fullest.count;
        oc_carry_require(job,
                         sizes.varying >= 0 ? axis == own
                                            : position < 0 || sizes.fullest.items[position] == 1,
                         "the new shape does not share it");
        if (sizes.varying >= 0)
            oc_expect_size(job->builder, sizes.actual, job->count);
        oc_give_count(job, own, job->count);
    } else if (sizes.varying >= 0) {
        oc_shape data = index ? job->inputs[0].shape : (oc_shape){0};
        if (axis >= rank - data.rank && data.size[axis - rank + data.rank] != 1)
            oc_expect_size(job->builder, sizes.actual,
                           number(job->builder, data.size[axis - rank + data.rank]));
        oc_give_count(job, axis,
                      within(job->builder, sizes.actual, sizes.fullest.items[sizes.varying]));
    }
}

// Shape gives a counted tensor's other sizes only with its count, so they too seem to be computed.
void oc_carry_range(const oc_carry *job) {
    oc_carry_require_only(job, 0);
    if (take_sizes(job, 1).varying >= 0)
        OC_NOT_SUPPORTED(job->builder, "its limit depends on the data");
    oc_carry_lower(job);
}

void oc_carry_reshape(const oc_carry *job) {
    oc_carry_require_only(job, 1);
    size_list sizes = take_sizes(job, 1);
    int axis = -1;
    for (int i = 0; i < sizes.fullest.count; i++)
        axis = sizes.fullest.items[i] == -1 ? i : axis;
    if (job->axis < sizes.fullest.count && sizes.fullest.items[job->axis] == 0 &&
        !oc_int_attribute(&job->op, "allowzero", 0))
        axis = job->axis;
    axis = sizes.varying >= 0 ? sizes.varying : axis;
    oc_carry_require(job, axis >= 0, "the new shape fixes it");
    oc_carry_lower(job);
    oc_give_reshaped(job, axis);
    if (sizes.varying >= 0)
        oc_expect_size(job->builder, sizes.actual, oc_count_of(job->op.outputs[0]));
}

void oc_carry_slice(const oc_carry *job) {
    oc_builder *builder = job->builder;
    const oc_lowering *op = &job->op;
    oc_carry_require_only(job, 1);
    size_list ends =
        oc_has_input(op, 2) ? take_sizes(job, 2) : (size_list){oc_ints_of(op, "ends", 2), -1, {0}};
    int capacity = oc_carry_lower(job).shape.size[job->axis];
    oc_ints starts = oc_ints_of(op, "starts", 1);
    oc_ints axes = oc_ints_of(op, "axes", 3);
    oc_ints steps = oc_ints_of(op, "steps", 4);
    oc_view count = job->count;
    for (int i = 0; i < starts.count; i++) {
        bool is_counted = oc_axis(op, axes.items ? axes.items[i] : i, job->shape.rank) == job->axis;
        oc_carry_require(job, is_counted || i != ends.varying, "so has the end of another axis");
        if (!is_counted)
            continue;
        oc_carry_require(job,
                         starts.items[i] >= 0 && ends.fullest.items[i] >= 0 &&
                             (!steps.items || steps.items[i] == 1),
                         "it slices that axis from the end or in steps");
        if (i == ends.varying)
            count = oc_apply(builder, OP_MINIMUM, count,
                             within(builder, ends.actual, ends.fullest.items[i]));
        if (capacity == job->shape.size[job->axis])
            continue;
        count = oc_apply_number(builder, OP_SUBTRACT, count, (double)starts.items[i]);
        count = oc_apply_number(builder, OP_MAXIMUM, count, 0);
        count = oc_apply_number(builder, OP_MINIMUM, count, capacity);
    }
    oc_give_count(job, job->axis, count);
}

// The sort is stable and takes NaN for the largest, so this padding comes after all values.
static void pad_for_sorting(const oc_carry *job) {
    bool is_float = oc_is_float(oc_type_of(job->inputs[0]));
    oc_carry_require(job, oc_type_of(job->inputs[0]) != OC_UINT32, "it works along that axis");
    oc_fill_padding(job, 0,
                    oc_int_attribute(&job->op, "largest", 1) ? -INFINITY
                    : is_float                               ? NAN
                                                             : INFINITY);
}

void oc_carry_top_k(const oc_carry *job) {
    oc_builder *builder = job->builder;
    oc_carry_require_only(job, 1);
    size_list k = oc_has_input(&job->op, 1) ? take_sizes(job, 1) : (size_list){.varying = -1};
    int rank = oc_input(&job->op, 0).shape.rank;
    int axis = oc_axis(&job->op, oc_int_attribute(&job->op, "axis", -1), rank);
    bool sorts_counted = job->count.storage && axis == job->axis;
    if (sorts_counted)
        pad_for_sorting(job);
    int capacity = oc_carry_lower(job).shape.size[axis];
    if (sorts_counted)
        guard_size(builder, oc_compare(builder, OP_LESS, job->count,
                                       k.varying >= 0 ? k.actual : number(builder, capacity)));
    if (job->count.storage && !sorts_counted) {
        oc_carry_require(job, k.varying < 0, "so has its k");
        oc_give_count(job, job->axis, job->count);
    } else if (k.varying >= 0) {
        oc_give_count(job, axis, within(builder, k.actual, capacity));
    }
}
