#include "ops/resize/resample.h"

#include "base/numbers.h"
#include "ops/resize/resample.kernel.h"

#include <math.h>

extern const oc_kernel oc_kernel_resample;

// Above this many taps in all, two passes of one axis are less work than one of both.
enum {
    MOST_JOINT_TAPS = 16,
    MOST_TAPS = 4 * OC_MAX_TURNS
};

typedef struct table_entry {
    int32_t position;
    float weight;
    int32_t unused[2];
} table_entry;

static double filter_weight(const oc_resize *resize, double distance) {
    double a = resize->cubic_coefficient;
    if (resize->filter == OC_FILTER_LINEAR)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a : 0;
}

static double filter_radius(const oc_resize *resize, const oc_axis_resize *axis) {
    return (resize->filter == OC_FILTER_CUBIC ? 2 : 1) * fmax(axis->spread, 1);
}

// No more than the input has, since taps beyond its edge are added to the edge's.
static int tap_count(const oc_resize *resize, const oc_axis_resize *axis, int input_size) {
    if (!axis->centres || resize->filter == OC_FILTER_NEAREST)
        return 1;
    return (int)fmin(ceil(2 * filter_radius(resize, axis)), input_size);
}

static void weigh_taps(const oc_resize *resize, const oc_axis_resize *axis, int input_size,
                       double centre, table_entry *entries) {
    int taps = tap_count(resize, axis, input_size);
    double radius = filter_radius(resize, axis);
    centre = fmin(fmax(centre, -radius), input_size + radius);
    int64_t first = (int64_t)floor(centre - radius) + 1;
    int64_t start = oc_clamp(first, 0, input_size - taps);
    double total = 0;
    for (int64_t position = first; (double)position < centre + radius; position++) {
        int64_t inside = oc_clamp(position, 0, input_size - 1);
        double weight =
            filter_weight(resize, fabs((double)position - centre) / fmax(axis->spread, 1));
        if (inside != position && resize->excludes_outside)
            continue;
        entries[oc_clamp(inside - start, 0, taps - 1)].weight += (float)weight;
        total += weight;
    }
    for (int tap = 0; tap < taps; tap++) {
        entries[tap].position = (int32_t)start + tap;
        entries[tap].weight = total != 0 ? (float)(entries[tap].weight / total) : 0;
    }
}

// A weight of zero would turn an infinity that the output does not depend on into NaN. So such a
// tap takes a share of the heaviest one instead, which costs the kernel nothing.
static void replace_unused_taps(table_entry *entries, int taps) {
    table_entry *heaviest = entries;
    for (int tap = 1; tap < taps; tap++)
        heaviest = fabsf(entries[tap].weight) > fabsf(heaviest->weight) ? &entries[tap] : heaviest;
    table_entry share = *heaviest;
    int unused = 0;
    for (int tap = 0; tap < taps; tap++)
        unused += entries[tap].weight == 0;
    int parts = 1;
    while (parts <= unused)
        parts *= 2;
    share.weight /= (float)parts;
    heaviest->weight = share.weight * (float)(parts - unused);
    for (int tap = 0; tap < taps; tap++)
        if (entries[tap].weight == 0)
            entries[tap] = share;
}

// Returns whether any output is the fill value.
static bool fill_table(const oc_resize *resize, const oc_axis_resize *axis, int input_size,
                       table_entry *entries) {
    int taps = tap_count(resize, axis, input_size);
    bool fills = false;
    for (int output = 0; output < axis->size; output++, entries += taps) {
        double centre = axis->centres ? axis->centres[output] : output;
        fills |= isnan(centre);
        if (isnan(centre))
            entries[0] = (table_entry){.position = -1, .weight = 1};
        else if (!axis->centres || resize->filter == OC_FILTER_NEAREST)
            entries[0] = (table_entry){.position = (int32_t)fmin(fmax(centre, 0), input_size - 1),
                                       .weight = 1};
        else
            weigh_taps(resize, axis, input_size, centre, entries);
        replace_unused_taps(entries, taps);
    }
    return fills;
}

