// Timing is done on the host, since profiling queues hang some drivers.
#include "base/clock.h"
#include "plan/check.h"

#include <math.h>

enum {
    MOST_REPEATS = 100,
    ROUNDS = 3,
    MOST_QUEUED_CALLS = 1000,
    QUEUEING_MILLISECONDS = 500, // enough for a GPU's clocks to rise
    ROUND_TRIP_MILLISECONDS = 100,
    MOST_ROUND_TRIPS = 200,
};

typedef struct timing {
    oc_scope scope;
    const oc_plan *plan;
    const planned_step *planned;
    int calls;
    double limit;
    double milliseconds;
} timing;

static double best_time(timing *job, int repeats, int rounds) {
    oc_scope *scope = &job->scope;
    bool is_on_cpu = job->planned->is_on_cpu;
    oc_commands *commands =
        is_on_cpu ? NULL : oc_record_steps(scope, job->plan, job->planned, 1, repeats);
    double best = INFINITY;
    for (int round = 0; round < rounds; round++) {
        double start = oc_now_in_milliseconds();
        for (int i = 0; is_on_cpu && i < repeats; i++)
            oc_check(scope, oc_run_cpu_step(job->plan, job->planned, scope->error));
        if (!is_on_cpu)
            oc_check(scope, oc_commands_submit(commands, scope->error));
        oc_check(scope, oc_device_wait(job->plan->device, scope->error));
        best = fmin(best, oc_now_in_milliseconds() - start);
    }
    return best / repeats;
}

// Enough launches in a row to fill a few milliseconds, which hides the cost of waiting.
static void time_step(void *context) {
    timing *job = context;
    double once = best_time(job, 1, 2);
    job->milliseconds = best_time(job, (int)fmin(ceil(5 / once), MOST_REPEATS), ROUNDS);
}

static void time_queue(void *context) {
    timing *job = context;
    oc_scope *scope = &job->scope;
    const oc_plan *plan = job->plan;
    oc_commands *commands =
        plan->info.cpu_steps || plan->is_serial || !plan->info.steps
            ? NULL
            : oc_record_steps(scope, plan, plan->steps, plan->info.steps, job->calls);
    job->milliseconds = INFINITY;
    double end = oc_now_in_milliseconds() + QUEUEING_MILLISECONDS;
    for (int round = 0; round < ROUNDS || oc_now_in_milliseconds() < end; round++) {
        double start = oc_now_in_milliseconds();
        for (int i = 0; !commands && i < job->calls; i++)
            oc_check(scope, oc_run_steps(plan, scope->error));
        if (commands)
            oc_check(scope, oc_commands_submit(commands, scope->error));
        oc_check(scope, oc_device_wait(plan->device, scope->error));
        job->milliseconds =
            fmin(job->milliseconds, (oc_now_in_milliseconds() - start) / job->calls);
    }
}

static void make_round_trip(oc_scope *scope, const oc_plan *plan, void *const *inputs) {
    for (int i = 0; i < plan->input_count; i++) {
        const oc_storage *input = plan->inputs[i].storage;
        if (inputs[i])
            oc_check(scope, oc_write_placed(plan, input, inputs[i], oc_storage_bytes(input),
                                            scope->error));
    }
    oc_check(scope, oc_run_steps(plan, scope->error));
    // A host device's outputs are read where they lie.
    for (int i = 0; i < plan->output_count && plan->device->info.is_gpu; i++) {
        const plan_output *output = &plan->outputs[i];
        oc_check(scope, oc_read_placed(plan, output->storage, output->values,
                                       oc_storage_bytes(output->storage), scope->error));
    }
}

// The first run meets cold memory, so it is the only one only if it takes seconds.
static void time_round_trips(void *context) {
    timing *job = context;
    const oc_plan *plan = job->plan;
    void **inputs = OC_NEW(&job->scope, void *, plan->input_count);
    for (int i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].storage->readers > 0)
            inputs[i] =
                oc_seeded_contents(&job->scope, plan->inputs[i].storage, i, SIGNS_OF_FLOATS);
    job->milliseconds = INFINITY;
    double spent = 0;
    for (int round = 0; round < MOST_ROUND_TRIPS; round++) {
        double start = oc_now_in_milliseconds();
        make_round_trip(&job->scope, plan, inputs);
        double taken = oc_now_in_milliseconds() - start;
        job->milliseconds = fmin(job->milliseconds, taken);
        spent += taken;
        if (spent > ROUND_TRIP_MILLISECONDS * (round + 1 < ROUNDS ? 10 : 1) ||
            (round > 0 && job->milliseconds > job->limit))
            break;
    }
}

static oc_status run_timing(timing job, void (*body)(void *context), double *milliseconds,
                            oc_error *error) {
    oc_status status = oc_device_enter(job.plan->device, error);
    if (status == OC_OK)
        status = oc_try(&job.scope, body, &job, error);
    oc_scope_release(&job.scope);
    oc_device_leave(job.plan->device);
    *milliseconds = job.milliseconds;
    return status;
}

oc_status oc_time_planned_step(const oc_plan *plan, const planned_step *planned,
                               double *milliseconds, oc_error *error) {
    return run_timing((timing){.plan = plan, .planned = planned}, time_step, milliseconds, error);
}

oc_status oc_time_round_trip(oc_plan *plan, double limit, double *milliseconds, oc_error *error) {
    return run_timing((timing){.plan = plan, .limit = limit}, time_round_trips, milliseconds,
                      error);
}

oc_status oc_plan_time_queued(oc_plan *plan, int calls, double *milliseconds, oc_error *error) {
    if (calls < 1 || calls > MOST_QUEUED_CALLS)
        return oc_fail(error, OC_INVALID, "%d calls were asked for; the range is 1 to %d", calls,
                       MOST_QUEUED_CALLS);
    return run_timing((timing){.plan = plan, .calls = calls}, time_queue, milliseconds, error);
}

oc_status oc_plan_time_step(oc_plan *plan, int index, double *milliseconds, oc_error *error) {
    if (index < 0 || index >= plan->info.steps)
        return oc_fail(error, OC_INVALID, "there is no step %d; the plan has %d", index,
                       plan->info.steps);
    return oc_time_planned_step(plan, &plan->steps[index], milliseconds, error);
}

double oc_time_plan(oc_plan *plan, double milliseconds) {
    oc_scope *scope = &plan->scope;
    oc_fingerprint(plan);
    double best = INFINITY;
    double end = oc_now_in_milliseconds() + milliseconds;
    for (int round = 0; round < ROUNDS || oc_now_in_milliseconds() < end; round++) {
        double start = oc_now_in_milliseconds();
        oc_check(scope, oc_run_steps(plan, scope->error));
        oc_check(scope, oc_device_wait(plan->device, scope->error));
        best = fmin(best, oc_now_in_milliseconds() - start);
    }
    return best;
}
