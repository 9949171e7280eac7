// Cases for what does a network's arithmetic.
#include "diagnose/cases.h"

static const oc_value *convolve(oc_graph *graph, const oc_value *x, int outputs, int inputs,
                                int size) {
    x = OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT32, outputs, inputs, size, size),
                OC_SEEDED(graph, OC_FLOAT32, outputs));
    OC_INTS(graph, "pads", size / 2, size / 2, size / 2, size / 2);
    return x;
}

static void residual_block(oc_graph *graph) {
    const oc_value *x = convolve(graph, OC_INPUT(graph, OC_FLOAT32, 2, 3, 19, 21), 38, 3, 3);
    OC_INTS(graph, "strides", 2, 2);
    x = OC_NODE(graph, "Relu", x);
    const oc_value *y = OC_NODE(graph, "HardSwish", convolve(graph, x, 32, 38, 1));
    OC_NODE(graph, "Relu", OC_NODE(graph, "Add", convolve(graph, y, 38, 32, 3), x));
}

static void grouped_and_depthwise(oc_graph *graph) {
    const oc_value *x = convolve(graph, OC_INPUT(graph, OC_FLOAT32, 2, 15, 9, 7), 18, 5, 3);
    OC_INTS(graph, "group", 3);
    OC_INTS(graph, "dilations", 2, 1);
    x = convolve(graph, OC_NODE(graph, "LeakyRelu", x), 18, 1, 5);
    OC_INTS(graph, "group", 18);
    OC_NODE(graph, "Mul", x, OC_SEEDED(graph, OC_FLOAT32, 18, 1, 1));
}

// Steps this small are joined on devices with work-groups.
static void separable_and_excited(oc_graph *graph) {
    const oc_value *x = convolve(graph, OC_INPUT(graph, OC_FLOAT32, 2, 10, 7, 5), 10, 1, 3);
    OC_INTS(graph, "group", 10);
    OC_INTS(graph, "strides", 2, 1);
    x = convolve(graph, OC_NODE(graph, "HardSwish", x), 6, 10, 1);
    const oc_value *gate = OC_NODE(graph, "Sigmoid", OC_NODE(graph, "GlobalAveragePool", x));
    const oc_value *y = convolve(graph, OC_NODE(graph, "Mul", x, gate), 8, 6, 1);
    x = OC_NODE(graph, "Concat", y, OC_NODE(graph, "Relu", y), x);
    OC_INTS(graph, "axis", 1);
    convolve(graph, x, 5, 22, 1);
}

// On a small GPU this takes Winograd's method.
static void wide_convolution(oc_graph *graph) {
    const oc_value *x = convolve(graph, OC_INPUT(graph, OC_FLOAT32, 2, 62, 21, 18), 127, 62, 3);
    OC_NODE(graph, "Relu", x);
}

// More terms than one step may sum.
static void long_sum(oc_graph *graph) {
    OC_NODE(graph, "Gemm", OC_INPUT(graph, OC_FLOAT32, 1, 16400),
            OC_SEEDED(graph, OC_FLOAT32, 16400, 5));
}

// Both sides vary, so the device packs the weights.
static void matrix_batch(oc_graph *graph) {
    const oc_value *left = OC_INPUT(graph, OC_FLOAT32, 3, 5, 7);
    OC_NODE(graph, "MatMul", left, OC_INPUT(graph, OC_FLOAT32, 3, 7, 9));
}

static void pools(oc_graph *graph) {
    const oc_value *x = OC_NODE(graph, "MaxPool", OC_INPUT(graph, OC_FLOAT32, 2, 5, 13, 12));
    OC_INTS(graph, "kernel_shape", 3, 3);
    OC_INTS(graph, "strides", 2, 2);
    OC_INTS(graph, "ceil_mode", 1);
    OC_NODE(graph, "AveragePool", x);
    OC_INTS(graph, "kernel_shape", 2, 3);
    OC_INTS(graph, "pads", 1, 0, 0, 2);
}

static void classifier(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_FLOAT32, 3, 37, 7, 5);
    x = OC_NODE(graph, "Flatten", OC_NODE(graph, "GlobalAveragePool", x));
    OC_NODE(graph, "Softmax", OC_NODE(graph, "Gemm", x, OC_SEEDED(graph, OC_FLOAT32, 37, 11)));
}

static void epilogue_chain(oc_graph *graph) {
    const oc_value *x = OC_NODE(graph, "Tanh", OC_INPUT(graph, OC_FLOAT32, 2, 3, 7));
    x = OC_NODE(graph, "Exp", OC_NODE(graph, "Sub", OC_INPUT(graph, OC_FLOAT32, 2, 1, 7), x));
    x = OC_NODE(graph, "Div", OC_SEEDED(graph, OC_FLOAT32, 2, 3, 7), OC_NODE(graph, "Sqrt", x));
    OC_NODE(graph, "Min", OC_NODE(graph, "Sigmoid", x), OC_FLOAT_LIST(graph, 0.6f));
}

static void float16(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_FLOAT16, 2, 5, 7, 3);
    OC_NODE(graph, "Relu", OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT16, 9, 5, 3, 1)));
}

static void integers(oc_graph *graph) {
    const oc_value *x = OC_NODE(graph, "Cast", OC_INPUT(graph, OC_INT8, 3, 7));
    OC_INTS(graph, "to", 7); // int64
    x = OC_NODE(graph, "Div", x, OC_INPUT(graph, OC_INT64, 3, 7));
    OC_NODE(graph, "ReduceSum", x, OC_INT_LIST(graph, 1));
}

// The scales are powers of two and the sums small, so no device rounds differently.
static void quantised(oc_graph *graph) {
    const oc_value *scale = OC_FLOAT_LIST(graph, 0x1p-4f);
    const oc_value *zero = oc_case_list(graph, OC_UINT8, OC_ARRAY(uint8_t, 121));
    const oc_value *coarse = OC_FLOAT_LIST(graph, 0x1p-1f);
    const oc_value *x = OC_NODE(graph, "QLinearConv", OC_INPUT(graph, OC_UINT8, 2, 6, 9, 7), scale,
                                zero, OC_SEEDED(graph, OC_INT8, 5, 6, 3, 3),
                                OC_FLOAT_LIST(graph, 0x1p-6f, 0x1p-7f, 0x1p-8f, 0x1p-6f, 0x1p-7f),
                                NULL, coarse, zero);
    OC_INTS(graph, "pads", 1, 1, 1, 1);
    x = OC_NODE(graph, "MaxPool", OC_NODE(graph, "DequantizeLinear", x, coarse, zero));
    OC_INTS(graph, "kernel_shape", 2, 2);
    OC_NODE(graph, "QuantizeLinear", x, OC_FLOAT_LIST(graph, 1),
            oc_case_list(graph, OC_INT8, OC_ARRAY(int8_t, -9)));
}

const oc_case oc_network_cases[] = {
    {.name = "residual-block", .compose = residual_block},
    {.name = "grouped-and-depthwise", .compose = grouped_and_depthwise},
    {.name = "separable-and-excited", .compose = separable_and_excited},
    {.name = "wide-convolution", .compose = wide_convolution},
    {.name = "long-sum", .compose = long_sum},
    {.name = "matrix-batch", .compose = matrix_batch},
    {.name = "pools", .compose = pools},
    {.name = "classifier", .compose = classifier},
    {.name = "epilogue-chain", .compose = epilogue_chain},
    {.name = "float16", .compose = float16},
    {.name = "integers", .compose = integers},
    {.name = "quantised", .compose = quantised},
    {0},
};
