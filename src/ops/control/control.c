// Branches and loops. A plan is a straight list of steps, so they are settled while planning.
#include "ops/control/control.h"

#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"
#include "ops/operator.h"

typedef OC_LIST(oc_view) view_list;

// A body gives the values for its next trip, and then those that are collected from every trip.
typedef struct repetition {
    const oc_lowering *op;
    const oc_subgraph *body;
    int carried_count;
    int collected_count;
    view_list *collected;
} repetition;

void oc_check_trips(oc_builder *builder, int64_t trips) {
    if (trips > OC_MOST_TRIPS)
        OC_NOT_SUPPORTED(builder, "it repeats more than %d times, the most that a plan unrolls",
                         OC_MOST_TRIPS);
}

static const oc_subgraph *subgraph_of(const oc_lowering *op, const char *name, int inputs,
                                      int fewest_outputs) {
    const oc_attribute *attribute = oc_attribute_of(op, name, OC_ATTRIBUTE_GRAPH);
    if (!attribute)
        OC_INVALID_MODEL(op->builder, "its %s is missing", name);
    const oc_subgraph *graph = attribute->graph;
    if (graph->inputs.count != inputs || graph->outputs.count < fewest_outputs)
        OC_INVALID_MODEL(op->builder, "its %s has %d inputs and %d outputs instead of %d and %d",
                         name, graph->inputs.count, graph->outputs.count, inputs, fewest_outputs);
    return graph;
}

static oc_view *enter(const oc_lowering *op, const oc_subgraph *graph, const oc_view *inputs) {
    return op->walk->lower_subgraph(op->walk, graph, inputs);
}

static void refuse_counted(oc_builder *builder, oc_view view) {
    if (view.count)
        OC_NOT_SUPPORTED(builder, "it needs the size of a tensor that depends on the data");
}

static oc_view scalar_of(oc_builder *builder, oc_view view) {
    refuse_counted(builder, view);
    return oc_reshape(builder, view, (oc_shape){0});
}

static bool is_true(oc_builder *builder, oc_view condition) {
    return *oc_read_bits(builder, oc_cast(builder, scalar_of(builder, condition), OC_BOOL));
}

static void give(const oc_lowering *op, const oc_view *results) {
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] = results[i];
}

static void lower_if(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    oc_view condition = oc_cast(builder, scalar_of(builder, oc_input(op, 0)), OC_BOOL);
    const oc_subgraph *branches[] = {subgraph_of(op, "else_branch", 0, op->output_count),
                                     subgraph_of(op, "then_branch", 0, op->output_count)};
    if (condition.storage->is_constant) {
        give(op, enter(op, branches[is_true(builder, condition)], NULL));
        return;
    }
    const oc_view *results[2];
    for (int side = 0; side < 2; side++) {
        int first_guard = builder->guards.count;
        results[side] = enter(op, branches[side], NULL);
        oc_limit_guards(builder, first_guard, side ? condition : oc_not(builder, condition));
    }
    for (int i = 0; i < op->output_count; i++) {
        oc_view no = results[0][i];
        oc_view yes = results[1][i];
        if (oc_type_of(no) != oc_type_of(yes))
            OC_INVALID_MODEL(builder, "its branches give %s and %s", oc_type_name(oc_type_of(yes)),
                             oc_type_name(oc_type_of(no)));
        oc_view chosen = {0};
        if (no.count || yes.count)
            chosen = oc_choose_counted(builder, condition, yes, no);
        else if (oc_same_shape(no.shape, yes.shape))
            chosen = oc_where(builder, condition, yes, no);
        // Where the shape depends on the branch, the condition must be known after all.
        op->outputs[i] = chosen.storage ? chosen : results[is_true(builder, condition)][i];
    }
}

static repetition begin_repetition(const oc_lowering *op, const oc_subgraph *body, int carried,
                                   int collected) {
    return (repetition){op, body, carried, collected,
                        OC_NEW(op->builder->scope, view_list, collected)};
}

// Replaces the carried values among `inputs`, which begin at `carried`.
static void take_trip(const repetition *loop, const oc_view *inputs, oc_view *carried) {
    oc_builder *builder = loop->op->builder;
    const oc_view *results = enter(loop->op, loop->body, inputs);
    for (int i = 0; i < loop->carried_count; i++) {
        carried[i] = results[i];
        // A counter is computed now, or each trip would compute it from the start.
        if (results[i].storage->is_constant && oc_count(results[i].shape) == 1)
            oc_read_bits(builder, results[i]);
    }
    for (int i = 0; i < loop->collected_count; i++) {
        refuse_counted(builder, results[loop->carried_count + i]);
        OC_PUSH(builder->scope, loop->collected[i], results[loop->carried_count + i]);
    }
}

// With no trips, the body is lowered once for the shapes of what it would have given.
static void rehearse(const repetition *loop, const oc_view *inputs) {
    oc_builder *builder = loop->op->builder;
    int guards = builder->guards.count;
    if (loop->collected_count > 0)
        take_trip(loop, inputs, OC_NEW(builder->scope, oc_view, loop->carried_count));
    builder->guards.count = guards; // a trip that is not taken cannot fail
}

static oc_view stacked(oc_builder *builder, view_list parts, int trips, int axis) {
    return oc_slice(oc_stack(builder, parts.items, parts.count, axis), axis, 0, trips, 1);
}

