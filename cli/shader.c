#include "shader.h"

#include "child.h"
#include "output.h"

#include <ocellus/diagnose.h>

#include <string.h>

// The child sends it once the device is open, and again when the source is built.
typedef struct shader_outcome {
    oc_error error;
    oc_device_info info;
    oc_source_report report;
} shader_outcome;

typedef struct shader_job {
    oc_device_params params;
    const char *text;
} shader_job;

static oc_device *open_for_source(const shader_job *job, oc_error *error) {
    oc_device_params params = job->params;
    bool is_named = params.name && strcmp(params.name, "gpu") != 0;
    params.name = is_named ? params.name : oc_source_device(job->text);
    oc_device *device = oc_device_open(&params, error);
    if (device || is_named || strcmp(params.name, "gles") != 0)
        return device;
    params.name = "gles-fragment";
    return oc_device_open(&params, error);
}

static void build_in_child(void *context, FILE *parent) {
    const shader_job *job = context;
    shader_outcome outcome = {0};
    oc_device *device = open_for_source(job, &outcome.error);
    if (device)
        outcome = (shader_outcome){.info = *oc_device_describe(device)};
    if (fwrite(&outcome, sizeof outcome, 1, parent) != 1 || !device)
        return;
    outcome.error.status = oc_source_check(device, job->text, &outcome.report, &outcome.error);
    fwrite(&outcome, sizeof outcome, 1, parent);
}

static void print_outcome(const char *path, const shader_outcome *outcome) {
    const oc_device_info *info = &outcome->info;
    const oc_source_report *report = &outcome->report;
    print("%s: %s%s%s\n", printable(path), report->language, *report->language ? ", " : "",
          report->ok ? "builds" : "FAILS");
    if (*info->name)
        print("device   %s: %s (%s)\n", info->name, printable(info->gpu), printable(info->driver));
    if (*info->profile)
        print("limits   those of %s; the compiler is this machine's\n", printable(info->profile));
    if (*report->reasons)
        print("why      %s\n", printable_lines(report->reasons, "         "));
    if (*report->log)
        print("the driver's log:\n  %s\n", printable_lines(report->log, "  "));
}

static cJSON *describe_outcome(const shader_outcome *outcome) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddBoolToObject(object, "ok", outcome->report.ok);
    add_text(object, "device", outcome->info.name);
    add_text(object, "gpu", outcome->info.gpu);
    add_text(object, "driver", outcome->info.driver);
    add_text(object, "profile", *outcome->info.profile ? outcome->info.profile : NULL);
    add_text(object, "language", outcome->report.language);
    add_text(object, "log", outcome->report.log);
    cJSON *reasons = cJSON_AddArrayToObject(object, "reasons");
    for (char *rest = formatted("%s", outcome->report.reasons); rest && *rest;)
        cJSON_AddItemToArray(reasons, cJSON_CreateString(printable(strsep(&rest, "\n"))));
    return object;
}

exit_status examine_shader(const arguments *given, oc_device_params params, int seconds) {
    if (given->options & OPTION(PROBE))
        fail(EXIT_BAD_INPUT, "--shader runs no probes, so it does not go with --probe");
    const char *path = option_text(given, OPTION_SHADER);
    child builder = start_child(build_in_child, &(shader_job){params, load_text(path)}, seconds);
    shader_outcome outcome = {0};
    bool is_alive = true;
    for (int part = 0; part < 2 && is_alive && outcome.error.status == OC_OK; part++)
        is_alive = receive(&builder, &outcome, sizeof outcome);
    const char *ending = end_child(&builder);
    if (is_alive)
        check(outcome.error.status, &outcome.error);
    else
        snprintf(outcome.report.reasons, sizeof outcome.report.reasons, "%s", ending);
    if (given->options & OPTION(JSON))
        print_report(describe_outcome(&outcome));
    else
        print_outcome(path, &outcome);
    return outcome.report.ok ? EXIT_DONE : EXIT_WRONG_RESULT;
}
