// Builds a small network by calls, with no model file. It tells whether a picture's stripes are
// vertical or horizontal, from two edge filters and the mean strength of what each finds.
//
//     build_network [DEVICE]
#include <ocellus/builder.h>

#include <stdio.h>

enum {
    SIDE = 16
};

static const float filters[2][3][3] = {{{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}},
                                       {{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}}};

static oc_graph *build(oc_error *error) {
    oc_stage x = oc_build_begin(&(oc_tensor){.rank = 4, .shape = {1, 1, SIDE, SIDE}});
    oc_stage weights = oc_build_constant(
        x,
        &(oc_tensor){.rank = 4, .shape = {2, 1, 3, 3}, .data = filters, .bytes = sizeof filters});
    x = oc_then_operator(x, "Conv", &weights, 1);
    oc_build_ints(x, "strides", (int64_t[]){2, 2}, 2);
    x = oc_then_operator(x, "Abs", NULL, 0);
    x = oc_then_operator(x, "GlobalAveragePool", NULL, 0);
    x = oc_then_operator(x, "Softmax", NULL, 0);
    oc_build_int(x, "axis", 1);
    oc_build_name(x, "direction");
    return oc_pipeline_finish(&x, 1, error);
}

static oc_status classify(oc_plan *plan, bool is_vertical, oc_error *error) {
    float stripes[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            stripes[y][x] = (is_vertical ? x : y) % 4 < 2 ? 1 : 0;
    if (oc_plan_bind_input(plan, 0, stripes, sizeof stripes, error) != OC_OK ||
        oc_plan_run(plan, error) != OC_OK)
        return error->status;
    const float *scores = oc_plan_output(plan, 0)->data;
    printf("vertical %.4f, horizontal %.4f\n", scores[0], scores[1]);
    return OC_OK;
}

int main(int argc, char **argv) {
    oc_error error = {0};
    oc_device_params wanted = {.name = argc > 1 ? argv[1] : NULL};
    oc_graph *graph = build(&error);
    oc_device *device = graph ? oc_device_open(&wanted, &error) : NULL;
    oc_plan *plan = device ? oc_plan_create(device, graph, NULL, &error) : NULL;
    bool is_done =
        plan && classify(plan, true, &error) == OC_OK && classify(plan, false, &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
    return !is_done;
}
