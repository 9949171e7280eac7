#include "classes.h"
#include "picture.h"
#include "plan_report.h"
#include "save.h"
#include "stream.h"
#include "tensors.h"

#include <ocellus/interop.h>

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

// Something to see where no file is written.
static const char *range_text(const oc_tensor *tensor) {
    int64_t count = oc_tensor_count(tensor);
    int64_t undefined = 0;
    double lowest = NAN;
    double highest = NAN;
    for (int64_t i = 0; i < count; i++) {
        double value = oc_tensor_element(tensor, i);
        undefined += isnan(value) != 0;
        lowest = fmin(lowest, value);
        highest = fmax(highest, value);
    }
    return formatted("%s%s", count > undefined ? formatted(", %g to %g", lowest, highest) : "",
                     undefined ? formatted(", %" PRId64 " NaN", undefined) : "");
}

static void print_results(const model *loaded, const oc_plan *plan, const oc_tensor *outputs,
                          const char *const *paths, const ranking *top) {
    print_plan(loaded, plan);
    for (int i = 0; i < loaded->output_count; i++) {
        const oc_tensor *output = &outputs[i];
        print_tensor("output", output, paths ? formatted(" in %s", paths[i]) : range_text(output));
    }
    if (top->count)
        print("\n%8s  class\n", top->softmax ? "softmax" : "score");
    for (int i = 0; i < top->count; i++)
        print("%8.4f  %5" PRId64 "%s%s\n", top->best[i].score, top->best[i].index,
              top->best[i].label ? "  " : "", printable(top->best[i].label));
}

// A plan, and what turns its outputs into results.
typedef struct runner {
    model *loaded;
    oc_plan *plan;
    detection objects;
    classifier classes;
} runner;

typedef struct results {
    oc_tensor *outputs;
    const char **paths; // null if no file was written
    ranking top;
} results;

static runner *make_runner(model *loaded, oc_plan *plan) {
    runner *made = NEW(runner, 1);
    *made = (runner){loaded, plan, find_detector(loaded, plan), {0}};
    if (!made->objects.detector)
        made->classes = find_classifier(loaded, plan);
    return made;
}

static results collect(runner *job, const char *folder) {
    const model *loaded = job->loaded;
    read_objects(loaded, &job->objects);
    results found = {.outputs = NEW(oc_tensor, loaded->output_count)};
    for (int i = 0; i < loaded->output_count; i++) {
        const oc_tensor *output = oc_plan_output(job->plan, i);
        found.outputs[i] =
            loaded->given->options & OPTION(DEQUANTIZE) ? dequantised(output) : *output;
    }
    if (folder)
        found.paths = save_tensors(loaded, found.outputs, loaded->output_count, folder);
    found.top = rank_classes(&job->classes, oc_plan_output(job->plan, 0));
    return found;
}

static void add_results(cJSON *report, const runner *job, const results *found) {
    add_plan(report, job->loaded, job->plan);
    cJSON *described = cJSON_AddArrayToObject(report, "outputs");
    for (int i = 0; i < job->loaded->output_count; i++)
        add_text(append_tensor(described, &found->outputs[i]), "file",
                 found->paths ? found->paths[i] : NULL);
    add_objects(report, &job->objects);
    const ranking *top = &found->top;
    if (!top->count)
        return;
    cJSON_AddBoolToObject(report, "softmax", top->softmax);
    cJSON *list = cJSON_AddArrayToObject(report, "top");
    for (int i = 0; i < top->count; i++) {
        cJSON *item = append_object(list);
        cJSON_AddNumberToObject(item, "index", (double)top->best[i].index);
        add_text(item, "label", top->best[i].label);
        add_measure(item, "score", top->best[i].score);
    }
}

// Under --device auto, frames of another size stay on the device that won for the first.
static void *prepare_for_frames(void *context, const oc_image *like) {
    static oc_device_info winner;
    model *loaded = context;
    take_photo(loaded->streamed, like);
    const char *name = option_text(loaded->given, OPTION_DEVICE);
    oc_plan *plan;
    if (!*winner.name && (!name || !strcmp(name, "auto"))) {
        plan = plan_model(loaded, NULL);
        winner = *oc_plan_describe(plan)->device;
    } else {
        oc_plan_params params = plan_options(loaded);
        plan = create_plan(loaded, lasting_device(loaded->given, *winner.name ? winner.name : NULL),
                           &params);
    }
    return make_runner(loaded, plan);
}

static uint64_t start_frame(void *state, const oc_image *image) {
    runner *job = state;
    take_photo(job->loaded->streamed, image);
    bind_inputs(job->loaded, job->plan);
    oc_error error;
    oc_fence fence;
    check(oc_plan_submit(job->plan, &fence, &error), &error);
    return fence;
}

static void report_frame(void *state, uint64_t started, int64_t frame_number, cJSON *line) {
    runner *job = state;
    oc_error error;
    check(oc_plan_wait(job->plan, started, &error), &error);
    const char *folder = option_text(job->loaded->given, OPTION_OUT);
    results found = collect(job, folder ? formatted("%s/%06" PRId64, folder, frame_number) : NULL);
    add_results(line, job, &found);
}

static exit_status run(const arguments *given) {
    model *loaded = load_model(given);
    loaded->takes_streams = true;
    read_inputs(loaded, true);
    const char *picture = option_text(given, OPTION_DRAW);
    if (loaded->streamed && picture)
        fail(EXIT_BAD_INPUT, "--draw is for one photo; --out writes each frame's outputs");
    if (loaded->streamed)
        return run_stream(
            given, loaded->streamed->path,
            &(stream_task){loaded, prepare_for_frames, start_frame, report_frame, true});

    runner *job = make_runner(loaded, plan_model(loaded, NULL));
    check_drawing(loaded, job->plan, job->objects.detector != NULL);
    bind_inputs(loaded, job->plan);
    run_plan(job->plan);
    results found = collect(job, option_text(given, OPTION_OUT));
    const char *shown = draw_picture(loaded, job->plan, job->objects.found);
    if (given->options & OPTION(JSON)) {
        cJSON *report = cJSON_CreateObject();
        add_results(report, job, &found);
        if (picture)
            add_text(report, "picture", picture);
        print_report(report);
    } else {
        print_results(loaded, job->plan, found.outputs, found.paths, &found.top);
        if (picture)
            print("picture  %s: %s\n", printable(picture), printable(shown));
        print_objects(&job->objects);
    }
    return EXIT_DONE;
}

const command run_command = {
    .name = "run",
    .operands = "MODEL [FILE...]",
    .summary = "Runs a model on photos, .npy files or a camera; gives classes, boxes or arrays.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(LABELS) | OPTION(OUT) | OPTION(TENSOR) | OPTION(DEQUANTIZE) |
               BOX_OPTIONS | OPTION(DRAW) | OPTION(CLASSES) | STREAM_OPTIONS,
    .run = run,
};
