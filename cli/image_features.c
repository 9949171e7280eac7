// The operations of `ocellus image` that find things.
#include "image.h"
#include "picture.h"

#include <ocellus/features.h>

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void destroy_cascade(void *cascade) {
    oc_cascade_destroy(cascade);
}

static void destroy_detections(void *detections) {
    oc_detections_destroy(detections);
}

static void destroy_keypoints(void *keypoints) {
    oc_keypoints_destroy(keypoints);
}

// The last output is the picture to draw on, if there is an OUT.
static oc_stage hand_over(image_job *job, oc_stage input, const oc_stage *outputs, int count) {
    job->more_output_count = count - 1;
    memcpy(job->more_outputs, outputs + 1, (count - 1) * sizeof *outputs);
    if (job->out)
        job->more_outputs[job->more_output_count++] =
            oc_then_convert(input, &(oc_convert_params){.format = OC_PIXELS_RGB});
    return outputs[0];
}

static oc_image draw_on_input(const image_job *job, const oc_objects *objects) {
    return draw_objects(oc_plan_output_image(job->plan, job->more_output_count), objects);
}

// A power of two, since a stream keeps the plans that it has outgrown.
static bool make_room(image_job *job) {
    int needed = oc_plan_needed_capacity(job->plan, 0);
    for (job->capacity = 1; job->capacity < needed;)
        job->capacity *= 2;
    return needed > oc_plan_output(job->plan, 0)->shape[0];
}

static oc_stage detect(image_job *job, oc_stage input) {
    const arguments *given = job->given;
    const char *path = input_path(job, "cascade");
    if (!path)
        fail(EXIT_BAD_INPUT, "detect needs --cascade FILE.xml");
    oc_error error;
    if (!job->state && !(job->state = oc_cascade_load(path, &error)))
        fail_with(&error);
    if (!job->plan)
        at_finish(destroy_cascade, job->state);

    int neighbours = option_integer(given, own_option("neighbors"), 0, INT_MAX, 3);
    oc_detect_params params = {.cascade = job->state,
                               .neighbours = neighbours ? neighbours : OC_UNGROUPED,
                               .capacity = job->capacity};
    // A float's 1.1 would drift from OpenCV's scales.
    option_id scale = own_option("scale");
    if (option_numbers(given, scale, &(float){0}, 1)) {
        params.scale = strtod(option_text(given, scale), NULL);
        if (params.scale <= 1)
            fail_option(scale, option_text(given, scale), "a number above 1");
    }
    option_size(given, own_option("min-size"), &params.min_width, &params.min_height);
    option_size(given, own_option("max-size"), &params.max_width, &params.max_height);
    oc_stage outputs[OC_DETECT_OUTPUTS];
    oc_then_detect(input, &params, outputs);
    return hand_over(job, input, outputs, COUNT(outputs));
}

static void report_detections(image_job *job) {
    oc_error error;
    oc_detections *found = oc_plan_detections(job->plan, 0, &error);
    if (!found)
        fail_with(&error);
    at_finish(destroy_detections, found);
    cJSON *list = job->report ? cJSON_AddArrayToObject(job->report, "objects") : NULL;
    if (!list)
        print(found->count ? "\n     x      y  width height windows\n" : "\nnothing was found\n");
    oc_object *objects = NEW(oc_object, found->count + 1);
    for (int i = 0; i < found->count; i++) {
        oc_detection box = found->items[i];
        objects[i].box = (oc_box){(float)box.x, (float)box.y, (float)box.width, (float)box.height};
        if (!list) {
            print("%6d %6d %6d %6d %7d\n", box.x, box.y, box.width, box.height, box.windows);
            continue;
        }
        cJSON *item = append_object(list);
        cJSON_AddNumberToObject(item, "x", box.x);
        cJSON_AddNumberToObject(item, "y", box.y);
        cJSON_AddNumberToObject(item, "width", box.width);
        cJSON_AddNumberToObject(item, "height", box.height);
        cJSON_AddNumberToObject(item, "windows", box.windows);
    }
    if (job->out) {
        oc_image picture = draw_on_input(job, &(oc_objects){found->count, objects});
        save_image(&picture, job->out);
    }
}

