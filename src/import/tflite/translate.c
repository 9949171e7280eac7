#include "import/tflite/translate.h"

bool oc_tflite_has(const oc_translation *op, int index) {
    return index < op->input_count && op->inputs[index];
}

static oc_tflite_tensor *input_of(const oc_translation *op, int index) {
    if (!oc_tflite_has(op, index))
        OC_TFLITE_INVALID(op, "its input %d is missing", index);
    return op->inputs[index];
}

const oc_tensor *oc_tflite_stated(const oc_translation *op, int index) {
    return &input_of(op, index)->tensor;
}

const oc_value *oc_tflite_stored(const oc_translation *op, int index) {
    return oc_tflite_value(op->graph, input_of(op, index));
}

static const oc_value *convert(oc_graph *graph, const char *operator_name, const oc_value *value,
                               const oc_tflite_tensor *tensor) {
    if (!tensor->scale)
        return value;
    value = OC_NODE(graph, operator_name, value, tensor->scale, tensor->zero_point);
    OC_INTS(graph, "axis", tensor->axis);
    return value;
}

const oc_value *oc_tflite_dequantise(oc_graph *graph, const oc_value *value,
                                     const oc_tflite_tensor *tensor) {
    return convert(graph, "DequantizeLinear", value, tensor);
}

oc_tflite_tensor oc_tflite_weights(const oc_translation *op, int index, oc_type computed) {
    oc_tensor stored = oc_tflite_stored(op, index)->tensor;
    oc_tflite_tensor weights = *op->inputs[index];
    bool is_dynamic_range = weights.scale && (computed == OC_FLOAT32 || computed == OC_FLOAT16);
    if (is_dynamic_range && stored.data && stored.type == OC_UINT8) {
        stored.type = OC_INT8;
        weights.value = oc_graph_add_value(op->graph, stored);
        weights.zero_point = NULL;
    }
    return weights;
}

const oc_value *oc_tflite_real_weights(const oc_translation *op, int index) {
    oc_tflite_tensor weights = oc_tflite_weights(op, index, oc_tflite_stated(op, 0)->type);
    return oc_tflite_dequantise(op->graph, weights.value, &weights);
}

const oc_value *oc_tflite_operand(const oc_translation *op, int index) {
    const oc_value *value = oc_tflite_stored(op, index);
    return op->keeps_quantised ? value : oc_tflite_dequantise(op->graph, value, op->inputs[index]);
}

bool oc_tflite_takes_floats(const oc_translation *op) {
    return oc_is_float(oc_tflite_stated(op, 0)->type) ||
           (op->inputs[0]->scale && !op->keeps_quantised);
}

oc_flat_list oc_tflite_known(const oc_translation *op, int index) {
    const oc_tensor *tensor = &oc_tflite_stored(op, index)->tensor;
    if (!tensor->data || (tensor->type != OC_INT32 && tensor->type != OC_INT64))
        OC_TFLITE_UNSUPPORTED(op, "its input %d is supported only as constant integers", index);
    oc_flat_spend(op->options.file, tensor->bytes);
    int width = (int)oc_type_size(tensor->type);
    return (oc_flat_list){op->options.file, tensor->data, (int)(tensor->bytes / width), width};
}

int64_t oc_tflite_int(const oc_translation *op, int field) {
    return oc_flat_int(op->options, field, 4, 0);
}

int64_t oc_tflite_byte(const oc_translation *op, int field) {
    return oc_flat_int(op->options, field, 1, 0);
}

const oc_value *oc_tflite_ints(oc_graph *graph, const int64_t *values, int count) {
    return oc_compose_constant(
        graph, (oc_tensor){.type = OC_INT64, .rank = 1, .shape = {count}, .data = values});
}

const oc_value *oc_tflite_index(oc_graph *graph, int64_t value) {
    return oc_compose_constant(graph, (oc_tensor){.type = OC_INT64, .data = &value});
}

const oc_value *oc_tflite_number(oc_graph *graph, float value, const oc_value *like) {
    return OC_NODE(graph, "CastLike", oc_compose_constant(graph, (oc_tensor){.data = &value}),
                   like);
}

const oc_value *oc_tflite_cast(oc_graph *graph, const oc_value *value, oc_type type) {
    oc_tensor like = {.type = type, .data = &(int64_t){0}};
    return OC_NODE(graph, "CastLike", value, oc_compose_constant(graph, like));
}

