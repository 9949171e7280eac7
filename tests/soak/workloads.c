#include "soak/workloads.h"

#include <ocellus/diagnose.h>
#include <ocellus/features.h>
#include <ocellus/filters.h>
#include <ocellus/interop.h>
#include <ocellus/kernel.h>
#include <ocellus/objects.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NETWORK_INPUTS = 4 * 5 * 5,
    SIDE = 48,
};

#ifdef OC_WITHOUT_SURF
#define HAS_SURF false
#else
#define HAS_SURF true
#endif

const char *model_path;

bool is_thorough(void) {
    const char *setting = getenv("OCELLUS_TEST_ALL");
    return setting && !strcmp(setting, "1");
}

bool went_well(session *work, bool is_ok) {
    if (!is_ok) {
        work->has_unclear_failure |= work->error.status == OC_OK || !*work->error.message;
        if (work->failures++ == 0)
            work->first_failure = work->error;
    }
    work->error.status = OC_OK;
    return is_ok;
}

// Each element has a weight of its own, so that a shift shows.
void note_tensor(session *work, int part, const oc_tensor *tensor) {
    double sum = 0;
    for (int64_t i = 0; i < oc_tensor_count(tensor); i++)
        sum += fabs(oc_tensor_element(tensor, i)) * (double)(1 + i % 7);
    work->results[part] = sum;
    work->has_result[part] = true;
}

void note_bytes(session *work, int part, const void *data, size_t bytes) {
    note_tensor(work, part,
                &(oc_tensor){.type = OC_UINT8, .rank = 1, .shape = {(int64_t)bytes}, .data = data});
}

int wrong_part(const session *work, const session *right) {
    for (int part = 0; part < MOST_RESULTS; part++) {
        bool is_close =
            fabs(work->results[part] - right->results[part]) <= 1e-6 * right->results[part];
        if (work->has_result[part] ? !is_close : right->has_result[part] && !work->failures)
            return part;
    }
    return -1;
}

static oc_device *open_device(session *work) {
    oc_device *device = oc_device_open(&work->device, &work->error);
    went_well(work, device);
    return device;
}

static oc_graph *finish(session *work, oc_stage output) {
    oc_graph *graph = oc_pipeline_finish(&output, 1, &work->error);
    went_well(work, graph);
    return graph;
}

// ---- Networks

oc_graph *build_network(session *work) {
    float weights[4 * 4];
    for (int i = 0; i < 4 * 4; i++)
        weights[i] = (float)(i % 5) - 1.5f;
    oc_stage x = oc_build_begin(&(oc_tensor){.rank = 4, .shape = {1, 4, 5, 5}});
    oc_tensor filter = {.rank = 4, .shape = {4, 4, 1, 1}, .data = weights, .bytes = sizeof weights};
    oc_stage y = oc_then_operator(x, "Conv", (oc_stage[]){oc_build_constant(x, &filter)}, 1);
    oc_build_ints(y, "strides", (int64_t[]){1, 1}, 2);
    y = oc_then_operator(y, "Relu", NULL, 0);
    oc_build_name(y, "result");
    return finish(work, y);
}

static bool bind_frame(session *work, oc_plan *plan, float values[NETWORK_INPUTS], int frame) {
    for (int i = 0; i < NETWORK_INPUTS; i++)
        values[i] = (float)((i * 7 + frame) % 11 + frame - 3);
    size_t bytes = NETWORK_INPUTS * sizeof *values;
    return went_well(work, oc_plan_bind_input(plan, 0, values, bytes, &work->error) == OC_OK);
}

void run_frame(session *work, oc_plan *plan, int part) {
    float values[NETWORK_INPUTS];
    work->blames_driver |= oc_plan_describe(plan)->notice != NULL;
    if (bind_frame(work, plan, values, part) &&
        went_well(work, oc_plan_run(plan, &work->error) == OC_OK))
        note_tensor(work, part, oc_plan_output(plan, 0));
}

static void submit_frames(session *work, oc_plan *plan, int first_part) {
    float values[NETWORK_INPUTS];
    oc_fence fences[OC_FRAMES_IN_FLIGHT];
    bool is_sent[OC_FRAMES_IN_FLIGHT];
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT; i++)
        is_sent[i] = bind_frame(work, plan, values, first_part + i) &&
                     went_well(work, oc_plan_submit(plan, &fences[i], &work->error) == OC_OK);
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT; i++)
        if (is_sent[i] && went_well(work, oc_plan_wait(plan, fences[i], &work->error) == OC_OK))
            note_tensor(work, first_part + i, oc_plan_output(plan, 0));
}

