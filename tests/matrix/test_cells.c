// The matrix: each operator case and model, on each device, under each profile whose GPU has that
// API, in both precisions, against the reference device. scripts/matrix runs all of it, as
//
//     test_matrix_cells LOG PATTERN [MODEL...]
//
// A cell is named SUBJECT/DEVICE/PROFILE/PRECISION. Those in the log are left out, and those that
// pass are added to it. With no arguments this runs a seeded slice.
#include "base/map.h"
#include "diagnose/cases.h"
#include "diagnose/seeded.h"
#include "plan/plan.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLICE_CELLS = 24,
    OPEN_SIZE = 96,
    // Quantising turns a difference in the last bit into a whole level, which later layers spread.
    // Each step alone is held to the tight bound of the plan's own check.
    QUANTISED_LEVELS = 8,
};

typedef struct setting {
    const char *device;
    const char *profile; // or null
    oc_precision precision;
} setting;

typedef struct subject {
    const char *name;
    const oc_case *chosen; // or else a model's path:
    const char *path;
} subject;

typedef struct matrix {
    oc_scope scope;
    char **arguments; // after the program's name; a null ends them
    OC_LIST(setting) settings;
    OC_LIST(subject) subjects;
    const char *pattern;
    double share; // of the cells that match, to be drawn
    oc_map passed;
    FILE *log;
    int matched;
    int failed;
} matrix;

static void add_device(void *context, const oc_device_info *info, const char *missing) {
    matrix *all = context;
    (void)missing; // its cells fail, and say why
    if (strchr(info->name, ':'))
        return;
    const char *device = oc_format(&all->scope, "%s", info->name);
    int plain = all->settings.count;
    OC_PUSH(&all->scope, all->settings, {device, NULL, OC_PRECISION_FP32});
    for (int i = 0; oc_profile_at(i); i++)
        for (int api = 0; api < oc_profile_at(i)->api_count; api++)
            if (!strcmp(oc_profile_at(i)->apis[api].name, device))
                OC_PUSH(&all->scope, all->settings,
                        {device, oc_profile_at(i)->name, OC_PRECISION_FP32});
    // Host devices have neither profiles nor halves.
    for (int i = plain, end = all->settings.count; i < end && end > plain + 1; i++)
        OC_PUSH(&all->scope, all->settings,
                {device, all->settings.items[i].profile, OC_PRECISION_FP16});
}

static void add_model(matrix *all, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    OC_PUSH(&all->scope, all->subjects, {name, NULL, path});
}

static oc_plan *run_model(oc_scope *scope, const char *path, oc_device *device,
                          oc_plan_params params, oc_error *error) {
    oc_graph *graph = oc_graph_load(path, error);
    if (!graph)
        return NULL;
    params.input_count = oc_graph_input_count(graph);
    oc_input_params *inputs = OC_NEW(scope, oc_input_params, params.input_count);
    for (int i = 0; i < params.input_count; i++) {
        oc_tensor *input = &inputs[i].tensor;
        *input = *oc_graph_input(graph, i);
        for (int axis = 0; axis < input->rank; axis++)
            if (input->shape[axis] < 0)
                input->shape[axis] = axis ? OPEN_SIZE : 1;
    }
    params.inputs = inputs;
    oc_plan *plan = oc_plan_create(device, graph, &params, error);
    oc_graph_destroy(graph);
    if (!plan || oc_run_seeded(plan, error) == OC_OK)
        return plan;
    oc_plan_destroy(plan);
    return NULL;
}

static oc_plan *run_subject(oc_scope *scope, const subject *what, setting where, oc_error *error) {
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = where.device, .limits = where.profile}, error);
    oc_plan_params params = {.precision = where.precision};
    oc_plan *plan = !device        ? NULL
                    : what->chosen ? oc_case_run(what->chosen, device, &params, error)
                                   : run_model(scope, what->path, device, params, error);
    oc_device_close(device);
    return plan;
}

