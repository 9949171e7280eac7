#include "classes.h"
#include "picture.h"
#include "plan_report.h"
#include "save.h"
#include "tensors.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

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

static cJSON *describe_results(const model *loaded, const oc_plan *plan, const oc_tensor *outputs,
                               const char *const *paths, const ranking *top) {
    cJSON *report = cJSON_CreateObject();
    add_plan(report, loaded, plan);
    cJSON *described = cJSON_AddArrayToObject(report, "outputs");
    for (int i = 0; i < loaded->output_count; i++)
        add_text(append_tensor(described, &outputs[i]), "file", paths ? paths[i] : NULL);
    if (!top->count)
        return report;
    cJSON_AddBoolToObject(report, "softmax", top->softmax);
    cJSON *list = cJSON_AddArrayToObject(report, "top");
    for (int i = 0; i < top->count; i++) {
        cJSON *item = append_object(list);
        cJSON_AddNumberToObject(item, "index", (double)top->best[i].index);
        add_text(item, "label", top->best[i].label);
        add_measure(item, "score", top->best[i].score);
    }
    return report;
}

static exit_status run(const arguments *given) {
    model *loaded = load_model(given);
    read_inputs(loaded, true);
    oc_plan *plan = plan_model(loaded, NULL);
    detection objects = find_detector(loaded, plan);
    classifier found = objects.detector ? (classifier){0} : find_classifier(loaded, plan);
    check_drawing(loaded, plan, objects.detector != NULL);
    bind_inputs(loaded, plan);
    run_plan(plan);
    read_objects(loaded, &objects);

    oc_tensor *outputs = NEW(oc_tensor, loaded->output_count);
    for (int i = 0; i < loaded->output_count; i++) {
        const oc_tensor *output = oc_plan_output(plan, i);
        outputs[i] = given->options & OPTION(DEQUANTIZE) ? dequantised(output) : *output;
    }
    const char *folder = option_text(given, OPTION_OUT);
    const char **paths =
        folder ? save_tensors(loaded, outputs, loaded->output_count, folder) : NULL;
    ranking top = rank_classes(&found, oc_plan_output(plan, 0));
    const char *picture = option_text(given, OPTION_DRAW);
    const char *shown = draw_picture(loaded, plan, objects.found);
    if (given->options & OPTION(JSON)) {
        cJSON *report = describe_results(loaded, plan, outputs, paths, &top);
        add_objects(report, &objects);
        if (picture)
            add_text(report, "picture", picture);
        print_report(report);
    } else {
        print_results(loaded, plan, outputs, paths, &top);
        if (picture)
            print("picture  %s: %s\n", printable(picture), printable(shown));
        print_objects(&objects);
    }
    return EXIT_DONE;
}

const command run_command = {
    .name = "run",
    .operands = "MODEL [FILE...]",
    .summary = "Runs a model on photos or .npy files; gives classes, boxes, pictures or arrays.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(LABELS) | OPTION(OUT) | OPTION(TENSOR) | OPTION(DEQUANTIZE) |
               BOX_OPTIONS | OPTION(DRAW) | OPTION(CLASSES),
    .run = run,
};
