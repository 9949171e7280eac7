// The matrix: each operator case and model, on each device, under each profile whose GPU has that
// API, in both precisions, against the reference device. scripts/matrix runs all of it, as
//
//     test_matrix_cells LOG PATTERN [MODEL...]
//
// A cell is named SUBJECT/DEVICE/PROFILE/PRECISION. Those in the log are left out, and those that
// pass are added to it. With no arguments this runs a seeded slice. Each device and profile has a
// process of its own, so that they run side by side and a crash spoils only one.
#include "base/map.h"
#include "base/numbers.h"
#include "diagnose/cases.h"
#include "diagnose/seeded.h"
#include "plan/plan.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DETECTOR "Detection_PostProcess"

enum {
    CANDIDATE_TENSORS = 2,
    SLICE_CELLS = 24,
    OPEN_SIZE = 96,
    // Quantising turns a difference in the last bit into a whole level, which later layers spread.
    // Each step alone is held to the tight bound of the plan's own check.
    QUANTISED_LEVELS = 8,
};

typedef struct subject {
    const char *name;
    const oc_case *chosen; // or else a model's path:
    const char *path;
    oc_plan *expected;
} subject;

typedef struct cell {
    const char *name;
    const subject *what;
} cell;

typedef struct setting {
    const char *device;
    const char *profile; // or null
    oc_precision precision;
    OC_LIST(cell) cells; // that are to run
} setting;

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
    int failed; // settings
} matrix;

// Host devices have neither profiles nor halves.
static void add_settings(matrix *all) {
    static const char *const hosts[] = {"openacc", "cpu"};
    static const char *const drivers[] = {"opencl", "gles-fragment", "gles", "vulkan"};
    for (int i = 0; i < OC_COUNT(hosts); i++)
        OC_PUSH(&all->scope, all->settings, {.device = hosts[i]});
    for (oc_precision precision = OC_PRECISION_FP32; precision <= OC_PRECISION_FP16; precision++) {
        for (int i = 0; i < OC_COUNT(drivers); i++)
            OC_PUSH(&all->scope, all->settings, {.device = drivers[i], .precision = precision});
        for (int i = 0; oc_profile_at(i); i++)
            for (int api = 0; api < oc_profile_at(i)->api_count; api++)
                OC_PUSH(&all->scope, all->settings,
                        {.device = oc_profile_at(i)->apis[api].name,
                         .profile = oc_profile_at(i)->name,
                         .precision = precision});
    }
}

static void add_model(matrix *all, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    OC_PUSH(&all->scope, all->subjects, {.name = name, .path = path});
}

// In noise many boxes score alike, and one level reorders them. So a detector is judged by all its
// boxes and scores, in place of those that it picks; the plan's own check covers the picking.
static void expose_candidates(oc_graph *graph) {
    for (int i = 0; i < graph->nodes.count; i++) {
        const oc_node *node = &graph->nodes.items[i];
        for (int k = 0; k < CANDIDATE_TENSORS && strstr(node->operator_name, DETECTOR); k++)
            OC_PUSH(&graph->scope, graph->outputs, node->inputs.items[k]);
    }
}

static oc_plan judged_outputs(const oc_plan *plan) {
    oc_plan judged = *plan;
    if (strstr(plan->outputs[0].tensor.name, DETECTOR)) {
        judged.outputs += judged.output_count - CANDIDATE_TENSORS;
        judged.output_count = CANDIDATE_TENSORS;
    }
    return judged;
}

