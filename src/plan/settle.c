// From steps to a plan that can be trusted: build, check, move what fails, and go round again.
#include "base/hash.h"
#include "device/trial.h"
#include "plan/check.h"
#include "plan/verdict.h"

typedef struct settling {
    oc_plan *plan;
    uint64_t key;
    oc_verdict verdict;
    uint64_t first_retreats;
    uint64_t recalled_retreats;
    bool is_arranged;
    bool is_confirmed;
    planned_step *suspect; // whose stored program may be why the verdict was not confirmed
    const char *suspicion;
} settling;

void oc_arrange_plan(oc_plan *plan) {
    if (plan->arrangement)
        oc_scope_release(plan->arrangement);
    oc_plan_programs(plan);
    oc_plan_cpu_steps(plan, plan->builder);
    oc_plan_constants(plan, plan->builder);
    plan->arrangement = oc_subscope(&plan->scope);
    oc_plan_memory(plan);
    oc_plan_commands(plan);
}

static void start_afresh(oc_plan *plan) {
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        *planned = (planned_step){.step = planned->step};
    }
    plan->programs = (oc_map){0};
    plan->is_serial = plan->takes_binaries = plan->is_recalled = false;
    oc_choose_variants(plan);
}

static void arrange_and_confirm(void *context) {
    settling *job = context;
    if (job->recalled_retreats != job->first_retreats)
        oc_choose_variants(job->plan);
    oc_arrange_plan(job->plan);
    job->is_arranged = true;
    job->is_confirmed = oc_fingerprint(job->plan) == job->verdict.fingerprint;
}

static uint64_t hash_retreats(const oc_plan *plan) {
    uint64_t hash = plan->is_serial;
    for (int i = 0; i < plan->info.steps; i++)
        hash = oc_hash(hash, (int[]){plan->steps[i].retreat, plan->steps[i].thread_limit},
                       sizeof(int[2]));
    return hash;
}

// The first step whose stored program fails the check, or else the first that has one.
static void find_suspect(void *context) {
    settling *job = context;
    oc_plan *plan = job->plan;
    for (int i = 0; i < plan->info.steps; i++) {
        planned_step *planned = &plan->steps[i];
        if (planned->is_on_cpu || !planned->program->is_from_binary)
            continue;
        bool fails = !oc_check_step(plan, planned);
        if (fails || !job->suspect) {
            job->suspect = planned;
            job->suspicion = fails ? planned->program->log : "is among steps that go wrong";
        }
        if (fails)
            return;
    }
}

// A verdict is not taken on trust: stored programs misbehave on some drivers, and a driver can
// change without changing its version. One run on the device shows both.
static bool recall(settling *job) {
    oc_plan *plan = job->plan;
    job->first_retreats = hash_retreats(plan);
    if (!oc_load_verdict(plan, job->key, &job->verdict))
        return false;
    job->recalled_retreats = hash_retreats(plan);
    job->verdict.distrusts_binaries &= !plan->is_strict;
    if (!oc_has_crashed_in(plan->device, OC_STORED_FORM)) {
        plan->is_recalled = true;
        plan->takes_binaries = !job->verdict.distrusts_binaries;
        oc_begin_trial(&plan->scope, plan->device, OC_STORED_FORM);
        // The full check meets any lasting error again.
        oc_status status = oc_try(&plan->scope, arrange_and_confirm, job, NULL);
        oc_end_trial(plan->device);
        if (job->is_confirmed) {
            oc_clear_strikes(plan->device, OC_STORED_FORM);
            return true;
        }
        if (job->is_arranged && status != OC_OUT_OF_MEMORY)
            oc_try(&plan->scope, find_suspect, job, NULL);
    }
    start_afresh(plan);
    return false;
}

// The steps are right one by one, so it is their order that the driver does not keep.
static void retreat_from_recording(oc_plan *plan) {
    bool has_steps_on_device = plan->info.cpu_steps < plan->info.steps;
    if (plan->is_strict || !has_steps_on_device)
        oc_throw(&plan->scope, OC_WRONG_RESULT,
                 "%s (%s) gives different results from one run to the next", plan->device->info.gpu,
                 plan->device->info.driver);
    for (int i = 0; plan->is_serial && i < plan->info.steps; i++) {
        plan->steps[i].retreat = RETREAT_TO_CPU;
        plan->steps[i].fault = "gives different results from one run to the next";
    }
    plan->is_serial = true;
    oc_choose_variants(plan);
}

static void check_in_full(settling *job) {
    oc_plan *plan = job->plan;
    uint64_t fingerprint;
    for (;;) {
        oc_arrange_plan(plan);
        if (!oc_check_programs(plan))
            continue;
        if (oc_check_recording(plan, &fingerprint))
            break;
        retreat_from_recording(plan);
    }
    // The binaries were to blame only if the same programs from source are as they were.
    bool is_as_before =
        fingerprint == job->verdict.fingerprint && hash_retreats(plan) == job->recalled_retreats;
    job->verdict.distrusts_binaries =
        (job->verdict.distrusts_binaries || job->suspect) && is_as_before;
    if (job->verdict.distrusts_binaries && job->suspect && !job->suspect->fault)
        oc_note_fault(plan, job->suspect, OC_WRONG_RESULT,
                      oc_format(&plan->scope,
                                "%s when the driver loads its stored program, and so is built "
                                "from source at each start",
                                job->suspicion));
    job->verdict.fingerprint = fingerprint;
}

static void remember(const settling *job) {
    oc_plan *plan = job->plan;
    oc_save_verdict(plan, job->key, job->verdict);
    for (int i = 0; i < plan->info.steps; i++)
        if (!plan->steps[i].is_on_cpu)
            oc_clear_strikes(plan->device,
                             oc_form_of(plan->steps[i].step->call.kernel, plan->steps[i].variant));
}

static void store_programs(oc_plan *plan) {
    oc_scope *scope = oc_subscope(&plan->scope);
    oc_begin_trial(scope, plan->device, OC_STORED_FORM);
    for (int i = 0; i < plan->info.steps; i++)
        if (!plan->steps[i].is_on_cpu)
            oc_program_store(scope, plan->steps[i].program);
    oc_scope_release(scope);
}

void oc_settle_plan(oc_plan *plan, const oc_graph *graph, bool checks) {
    settling job = {.plan = plan};
    checks &= !oc_is_on_host(plan);
    if (!oc_is_on_host(plan))
        oc_load_strikes(&plan->scope, plan->device);
    oc_choose_variants(plan);
    if (!checks) {
        plan->takes_binaries = !oc_has_crashed_in(plan->device, OC_STORED_FORM);
        oc_arrange_plan(plan);
        return;
    }
    if (plan->advice.forgets) {
        check_in_full(&job);
        return;
    }
    job.key = plan->device->cache.folder[0] ? oc_verdict_key(plan, graph) : 0;
    // Strict mode reports a fault from the driver itself, not from memory.
    if (!recall(&job) || (plan->is_strict && oc_plan_notice(plan))) {
        if (plan->is_recalled)
            start_afresh(plan);
        check_in_full(&job);
        remember(&job);
    }
    if (!job.verdict.distrusts_binaries && !oc_has_crashed_in(plan->device, OC_STORED_FORM))
        store_programs(plan);
    oc_cache_trim(&plan->scope, &plan->device->cache);
}
