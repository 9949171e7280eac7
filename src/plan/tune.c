// The tuner. Having timed the plan in buffers and in textures, it times variants of each kind of
// step alone, many kinds in a round, so that their programs build together. Alone a step finds its
// weights in the cache, so the best few of each kind then compete inside the whole plan.
#include "base/clock.h"
#include "plan/check.h"
#include "plan/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FINALISTS = 4,
    WAKING_MILLISECONDS = 100, // clocks drop while programs are built
    TIMING_MILLISECONDS = 25
};

static const double default_seconds = 30;
static const double share_for_rounds = 0.75;
static const double least_gain = 0.001; // of the whole plan's time; less may be noise
static const double least_storage_gain = 0.02;

typedef struct step_kind {
    const char *signature;
    planned_step *first;
    int count;
    oc_search search;
    int chosen;
    int on_trial;  // -1 if it sits this round out
    double credit; // for a turn, which it earns by its share of the time
} step_kind;

typedef struct tuner {
    oc_tuning *result;
    oc_plan *plan;
    oc_tune_params params;
    double started;
    bool is_stopped;
    bool wants_textures;
    OC_LIST(step_kind *) kinds;
    step_kind **kind_of; // by step; null on the CPU
} tuner;

static bool has_time(tuner *job, double share) {
    double spent = (oc_now_in_milliseconds() - job->started) / 1e3 / job->params.seconds;
    if (job->params.progress && !job->is_stopped)
        job->is_stopped = !job->params.progress(job->params.context, fmin(spent, 1));
    return spent < share && !job->is_stopped;
}

static void find_kinds(tuner *job) {
    oc_plan *plan = job->plan;
    oc_scope *scope = &plan->scope;
    oc_map known = {0};
    job->kind_of = OC_NEW(scope, step_kind *, plan->info.steps);
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        if (planned->is_on_cpu || planned->fault || !planned->step->call.kernel->path)
            continue;
        const char *signature = oc_step_signature(scope, planned->step);
        void **place = oc_map_place(scope, &known, signature, strlen(signature));
        if (!*place) {
            step_kind kind = {signature, planned, .on_trial = -1};
            kind.search =
                oc_start_search(scope, plan->device, planned->step, planned->thread_limit);
            kind.chosen = oc_find_variant(kind.search.variants, planned->variant);
            *place = oc_copy(scope, &kind, sizeof kind);
            OC_PUSH(scope, job->kinds, *place);
        }
        job->kind_of[i] = *place;
        job->kind_of[i]->count++;
    }
}

static kernel_variant wanted_variant(const step_kind *kind) {
    return kind->search.variants.items[kind->on_trial >= 0 ? kind->on_trial : kind->chosen];
}

static bool has_wanted_variant(const planned_step *planned, const step_kind *kind) {
    kernel_variant wanted = wanted_variant(kind);
    return !planned->is_on_cpu && !memcmp(&planned->variant, &wanted, sizeof wanted);
}

static oc_tuned_step wanted_step(const tuner *job, const step_kind *kind) {
    return (oc_tuned_step){kind->signature, wanted_variant(kind), job->wants_textures};
}

// A variant that does not build is replaced, as in any plan.
static void rearrange(tuner *job) {
    oc_plan *plan = job->plan;
    for (int i = 0; i < plan->info.steps; i++) {
        const step_kind *kind = job->kind_of[i];
        planned_step *planned = &plan->steps[i];
        if (!kind ||
            (has_wanted_variant(planned, kind) && planned->wants_textures == job->wants_textures))
            continue;
        oc_set_tuning(&plan->scope, &plan->tunings, wanted_step(job, kind));
        *planned = (planned_step){.step = planned->step};
    }
    oc_choose_variants(plan);
    oc_arrange_plan(plan);
}