const image_operation detect_operation = {
    .name = "detect",
    .summary = "Finds objects with a Haar or LBP cascade; OUT shows them.",
    .options = {{"cascade", "F.xml", "one of OpenCV's cascades"},
                {"scale", "S", "from one size of window to the next (1.1)"},
                {"neighbors", "N", "an object needs more windows than this (3); 0 gives them all"},
                {"min-size", "WxH", "of an object; default: the cascade's window"},
                {"max-size", "WxH", "of an object; default: the picture"}},
    .compose = detect,
    .wants_replanning = make_room,
    .report = report_detections,
    .takes_streams = true,
};

static oc_stage surf(image_job *job, oc_stage input) {
    const arguments *given = job->given;
    oc_surf_params params = {.capacity = job->capacity,
                             .upright = is_given(job, "upright"),
                             .extended = is_given(job, "extended")};
    option_id threshold = own_option("threshold");
    if (option_numbers(given, threshold, &params.threshold, 1)) {
        if (params.threshold < 0)
            fail_option(threshold, option_text(given, threshold), "a number from 0 up");
        params.threshold = fmaxf(params.threshold, FLT_MIN); // 0 would mean the default
    }
    oc_stage mask = {0};
    const char *path = input_path(job, "mask");
    if (path) {
        job->second_input = job->second_input ? job->second_input : load_image(path);
        mask = oc_then_convert(oc_pipeline_input(input, job->second_input),
                               &(oc_convert_params){.format = OC_PIXELS_GREY});
    }
    oc_stage outputs[OC_SURF_OUTPUTS];
    oc_then_surf(input, mask, &params, outputs);
    return hand_over(job, input, outputs, COUNT(outputs));
}

static void plot(const oc_image *picture, const oc_keypoint *point, double reach, double angle) {
    static const uint8_t green[3] = {0, 255, 0};
    long x = lround(point->x + reach * cos(angle));
    long y = lround(point->y + reach * sin(angle));
    if (x >= 0 && x < picture->width && y >= 0 && y < picture->height)
        memcpy((uint8_t *)picture->data + y * picture->stride + 3 * x, green, sizeof green);
}

// A circle of its size, and a radius in its direction.
static void draw_keypoint(const oc_image *picture, const oc_keypoint *point) {
    int dots = 4 * (int)point->size;
    for (int dot = 0; dot < dots; dot++) {
        plot(picture, point, point->size / 2, 2 * M_PI * dot / dots);
        plot(picture, point, point->size / 2.0 * dot / dots, point->angle * M_PI / 180);
    }
}

static void add_keypoint(cJSON *list, const oc_keypoints *found, int index) {
    const oc_keypoint *point = &found->items[index];
    cJSON *item = append_object(list);
    add_measure(item, "x", point->x);
    add_measure(item, "y", point->y);
    add_measure(item, "size", point->size);
    add_measure(item, "angle", point->angle);
    add_measure(item, "response", point->response);
    cJSON *values = cJSON_AddArrayToObject(item, "descriptor");
    const float *descriptor = found->descriptors + (size_t)index * found->length;
    for (int i = 0; i < found->length; i++)
        cJSON_AddItemToArray(values, cJSON_CreateNumber(rint(descriptor[i] * 1e6) / 1e6));
}

static void report_keypoints(image_job *job) {
    oc_error error;
    oc_keypoints *found = oc_plan_keypoints(job->plan, 0, &error);
    if (!found)
        fail_with(&error);
    at_finish(destroy_keypoints, found);
    cJSON *list = job->report ? cJSON_AddArrayToObject(job->report, "keypoints") : NULL;
    for (int i = 0; list && i < found->count; i++)
        add_keypoint(list, found, i);
    if (!list)
        print("found    %d keypoints; --json lists them\n", found->count);
    if (!job->out)
        return;
    oc_image picture = draw_on_input(job, &(oc_objects){0});
    for (int i = 0; i < found->count; i++)
        draw_keypoint(&picture, &found->items[i]);
    save_image(&picture, job->out);
}

const image_operation surf_operation = {
    .name = "surf",
    .summary = "Finds SURF keypoints (patented in some countries); OUT shows them.",
    .options = {{"threshold", "T", "that a response must exceed, in OpenCV's units (100)"},
                {"upright", NULL, "give keypoints no orientation"},
                {"extended", NULL, "descriptors of 128 values, not 64"},
                {"mask", "FILE", "a picture that is black where no keypoint may lie"}},
    .compose = surf,
    .wants_replanning = make_room,
    .report = report_keypoints,
};