// Only a kernel that is plain C may run on the CPU, and no fault may have been worked round.
static oc_status judge(const subject *what, const oc_plan *plan, const oc_plan *expected,
                       oc_error *error) {
    bool is_quantised = false;
    for (int i = 0; i < plan->info.steps; i++) {
        const planned_step *planned = &plan->steps[i];
        if (planned->fault || (planned->is_on_cpu && planned->step->call.kernel->path))
            return oc_fail(error, OC_WRONG_RESULT, "step %s %s", planned->step->name,
                           planned->fault ? planned->fault : "was left to the CPU");
        is_quantised |= oc_format_words(planned->step->bindings[0]->format) == 1;
    }
    if (what->chosen || !is_quantised)
        return oc_compare_outputs(plan, expected, plan->info.tolerance,
                                  what->chosen ? what->chosen->levels : 0, error);
    return oc_compare_outputs(plan, expected, QUANTISED_LEVELS / 127.0, QUANTISED_LEVELS, error);
}

static void run_cells_of(matrix *all, const subject *what) {
    oc_scope *scope = &all->scope;
    oc_plan *expected = NULL;
    for (int i = 0; i < all->settings.count; i++) {
        setting where = all->settings.items[i];
        const char *name = oc_format(scope, "%s/%s/%s/%s\n", what->name, where.device,
                                     where.profile ? where.profile : "none",
                                     where.precision == OC_PRECISION_FP16 ? "fp16" : "fp32");
        if (fnmatch(all->pattern, name, FNM_EXTMATCH) != 0 || drand48() >= all->share)
            continue;
        all->matched++;
        if (oc_map_get(&all->passed, name, strlen(name)))
            continue;
        fputs(name, stdout);
        fflush(stdout); // a crash leaves its cell's name
        oc_error error;
        if (!expected)
            expected = run_subject(scope, what, (setting){.device = "reference"}, &error);
        oc_plan *plan = expected ? run_subject(scope, what, where, &error) : NULL;
        if (!plan || judge(what, plan, expected, &error) != OC_OK) {
            printf("  FAILED: %s\n", error.message);
            all->failed++;
        } else if (all->log) {
            fputs(name, all->log);
            fflush(all->log);
        }
        oc_plan_destroy(plan);
    }
    oc_plan_destroy(expected);
}

static void open_log(matrix *all, const char *path) {
    all->log = fopen(path, "a+");
    if (!all->log)
        oc_throw(&all->scope, OC_INVALID, "cannot open %s", path);
    for (char line[1024]; fgets(line, sizeof line, all->log);)
        *oc_map_place(&all->scope, &all->passed, line, strlen(line)) = all;
}

static void run_matrix(void *context) {
    matrix *all = context;
    oc_scope *scope = &all->scope;
    oc_check(scope, oc_device_list(NULL, add_device, all, scope->error));
    for (int i = 0; oc_case_at(i); i++)
        OC_PUSH(scope, all->subjects, {oc_case_at(i)->name, oc_case_at(i), NULL});
    if (all->arguments[0]) {
        if (!all->arguments[1])
            oc_throw(scope, OC_INVALID, "usage: test_matrix_cells [LOG PATTERN [MODEL...]]");
        open_log(all, all->arguments[0]);
        all->pattern = oc_format(scope, "*@(%s)*", all->arguments[1]);
        for (char **path = all->arguments + 2; *path; path++)
            add_model(all, *path);
    } else {
        if (getenv("OCELLUS_TEST_DATA"))
            add_model(all, oc_format(scope, "%s/models/mnist_8.onnx", getenv("OCELLUS_TEST_DATA")));
        all->share = (double)SLICE_CELLS / all->subjects.count / all->settings.count;
    }
    srand48(1);
    for (int i = 0; i < all->subjects.count; i++)
        run_cells_of(all, &all->subjects.items[i]);
    printf("%d of %d cells pass\n", all->matched - all->failed, all->matched);
}

int main(int argument_count, char **arguments) {
    (void)argument_count;
    matrix all = {.arguments = arguments + 1, .pattern = "*", .share = 1};
    oc_error error;
    oc_status status = oc_try(&all.scope, run_matrix, &all, &error);
    if (status != OC_OK)
        fprintf(stderr, "%s\n", error.message);
    if (all.log)
        fclose(all.log);
    oc_scope_release(&all.scope);
    return status != OC_OK || all.failed || !all.matched;
}
