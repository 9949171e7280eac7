// Cases for cascades, SURF and the matcher.
#include "diagnose/cases.h"
#include "ops/vision/pipeline.h"

#include <ocellus/features.h>

static const oc_image noise = {.format = OC_PIXELS_GREY, .width = 45, .height = 38};

// A tree of two nodes, one of them tilted, and then a stump.
static const oc_cascade_node haar_nodes[] = {
    {{{0, 0, 8, 6, -1}, {4, 0, 4, 6, 2}}, .next = {1, 2}, .score = {0, 1}},
    {{{4, 1, 4, 2, -1}, {4, 1, 2, 2, 2}}, .is_tilted = 1, .next = {2, 2}, .score = {-1, 1}},
    {{{0, 0, 8, 8, -1}, {0, 0, 4, 4, 2}, {4, 4, 4, 4, 2}},
     .threshold = 0.25f,
     .next = {3, 3},
     .score = {-1, 1}},
};

static const oc_cascade_node lbp_nodes[] = {
    {{{1, 0, 2, 2, 0}}, .codes = {~0u, 0, 0xf0f0u, 0, 0, ~0u, 0, 7}, .next = {1, 1}, .score = {1}},
};

static void detect(oc_graph *graph, oc_cascade cascade) {
    cascade.width = cascade.height = 8;
    cascade.node_count = cascade.stages[cascade.stage_count - 1].end;
    oc_stage outputs[OC_DETECT_OUTPUTS];
    oc_then_detect(oc_compose_image(graph, &noise),
                   &(oc_detect_params){.cascade = &cascade, .scale = 1.5, .capacity = 500},
                   outputs);
}

static void haar_cascade(oc_graph *graph) {
    static const oc_cascade_stage stages[] = {{2, 0}, {3, 0}};
    detect(graph, (oc_cascade){.stages = stages, .stage_count = 2, .nodes = haar_nodes});
}

static void lbp_cascade(oc_graph *graph) {
    static const oc_cascade_stage stage = {1, 0.5f};
    detect(graph,
           (oc_cascade){.is_lbp = true, .stages = &stage, .stage_count = 1, .nodes = lbp_nodes});
}

// Each of a few seeded rows finds itself.
static void match(oc_graph *graph) {
    oc_stage rows = oc_compose_image(
        graph,
        &(oc_image){.format = OC_PIXELS_GREY, .width = 64, .height = 37, .depth = OC_DEPTH_FLOAT});
    oc_stage shrunk = {rows.pipeline,
                       OC_NODE(graph, "Mul", rows.value, OC_FLOAT_LIST(graph, 0.125f))};
    oc_then_match(shrunk, shrunk, NULL);
}

#ifndef OC_WITHOUT_SURF
static void surf(oc_graph *graph) {
    oc_stage image =
        oc_compose_image(graph, &(oc_image){.format = OC_PIXELS_GREY, .width = 75, .height = 62});
    oc_stage outputs[OC_SURF_OUTPUTS];
    oc_then_surf(image, image, &(oc_surf_params){.threshold = 10, .capacity = 50}, outputs);
}
#endif

const oc_case oc_feature_cases[] = {
    {.name = "haar-cascade", .compose = haar_cascade},
    {.name = "lbp-cascade", .compose = lbp_cascade},
    {.name = "match", .compose = match},
#ifndef OC_WITHOUT_SURF
    {.name = "surf", .compose = surf},
#endif
    {0},
};
