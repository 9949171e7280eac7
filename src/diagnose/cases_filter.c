// Cases for the vision operators that sum, filter or count pixels.
#include "diagnose/cases.h"
#include "ops/vision/pipeline.h"

#include <ocellus/filters.h>

static oc_stage grey(oc_graph *graph, int width, int height, oc_depth depth) {
    return oc_compose_image(
        graph,
        &(oc_image){.format = OC_PIXELS_GREY, .width = width, .height = height, .depth = depth});
}

static void integral(oc_graph *graph) {
    oc_then_integral(grey(graph, 141, 37, OC_DEPTH_8), NULL);
}

static void wide_integral(oc_graph *graph) {
    oc_then_integral(grey(graph, 9, 5, OC_DEPTH_16), &(oc_integral_params){OC_SUM_OF_SQUARES});
}

static void windows(oc_graph *graph) {
    oc_stage image = grey(graph, 45, 19, OC_DEPTH_8);
    oc_then_erode(image, NULL);
    oc_then_gaussian_blur(image, &(oc_gaussian_params){.width = 3, .height = 13});
}

static void clahe(oc_graph *graph) {
    oc_then_clahe(grey(graph, 72, 46, OC_DEPTH_8), &(oc_clahe_params){2, 3, 2});
}

static void histograms(oc_graph *graph) {
    oc_stage image = grey(graph, 53, 41, OC_DEPTH_8);
    oc_then_histogram(image, &(oc_histogram_params){.bins = 10});
    oc_then_equalise(image);
    oc_then_threshold_level(image, &(oc_threshold_params){.method = OC_LEVEL_TRIANGLE});
}

const oc_case oc_filter_cases[] = {
    {.name = "integral", .compose = integral},
    {.name = "wide-integral", .compose = wide_integral},
    {.name = "erode-and-blur", .compose = windows},
    {.name = "clahe", .compose = clahe},
    {.name = "histograms", .compose = histograms},
    {0},
};
