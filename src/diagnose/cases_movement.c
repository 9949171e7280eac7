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

// The Pad moves whole vectors, and so does the step that interleaves the two phases.
static void pad_and_upsample(oc_graph *graph) {
    const oc_value *x = OC_NODE(graph, "ConvTranspose", OC_INPUT(graph, OC_FLOAT32, 2, 3, 5),
                                OC_SEEDED(graph, OC_FLOAT32, 3, 8, 4));
    OC_INTS(graph, "strides", 2);
    OC_NODE(graph, "Pad", x, OC_INT_LIST(graph, 0, 4, 2, 0, 0, 1));
}

// Sorts the indices, joins the updates that share one, and looks them up.
static void scatter_sums(oc_graph *graph) {
    OC_NODE(graph, "ScatterElements", OC_INPUT(graph, OC_FLOAT32, 9, 5),
            OC_INPUT(graph, OC_INT32, 9, 4), OC_INPUT(graph, OC_FLOAT32, 9, 4));
    OC_INTS(graph, "axis", 1);
    oc_compose_text(graph, "reduction", "add");
}

static void sample_grid(oc_graph *graph) {
    OC_NODE(graph, "GridSample", OC_INPUT(graph, OC_FLOAT32, 2, 5, 7, 6),
            OC_INPUT(graph, OC_FLOAT32, 2, 3, 5, 2));
    oc_compose_text(graph, "padding_mode", "reflection");
}

static void align_regions(oc_graph *graph) {
    OC_NODE(graph, "RoiAlign", OC_INPUT(graph, OC_FLOAT32, 2, 5, 7, 6),
            OC_NODE(graph, "Reshape",
                    OC_FLOAT_LIST(graph, 0.3f, 1.2f, 5.1f, 6.6f, -3.1f, 2, 9.4f, 4.3f),
                    OC_INT_LIST(graph, 2, 4)),
            OC_INT_LIST(graph, 1, 0));
    OC_INTS(graph, "output_height", 3);
    OC_INTS(graph, "output_width", 2);
}

static void pool_indices(oc_graph *graph) {
    OC_NODE(graph, "MaxPool", OC_INPUT(graph, OC_FLOAT32, 2, 5, 7, 6));
    OC_INTS(graph, "kernel_shape", 3, 2);
    oc_compose_next_output(graph);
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
    {.name = "pad-and-upsample", .compose = pad_and_upsample},
    {.name = "scatter-sums", .compose = scatter_sums},
    {.name = "sample-grid", .compose = sample_grid},
    {.name = "align-regions", .compose = align_regions},
    {.name = "pool-indices", .compose = pool_indices},
    {.name = "resize-linear", .compose = resize_linear},
    {.name = "photo-to-bytes", .compose = photo_to_bytes, .photo = &letterboxed, .levels = 1},
    {0},
};
