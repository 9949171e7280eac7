// Cases for the vision operators that move pixels, or change their format.
#include "diagnose/cases.h"
#include "ops/vision/pipeline.h"

static const oc_image camera = {.format = OC_PIXELS_NV21,
                                .width = 23,
                                .height = 11,
                                .matrix = OC_MATRIX_BT709,
                                .range = OC_RANGE_LIMITED};

static void convert_colours(oc_graph *graph) {
    oc_stage stage = oc_compose_image(graph, &camera);
    stage = oc_then_convert(stage, &(oc_convert_params){.format = OC_PIXELS_BGR});
    oc_then_convert(stage, &(oc_convert_params){OC_PIXELS_YUYV, OC_MATRIX_BT601, OC_RANGE_FULL});
}

// Long sums that slices share, and fixed point between two passes.
static void resize_area(oc_graph *graph) {
    oc_stage stage = oc_compose_image(graph, &(oc_image){.width = 203, .height = 37});
    oc_then_letterbox(stage, &(oc_letterbox_params){6, 5, OC_AREA, {10, 20, 30}});
}

static void warp_bytes(oc_graph *graph) {
    oc_stage stage =
        oc_compose_image(graph, &(oc_image){.format = OC_PIXELS_RGBA, .width = 19, .height = 13});
    oc_then_warp_affine(stage, &(oc_warp_params){.matrix = {{0.9, -0.4, 3.2}, {0.3, 1.1, -2.5}},
                                                 .filter = OC_CUBIC});
}

const oc_case oc_vision_cases[] = {
    {.name = "convert-colours", .compose = convert_colours},
    {.name = "resize-area", .compose = resize_area},
    {.name = "warp-bytes", .compose = warp_bytes},
    {0},
};
