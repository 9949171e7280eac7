// A Mali-T628's OpenCL driver offers work-groups of 256, and then allows a built kernel only 64.
// Code that assumes 256 aborts there. This runs an integral image, an erosion and CLAHE under those
// limits, shows the work-groups that they were fitted to, and compares them with the CPU's results.
//
//     small_work_groups photo.jpg
#include <ocellus/filters.h>
#include <ocellus/io.h>

#include <stdio.h>

enum {
    RESULTS = 3
};

static oc_graph *compose(const oc_image *photo, oc_error *error) {
    oc_stage grey =
        oc_then_convert(oc_pipeline_begin(photo), &(oc_convert_params){.format = OC_PIXELS_GREY});
    oc_stage results[RESULTS] = {
        oc_then_integral(grey, NULL),
        oc_then_erode(grey, &(oc_morphology_params){.width = 5, .height = 5}),
        oc_then_clahe(grey, NULL),
    };
    return oc_pipeline_finish(results, RESULTS, error);
}

// The plan keeps its device open.
static oc_plan *run_on(const oc_device_params *where, const oc_graph *graph, const oc_image *photo,
                       oc_error *error) {
    oc_device *device = oc_device_open(where, error);
    oc_plan *plan =
        device ? oc_plan_create(device, graph, &(oc_plan_params){.strict = true}, error) : NULL;
    oc_device_close(device);
    if (plan && oc_plan_bind_image(plan, 0, photo, error) == OC_OK &&
        oc_plan_run(plan, error) == OC_OK)
        return plan;
    oc_plan_destroy(plan);
    return NULL;
}

static bool report(const oc_plan *plan, const oc_plan *expected) {
    for (int i = 0; oc_plan_step(plan, i); i++)
        printf("%-18s %s\n", oc_plan_step(plan, i)->kernel, oc_plan_step(plan, i)->variant);
    bool agrees = true;
    for (int i = 0; i < RESULTS; i++)
        agrees &= oc_tensor_error(oc_plan_output(plan, i), oc_plan_output(expected, i)) == 0;
    puts(agrees ? "every result equals the CPU's" : "a result differs from the CPU's");
    return agrees;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: small_work_groups PHOTO\n", stderr);
        return 2;
    }
    // On the board itself, leave the limits out.
    const oc_device_params board = {.name = "opencl", .limits = "mali-t628"};
    oc_error error = {0};
    oc_file *file = oc_file_load(argv[1], &error);
    oc_graph *graph = file && file->photo ? compose(file->photo, &error) : NULL;
    oc_plan *plan = graph ? run_on(&board, graph, file->photo, &error) : NULL;
    oc_plan *expected =
        plan ? run_on(&(oc_device_params){.name = "cpu"}, graph, file->photo, &error) : NULL;
    if (!expected)
        fprintf(stderr, "small_work_groups: %s\n",
                file && !file->photo ? "PHOTO is not a picture" : error.message);
    bool agrees = expected && report(plan, expected);

    oc_plan_destroy(expected);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_file_destroy(file);
    return agrees ? 0 : 1;
}
