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

const oc_case oc_vision_cases[] = {
    {.name = "convert-colours", .compose = convert_colours},
    {0},
};
