#include "plan_report.h"
#include "save.h"

#include <ocellus/diagnose.h>

#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef struct tensor_list {
    oc_tensor *items;
    int count;
} tensor_list;

// Each tensor that the folder has a file for, named as `run --out` names them.
static tensor_list read_expected(const model *loaded, const char *folder) {
    text_list all = outputs_and_others(loaded->graph);
    int count = all.count;
    const char **names = all.items;
    const char **paths = tensor_paths(loaded, names, count, folder);
    tensor_list found = {NEW(oc_tensor, count), 0};
    for (int i = 0; i < count; i++) {
        if (access(paths[i], F_OK) != 0)
            continue;
        oc_error error;
        const oc_file *file = keep_file(oc_file_load(paths[i], &error), &error);
        if (!file->tensor)
            fail(EXIT_BAD_INPUT, "%s holds a photo, not an array", printable(paths[i]));
        found.items[found.count] = *file->tensor;
        found.items[found.count++].name = names[i];
    }
    if (found.count == 0)
        fail(EXIT_BAD_INPUT,
             "%s has no file that is named after one of the model's tensors, such as %s",
             printable(folder), count ? printable(paths[0]) : "NAME.npy");
    return found;
}

static void save_reproduction(const model *loaded, const oc_plan *plan, const oc_report *report,
                              const char *folder) {
    const oc_reproduction *kept = &report->reproduction;
    const oc_device_info *device = oc_plan_describe(plan)->device;
    const char *source = kept->step->source_is_binary        ? "program.spv"
                         : !strncmp(device->name, "gles", 4) ? "program.glsl"
                                                             : "program.cl";
    const char *recipe =
        !kept->launch
            ? formatted("%s does not build.\n", source)
            : formatted("Launch %s as %s\nEach bindingN.npy holds that binding's words as they "
                        "were on the device. expected.npy and actual.npy hold\n"
                        "the values of binding0 as [outer, channel / 4, inner, channel %% 4].\n",
                        kept->step->source ? source : "the kernel", kept->launch);
    const char *notes = formatted(
        "Step \"%s\" (%s; %s) is wrong on\n%s, %s, %s, with Ocellus %s.\n\n%s\nThe first finding: "
        "\"%s\" %s\n",
        printable(kept->step->name), kept->step->kernel, kept->step->variant,
        printable(device->gpu), device->api, printable(device->driver), oc_version(), recipe,
        printable(report->first_wrong->name), printable_lines(report->first_wrong->detail, ""));
    save_tensors(loaded, kept->tensors, kept->tensor_count, folder);
    save_bytes(loaded, formatted("%s/README.txt", folder), notes, strlen(notes));
    if (kept->step->source)
        save_bytes(loaded, formatted("%s/%s", folder, source), kept->step->source,
                   kept->step->source_bytes);
}

static void print_findings(const char *heading, const oc_finding *findings, int count,
                           const oc_plan *of_steps) {
    if (count)
        print("\n%9s  %-13s  %s\n", "error", "fault", heading);
    for (int i = 0; i < count; i++)
        print("%9.2g  %-13s  %s%s%s%s\n", findings[i].error,
              findings[i].fault ? oc_fault_name(findings[i].fault) : "-",
              printable(findings[i].name),
              of_steps ? formatted(" (%s)", oc_plan_step(of_steps, i)->kernel) : "",
              findings[i].detail ? " " : "", printable(findings[i].detail));
}

static void print_verification(const model *loaded, const oc_plan *plan, const oc_report *report) {
    print_plan(loaded, plan);
    print_findings("step", report->steps, report->step_count, plan);
    print_findings("output, against the reference in fp32", report->outputs, report->output_count,
                   NULL);
    print_findings("node, against the expected tensors", report->tensors, report->tensor_count,
                   NULL);
    if (report->ok)
        print("\nall %d steps are right\n", report->step_count);
    else
        print("\nfirst wrong: \"%s\" %s\n", printable(report->first_wrong->name),
              printable_lines(report->first_wrong->detail, "  "));
}

static void add_findings(cJSON *object, const char *key, const oc_finding *findings, int count) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (int i = 0; i < count; i++) {
        cJSON *item = append_object(list);
        add_text(item, "name", findings[i].name);
        add_measure(item, "error", findings[i].error);
        add_text(item, "fault", findings[i].fault ? oc_fault_name(findings[i].fault) : NULL);
        add_text(item, "detail", findings[i].detail);
    }
}

static cJSON *describe_verification(const model *loaded, const oc_plan *plan,
                                    const oc_report *report) {
    cJSON *object = cJSON_CreateObject();
    add_plan(object, loaded, plan);
    cJSON_DeleteItemFromObject(object, "steps"); // here it is the list
    cJSON_AddBoolToObject(object, "ok", report->ok);
    add_text(object, "first_wrong", report->ok ? NULL : report->first_wrong->name);
    add_text(object, "fault", report->ok ? NULL : oc_fault_name(report->first_wrong->fault));
    add_findings(object, "steps", report->steps, report->step_count);
    add_findings(object, "outputs", report->outputs, report->output_count);
    add_findings(object, "expected", report->tensors, report->tensor_count);
    return object;
}

static void destroy_report(void *report) {
    oc_report_destroy(report);
}

static exit_status verify(const arguments *given) {
    model *loaded = load_model(given);
    read_inputs(loaded, false);
    const char *expected_folder = option_text(given, OPTION_EXPECT);
    tensor_list expected =
        expected_folder ? read_expected(loaded, expected_folder) : (tensor_list){0};
    oc_device *device = open_device(given, NULL);
    oc_plan_params params = plan_options(loaded);
    params.unchecked = true;
    oc_plan *plan = create_plan(loaded, device, &params);
    bind_inputs(loaded, plan);
    oc_error error;
    watch_interrupts(device);
    oc_report *report = oc_verify(plan, loaded->graph, expected.items, expected.count, &error);
    if (!report) {
        bind_zeros_or_fail(loaded, plan, &error);
        report = oc_verify(plan, loaded->graph, expected.items, expected.count, &error);
    }
    watch_interrupts(NULL);
    if (!report)
        fail_with(&error);
    at_finish(destroy_report, report);

    const char *folder = option_text(given, OPTION_OUT);
    if (folder && report->output_count) {
        oc_tensor *outputs = NEW(oc_tensor, loaded->output_count);
        for (int i = 0; i < loaded->output_count; i++)
            outputs[i] = *oc_plan_output(plan, i);
        save_tensors(loaded, outputs, loaded->output_count, folder);
    }
    if (option_text(given, OPTION_REPRODUCE) && !report->ok && report->reproduction.step)
        save_reproduction(loaded, plan, report, option_text(given, OPTION_REPRODUCE));
    if (given->options & OPTION(JSON))
        print_report(describe_verification(loaded, plan, report));
    else
        print_verification(loaded, plan, report);
    return report->ok ? EXIT_DONE : EXIT_WRONG_RESULT;
}

const command verify_command = {
    .name = "verify",
    .operands = "MODEL [FILE...]",
    .summary = "Compares each step with the CPU on your own input, and names the first wrong one.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(OUT) | OPTION(TENSOR) | OPTION(EXPECT) | OPTION(REPRODUCE),
    .run = verify,
};
