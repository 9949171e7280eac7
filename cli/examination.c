#include "examination.h"

#include "child.h"

enum {
    MOST_HANGS = 2
}; // after that the rest would only take as long again

// The child sends one for opening the device, and one for each probe.
typedef struct message {
    oc_device_info info;
    oc_error outcome;
} message;

typedef struct probing {
    const oc_device_params *params;
    const agenda *planned;
    examination found;
} probing;

static void serve(void *context, FILE *parent) {
    const probing *job = context;
    message next = {0};
    oc_device *device = oc_device_open(job->params, &next.outcome);
    if (device)
        next = (message){.info = *oc_device_describe(device)};
    watch_interrupts(device);
    for (int i = job->found.result_count;
         fwrite(&next, sizeof next, 1, parent) == 1 && device && i < job->planned->count; i++)
        next.outcome.status = oc_probe_run(device, job->planned->probes[i], &next.outcome);
}

static void add_result(probing *job, const char *failure) {
    probe_result *result = &job->found.results[job->found.result_count];
    oc_probe_at(job->planned->probes[job->found.result_count++], &result->probe);
    result->failure = failure;
}

// Returns whether the child hung.
static bool follow_child(probing *job) {
    examination *found = &job->found;
    child examiner = start_child(serve, job, job->planned->seconds);
    message next;
    bool is_alive = receive(&examiner, &next, sizeof next);
    bool is_open = is_alive && next.outcome.status == OC_OK;
    if (is_alive && next.outcome.status == OC_INVALID) {
        end_child(&examiner);
        fail_with(&next.outcome);
    }
    found->info = is_open ? next.info : found->info;
    while (is_open && found->result_count < job->planned->count &&
           (is_alive = receive(&examiner, &next, sizeof next)))
        add_result(job,
                   next.outcome.status == OC_OK ? NULL : formatted("%s", next.outcome.message));
    const char *ending = end_child(&examiner);
    const char *cause = is_alive ? formatted("%s", next.outcome.message) : ending;
    if (!is_open && found->result_count == 0) {
        found->missing = cause;
        found->died_on_opening = !is_alive;
    } else if (!is_open || !is_alive) {
        add_result(job, cause);
    }
    return examiner.has_hung;
}

examination examine_device(const oc_device_params *params, const agenda *planned) {
    probing job = {params, planned, {.results = NEW(probe_result, planned->count)}};
    snprintf(job.found.info.name, sizeof job.found.info.name, "%s", params->name);
    for (int hangs = 0;
         !job.found.missing && job.found.result_count < planned->count && hangs < MOST_HANGS;)
        hangs += follow_child(&job);
    return job.found;
}