// Infinite if it does not build or launch, or if it could win and is wrong.
static double time_on_trial(tuner *job, step_kind *kind) {
    const oc_search *search = &kind->search;
    double milliseconds = INFINITY;
    if (!has_wanted_variant(kind->first, kind) ||
        oc_time_planned_step(job->plan, kind->first, &milliseconds, NULL) != OC_OK)
        return INFINITY;
    bool could_win = search->measured.count < FINALISTS ||
                     milliseconds < search->measured.items[FINALISTS - 1].milliseconds;
    return !could_win || oc_check_step(job->plan, kind->first) ? milliseconds : INFINITY;
}

static double time_of(const step_kind *kind) {
    return kind->count * kind->search.measured.items[0].milliseconds;
}

static int compare_slowest_first(const void *first, const void *second) {
    double a = time_of(*(step_kind *const *)first);
    double b = time_of(*(step_kind *const *)second);
    return (a < b) - (a > b);
}

static void play_round(tuner *job) {
    rearrange(job);
    oc_time_plan(job->plan, WAKING_MILLISECONDS); // which also gives the steps real inputs
    for (int i = 0; i < job->kinds.count; i++) {
        step_kind *kind = job->kinds.items[i];
        if (kind->on_trial < 0)
            continue;
        double milliseconds = time_on_trial(job, kind);
        oc_record_time(&job->plan->scope, &kind->search, kind->on_trial, milliseconds);
        job->result->tried++;
        job->result->rejected += isinf(milliseconds);
        kind->on_trial = -1;
    }
    if (job->kinds.count > 1)
        qsort(job->kinds.items, job->kinds.count, sizeof(step_kind *), compare_slowest_first);
}

// Returns false once no kind has a variant left.
static bool enter_candidates(tuner *job) {
    double slowest = 0;
    for (int i = 0; i < job->kinds.count; i++) {
        step_kind *kind = job->kinds.items[i];
        if (kind->search.measured.count == kind->search.variants.count || isinf(time_of(kind)))
            continue;
        slowest = fmax(slowest, time_of(kind));
        kind->credit += sqrt(time_of(kind) / slowest);
        if (kind->credit >= 1) {
            kind->credit -= 1;
            kind->on_trial = oc_propose_variant(&kind->search);
        }
    }
    return slowest > 0;
}

static double time_whole_plan(tuner *job) {
    rearrange(job);
    for (int i = 0; i < job->plan->info.steps; i++)
        if (job->kind_of[i] && !has_wanted_variant(&job->plan->steps[i], job->kind_of[i]))
            return INFINITY;
    return oc_time_plan(job->plan, TIMING_MILLISECONDS);
}

// Keeps the variants on trial if they make the whole plan faster.
static void confirm_trials(tuner *job, double *milliseconds) {
    double challenger = time_whole_plan(job);
    bool wins = challenger < *milliseconds * (1 - least_gain);
    *milliseconds = wins ? challenger : *milliseconds;
    for (int i = 0; i < job->kinds.count; i++) {
        step_kind *kind = job->kinds.items[i];
        kind->chosen = wins && kind->on_trial >= 0 ? kind->on_trial : kind->chosen;
        kind->on_trial = -1;
    }
}

// Returns whether that finalist is another than the chosen variant, and may be used.
static bool enter_finalist(step_kind *kind, int rank) {
    const measured_variant *finalist = &kind->search.measured.items[rank];
    if (rank < kind->search.measured.count && isfinite(finalist->milliseconds) &&
        finalist->index != kind->chosen)
        kind->on_trial = finalist->index;
    return kind->on_trial >= 0;
}

