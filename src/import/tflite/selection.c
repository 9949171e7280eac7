// Operators that choose a number of entries that depends on the data.
#include "import/tflite/translate.h"

#include <string.h>

const oc_value *oc_tflite_find(const oc_translation *op) {
    oc_graph *graph = op->graph;
    return OC_TFLITE_TRANSPOSE(graph, OC_NODE(graph, "NonZero", oc_tflite_operand(op, 0)), 1, 0);
}

// The chosen entries and then zeros, `rows` in all.
static const oc_value *with_zeros(oc_graph *graph, const oc_value *chosen, const oc_value *rows) {
    const oc_value *positions =
        OC_NODE(graph, "Range", oc_tflite_index(graph, 0), rows, oc_tflite_index(graph, 1));
    const oc_value *zeros = OC_NODE(graph, "Expand", oc_tflite_number(graph, 0, chosen),
                                    OC_NODE(graph, "Shape", positions));
    const oc_value *joined = OC_NODE(graph, "Concat", chosen, zeros);
    OC_INTS(graph, "axis", 0);
    return OC_NODE(graph, "Gather", joined, positions);
}

static void refuse_soft_suppression(const oc_translation *op) {
    const oc_tensor *sigma = &oc_tflite_stored(op, 5)->tensor;
    if (!sigma->data || sigma->bytes != sizeof(float) ||
        memcmp(sigma->data, &(uint32_t){0}, sizeof(float)) != 0)
        OC_TFLITE_UNSUPPORTED(op, "its soft_nms_sigma is supported only as a constant 0");
}

// Version 5 has a sixth input, and gives the scores too.
const oc_value *oc_tflite_suppress(const oc_translation *op) {
    oc_graph *graph = op->graph;
    bool gives_scores = oc_tflite_has(op, 5);
    if (gives_scores)
        refuse_soft_suppression(op);
    const oc_value *scores = oc_tflite_operand(op, 1);
    const oc_value *rows = oc_tflite_cast(graph, oc_tflite_operand(op, 2), OC_INT64);
    // TFLite drops a box whose overlap equals the threshold, and ONNX keeps it.
    const oc_value *overlap = oc_tflite_operand(op, 3);
    overlap = OC_NODE(graph, "Mul", overlap, oc_tflite_number(graph, 1 - 0x1p-24f, overlap));
    overlap = OC_NODE(graph, "Sub", overlap, oc_tflite_number(graph, 1e-30f, overlap));
    const oc_value *chosen =
        OC_NODE(graph, "NonMaxSuppression",
                OC_NODE(graph, "Unsqueeze", oc_tflite_operand(op, 0), OC_TFLITE_INTS(graph, 0)),
                OC_NODE(graph, "Unsqueeze", scores, OC_TFLITE_INTS(graph, 0, 1)), rows, overlap,
                oc_tflite_operand(op, 4));
    chosen = OC_NODE(graph, "Gather", chosen, oc_tflite_index(graph, 2));
    OC_INTS(graph, "axis", 1);
    oc_tflite_write(op, 0, with_zeros(graph, chosen, rows));
    if (gives_scores)
        oc_tflite_write(op, 1, with_zeros(graph, OC_NODE(graph, "Gather", scores, chosen), rows));
    oc_tflite_write(op, 1 + gives_scores, OC_NODE(graph, "Size", chosen));
    return NULL;
}
