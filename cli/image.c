#include "image.h"

#include "model.h"
#include "save.h"
#include "stream.h"
#include "tensors.h"

#include <math.h>
#include <string.h>

enum {
    QUEUED_CALLS = 20
};

extern const image_operation resize_operation, letterbox_operation, crop_operation, turn_operation,
    warp_operation, convert_operation, normalise_operation;
extern const image_operation integral_operation, erode_operation, dilate_operation, open_operation,
    close_operation, blur_operation, box_operation, sobel_operation, threshold_operation,
    histogram_operation, equalise_operation, clahe_operation;
extern const image_operation detect_operation, surf_operation;

static const image_operation *const operations[] = {
    &resize_operation,    //
    &letterbox_operation, //
    &crop_operation,      //
    &turn_operation,      //
    &warp_operation,      //
    &convert_operation,   //
    &normalise_operation, //
    &integral_operation,  //
    &erode_operation,     //
    &dilate_operation,    //
    &open_operation,      //
    &close_operation,     //
    &blur_operation,      //
    &box_operation,       //
    &sobel_operation,     //
    &threshold_operation, //
    &histogram_operation, //
    &equalise_operation,  //
    &clahe_operation,     //
    &detect_operation,    //
    &surf_operation,      //
};

static const image_operation *chosen;

void size_option(const arguments *given, const char *name, int *width, int *height) {
    option_id id = own_option(name);
    if (!option_text(given, id) && !*width)
        fail(EXIT_BAD_INPUT, "%s needs --%s WIDTHxHEIGHT", chosen->name, name);
    option_size(given, id, width, height);
}

int choice(const image_job *job, const char *name) {
    int position = option_choice(job->given, own_option(name));
    return position < 0 ? 0 : position;
}

bool is_given(const image_job *job, const char *name) {
    return option_text(job->given, own_option(name)) != NULL;
}

const char *input_path(const image_job *job, const char *name) {
    const char *path = option_text(job->given, own_option(name));
    if (job->out)
        refuse_same_file(job->out, path);
    return path;
}

static void plan_job(image_job *job) {
    oc_error error;
    if (chosen->prepare)
        chosen->prepare(job);
    check(oc_image_check(job->input, &error), &error);
    oc_stage outputs[1 + COUNT(job->more_outputs)] = {
        chosen->compose(job, oc_pipeline_begin(job->input))};
    memcpy(outputs + 1, job->more_outputs, sizeof job->more_outputs);
    model made = {.graph = keep_graph(
                      oc_pipeline_finish(outputs, 1 + job->more_output_count, &error), &error),
                  .given = job->given};
    // One image is over sooner than a race between devices.
    oc_device *device = lasting_device(job->given, NULL);
    oc_plan_params params = plan_options(&made);
    job->plan = create_plan(&made, device, &params);
}

static void run_once(image_job *job) {
    oc_error error;
    check(oc_plan_bind_image(job->plan, 0, job->input, &error), &error);
    if (job->second_input)
        check(oc_plan_bind_image(job->plan, 1, job->second_input, &error), &error);
    run_plan(job->plan);
}

static void run_job(image_job *job) {
    run_once(job);
    while (chosen->wants_replanning && chosen->wants_replanning(job)) {
        plan_job(job);
        run_once(job);
    }
}

static void save_output(image_job *job) {
    const oc_image *image = oc_plan_output_image(job->plan, 0);
    const oc_tensor *output = oc_plan_output(job->plan, 0);
    if (image)
        save_image(image, job->out);
    else
        save_array(output, job->out);
    if (job->report) {
        add_text(append_tensor(cJSON_AddArrayToObject(job->report, "outputs"), output), "file",
                 job->out);
    } else if (image) {
        print("wrote    %s: %dx%d %s, %s\n", printable(job->out), image->width, image->height,
              oc_pixel_format_name(image->format), oc_type_name(output->type));
    } else {
        print("wrote    %s: %s, %s\n", printable(job->out), shape_text(output),
              oc_type_name(output->type));
    }
}

