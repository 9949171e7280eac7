// Cases for what moves and resamples elements.
#include "diagnose/cases.h"

static void join_bytes(oc_graph *graph) {
    const oc_value *x = OC_NODE(graph, "Transpose", OC_INPUT(graph, OC_UINT8, 5, 3, 2));
    OC_NODE(graph, "Concat", x, OC_INPUT(graph, OC_UINT8, 2, 4, 5), x, x,
            OC_SEEDED(graph, OC_UINT8, 2, 1, 5));
    OC_INTS(graph, "axis", 1);
}

static void join_channels(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_FLOAT32, 2, 3, 11);
    const oc_value *first = OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT32, 8, 3, 1));
    const oc_value *second = OC_NODE(graph, "Conv", x, OC_SEEDED(graph, OC_FLOAT32, 5, 3, 1));
    OC_NODE(graph, "Concat", first, second);
    OC_INTS(graph, "axis", 1);
}

static void gather_signed_bytes(oc_graph *graph) {
    const oc_value *x = OC_INPUT(graph, OC_INT8, 3, 5, 7);
    OC_NODE(graph, "Gather", x, OC_INPUT(graph, OC_INT32, 2, 3));
    OC_INTS(graph, "axis", 1);
}

static void resize_linear(oc_graph *graph) {
    OC_NODE(graph, "Resize", OC_INPUT(graph, OC_FLOAT32, 2, 5, 7, 6), NULL, NULL,
            OC_INT_LIST(graph, 2, 5, 11, 5));
    oc_compose_text(graph, "mode", "linear");
}

// The output's size depends on the data.
static void non_zero(oc_graph *graph) {
    OC_NODE(graph, "NonZero", OC_INPUT(graph, OC_BOOL, 3, 5));
}

static void photo_to_bytes(oc_graph *graph) {
    OC_NODE(graph, "Identity", OC_INPUT(graph, OC_UINT8, 1, 13, 15, 3));
}

static const oc_photo_params letterboxed = {
    .format = OC_PIXELS_BGR, .width = 47, .height = 29, .fit = OC_FIT_LETTERBOX, .pad = 114};

const oc_case oc_movement_cases[] = {
    {.name = "join-bytes", .compose = join_bytes},
    {.name = "join-channels", .compose = join_channels},
    {.name = "gather-signed-bytes", .compose = gather_signed_bytes},
    {.name = "non-zero", .compose = non_zero},
    {.name = "resize-linear", .compose = resize_linear},
    {.name = "photo-to-bytes", .compose = photo_to_bytes, .photo = &letterboxed, .levels = 1},
    {0},
};
