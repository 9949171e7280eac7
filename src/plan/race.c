// A plan with no device: the cpu device and every real GPU are timed on the model itself.
#include "base/clock.h"
#include "base/numbers.h"
#include "device/survey.h"
#include "graph/compose.h"
#include "plan/choice.h"
#include "plan/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    RACE_MILLISECONDS = 10000, // after which one GPU that has been timed is enough
    MOST_REASON_CHARS = 160,   // of a driver's error
    HOPELESS = 3,              // times slower; Winograd's method and rising clocks explain less
    LARGE_WORK = 1000000000,
};

static const double quickest_gpu_answer = 0.02; // in milliseconds

typedef struct race {
    oc_scope scope;
    const oc_graph *graph;
    oc_plan_params params;
    oc_device_params devices;
    oc_device *cpu;
    oc_device *rival; // while it is tried
    oc_plan *leader;
    double leader_ms;
    double cpu_ms;
    int64_t work;
    bool has_timed_gpu;
    bool is_unsettled; // a rival lacked memory, which it may have next time
    oc_choice choice;
    int rival_count;
    oc_text times;
    oc_text driver_files;
} race;

static oc_device *open_named(const race *job, const char *name, oc_error *error) {
    oc_device_params params = job->devices;
    params.name = name;
    return oc_device_open(&params, error);
}

static oc_plan *plan_on(const race *job, oc_device *device, const oc_graph *graph,
                        const oc_plan_params *params, oc_error *error) {
    if (job->params.watch)
        job->params.watch(job->params.watch_context, device);
    oc_plan *plan = oc_plan_create(device, graph, params, error);
    if (job->params.watch)
        job->params.watch(job->params.watch_context, NULL);
    return plan;
}

// A matrix product, which is what GPUs do best.
static void compose_sprint(oc_graph *graph, void *context) {
    int64_t channels = *(const int *)context;
    float *weights = OC_NEW(&graph->scope, float, channels *channels);
    for (int i = 0; i < channels * channels; i++)
        weights[i] = (float)(i % 7) - 3;
    const oc_value *x = oc_compose_input(
        graph, (oc_tensor){.name = "x", .rank = 4, .shape = {1, channels, 28, 28}});
    const oc_value *w = oc_compose_constant(
        graph, (oc_tensor){.rank = 4, .shape = {channels, channels, 1, 1}, .data = weights});
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, w));
}

// How long the model would take at that product's rate. It needs a few programs, not hundreds.
static oc_status estimate_best_time(const race *job, double *milliseconds, oc_error *error) {
    oc_graph *graph =
        oc_graph_build(compose_sprint, &(int){job->work > LARGE_WORK ? 256 : 96}, error);
    oc_plan_params params = {.precision = job->params.precision, .strict = job->params.strict};
    oc_plan *plan = graph ? plan_on(job, job->rival, graph, &params, error) : NULL;
    oc_graph_destroy(graph);
    if (!plan)
        return error->status;
    int product = 0;
    for (int i = 1; i < plan->info.steps; i++)
        product = plan->steps[i].info.work > plan->steps[product].info.work ? i : product;
    oc_status status = oc_plan_time_step(plan, product, milliseconds, error);
    *milliseconds *= (double)job->work / (double)plan->steps[product].info.work;
    oc_plan_destroy(plan);
    return status;
}

// Takes the plan, and keeps it if it is the fastest so far.
static oc_status time_entrant(race *job, oc_plan *plan, double *milliseconds, oc_error *error) {
    oc_status status = oc_time_round_trip(plan, HOPELESS * job->leader_ms, milliseconds, error);
    bool leads = status == OC_OK && *milliseconds < job->leader_ms;
    oc_plan_destroy(leads ? job->leader : plan);
    job->leader = leads ? plan : job->leader;
    job->leader_ms = leads ? *milliseconds : job->leader_ms;
    return status;
}

static oc_status time_rival(race *job, oc_error *error) {
    const char *name = job->rival->info.name;
    double milliseconds = 0;
    oc_status status = estimate_best_time(job, &milliseconds, error);
    if (status == OC_OK && milliseconds > HOPELESS * job->cpu_ms)
        oc_append(&job->scope, &job->times, "; %s about %.3g ms, by one matrix product", name,
                  milliseconds);
    if (status != OC_OK || milliseconds > HOPELESS * job->cpu_ms)
        return status;
    oc_plan *plan = plan_on(job, job->rival, job->graph, &job->params, error);
    if (!plan)
        return error->status;
    if (plan->info.cpu_steps == plan->info.steps) {
        oc_plan_destroy(plan);
        return oc_fail(error, OC_WRONG_RESULT, "it can run none of the steps");
    }
    status = time_entrant(job, plan, &milliseconds, error);
    if (status == OC_OK)
        oc_append(&job->scope, &job->times, "; %s %.3g ms", name, milliseconds);
    job->has_timed_gpu |= status == OC_OK;
    return status;
}