static void lower_loop(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    int values = op->input_count > 2 ? op->input_count - 2 : 0;
    int outputs = op->output_count > values ? op->output_count : values;
    repetition loop = begin_repetition(op, subgraph_of(op, "body", 2 + values, 1 + outputs),
                                       1 + values, outputs - values);
    oc_view *inputs = OC_NEW(builder->scope, oc_view, 2 + values);
    bool has_condition = oc_has_input(op, 1);
    inputs[1] = has_condition ? op->inputs[1] : oc_filled(builder, OC_BOOL, (oc_shape){0}, 1);
    for (int i = 2; i < op->input_count; i++)
        inputs[i] = oc_input(op, i);
    int64_t most = oc_has_input(op, 0)
                       ? oc_read_ints(builder, scalar_of(builder, op->inputs[0])).items[0]
                       : INT64_MAX;
    if (!has_condition)
        oc_check_trips(builder, most);

    int trips = 0;
    for (;; trips++) {
        inputs[0] = oc_filled(builder, OC_INT64, (oc_shape){0}, trips);
        if (trips >= most || (has_condition && !is_true(builder, inputs[1])))
            break;
        oc_check_trips(builder, trips + 1);
        take_trip(&loop, inputs, inputs + 1);
    }
    if (trips == 0)
        rehearse(&loop, inputs);
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] =
            i < values ? inputs[2 + i] : stacked(builder, loop.collected[i - values], trips, 0);
}

// A list with an entry for each scanned input or output; all 0 if it is absent.
static const int64_t *scan_list(const oc_lowering *op, const char *name, int count) {
    oc_ints list = oc_ints_of(op, name, -1);
    if (list.count > 0 && list.count < count)
        OC_INVALID_MODEL(op->builder, "its %s has %d values instead of %d", name, list.count,
                         count);
    return list.count ? list.items : OC_NEW(op->builder->scope, int64_t, count);
}

static oc_view reversed_if(bool is_reversed, oc_view view, int axis) {
    int size = view.shape.size[axis];
    return is_reversed ? oc_slice(view, axis, size - 1, size, -1) : view;
}

static void scan(const oc_lowering *op, const oc_view *given, int count, oc_view *results) {
    oc_builder *builder = op->builder;
    int64_t scanned = oc_int_attribute(op, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > count)
        OC_INVALID_MODEL(builder, "it scans %lld of its %d inputs", (long long)scanned, count);
    int states = count - (int)scanned;
    int outputs = op->output_count > states ? op->output_count : states;
    repetition loop =
        begin_repetition(op, subgraph_of(op, "body", count, outputs), states, outputs - states);
    const int64_t *axes = scan_list(op, "scan_input_axes", (int)scanned);
    const int64_t *backwards =
        scan_list(op, op->node->version < 9 ? "directions" : "scan_input_directions", (int)scanned);
    int trips = given[states].shape.size[oc_axis(op, axes[0], given[states].shape.rank)];
    oc_check_trips(builder, trips);

    oc_view *inputs = oc_copy(builder->scope, given, count * sizeof *given);
    for (int trip = 0; trip < trips || trip == 0; trip++) {
        for (int i = 0; i < scanned; i++) {
            oc_view whole = given[states + i];
            int axis = oc_axis(op, axes[i], whole.shape.rank);
            if (whole.shape.size[axis] != trips)
                OC_INVALID_MODEL(builder, "it scans sequences of %d and of %d", trips,
                                 whole.shape.size[axis]);
            inputs[states + i] =
                trips
                    ? oc_unstack(builder, whole, axis, backwards[i] ? trips - 1 - trip : trip)
                    : oc_filled(builder, oc_type_of(whole), oc_without_axis(whole.shape, axis), 0);
        }
        if (trips)
            take_trip(&loop, inputs, inputs);
        else
            rehearse(&loop, inputs);
    }

    axes = scan_list(op, "scan_output_axes", loop.collected_count);
    backwards = scan_list(op, "scan_output_directions", loop.collected_count);
    for (int i = 0; i < states && i < op->output_count; i++)
        results[i] = inputs[i];
    for (int i = 0; i < loop.collected_count; i++) {
        int axis = oc_axis(op, axes[i], loop.collected[i].items[0].shape.rank + 1);
        results[states + i] =
            reversed_if(backwards[i], stacked(builder, loop.collected[i], trips, axis), axis);
    }
}

// In version 8 all inputs and outputs have a batch axis in front.
static void scan_batch(const oc_lowering *op) {
    oc_builder *builder = op->builder;
    if (oc_has_input(op, 0))
        OC_NOT_SUPPORTED(builder, "sequence_lens is not supported");
    int batch = oc_input(op, 1).shape.size[0];
    oc_check_trips(builder, batch);
    oc_view *inputs = OC_NEW(builder->scope, oc_view, op->input_count - 1);
    view_list *results = OC_NEW(builder->scope, view_list, op->output_count);
    for (int item = 0; item < batch || item == 0; item++) {
        for (int i = 1; i < op->input_count; i++) {
            oc_shape shape = oc_input(op, i).shape;
            if (shape.rank == 0 || shape.size[0] != batch || batch == 0)
                OC_INVALID_MODEL(builder,
                                 "its input %d has the shape %s, and no batch like the first", i,
                                 oc_shape_text(builder, shape));
            inputs[i - 1] = oc_unstack(builder, op->inputs[i], 0, item);
        }
        scan(op, inputs, op->input_count - 1, op->outputs);
        for (int i = 0; i < op->output_count; i++) {
            refuse_counted(builder, op->outputs[i]);
            OC_PUSH(builder->scope, results[i], op->outputs[i]);
        }
    }
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] = stacked(builder, results[i], batch, 0);
}

static void lower_scan(const oc_lowering *op) {
    if (op->node->version < 9) {
        scan_batch(op);
        return;
    }
    for (int i = 0; i < op->input_count; i++)
        oc_input(op, i);
    scan(op, op->inputs, op->input_count, op->outputs);
}

const oc_operator oc_control_operators[] = {
    {"If", lower_if, {0}},
    {"Loop", lower_loop, {0}},
    {"Scan", lower_scan, {0}},
    {0},
};
