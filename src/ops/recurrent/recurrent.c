// RNN, GRU and LSTM, unrolled in float32. One product projects the inputs of all times, and every
// time after the first runs the same few programs.
#include "ops/control/control.h"
#include "ops/conv/conv.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/elementwise.h"
#include "ops/guard.h"
#include "ops/movement/movement.h"
#include "ops/movement/stack.h"

#include <math.h>

// Each kind's number of gates.
enum {
    RNN = 1,
    GRU = 3,
    LSTM = 4,
};

enum {
    INPUT_WEIGHTS = 1,
    INPUT_RECURRENCE,
    INPUT_BIAS,
    INPUT_LENGTHS,
    INPUT_HIDDEN,
    INPUT_CELL,
    INPUT_PEEPHOLES,
};

enum {
    FORWARD,
    REVERSE,
    BIDIRECTIONAL,
};

typedef struct layer {
    const oc_lowering *op;
    oc_builder *builder;
    int gates;
    int directions;
    int hidden_size;
    bool is_batch_first;
    float clip;
    float cell_clip;   // only TFLite has it
    oc_view input;     // [time, batch, features]
    oc_view is_within; // [time, batch, 1], if the sequences have lengths

    // Of the direction in hand.
    oc_activation activations[3];
    oc_view recurrence; // [hidden, gates x hidden]
    oc_view late_bias;  // what a GRU adds before its reset gate
    oc_view peepholes;
    oc_view state[2]; // hidden and cell, each [batch, hidden]
} layer;

static oc_view add(const layer *net, oc_view a, oc_view b) {
    return oc_apply(net->builder, OP_ADD, a, b);
}

static oc_view multiply(const layer *net, oc_view a, oc_view b) {
    return oc_apply(net->builder, OP_MULTIPLY, a, b);
}

static oc_view one_minus(const layer *net, oc_view view) {
    return oc_apply(net->builder, OP_SUBTRACT,
                    oc_filled(net->builder, OC_FLOAT32, (oc_shape){0}, 1), view);
}

static oc_view gates_of(const layer *net, oc_view view, int first, int count) {
    return oc_slice(view, view.shape.rank - 1, first * net->hidden_size, count * net->hidden_size,
                    1);
}

static oc_view clipped(const layer *net, oc_view view, float bound) {
    if (!isfinite(bound))
        return view;
    view = oc_apply_number(net->builder, OP_MAXIMUM, view, -bound);
    return oc_apply_number(net->builder, OP_MINIMUM, view, bound);
}

static oc_view activate(const layer *net, int which, oc_view view) {
    return oc_activate(net->builder, net->activations[which], clipped(net, view, net->clip));
}

static oc_view recur(const layer *net, oc_view hidden, int first, int count) {
    return oc_multiply_matrices(net->builder, hidden, gates_of(net, net->recurrence, first, count));
}

// The gates are update, reset and candidate.
static void step_gru(layer *net, oc_view projected) {
    oc_view hidden = net->state[0];
    oc_view both =
        activate(net, 0, add(net, recur(net, hidden, 0, 2), gates_of(net, projected, 0, 2)));
    oc_view update = gates_of(net, both, 0, 1);
    oc_view reset = gates_of(net, both, 1, 1);
    oc_view past = net->late_bias.storage
                       ? multiply(net, add(net, recur(net, hidden, 2, 1), net->late_bias), reset)
                       : recur(net, multiply(net, reset, hidden), 2, 1);
    oc_view candidate = activate(net, 1, add(net, past, gates_of(net, projected, 2, 1)));
    oc_view renewed = multiply(net, candidate, one_minus(net, update));
    net->state[0] = add(net, renewed, multiply(net, update, hidden));
}

static oc_view lstm_gate(const layer *net, oc_view sums, int gate) {
    oc_view sum = gates_of(net, sums, gate, 1);
    if (net->peepholes.storage)
        sum = add(net, sum, multiply(net, net->state[1], gates_of(net, net->peepholes, gate, 1)));
    return activate(net, 0, sum);
}

// The gates are input, output, forget and candidate.
static void step_lstm(layer *net, oc_view projected) {
    oc_view sums = add(net, recur(net, net->state[0], 0, LSTM), projected);
    oc_view input = lstm_gate(net, sums, 0);
    oc_view forget = oc_int_attribute(net->op, "input_forget", 0) ? one_minus(net, input)
                                                                  : lstm_gate(net, sums, 2);
    oc_view learnt = multiply(net, activate(net, 1, gates_of(net, sums, 3, 1)), input);
    net->state[1] =
        clipped(net, add(net, multiply(net, forget, net->state[1]), learnt), net->cell_clip);
    oc_view output = lstm_gate(net, sums, 1);
    net->state[0] =
        multiply(net, output, oc_activate(net->builder, net->activations[2], net->state[1]));
}