// Returns whether there is such a GPU.
static bool try_gpu(race *job, const char *name) {
    oc_error error = {0};
    job->rival = open_named(job, name, &error);
    bool is_gpu = job->rival && job->rival->info.is_gpu;
    if (is_gpu) {
        job->choice.rivals[job->rival_count++] = job->rival->cache.identity;
        oc_status status = time_rival(job, &error);
        if (status != OC_OK)
            oc_append(&job->scope, &job->times, "; %s failed (%.*s)", name,
                      (int)oc_min((int64_t)strcspn(error.message, "\n"), MOST_REASON_CHARS),
                      error.message);
        job->is_unsettled |= status == OC_OUT_OF_MEMORY;
    }
    oc_list_driver_files(&job->scope, &job->driver_files);
    oc_device_close(job->rival);
    job->rival = NULL;
    return is_gpu;
}

static void try_gpus(race *job) {
    double end = oc_now_in_milliseconds() + RACE_MILLISECONDS;
    const char *kind;
    for (int api = 0; (kind = oc_gpu_kind(api)); api++) {
        for (int index = 0; job->rival_count < OC_MOST_RIVALS; index++) {
            if (job->has_timed_gpu && oc_now_in_milliseconds() > end) {
                oc_append(&job->scope, &job->times, "; there was no time for others");
                return;
            }
            if (!try_gpu(job, index ? oc_format(&job->scope, "%s:%d", kind, index) : kind))
                break;
        }
    }
    if (job->rival_count == 0)
        oc_append(&job->scope, &job->times, "; no real GPU was found");
}

static void plan_on_cpu(race *job) {
    job->leader = plan_on(job, job->cpu, job->graph, &job->params, job->scope.error);
    if (!job->leader)
        oc_check(&job->scope, job->scope.error->status);
}

static void measure(race *job) {
    oc_scope *scope = &job->scope;
    plan_on_cpu(job);
    for (int i = 0; i < job->leader->info.steps; i++)
        job->work += job->leader->steps[i].info.work;
    oc_check(scope, oc_time_round_trip(job->leader, INFINITY, &job->cpu_ms, scope->error));
    job->leader_ms = job->cpu_ms;
    oc_append(scope, &job->times, "cpu %.3g ms", job->cpu_ms);
    if (job->cpu_ms < quickest_gpu_answer)
        oc_append(scope, &job->times, "; no GPU answers that soon");
    else
        try_gpus(job);
    oc_choice *choice = &job->choice;
    snprintf(choice->device, sizeof choice->device, "%s", job->leader->device->info.name);
    snprintf(choice->reason, sizeof choice->reason, "%s", job->times.chars);
    choice->identity = job->leader->device->cache.identity;
    choice->cpu_steps = job->leader->info.cpu_steps;
}

// The plan's own check still runs, so a driver that has gone bad since is found out.
static bool recall(race *job, const oc_choice *choice) {
    bool is_cpu = choice->identity == job->cpu->cache.identity;
    oc_device *device = is_cpu ? oc_device_retain(job->cpu) : open_named(job, choice->device, NULL);
    if (device && device->cache.identity == choice->identity)
        job->leader = plan_on(job, device, job->graph, &job->params, NULL);
    oc_device_close(device);
    if (job->leader && job->leader->info.cpu_steps > choice->cpu_steps) {
        oc_plan_destroy(job->leader);
        job->leader = NULL;
    }
    return job->leader != NULL;
}

static void run_race(void *context) {
    race *job = context;
    oc_scope *scope = &job->scope;
    job->cpu = open_named(job, "cpu", scope->error);
    if (!job->cpu)
        oc_check(scope, scope->error->status);
    if (!oc_may_have_gpu()) {
        plan_on_cpu(job);
        job->leader->info.choice = "this machine has no GPU";
        return;
    }
    uint64_t key = oc_choice_key(job->graph, &job->params, job->cpu);
    const oc_choice *choice = oc_load_choice(scope, job->cpu, key);
    bool is_remembered = choice && recall(job, choice);
    if (!is_remembered) {
        measure(job);
        choice = &job->choice;
        if (!job->is_unsettled)
            oc_save_choice(scope, job->cpu, key, choice,
                           job->driver_files.chars ? job->driver_files.chars : "");
    }
    snprintf(job->leader->choice, sizeof job->leader->choice, "%s: %s",
             is_remembered ? "remembered" : "measured", choice->reason);
    job->leader->info.choice = job->leader->choice;
}

oc_plan *oc_plan_on_fastest(const oc_graph *graph, const oc_plan_params *params, oc_error *error) {
    race job = {.graph = graph, .params = *params};
    job.params.unchecked = false;
    if (params->devices)
        job.devices = *params->devices;
    oc_error why;
    oc_status status = oc_try(&job.scope, run_race, &job, &why);
    oc_scope_release(&job.scope);
    oc_device_close(job.rival);
    oc_device_close(job.cpu);
    if (status == OC_OK)
        return job.leader;
    oc_plan_destroy(job.leader);
    oc_fail(error, status, "%s", why.message);
    return NULL;
}