// A step that the driver refuses is a finding, and no error.
static void verify(session *work, oc_plan *plan, const oc_graph *graph, int part) {
    float values[NETWORK_INPUTS];
    if (!bind_frame(work, plan, values, part))
        return;
    oc_report *report = oc_verify(plan, graph, NULL, 0, &work->error);
    if (went_well(work, report) && !report->ok && report->first_wrong->fault == OC_FAULT_REFUSED)
        work->failures++;
    else if (report)
        note_bytes(work, part, &report->ok, 1);
    oc_report_destroy(report);
}

void use_network(session *work, oc_device *device, const oc_graph *graph) {
    oc_plan *plan = oc_plan_create(device, graph, NULL, &work->error);
    if (went_well(work, plan)) {
        run_frame(work, plan, 0);
        run_frame(work, plan, 1);
        submit_frames(work, plan, 2);
        submit_frames(work, plan, 4);
        verify(work, plan, graph, 6);
        run_frame(work, plan, 7);
    }
    oc_plan_destroy(plan);
}

void network(session *work) {
    oc_graph *graph = build_network(work);
    oc_device *device = open_device(work);
    if (graph && device)
        use_network(work, device, graph);
    oc_device_close(device);
    oc_graph_destroy(graph);
}

static void plan_and_run(session *work, oc_device *device, const oc_graph *graph,
                         const oc_plan_params *params, int part) {
    oc_plan *plan = oc_plan_create(device, graph, params, &work->error);
    if (went_well(work, plan))
        run_frame(work, plan, part);
    oc_plan_destroy(plan);
}

void cached_network(session *work) {
    work->device.cache_folder = "cache";
    oc_graph *graph = build_network(work);
    for (int part = 0; graph && part < 2; part++) {
        oc_device *device = open_device(work);
        if (device)
            plan_and_run(work, device, graph, NULL, part);
        oc_device_close(device);
    }
    oc_graph_destroy(graph);
}

void tuned_network(session *work) {
    work->device.cache_folder = "cache";
    oc_graph *graph = build_network(work);
    oc_device *device = open_device(work);
    oc_tuning tuning = {0};
    oc_tune_params briefly = {.seconds = 0.001};
    if (graph && device &&
        went_well(work, oc_tune(device, graph, NULL, &briefly, &tuning, &work->error) == OC_OK))
        plan_and_run(work, device, graph, &(oc_plan_params){.tuning = tuning.text}, 0);
    oc_tuning_release(&tuning);
    oc_device_close(device);
    if (graph)
        plan_and_run(work, NULL, graph, &(oc_plan_params){.devices = &work->device}, 1);
    oc_graph_destroy(graph);
}

void own_shaders(session *work) {
    work->device.profile = oc_profile_at(0);
    oc_device *device = open_device(work);
    for (int part = 0; device && part < 2; part++) {
        char text[128];
        snprintf(text, sizeof text,
                 strcmp(work->device.name, "opencl")
                     ? "#version 310 es\nlayout(local_size_x = %d) in; void main() {}"
                     : "kernel __attribute__((reqd_work_group_size(%d, 1, 1))) void run() {}",
                 part ? 1024 : 8);
        oc_source_report report = {.ok = part == 0};
        if (!strcmp(work->device.name, "reference") ||
            went_well(work, oc_source_check(device, text, &report, &work->error) == OC_OK))
            note_bytes(work, part, &report.ok, 1);
    }
    oc_device_close(device);
}

void published_model(session *work) {
    static const char zeros[1 << 16];
    oc_graph *graph = oc_graph_load(model_path, &work->error);
    oc_device *device = went_well(work, graph) ? open_device(work) : NULL;
    oc_plan *plan = device ? oc_plan_create(device, graph, NULL, &work->error) : NULL;
    if (device && went_well(work, plan) &&
        went_well(work, oc_plan_bind_input(plan, 0, zeros, oc_plan_input(plan, 0)->bytes,
                                           &work->error) == OC_OK &&
                            oc_plan_run(plan, &work->error) == OC_OK))
        note_tensor(work, 0, oc_plan_output(plan, 0));
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
}

// ---- Images

// Bright squares of several sizes.
static oc_image draw(uint8_t pixels[SIDE * SIDE]) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            pixels[y * SIDE + x] = x % 12 < 4 + y / 16 && y % 12 < 4 + x / 16 ? 200 + x : y;
    return (oc_image){OC_PIXELS_GREY, SIDE, SIDE, .data = pixels, .bytes = (size_t)SIDE * SIDE};
}