// Returns that time's output. Past its sequence's end a state rests, and the output is zero.
static oc_view step(layer *net, oc_view projections, int time) {
    oc_builder *builder = net->builder;
    oc_view before[] = {net->state[0], net->state[1]};
    oc_view projected = oc_unstack(builder, projections, 0, time);
    if (net->gates == LSTM)
        step_lstm(net, projected);
    else if (net->gates == GRU)
        step_gru(net, projected);
    else
        net->state[0] = activate(net, 0, add(net, recur(net, before[0], 0, RNN), projected));
    if (!net->is_within.storage)
        return net->state[0];
    oc_view is_within = oc_unstack(builder, net->is_within, 0, time);
    for (int i = 0; i < 1 + (net->gates == LSTM); i++)
        net->state[i] = oc_where(builder, is_within, net->state[i], before[i]);
    return oc_apply(builder, OP_KEEP_IF, net->state[0], is_within);
}

// One direction's part of an input, which must have `shape`; zeros if the node leaves it out.
static oc_view part_of(const layer *net, int index, int direction, oc_shape shape) {
    oc_builder *builder = net->builder;
    if (index > INPUT_RECURRENCE && !oc_has_input(net->op, index))
        return oc_filled(builder, OC_FLOAT32, shape, 0);
    oc_view all = oc_float_input(net->op, index);
    int axis = net->is_batch_first && (index == INPUT_HIDDEN || index == INPUT_CELL);
    oc_shape wanted = oc_with_axis(builder, shape, axis, net->directions);
    if (!oc_same_shape(all.shape, wanted))
        OC_INVALID_MODEL(builder, "its input %d has the shape %s instead of %s", index,
                         oc_shape_text(builder, all.shape), oc_shape_text(builder, wanted));
    return oc_cast(builder, oc_reshape(builder, oc_slice(all, axis, direction, 1, 1), shape),
                   OC_FLOAT32);
}

// Sets up a direction, and returns its projected inputs as [time, batch, gates x hidden].
static oc_view begin_direction(layer *net, int direction) {
    oc_builder *builder = net->builder;
    const int *size = net->input.shape.size;
    int64_t width = (int64_t)net->gates * net->hidden_size;
    oc_view weights = part_of(net, INPUT_WEIGHTS, direction, OC_SHAPE(builder, width, size[2]));
    net->recurrence = oc_swap_axes(
        part_of(net, INPUT_RECURRENCE, direction, OC_SHAPE(builder, width, net->hidden_size)), 0,
        1);
    for (int i = 0; i < 2; i++)
        net->state[i] =
            part_of(net, INPUT_HIDDEN + i, direction, OC_SHAPE(builder, size[1], net->hidden_size));
    if (oc_has_input(net->op, INPUT_PEEPHOLES))
        net->peepholes = part_of(net, INPUT_PEEPHOLES, direction,
                                 OC_SHAPE(builder, (int64_t)3 * net->hidden_size));

    oc_view biases = part_of(net, INPUT_BIAS, direction, OC_SHAPE(builder, 2 * width));
    oc_view early = gates_of(net, biases, net->gates, net->gates);
    if (net->gates == GRU && oc_int_attribute(net->op, "linear_before_reset", 0)) {
        net->late_bias = gates_of(net, early, 2, 1);
        oc_view nothing = oc_filled(builder, OC_FLOAT32, net->late_bias.shape, 0);
        early = oc_join(builder, (oc_view[]){gates_of(net, early, 0, 2), nothing}, 2, 0);
    }
    oc_view rows =
        oc_reshape(builder, net->input, OC_SHAPE(builder, (int64_t)size[0] * size[1], size[2]));
    oc_view projected = oc_multiply_matrices(builder, rows, oc_swap_axes(weights, 0, 1));
    projected = add(net, projected, add(net, gates_of(net, biases, 0, net->gates), early));
    return oc_reshape(builder, projected, OC_SHAPE(builder, size[0], size[1], width));
}

