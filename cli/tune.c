#include "model.h"
#include "output.h"
#include "plan_report.h"
#include "save.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 40,
    MOST_SECONDS = 86400
};

static bool draw_progress(void *context, double fraction) {
    (void)context;
    static const char bar[BAR_WIDTH + 1] = "########################################";
    fprintf(stderr, "\rtuning [%-*.*s] %3.0f%%", BAR_WIDTH, (int)(fraction * BAR_WIDTH), bar,
            100 * fraction);
    return true;
}

static void release_tuning(void *tuning) {
    oc_tuning_release(tuning);
}

static exit_status tune(const arguments *given) {
    oc_tune_params params = {.seconds = option_integer(given, OPTION_SECONDS, 1, MOST_SECONDS, 0),
                             .progress = isatty(STDERR_FILENO) ? draw_progress : NULL};
    model *loaded = load_model(given);
    read_inputs(loaded, false);
    const char *path = option_text(given, OPTION_SAVE);
    if (path)
        refuse_overwriting(loaded, path);
    oc_device *device = open_device(given, NULL);
    oc_plan_params plan_params = plan_options(loaded);
    oc_tuning *tuning = NEW(oc_tuning, 1);
    oc_error error;
    watch_interrupts(device);
    oc_status status = oc_tune(device, loaded->graph, &plan_params, &params, tuning, &error);
    watch_interrupts(NULL);
    if (params.progress)
        fprintf(stderr, "\r%*s\r", BAR_WIDTH + 16, "");
    check(status, &error);
    at_finish(release_tuning, tuning);
    if (path)
        save_bytes(loaded, path, tuning->text, strlen(tuning->text));

    // Planning it once more leaves its programs and its verdict in the cache.
    plan_params.tuning = tuning->text;
    const oc_plan *plan = create_plan(loaded, device, &plan_params);
    if (given->options & OPTION(JSON)) {
        cJSON *report = cJSON_CreateObject();
        add_plan(report, loaded, plan);
        add_measure(report, "before_ms", tuning->before_ms);
        add_measure(report, "after_ms", tuning->after_ms);
        cJSON_AddNumberToObject(report, "tried", tuning->tried);
        cJSON_AddNumberToObject(report, "rejected", tuning->rejected);
        add_text(report, "file", path);
        print_report(report);
    } else {
        print_plan(loaded, plan);
        print("tuned    from %.3f to %.3f ms on the device; %d variants tried, %d rejected\n",
              tuning->before_ms, tuning->after_ms, tuning->tried, tuning->rejected);
    }
    return EXIT_DONE;
}

const command tune_command = {
    .name = "tune",
    .operands = "MODEL [FILE...]",
    .summary = "Searches for each step's fastest variant, and keeps the result in the cache.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(SECONDS) | OPTION(SAVE),
    .run = tune,
};
