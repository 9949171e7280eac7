#include "plan_report.h"
#include "tensors.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const oc_step_info *find_step(const oc_plan *plan, const char *wanted) {
    const char *rest = wanted;
    int64_t number = read_digits(&rest);
    int count = oc_plan_describe(plan)->steps;
    if (!*rest && number < count)
        return oc_plan_step(plan, (int)number);
    const oc_step_info *step;
    for (int i = 0; (step = oc_plan_step(plan, i)); i++)
        if (step->name && !strcmp(step->name, wanted))
            return step;
    fail(EXIT_BAD_INPUT, "there is no step \"%s\"; --plan lists all %d, numbered from 0",
         printable(wanted), count);
}

static const oc_step_info *find_source(const oc_plan *plan, const char *wanted) {
    const oc_step_info *step = find_step(plan, wanted);
    if (!step->source)
        fail(EXIT_BAD_INPUT,
             "step %s runs as compiled C, so no program is generated for it; name a GPU API with "
             "--device",
             printable(wanted));
    return step;
}

static void add_source(cJSON *report, const oc_step_info *step) {
    if (!step->source_is_binary) {
        add_text(report, "source", step->source);
        return;
    }
    char *digits = NEW(char, 2 * step->source_bytes + 1);
    for (size_t i = 0; i < step->source_bytes; i++)
        snprintf(digits + 2 * i, 3, "%02x", (unsigned char)step->source[i]);
    add_text(report, "source_hex", digits);
}

static void print_source(const oc_step_info *step) {
    if (!step->source_is_binary)
        print("%s", printable_lines(step->source, ""));
    else if (!print_binary(step->source, step->source_bytes))
        fail(EXIT_BAD_INPUT,
             "the program is a SPIR-V module of %zu bytes, not text; redirect it to a file, or "
             "read it with `| spirv-dis`",
             step->source_bytes);
}

// A plan knows the sizes that the graph leaves open.
static const oc_tensor *output_of(const model *loaded, const oc_plan *plan, int index) {
    return plan ? oc_plan_output(plan, index) : oc_graph_output(loaded->graph, index);
}

static void print_operators(const oc_graph *graph, bool supported, const char *title) {
    const oc_operator_use *use;
    for (int i = 0; (use = oc_graph_operator(graph, i)); i++) {
        if (can_run_operator(graph, use->name) != supported)
            continue;
        print("%s%6d  %s\n", title, use->count, printable(use->name));
        title = "";
    }
}

static void print_model(const model *loaded, const oc_plan *plan) {
    if (plan)
        print_plan(loaded, plan);
    else
        for (int i = 0; i < loaded->input_count; i++)
            print_tensor("input", oc_graph_input(loaded->graph, i), "");
    for (int i = 0; i < loaded->output_count; i++)
        print_tensor("output", output_of(loaded, plan, i), "");
    print_operators(loaded->graph, true, "\noperators\n");
    print_operators(loaded->graph, false, "\nunsupported operators\n");
    if (plan)
        print_steps(plan, NULL);
}

static cJSON *describe_model(const model *loaded, const oc_plan *plan) {
    cJSON *report = cJSON_CreateObject();
    if (plan) {
        add_plan(report, loaded, plan);
        add_steps(report, plan, NULL);
    } else {
        cJSON *inputs = cJSON_AddArrayToObject(report, "inputs");
        for (int i = 0; i < loaded->input_count; i++)
            append_tensor(inputs, oc_graph_input(loaded->graph, i));
    }
    cJSON *outputs = cJSON_AddArrayToObject(report, "outputs");
    for (int i = 0; i < loaded->output_count; i++)
        append_tensor(outputs, output_of(loaded, plan, i));

    cJSON *operators = cJSON_AddArrayToObject(report, "operators");
    cJSON *unsupported = cJSON_AddArrayToObject(report, "unsupported");
    const oc_operator_use *use;
    for (int i = 0; (use = oc_graph_operator(loaded->graph, i)); i++) {
        cJSON *item = append_object(operators);
        add_text(item, "name", use->name);
        cJSON_AddNumberToObject(item, "count", use->count);
        if (!can_run_operator(loaded->graph, use->name))
            cJSON_AddItemToArray(unsupported, cJSON_CreateString(use->name));
    }
    return report;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static exit_status list_operators(bool as_json) {
    int count = 0;
    while (oc_supported_operator(count))
        count++;
    const char **names = NEW(const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = oc_supported_operator(i);
    qsort(names, count, sizeof *names, compare_names);
    if (as_json) {
        cJSON *report = cJSON_CreateObject();
        cJSON_AddItemToObject(report, "supported", cJSON_CreateStringArray(names, count));
        print_report(report);
    } else {
        for (int i = 0; i < count; i++)
            print("%s\n", names[i]);
    }
    return EXIT_DONE;
}

static exit_status inspect(const arguments *given) {
    if (given->options & OPTION(OPERATORS))
        return list_operators(given->options & OPTION(JSON));
    model *loaded = load_model(given);
    const char *step = option_text(given, OPTION_SOURCE);
    const oc_plan *plan = NULL;
    if (step || given->options & OPTION(PLAN)) {
        read_inputs(loaded, false);
        plan = plan_model(loaded, NULL);
    } else if (given->operands.count > 1 || given->options & MODEL_OPTIONS) {
        warn_user("files and options change nothing without --plan or --source");
    }
    const oc_step_info *source = step ? find_source(plan, step) : NULL;

    if (given->options & OPTION(JSON)) {
        cJSON *report = describe_model(loaded, plan);
        if (source)
            add_source(report, source);
        print_report(report);
    } else if (source) {
        print_source(source);
    } else {
        print_model(loaded, plan);
    }
    return EXIT_DONE;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "MODEL [FILE...]",
    .summary = "Shows a model's inputs, outputs and operators, and which are unsupported.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(OPERATORS) | OPTION(PLAN) | OPTION(SOURCE),
    .run = inspect,
};