static void take_image(session *work, int part, oc_image *image) {
    if (went_well(work, image))
        note_bytes(work, part, image->data, image->bytes);
    oc_image_destroy(image);
}

void use_single_calls(session *work, oc_device *device) {
    static const oc_user_kernel kernel = {
        .path = "copy.kernel.c",
        .text = "typedef struct arguments { input photo; } arguments;\n"
                "static float4 compute(const arguments *given, const place *at) {\n"
                "    return sample(&given->photo, SAMPLE_NORMALISED, at->u, at->v);\n"
                "}\n"};
    uint8_t pixels[SIDE * SIDE];
    oc_image photo = draw(pixels);
    oc_resize_params size = {.width = 10, .height = 7};
    for (int part = 8; part < 10; part++) // the second finds the plan kept
        take_image(work, part, oc_image_resize(device, &photo, &size, &work->error));
    take_image(work, 10, oc_kernel_make_image(device, &kernel, &photo, 1, NULL, &work->error));
}

void single_calls(session *work) {
    oc_device *device = open_device(work);
    if (device)
        use_single_calls(work, device);
    oc_device_close(device);
}

static void find_objects(session *work, oc_plan *plan, const oc_image *photo) {
    oc_detector_params params = {.layout = OC_BOXES_YOLO_V8};
    oc_detector *reader = oc_detector_create(plan, &params, &work->error);
    if (went_well(work, reader) &&
        went_well(work, oc_plan_bind_image(plan, 0, photo, &work->error) == OC_OK &&
                            oc_plan_run(plan, &work->error) == OC_OK)) {
        const oc_objects *found = oc_detector_read(reader, &work->error);
        if (went_well(work, found))
            note_bytes(work, 0, &found->count, sizeof found->count);
    }
    oc_detector_destroy(reader);
}

void detector(session *work) {
    uint8_t pixels[SIDE * SIDE];
    oc_image photo = draw(pixels);
    int64_t sizes[] = {1, 6, 32};
    oc_tensor shape = {
        .type = OC_INT64, .rank = 1, .shape = {3}, .data = sizes, .bytes = sizeof sizes};
    oc_stage x = oc_build_begin(&(oc_tensor){.rank = 4, .shape = {1, 3, 8, 8}});
    oc_graph *model =
        finish(work, oc_then_operator(x, "Reshape", (oc_stage[]){oc_build_constant(x, &shape)}, 1));
    if (!model)
        return;
    oc_stage blurred =
        oc_then_gaussian_blur(oc_pipeline_begin(&photo), &(oc_gaussian_params){.sigma = 1});
    oc_photo_params unit = {.std = {255, 255, 255}};
    oc_graph *graph = oc_pipeline_finish_in_network(blurred, model, &unit, &work->error);
    oc_device *device = went_well(work, graph) ? open_device(work) : NULL;
    oc_plan *plan = device ? oc_plan_create(device, graph, NULL, &work->error) : NULL;
    if (device && went_well(work, plan))
        find_objects(work, plan, &photo);
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
    oc_graph_destroy(model);
}

static void match_with_itself(session *work, oc_device *device, const oc_image *photo) {
    oc_keypoints *points = oc_image_surf(device, photo, NULL, NULL, &work->error);
    if (!went_well(work, points))
        return;
    note_bytes(work, 1, &points->count, sizeof points->count);
    oc_matches *matches = oc_keypoints_match(device, points, points, NULL, &work->error);
    if (went_well(work, matches))
        note_bytes(work, 2, &matches->count, sizeof matches->count);
    oc_matches_destroy(matches);
    oc_keypoints_destroy(points);
}

void features(session *work) {
    static const oc_cascade_node edge = {
        .rectangles = {{0, 0, 12, 12, -1}, {0, 0, 6, 12, 2}}, .next = {1, 1}, .score = {-1, 1}};
    static const oc_cascade_stage stage = {.end = 1};
    static const oc_cascade cascade = {false, 12, 12, &stage, 1, &edge, 1};
    uint8_t pixels[SIDE * SIDE];
    oc_image photo = draw(pixels);
    oc_device *device = open_device(work);
    if (!device)
        return;
    oc_detect_params params = {.cascade = &cascade, .scale = 2, .neighbours = 1};
    oc_detections *found = oc_image_detect(device, &photo, &params, &work->error);
    if (went_well(work, found))
        note_bytes(work, 0, found->items, found->count * sizeof *found->items);
    oc_detections_destroy(found);
    if (HAS_SURF)
        match_with_itself(work, device, &photo);
    oc_device_close(device);
}
