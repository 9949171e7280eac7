// UNIDIRECTIONAL_SEQUENCE_LSTM as ONNX's LSTM, which has the gates' weights in one tensor.
#include "import/tflite/translate.h"

// The operator's inputs. Each of the first four kinds has one for each gate, in this order.
enum {
    INPUT_GATE,
    FORGET_GATE,
    CELL_GATE,
    OUTPUT_GATE,
};
enum {
    WEIGHTS = 1,
    RECURRENCE = 5,
    PEEPHOLES = 9, // the cell gate has none
    BIASES = 12,
    PROJECTION = 16,
    HIDDEN_STATE = 18,
    CELL_STATE,
    LAYER_NORM,
};
enum {
    OPTION_ACTIVATION,
    OPTION_CELL_CLIP,
    OPTION_TIME_MAJOR = 3,
    OPTION_DIAGONAL = 5,
};

bool oc_tflite_is_state(const oc_tflite_row *row, int index) {
    return row->translate == oc_tflite_lstm && (index == HIDDEN_STATE || index == CELL_STATE);
}

static void check_variant(const oc_translation *op) {
    oc_type type = oc_tflite_stated(op, 0)->type;
    if (type != OC_FLOAT32)
        OC_TFLITE_UNSUPPORTED(op, "its input is %s, and only float32 is supported",
                              oc_type_name(type));
    if (oc_tflite_has(op, PROJECTION) || oc_tflite_has(op, PROJECTION + 1))
        OC_TFLITE_UNSUPPORTED(op, "a projection is not supported");
    if (oc_tflite_has(op, LAYER_NORM + FORGET_GATE))
        OC_TFLITE_UNSUPPORTED(op, "layer normalisation is not supported");
    if (oc_tflite_byte(op, OPTION_DIAGONAL))
        OC_TFLITE_UNSUPPORTED(op, "diagonal recurrent weights are not supported");
    if (oc_tflite_byte(op, OPTION_ACTIVATION) != OC_TFLITE_TANH)
        OC_TFLITE_UNSUPPORTED(op, "an activation other than tanh is not supported");
    for (int index = HIDDEN_STATE; index <= CELL_STATE; index++)
        if (!oc_tflite_has(op, index) || !op->inputs[index]->is_variable)
            OC_TFLITE_INVALID(op, "its input %d must be a variable", index);
}

// In ONNX's order, with an axis of directions. Biases are followed by those of the recurrence.
static const oc_value *join_gates(const oc_translation *op, int kind) {
    oc_graph *graph = op->graph;
    const oc_value *gates[8];
    gates[2] = oc_tflite_real_weights(op, kind + FORGET_GATE);
    // Without weights of its own the input gate is 1 - forget, and 1 - sigmoid(x) is sigmoid(-x).
    gates[0] = oc_tflite_has(op, WEIGHTS + INPUT_GATE)
                   ? oc_tflite_real_weights(op, kind + INPUT_GATE)
                   : OC_NODE(graph, "Neg", gates[2]);
    gates[1] = oc_tflite_real_weights(op, kind + OUTPUT_GATE - (kind == PEEPHOLES));
    int count = 3;
    if (kind != PEEPHOLES)
        gates[count++] = oc_tflite_real_weights(op, kind + CELL_GATE);
    while (kind == BIASES && count < 8)
        gates[count++] = OC_NODE(graph, "ConstantOfShape", OC_NODE(graph, "Shape", gates[0]));
    const oc_value *joined = oc_compose_node(graph, "Concat", gates, count);
    OC_INTS(graph, "axis", 0);
    return OC_NODE(graph, "Unsqueeze", joined, OC_TFLITE_INTS(graph, 0));
}

const oc_value *oc_tflite_lstm(const oc_translation *op) {
    oc_graph *graph = op->graph;
    check_variant(op);
    const oc_value *inputs[8] = {oc_tflite_operand(op, 0)};
    inputs[1] = join_gates(op, WEIGHTS);
    inputs[2] = join_gates(op, RECURRENCE);
    inputs[3] = join_gates(op, BIASES);
    if (oc_tflite_has(op, PEEPHOLES + FORGET_GATE))
        inputs[7] = join_gates(op, PEEPHOLES);
    const oc_value *result = oc_compose_node(graph, "LSTM", inputs, 8);
    bool is_batch_first = !oc_tflite_byte(op, OPTION_TIME_MAJOR);
    OC_INTS(graph, "layout", is_batch_first);
    float clip = oc_flat_float(op->options, OPTION_CELL_CLIP);
    if (clip > 0)
        oc_compose_float(graph, "tflite.cell_clip", clip);
    return OC_NODE(graph, "Squeeze", result, OC_TFLITE_INTS(graph, 1 + is_batch_first));
}