static void report_plan(const image_job *job) {
    const oc_plan_info *info = oc_plan_describe(job->plan);
    oc_error error;
    double queued = NAN;
    if (job->given->options & OPTION(BENCH))
        check(oc_plan_time_queued(job->plan, QUEUED_CALLS, &queued, &error), &error);
    if (job->report) {
        add_text(job->report, "device", info->device->name);
        add_text(job->report, "gpu", info->device->gpu);
        cJSON_AddNumberToObject(job->report, "steps", info->steps);
        cJSON_AddNumberToObject(job->report, "cpu_steps", info->cpu_steps);
        add_text(job->report, "notice", info->notice);
        if (!isnan(queued))
            add_measure(job->report, "queued_ms", queued);
        return;
    }
    print("device   %s (%s), %d step%s\n", info->device->name, printable(info->device->gpu),
          info->steps, info->steps == 1 ? "" : "s");
    if (!isnan(queued))
        print("queued   %.4f ms a call, with the data on the device\n", queued);
}

static void *prepare_for_frames(void *given, const oc_image *like) {
    image_job *job = NEW(image_job, 1);
    *job = (image_job){.given = given, .input = like};
    plan_job(job);
    return job;
}

static uint64_t start_frame(void *state, const oc_image *image) {
    image_job *job = state;
    job->input = image;
    run_job(job);
    return 0;
}

static void report_frame(void *state, uint64_t started, int64_t frame_number, cJSON *line) {
    (void)started;
    (void)frame_number;
    image_job *job = state;
    job->report = line;
    report_plan(job);
    chosen->report(job);
}

// Null if IN is one picture.
static const char *stream_path(const arguments *given) {
    const char *camera = option_text(given, OPTION_CAMERA);
    const text_list *operands = &given->operands;
    if (!camera && operands->count == 0)
        fail(EXIT_BAD_INPUT, "image %s needs IN, or --camera DEVICE", chosen->name);
    if (!camera && !names_frames(operands->items[0])) {
        refuse_stream_options(given);
        return NULL;
    }
    if (operands->count > !camera || given->options & OPTION(BENCH))
        fail(EXIT_BAD_INPUT,
             "a stream gives lines of JSON; it takes no other file, and no --bench");
    return camera ? camera : operands->items[0];
}

static exit_status run_operation(const arguments *given) {
    // A frame may have to run again with more room, so frames do not overlap.
    const char *frames = chosen->takes_streams ? stream_path(given) : NULL;
    if (frames)
        return run_stream(
            given, frames,
            &(stream_task){(void *)given, prepare_for_frames, start_frame, report_frame, false});
    const char *const *paths = given->operands.items;
    image_job job = {.given = given, .out = given->operands.count > 1 ? paths[1] : NULL};
    if (job.out) {
        check_image_name(job.out);
        refuse_same_file(job.out, paths[0]);
    }
    job.input = load_image(paths[0]);
    plan_job(&job);
    run_job(&job);
    if (given->options & OPTION(JSON))
        job.report = cJSON_CreateObject();
    report_plan(&job);
    (chosen->report ? chosen->report : save_output)(&job);
    if (job.report)
        print_report(job.report);
    return EXIT_DONE;
}

static const command *choose_operation(const char *word) {
    const char *names = "";
    const char *lines = "";
    for (int i = 0; i < COUNT(operations); i++) {
        chosen = strcmp(word, operations[i]->name) ? chosen : operations[i];
        names = formatted("%s%s%s", names, i ? ", " : "", operations[i]->name);
        lines = formatted("%s  %-10s %s\n", lines, operations[i]->name, operations[i]->summary);
    }
    if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
        print("usage: ocellus image OP [OPTION...] IN [OUT]\n\n%s\nIN and OUT are PNG, JPEG, BMP, "
              "PNM or .npy. `ocellus image OP --help` lists the options.\n",
              lines);
        finish(EXIT_DONE);
    }
    if (!chosen)
        fail(EXIT_BAD_INPUT, "the word after image is one of %s\n`ocellus image --help` says more",
             names);
    command *made = NEW(command, 1);
    *made = (command){.name = formatted("image %s", chosen->name),
                      .operands = chosen->report ? "IN [OUT]" : "IN OUT",
                      .summary = chosen->summary,
                      .least_operands = chosen->takes_streams ? 0
                                        : chosen->report      ? 1
                                                              : 2,
                      .most_operands = 2,
                      .options = OPTION(DEVICE) | OPTION(STRICT) | OPTION(LIMITS) |
                                 OPTION(THREADS) | OPTION(NO_CACHE) | OPTION(BENCH) |
                                 (chosen->takes_streams ? STREAM_OPTIONS : 0),
                      .own_options = chosen->options,
                      .run = run_operation};
    return made;
}

const command image_command = {
    .name = "image",
    .summary = "Applies a vision operator to a picture.",
    .choose = choose_operation,
};
