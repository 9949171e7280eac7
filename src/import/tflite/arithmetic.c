// Elementwise operators and reductions.
#include "import/tflite/translate.h"

#include <math.h>
#include <string.h>

// For an operator whose inputs and meaning are those of the row's.
const oc_value *oc_tflite_same(const oc_translation *op) {
    const oc_value **inputs = OC_NEW(&op->graph->scope, const oc_value *, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = oc_tflite_operand(op, i);
    return oc_compose_node(op->graph, op->row->onnx, inputs, op->input_count);
}

const oc_value *oc_tflite_add_all(const oc_translation *op) {
    const oc_value *sum = oc_tflite_operand(op, 0);
    for (int i = 1; i < op->input_count; i++)
        sum = OC_NODE(op->graph, "Add", sum, oc_tflite_operand(op, i));
    return sum;
}

const oc_value *oc_tflite_bounded(const oc_translation *op) {
    const char *name = op->row->name;
    return oc_tflite_clip(op->graph, oc_tflite_operand(op, 0), strstr(name, "N1") ? -1 : 0,
                          strstr(name, "RELU6") ? 6 : 1);
}

const oc_value *oc_tflite_leaky_relu(const oc_translation *op) {
    const oc_value *result = oc_tflite_same(op);
    oc_compose_float(op->graph, "alpha", oc_flat_float(op->options, 0));
    return result;
}

const oc_value *oc_tflite_gelu(const oc_translation *op) {
    const oc_value *result = oc_tflite_same(op);
    oc_compose_text(op->graph, "approximate", oc_tflite_byte(op, 0) ? "tanh" : "none");
    return result;
}

const oc_value *oc_tflite_not_equal(const oc_translation *op) {
    return OC_NODE(op->graph, "Not", oc_tflite_same(op));
}

const oc_value *oc_tflite_reciprocal_root(const oc_translation *op) {
    return OC_NODE(op->graph, "Reciprocal", oc_tflite_same(op));
}

const oc_value *oc_tflite_square(const oc_translation *op) {
    const oc_value *root = oc_tflite_same(op);
    return OC_NODE(op->graph, "Mul", root, root);
}

// Floats stop at the ends of these two types, where ONNX's Cast wraps. The row does the cast.
const oc_value *oc_tflite_change_type(const oc_translation *op) {
    const oc_value *value = oc_tflite_stored(op, 0);
    oc_type type = op->outputs[0]->tensor.type;
    if (oc_tflite_stated(op, 0)->type != OC_FLOAT32 || (type != OC_UINT8 && type != OC_INT16))
        return value;
    return type == OC_UINT8 ? oc_tflite_clip(op->graph, value, 0, UINT8_MAX)
                            : oc_tflite_clip(op->graph, value, INT16_MIN, INT16_MAX);
}

const oc_value *oc_tflite_floor_divide(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *a = oc_tflite_operand(op, 0);
    const oc_value *b = oc_tflite_operand(op, 1);
    if (oc_tflite_takes_floats(op))
        return OC_NODE(graph, "Floor", OC_NODE(graph, "Div", a, b));
    // Div rounds towards zero. That is too high where the two kinds of remainder differ.
    const oc_value *rest = OC_NODE(graph, "Mod", a, b);
    OC_INTS(graph, "fmod", 1);
    const oc_value *is_right = OC_NODE(graph, "Equal", rest, OC_NODE(graph, "Mod", a, b));
    const oc_value *excess = OC_NODE(graph, "CastLike", OC_NODE(graph, "Not", is_right), a);
    return OC_NODE(graph, "Sub", OC_NODE(graph, "Div", a, b), excess);
}

// Where the file states an output of one element, a single choice takes that shape.
static const oc_value *as_stated(const oc_translation *op, const oc_value *choice) {
    const oc_tensor *stated = &op->outputs[0]->tensor;
    for (int axis = 0; axis < stated->rank; axis++)
        if (stated->shape[axis] != 1)
            return choice;
    choice = OC_NODE(op->graph, "tflite.RankIfSingle", choice);
    OC_INTS(op->graph, "rank", stated->rank);
    return choice;
}

// A condition with one axis picks along the first. With all axes reversed that is a broadcast,
// whatever the ranks are.
const oc_value *oc_tflite_select(const oc_translation *op) {
    int rank = oc_tflite_stated(op, 0)->rank;
    bool reverses = rank == 0 || (rank == 1 && oc_tflite_stated(op, 1)->rank != 1);
    const oc_value *inputs[3];
    for (int i = 0; i < 3; i++) {
        inputs[i] = oc_tflite_operand(op, i);
        inputs[i] = reverses ? OC_NODE(op->graph, "Transpose", inputs[i]) : inputs[i];
    }
    const oc_value *result = oc_compose_node(op->graph, "Where", inputs, 3);
    return as_stated(op, reverses ? OC_NODE(op->graph, "Transpose", result) : result);
}

const oc_value *oc_tflite_select_broadcast(const oc_translation *op) {
    return as_stated(op, oc_tflite_same(op));
}

// The range is moved so that zero is one of its steps.
const oc_value *oc_tflite_fake_quantise(const oc_translation *op) {
    enum {
        MINIMUM,
        MAXIMUM,
        BITS,
        IS_NARROW
    };
    oc_graph *graph = op->graph;
    float lowest = oc_flat_float(op->options, MINIMUM);
    float steps = exp2f((float)oc_tflite_int(op, BITS)) - (oc_tflite_byte(op, IS_NARROW) ? 2 : 1);
    float scale = (oc_flat_float(op->options, MAXIMUM) - lowest) / steps;
    if (!(isnormal(scale) && scale > 0))
        OC_TFLITE_INVALID(op, "its range or its number of bits is empty");
    float zero = fminf(fmaxf(roundf(-lowest / scale), 0), steps);
    const oc_value *value = oc_tflite_operand(op, 0);
    const oc_value *step = oc_tflite_number(graph, scale, value);
    value = OC_NODE(graph, "Div", value, step);
    value = OC_NODE(graph, "Add", value, oc_tflite_number(graph, 0.5f, value));
    value = oc_tflite_clip(graph, OC_NODE(graph, "Floor", value), -zero, steps - zero);
    return OC_NODE(graph, "Mul", value, step);
}

const oc_value *oc_tflite_softmax(const oc_translation *op) {
    const oc_value *value = oc_tflite_operand(op, 0);
    float beta = oc_flat_float(op->options, 0);
    if (beta != 1)
        value = OC_NODE(op->graph, "Mul", value, oc_tflite_number(op->graph, beta, value));
    return OC_NODE(op->graph, "Softmax", value);
}

const oc_value *oc_tflite_normalise(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *value = oc_tflite_operand(op, 0);
    const oc_value *length = OC_NODE(graph, "ReduceL2", value, OC_TFLITE_INTS(graph, -1));
    length = OC_NODE(graph, "Max", length, oc_tflite_number(graph, 1e-6f, value));
    return OC_NODE(graph, "Div", value, length);
}

static const oc_value *reduce(const oc_translation *op, const oc_value *value) {
    oc_graph *graph = op->graph;
    const oc_value *axes = OC_NODE(graph, "tflite.DistinctAxes", value, oc_tflite_stored(op, 1));
    value = OC_NODE(graph, op->row->onnx, value, axes);
    OC_INTS(graph, "keepdims", oc_tflite_byte(op, 0));
    OC_INTS(graph, "noop_with_empty_axes", 1);
    return value;
}

const oc_value *oc_tflite_reduce(const oc_translation *op) {
    return reduce(op, oc_tflite_operand(op, 0));
}

// LiteRT sums int32 in 64 bits. Here such a sum fails the run if it is too large, and never wraps.
const oc_value *oc_tflite_mean(const oc_translation *op) {
    if (oc_tflite_stated(op, 0)->type != OC_INT32)
        return oc_tflite_reduce(op);
    const oc_value *wide = oc_tflite_cast(op->graph, oc_tflite_stored(op, 0), OC_INT64);
    return oc_tflite_cast(op->graph, reduce(op, wide), OC_INT32);
}

const oc_value *oc_tflite_arg_extreme(const oc_translation *op) {
    int64_t axis = oc_flat_int_at(oc_tflite_known(op, 1), 0);
    const oc_value *index = OC_NODE(op->graph, op->row->onnx, oc_tflite_stored(op, 0));
    OC_INTS(op->graph, "axis", axis);
    OC_INTS(op->graph, "keepdims", 0);
    return index;
}

const oc_value *oc_tflite_cumulative_sum(const oc_translation *op) {
    const oc_value *sums = oc_tflite_same(op);
    OC_INTS(op->graph, "exclusive", oc_tflite_byte(op, 0));
    OC_INTS(op->graph, "reverse", oc_tflite_byte(op, 1));
    return sums;
}

const oc_value *oc_tflite_top(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value *count = oc_tflite_stored(op, 1);
    count = OC_NODE(graph, "Reshape", count, OC_TFLITE_INTS(graph, 1));
    const oc_value *values = OC_NODE(graph, "TopK", oc_tflite_stored(op, 0), count);
    const oc_value *indices = oc_compose_next_output(graph);
    oc_tflite_write(op, 0, values);
    oc_tflite_write(op, 1, indices);
    return NULL;
}
