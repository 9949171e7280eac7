// A custom operator with no translation stays one node, for which a kernel may be defined.
#include "import/tflite/translate.h"

#include <math.h>

enum {
    MOST_OPTIONS = 256
};

static void read_options(void *context) {
    const oc_translation *op = context;
    const oc_flat_file *map = oc_flat_open(&op->graph->scope, op->custom_options);
    double number;
    const char *key;
    for (int i = 0; i < MOST_OPTIONS && (key = oc_flex_entry(map, i, &number)); i++) {
        if (fabs(number) < 0x1p53 && number == floor(number))
            OC_INTS(op->graph, key, (int64_t)number);
        else if (!isnan(number))
            oc_compose_float(op->graph, key, (float)number);
    }
}

const oc_value *oc_tflite_custom(const oc_translation *op) {
    oc_graph *graph = op->graph;
    const oc_value **inputs = OC_NEW(&graph->scope, const oc_value *, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = oc_tflite_has(op, i) ? oc_tflite_operand(op, i) : NULL;
    const oc_value **results = OC_NEW(&graph->scope, const oc_value *, op->output_count);
    results[0] = oc_compose_node(graph, op->row->name, inputs, op->input_count);
    for (int i = 1; i < op->output_count; i++)
        results[i] = oc_compose_next_output(graph);
    // Options may be any bytes. Those that are no FlexBuffer map give the kernel no numbers.
    oc_error error;
    if (oc_try(&graph->scope, read_options, (void *)op, &error) == OC_OUT_OF_MEMORY)
        oc_throw(&graph->scope, error.status, "out of memory");

    for (int i = 0; i < op->output_count; i++) {
        oc_tensor stated = oc_tflite_describe(op->outputs[i]);
        ((oc_value *)results[i])->tensor = (oc_tensor){
            .name = results[i]->tensor.name,
            .type = op->outputs[i]->scale ? OC_FLOAT32 : stated.type,
            .rank =
                stated.rank ? stated.rank : -1, // a shape that is left out looks like a scalar's
        };
        for (int axis = 0; axis < stated.rank; axis++)
            ((oc_value *)results[i])->tensor.shape[axis] = stated.shape[axis];
        oc_tflite_write(op, i, results[i]);
    }
    return NULL;
}