const oc_value *oc_tflite_clip(oc_graph *graph, const oc_value *value, float lowest,
                               float highest) {
    const oc_value *low = oc_tflite_number(graph, lowest, value);
    return OC_NODE(graph, "Clip", value, low, oc_tflite_number(graph, highest, value));
}

const oc_value *oc_tflite_transpose(oc_graph *graph, const oc_value *value, const int64_t *order,
                                    int rank) {
    value = OC_NODE(graph, "Transpose", value);
    oc_compose_ints(graph, "perm", order, rank);
    return value;
}

static int64_t activation_of(const oc_translation *op) {
    int field = op->row->traits / OC_TFLITE_FUSES(0) - 1;
    return field < 0 ? OC_TFLITE_NO_ACTIVATION : oc_tflite_byte(op, field);
}

static const oc_value *activate(const oc_translation *op, const oc_value *value) {
    switch (activation_of(op)) {
    case OC_TFLITE_NO_ACTIVATION:
        return value;
    case OC_TFLITE_RELU:
        return OC_NODE(op->graph, "Relu", value);
    case OC_TFLITE_RELU_N1_TO_1:
        return oc_tflite_clip(op->graph, value, -1, 1);
    case OC_TFLITE_RELU6:
        return oc_tflite_clip(op->graph, value, 0, 6);
    case OC_TFLITE_TANH:
        return OC_NODE(op->graph, "Tanh", value);
    default:
        OC_TFLITE_UNSUPPORTED(op, "its fused activation %d is not supported",
                              (int)activation_of(op));
    }
}

void oc_tflite_write(const oc_translation *op, int index, const oc_value *value) {
    if (index >= op->output_count)
        OC_TFLITE_INVALID(op, "its output %d is missing", index);
    oc_tflite_tensor *output = op->outputs[index];
    if (output->value)
        OC_TFLITE_INVALID(op, "tensor \"%.200s\" is written twice", output->tensor.name);
    value = activate(op, value);
    if (op->row->traits & OC_TFLITE_CASTS)
        value = oc_tflite_cast(op->graph, value, output->tensor.type);
    output->value =
        op->keeps_quantised ? value : convert(op->graph, "QuantizeLinear", value, output);
}

static bool is_quantised_alike(const oc_translation *op) {
    const oc_tensor *output = &op->outputs[0]->tensor;
    for (int i = 0; i < op->input_count; i++) {
        if (!op->inputs[i] || !op->inputs[i]->scale)
            continue;
        const oc_tensor *input = &op->inputs[i]->tensor;
        if (input->scale == 0 || input->scale != output->scale ||
            input->zero_point != output->zero_point || input->type != output->type)
            return false;
    }
    return activation_of(op) == OC_TFLITE_NO_ACTIVATION;
}

static bool is_wide_integer(const oc_tflite_tensor *tensor) {
    return tensor->tensor.type == OC_INT32 || tensor->tensor.type == OC_INT64;
}

static bool has_quantised(const oc_translation *op, oc_tflite_tensor **tensors, int count) {
    for (int i = 0; i < count; i++)
        if (tensors[i] && tensors[i]->scale &&
            (op->row->traits & OC_TFLITE_SCALES || !is_wide_integer(tensors[i])))
            return true;
    return false;
}

void oc_tflite_translate(oc_translation *op) {
    int traits = op->row->traits;
    op->keeps_quantised = traits & OC_TFLITE_MOVES ||
                          (traits & OC_TFLITE_PICKS && is_quantised_alike(op)) ||
                          !(has_quantised(op, op->inputs, op->input_count) ||
                            has_quantised(op, op->outputs, op->output_count));
    if (!op->keeps_quantised && !(traits & OC_TFLITE_CASTS) && is_wide_integer(op->outputs[0]) &&
        !has_quantised(op, op->outputs, 1) && oc_tflite_has(op, 0) && op->inputs[0]->scale &&
        op->row->translate != oc_tflite_custom)
        OC_TFLITE_UNSUPPORTED(op, "plain integers from quantised ones are not supported");
    const oc_value *result = op->row->translate(op);
    if (result)
        oc_tflite_write(op, 0, result);
}
