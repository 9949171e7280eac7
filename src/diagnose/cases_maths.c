// Cases for functions, reductions and norms.
#include "diagnose/cases.h"

// The inputs are scaled to where a driver's own exp, pow and sin are undefined or coarse.
static void functions(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_FLOAT32, 5, 21);
    const oc_value *large = OC_NODE(graph, "Mul", x, OC_FLOAT_LIST(graph, 128));
    OC_NODE(graph, "Erf",
            OC_NODE(graph, "Pow", OC_NODE(graph, "Sin", large), OC_FLOAT_LIST(graph, 3)));
    const oc_value *gated = OC_NODE(graph, "Mul", large, OC_NODE(graph, "Sigmoid", large));
    OC_NODE(graph, "Where", OC_NODE(graph, "Less", x, OC_FLOAT_LIST(graph, 0)),
            OC_NODE(graph, "Tanh", large), gated);
}

static void layer_norm(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_FLOAT32, 2, 5, 37);
    const oc_value *scale = OC_SEEDED(graph, OC_FLOAT32, 37);
    OC_NODE(graph, "LayerNormalization", x, scale, scale);
}

static void arg_max(oc_graph *graph) {
    OC_NODE(graph, "ArgMax", OC_INPUT(graph, OC_INT8, 301));
}

static void running_sum(oc_graph *graph) {
    OC_NODE(graph, "CumSum", OC_INPUT(graph, OC_FLOAT32, 75), OC_INT_LIST(graph, 0));
}

const oc_case oc_maths_cases[] = {
    {.name = "functions", .compose = functions},
    {.name = "layer-norm", .compose = layer_norm},
    {.name = "arg-max", .compose = arg_max},
    {.name = "running-sum", .compose = running_sum},
    {0},
};