static oc_plan *run_model(oc_scope *scope, const char *path, oc_device *device,
                          oc_plan_params params, oc_error *error) {
    oc_graph *graph = oc_graph_load(path, error);
    if (!graph)
        return NULL;
    expose_candidates(graph);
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

static oc_plan *run_subject(oc_scope *scope, const subject *what, oc_device *device,
                            oc_precision precision, oc_error *error) {
    oc_plan_params params = {.precision = precision};
    return what->chosen ? oc_case_run(what->chosen, device, &params, error)
                        : run_model(scope, what->path, device, params, error);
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
    return oc_compare_outputs((oc_plan[]){judged_outputs(plan)},
                              (oc_plan[]){judged_outputs(expected)}, QUANTISED_LEVELS / 127.0,
                              QUANTISED_LEVELS, error);
}

static void destroy_plan(void *plan) {
    oc_plan_destroy(plan);
}

static void close_device(void *device) {
    oc_device_close(device);
}

static oc_device *open_device(oc_scope *scope, oc_device_params params) {
    oc_device *device = oc_device_open(&params, scope->error);
    if (!device)
        oc_check(scope, scope->error->status);
    oc_defer(scope, close_device, device);
    return device;
}

static void list_cells(matrix *all, subject *what, oc_device *reference) {
    oc_scope *scope = &all->scope;
    for (int i = 0; i < all->settings.count; i++) {
        setting *where = &all->settings.items[i];
        const char *name = oc_format(scope, "%s/%s/%s/%s\n", what->name, where->device,
                                     where->profile ? where->profile : "none",
                                     where->precision == OC_PRECISION_FP16 ? "fp16" : "fp32");
        if (fnmatch(all->pattern, name, FNM_EXTMATCH) != 0 || drand48() >= all->share)
            continue;
        all->matched++;
        if (oc_map_get(&all->passed, name, strlen(name)))
            continue;
        OC_PUSH(scope, where->cells, {name, what});
        if (what->expected)
            continue;
        what->expected = run_subject(scope, what, reference, OC_PRECISION_FP32, scope->error);
        if (!what->expected)
            oc_check(scope, scope->error->status);
        oc_defer(scope, destroy_plan, what->expected);
    }
}

// Returns whether all passed.
static bool run_cells(matrix *all, const setting *where) {
    oc_error error;
    oc_device *device = oc_device_open(
        &(oc_device_params){.name = where->device, .limits = where->profile, .threads = 2}, &error);
    bool all_pass = true;
    for (int i = 0; i < where->cells.count; i++) {
        const cell *each = &where->cells.items[i];
        fputs(each->name, stdout); // a crash leaves its cell's name
        oc_plan *plan =
            device ? run_subject(&all->scope, each->what, device, where->precision, &error) : NULL;
        if (!plan || judge(each->what, plan, each->what->expected, &error) != OC_OK) {
            printf("FAILED, with %s: %s", error.message, each->name);
            all_pass = false;
        } else if (all->log) {
            fputs(each->name, all->log);
            fflush(all->log);
        }
        oc_plan_destroy(plan);
    }
    oc_device_close(device);
    return all_pass;
}

static bool wait_for_setting(matrix *all) {
    int status;
    if (wait(&status) < 0)
        return false;
    if (WIFSIGNALED(status))
        printf("FAILED, with %s\n", strsignal(WTERMSIG(status)));
    all->failed += status != 0;
    return true;
}

// No driver has been opened yet, so this process may fork.
static void run_settings(matrix *all) {
    long idle_cores = sysconf(_SC_NPROCESSORS_ONLN);
    for (int i = 0; i < all->settings.count; i++) {
        if (!all->settings.items[i].cells.count)
            continue;
        if (idle_cores-- <= 0)
            wait_for_setting(all);
        pid_t child = fork();
        if (child < 0)
            oc_throw(&all->scope, OC_OUT_OF_MEMORY, "cannot start a process");
        if (child == 0)
            _exit(!run_cells(all, &all->settings.items[i]));
    }
    while (wait_for_setting(all))
        continue;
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
    add_settings(all);
    for (int i = 0; oc_case_at(i); i++)
        OC_PUSH(scope, all->subjects, {.name = oc_case_at(i)->name, .chosen = oc_case_at(i)});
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
    oc_device *reference = open_device(scope, (oc_device_params){.name = "reference"});
    for (int i = 0; i < all->subjects.count; i++)
        list_cells(all, &all->subjects.items[i], reference);
    run_settings(all);
    if (all->failed)
        printf("cells failed in %d processes\n", all->failed);
    else
        printf("all %d cells pass\n", all->matched);
}

int main(int argument_count, char **arguments) {
    (void)argument_count;
    setlinebuf(stdout);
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