// `view` has at least two axes, and `axes` is for its last two.
static oc_view emit_pass(oc_builder *builder, oc_view view, const oc_resize *resize,
                         oc_axis_resize axes[2]) {
    int rank = view.shape.rank;
    resample_params params = {.fill = resize->fill};
    int64_t sizes[OC_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = view.shape.size[axis];
    int64_t starts[3] = {0};
    for (int i = 0; i < 2; i++) {
        params.input_size[i] = view.shape.size[rank - 2 + i];
        axes[i].size = axes[i].centres ? axes[i].size : params.input_size[i];
        sizes[rank - 2 + i] = params.output_size[i] = axes[i].size;
        params.taps[i] = tap_count(resize, &axes[i], params.input_size[i]);
        starts[i + 1] = starts[i] + (int64_t)axes[i].size * params.taps[i];
        if (params.taps[i] > MOST_TAPS)
            OC_NOT_SUPPORTED(builder,
                             "one output would average %d inputs in a row, and the limit is %d",
                             params.taps[i], MOST_TAPS);
    }
    oc_shape shape = oc_make_shape(builder, rank, sizes);
    oc_shape table_shape = OC_SHAPE(builder, starts[2], 4);
    table_entry *table = OC_NEW(builder->scope, table_entry, starts[2]);
    bool fills = false;
    for (int i = 0; i < 2; i++)
        fills |= fill_table(resize, &axes[i], params.input_size[i], table + starts[i]);
    params.picks = resize->filter == OC_FILTER_NEAREST;
    params.is_integer = !oc_is_float(oc_type_of(view)) && (!params.picks || fills);

    int area = params.input_size[0] * params.input_size[1];
    tensor_layout layout = view.storage->layout;
    if (!oc_is_whole(view) || layout.inner % area != 0)
        layout = (tensor_layout){1, oc_count(view.shape) / area, area};
    oc_step step = OC_STEP(resample, params, oc_arrange(builder, view, layout),
                           oc_constant(builder, OC_INT32, table_shape, table).storage);
    step.traits.turns = params.taps[0] * params.taps[1];
    step.traits.keeps_values = params.picks && !fills;
    layout.inner = layout.inner / area * params.output_size[0] * params.output_size[1];
    return oc_whole(
        oc_emit(builder, &step, params.is_integer ? OC_FLOAT32 : oc_type_of(view), layout), shape);
}

// Resizes `column`, or `row`, or both, as the last two axes.
static oc_view resample_pair(oc_builder *builder, oc_view view, const oc_resize *resize, int row,
                             int column) {
    int rank = view.shape.rank;
    oc_order stored = oc_stored_order(view);
    oc_order order = {{0}};
    int count = 0;
    for (int i = 0; i < rank; i++)
        if (stored.axis[i] != row && stored.axis[i] != column)
            order.axis[count++] = stored.axis[i];
    order.axis[count] = row;
    order.axis[count + 1] = column;
    oc_axis_resize axes[2] = {resize->axes[row], resize->axes[column]};
    int taps = tap_count(resize, &axes[0], view.shape.size[row]);
    view = oc_permute(view, order);
    if (taps > 1 &&
        (int64_t)taps * tap_count(resize, &axes[1], view.shape.size[rank - 1]) > MOST_JOINT_TAPS &&
        axes[1].centres) {
        view = emit_pass(builder, view, resize, (oc_axis_resize[]){{0}, axes[1]});
        axes[1].centres = NULL;
    }
    return oc_permute(emit_pass(builder, view, resize, axes), oc_inverse_order(order, rank));
}

oc_view oc_resample(oc_builder *builder, oc_view view, const oc_resize *resize) {
    if (oc_count(view.shape) == 0) {
        int64_t sizes[OC_MAX_RANK] = {0};
        for (int axis = 0; axis < view.shape.rank; axis++)
            sizes[axis] =
                resize->axes[axis].centres ? resize->axes[axis].size : view.shape.size[axis];
        return oc_filled(builder, oc_type_of(view), oc_make_shape(builder, view.shape.rank, sizes),
                         0);
    }
    oc_resize left = *resize;
    if (view.shape.rank == 1) {
        left.axes[1] = left.axes[0];
        left.axes[0].centres = NULL;
        view = oc_resample(
            builder, oc_reshape(builder, view, OC_SHAPE(builder, 1, view.shape.size[0])), &left);
        return oc_reshape(builder, view, OC_SHAPE(builder, view.shape.size[1]));
    }
    for (int column = view.shape.rank - 1; column >= 0; column--) {
        if (!left.axes[column].centres)
            continue;
        int first = column == view.shape.rank - 1 || (column > 0 && left.axes[column - 1].centres)
                        ? column - 1
                        : column;
        view = resample_pair(builder, view, &left, first, first + 1);
        left.axes[first].centres = left.axes[first + 1].centres = NULL;
    }
    return view;
}