// A texture pays where it is read, not where it is written, so the whole plan changes at once.
static void choose_storage(tuner *job) {
    oc_plan *plan = job->plan;
    double before = job->result->before_ms = oc_time_plan(plan, 3 * WAKING_MILLISECONDS);
    job->wants_textures = job->kinds.count > 0 && job->kinds.items[0]->first->wants_textures;
    if (!plan->device->has_compute_textures || oc_has_shown_fault(plan))
        return;
    job->wants_textures = !job->wants_textures;
    rearrange(job);
    bool is_right = !oc_has_shown_fault(plan) && oc_check_programs(plan);
    job->result->tried++;
    job->result->rejected += !is_right;
    if (is_right && oc_time_plan(plan, 3 * WAKING_MILLISECONDS) < before * (1 - least_storage_gain))
        return;
    job->wants_textures = !job->wants_textures;
    for (int i = 0; i < plan->info.steps; i++)
        if (job->kind_of[i])
            plan->steps[i] =
                (planned_step){.step = plan->steps[i].step, .wants_textures = !job->wants_textures};
}

static double play_finals(tuner *job) {
    rearrange(job);
    double milliseconds = oc_time_plan(job->plan, 3 * WAKING_MILLISECONDS);
    for (int i = 0; i < job->kinds.count; i++)
        enter_finalist(job->kinds.items[i], 0);
    confirm_trials(job, &milliseconds);
    for (int rank = 0; rank < FINALISTS; rank++)
        for (int i = 0; i < job->kinds.count && has_time(job, 1); i++)
            if (enter_finalist(job->kinds.items[i], rank))
                confirm_trials(job, &milliseconds);
    return time_whole_plan(job);
}

static void tune(void *context) {
    tuner *job = context;
    oc_plan *plan = job->plan;
    oc_scope *scope = &plan->scope;
    plan->is_strict = plan->is_recalled = plan->takes_binaries = false;
    find_kinds(job);
    choose_storage(job);
    for (int i = 0; i < job->kinds.count; i++)
        job->kinds.items[i]->on_trial = job->kinds.items[i]->chosen;
    do
        play_round(job);
    while (has_time(job, share_for_rounds) && enter_candidates(job));
    job->result->after_ms = play_finals(job);

    uint64_t fingerprint;
    if (!oc_check_programs(plan) || !oc_check_recording(plan, &fingerprint))
        oc_throw(scope, OC_WRONG_RESULT,
                 "the tuned plan fails its check on %s, so nothing was kept",
                 plan->device->info.gpu);
    oc_tunings winners = {0};
    for (int i = 0; i < job->kinds.count; i++)
        oc_set_tuning(scope, &winners, wanted_step(job, job->kinds.items[i]));
    const char *text = oc_tunings_text(scope, &winners, plan->device);
    oc_remember_tunings(scope, text, plan->device);
    job->result->text = strdup(text);
    if (!job->result->text)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
}

oc_status oc_tune(oc_device *device, const oc_graph *graph, const oc_plan_params *plan_params,
                  const oc_tune_params *params, oc_tuning *result, oc_error *error) {
    *result = (oc_tuning){0};
    tuner job = {.result = result,
                 .params = params ? *params : (oc_tune_params){0},
                 .started = oc_now_in_milliseconds()};
    if (!(job.params.seconds >= 0))
        return oc_fail(error, OC_INVALID, "a tuner's time cannot be %g seconds",
                       job.params.seconds);
    job.params.seconds = job.params.seconds > 0 ? job.params.seconds : default_seconds;
    oc_error why = {0};
    // A GPU that loses a race untuned is the very one to tune.
    oc_device_params devices =
        plan_params && plan_params->devices ? *plan_params->devices : (oc_device_params){0};
    devices.name = NULL;
    device = device ? oc_device_retain(device) : oc_device_open(&devices, &why);
    job.plan = device ? oc_plan_create(device, graph, plan_params, &why) : NULL;
    oc_device_close(device);
    if (!job.plan)
        return oc_fail(error, why.status, "%s", why.message);
    oc_status status = oc_device_try(job.plan->device, &job.plan->scope, tune, &job, error);
    oc_plan_destroy(job.plan);
    return status;
}

void oc_tuning_release(oc_tuning *tuning) {
    free((char *)tuning->text);
    tuning->text = NULL;
}
