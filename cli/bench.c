#include "plan_report.h"
#include "tensors.h"

#include <ocellus/diagnose.h>

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARM_UP_MILLISECONDS = 500, // for clocks to rise and caches to fill
    MOST_WARM_UP_RUNS = 1000,
    TIMED_MILLISECONDS = 2000,
    LEAST_DEFAULT_RUNS = 5,
    MOST_DEFAULT_RUNS = 2000,
    MOST_RUNS = 1000000,
};

typedef struct measurement {
    double ready_ms;
    double peak_bytes;
    int runs;
    double *times; // in rising order
    double error;  // of the worst output
    double tolerance;
    bool is_checked;
    const char *worst_output;
    double *step_times; // or null
} measurement;

static double time_run(oc_plan *plan) {
    double before = milliseconds_since_start();
    run_plan(plan);
    return milliseconds_since_start() - before;
}

// Returns the mean time of a run.
static double warm_up(oc_plan *plan) {
    double spent = 0;
    int runs = 0;
    for (; spent < WARM_UP_MILLISECONDS && runs < MOST_WARM_UP_RUNS; runs++)
        spent += time_run(plan);
    return spent / runs;
}

static int compare_times(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void time_runs(oc_plan *plan, measurement *result) {
    double fitting = TIMED_MILLISECONDS / warm_up(plan);
    if (!result->runs)
        result->runs = (int)fmin(fmax(fitting, LEAST_DEFAULT_RUNS), MOST_DEFAULT_RUNS);
    result->times = NEW(double, result->runs);
    for (int i = 0; i < result->runs; i++)
        result->times[i] = time_run(plan);
    qsort(result->times, result->runs, sizeof *result->times, compare_times);
}

static double median(const measurement *result) {
    return (result->times[(result->runs - 1) / 2] + result->times[result->runs / 2]) / 2;
}

// The time that 99% of the runs did not exceed.
static double p99(const measurement *result) {
    return result->times[(result->runs * 99 + 99) / 100 - 1];
}

// Resident memory at its highest, or NAN. getrusage() would count that of the parent before exec().
static double peak_bytes(void) {
    static const char field[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return NAN;
    double bytes = NAN;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (!strncmp(line, field, strlen(field)))
            bytes = 1024 * strtod(line + strlen(field), NULL);
    fclose(status);
    return bytes;
}

// Whether a run that is off the reference by `error` has every step right on its own inputs.
static bool only_jumps_differ(const model *loaded, oc_plan *plan, double error) {
    oc_error why;
    oc_report *report = oc_verify(plan, loaded->graph, NULL, 0, &why);
    if (!report)
        fail_with(&why);
    double verified_error = 0;
    for (int i = 0; i < report->output_count; i++)
        verified_error = fmax(verified_error, report->outputs[i].error);
    bool is_explained = report->ok && verified_error == error;
    oc_report_destroy(report);
    return is_explained;
}

// The outputs compared are those of the last timed run.
static void compare_with_reference(model *loaded, oc_plan *plan, measurement *result) {
    oc_plan *reference = plan_model(loaded, "reference");
    bind_inputs(loaded, reference);
    run_plan(reference);
    result->tolerance = oc_plan_describe(plan)->tolerance;
    for (int i = 0; i < loaded->output_count; i++) {
        double error = oc_tensor_error(oc_plan_output(plan, i), oc_plan_output(reference, i));
        if (error > result->error) {
            result->error = error;
            result->worst_output = oc_plan_output(plan, i)->name;
        }
    }
    result->is_checked =
        result->error <= result->tolerance ||
        (oc_plan_describe(plan)->has_jumps && only_jumps_differ(loaded, plan, result->error));
}

static double *time_steps(oc_plan *plan) {
    int count = oc_plan_describe(plan)->steps;
    double *times = NEW(double, count);
    oc_error error;
    for (int i = 0; i < count; i++)
        check(oc_plan_time_step(plan, i, &times[i], &error), &error);
    return times;
}

static void print_measurement(const model *loaded, const oc_plan *plan, const measurement *result) {
    print_plan(loaded, plan);
    print("ready    %.1f ms from the start to the first result, %.1f of them the driver's start\n",
          result->ready_ms, oc_plan_describe(plan)->device->open_ms);
    print("median   %.3f ms host to host (fastest %.3f, p99 %.3f, %d runs)\n", median(result),
          result->times[0], p99(result), result->runs);
    print("checked  %s: off the reference by %.2g of the largest value\n",
          result->is_checked ? "yes" : "NO", result->error);
    if (result->step_times)
        print_steps(plan, result->step_times);
}

static cJSON *describe_measurement(const model *loaded, const oc_plan *plan,
                                   const measurement *result) {
    cJSON *report = cJSON_CreateObject();
    add_plan(report, loaded, plan);
    add_measure(report, "ready_ms", result->ready_ms);
    add_measure(report, "open_ms", oc_plan_describe(plan)->device->open_ms);
    add_measure(report, "peak_bytes", result->peak_bytes);
    add_measure(report, "median_ms", median(result));
    add_measure(report, "min_ms", result->times[0]);
    add_measure(report, "p99_ms", p99(result));
    cJSON_AddNumberToObject(report, "runs", result->runs);
    cJSON_AddBoolToObject(report, "checked", result->is_checked);
    add_measure(report, "error", result->error);
    add_measure(report, "tolerance", result->tolerance);
    if (result->step_times)
        add_steps(report, plan, result->step_times);
    return report;
}

static exit_status bench(const arguments *given) {
    measurement result = {.runs = option_integer(given, OPTION_RUNS, 1, MOST_RUNS, 0)};
    model *loaded = load_model(given);
    read_inputs(loaded, false);
    oc_plan *plan = plan_model(loaded, NULL);
    bind_inputs(loaded, plan);
    oc_error error;
    if (oc_plan_run(plan, &error) != OC_OK) {
        bind_zeros_or_fail(loaded, plan, &error);
        run_plan(plan);
    }
    result.ready_ms = milliseconds_since_start();

    time_runs(plan, &result);
    result.peak_bytes = peak_bytes();
    compare_with_reference(loaded, plan, &result);
    if (given->options & OPTION(STEPS)) {
        warm_up(plan); // the device has idled meanwhile
        result.step_times = time_steps(plan);
    }

    if (given->options & OPTION(JSON))
        print_report(describe_measurement(loaded, plan, &result));
    else
        print_measurement(loaded, plan, &result);
    if (!result.is_checked)
        fail(EXIT_WRONG_RESULT,
             "output \"%s\" is off the reference by %.2g of its largest value; %g is allowed",
             printable(result.worst_output), result.error, result.tolerance);
    return EXIT_DONE;
}

const command bench_command = {
    .name = "bench",
    .operands = "MODEL [FILE...]",
    .summary = "Times a model from host input to host output, and checks its result.",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = MODEL_OPTIONS | OPTION(STEPS) | OPTION(RUNS),
    .run = bench,
};