// Gives the outputs as [time, batch, hidden], and the two final states.
static void run_direction(layer *net, int direction, bool is_reversed, oc_view results[3]) {
    oc_builder *builder = net->builder;
    oc_view projections = begin_direction(net, direction);
    int times = net->input.shape.size[0];
    oc_view *outputs = OC_NEW(builder->scope, oc_view, times + 1);
    outputs[0] = net->state[0]; // for its shape, if there are no times
    for (int turn = 0; turn < times; turn++) {
        int time = is_reversed ? times - 1 - turn : turn;
        outputs[time] = step(net, projections, time);
    }
    results[0] = oc_slice(oc_stack(builder, outputs, times ? times : 1, 0), 0, 0, times, 1);
    // An empty sequence ends in zeros, as in ONNX Runtime.
    for (int i = 0; i < 2; i++) {
        oc_view *last = &results[1 + i];
        *last = times ? net->state[i] : oc_filled(builder, OC_FLOAT32, net->state[i].shape, 0);
        if (times && net->is_within.storage)
            *last = oc_apply(builder, OP_KEEP_IF, *last, oc_unstack(builder, net->is_within, 0, 0));
    }
}

static layer read_layer(const oc_lowering *op, int direction) {
    oc_builder *builder = op->builder;
    oc_view input = oc_cast(builder, oc_float_input(op, 0), OC_FLOAT32);
    oc_check_rank(op, input, 3, 3);
    oc_check_rank(op, oc_input(op, INPUT_RECURRENCE), 3, 3);
    layer net = {.op = op,
                 .builder = builder,
                 .gates = op->settings[0],
                 .directions = direction == BIDIRECTIONAL ? 2 : 1,
                 .hidden_size = op->inputs[INPUT_RECURRENCE].shape.size[2],
                 .is_batch_first = oc_int_attribute(op, "layout", 0),
                 .clip = oc_float_attribute(op, "clip", INFINITY),
                 .cell_clip = oc_float_attribute(op, "tflite.cell_clip", INFINITY)};
    if (oc_int_attribute(op, "hidden_size", net.hidden_size) != net.hidden_size)
        OC_INVALID_MODEL(builder, "its hidden_size differs from its weights' %d", net.hidden_size);
    net.input = net.is_batch_first ? oc_swap_axes(input, 0, 1) : input;
    const int *size = net.input.shape.size;
    oc_check_trips(builder, size[0]);
    if (oc_has_input(op, INPUT_LENGTHS)) {
        oc_view times =
            oc_reshape(builder, oc_iota(builder, size[0]), OC_SHAPE(builder, size[0], 1, 1));
        oc_view lengths = oc_cast(builder, op->inputs[INPUT_LENGTHS], OC_INT32);
        oc_guard_range(builder, lengths, 0, size[0], "a sequence's length");
        net.is_within = oc_compare(builder, OP_LESS, times,
                                   oc_reshape(builder, lengths, OC_SHAPE(builder, size[1], 1)));
    }
    return net;
}

static void lower_recurrent(const oc_lowering *op) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    oc_builder *builder = op->builder;
    int direction = oc_choice_attribute(op, "direction", directions);
    layer net = read_layer(op, direction);
    int activation_count = op->settings[1];
    const oc_attribute *names = oc_attribute_of(op, "activations", OC_ATTRIBUTE_TEXTS);
    if (names && names->count < activation_count * net.directions)
        OC_INVALID_MODEL(builder, "it has %d activations instead of %d", names->count,
                         activation_count * net.directions);
    oc_floats alphas = oc_floats_of(op, "activation_alpha");
    oc_floats betas = oc_floats_of(op, "activation_beta");

    oc_view results[2][3] = {0};
    for (int turn = 0; turn < net.directions; turn++) {
        for (int i = 0; i < activation_count; i++) {
            const char *usual = i == 0 && net.gates != RNN ? "Sigmoid" : "Tanh";
            net.activations[i] = oc_read_activation(
                builder, names ? names->texts[turn * activation_count + i] : usual, &alphas,
                &betas);
        }
        run_direction(&net, turn, direction == REVERSE || turn == 1, results[turn]);
    }
    for (int i = 0; i < op->output_count && i < 2 + (net.gates == LSTM); i++) {
        oc_view parts[] = {results[0][i], results[1][i]};
        oc_view all = oc_cast(builder, oc_stack(builder, parts, net.directions, i == 0),
                              oc_type_of(op->inputs[0]));
        if (net.is_batch_first)
            all = i == 0 ? oc_permute(all, (oc_order){{2, 0, 1, 3}}) : oc_swap_axes(all, 0, 1);
        op->outputs[i] = all;
    }
}

// The settings are the numbers of gates and of activations.
const oc_operator oc_recurrent_operators[] = {
    {"GRU", lower_recurrent, {GRU, 2}},
    {"LSTM", lower_recurrent, {LSTM, 3}},
    {"RNN", lower_recurrent, {RNN, 1}},
    {0},
};
