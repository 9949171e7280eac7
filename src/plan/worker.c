#include "plan/frames.h"

#include <string.h>

typedef struct plan_worker {
    const oc_plan *plan;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    plan_frame *queue[OC_FRAMES_IN_FLIGHT];
    uint64_t given;
    uint64_t done;
    bool stops;
} plan_worker;

static oc_status run_frame(const oc_plan *plan, const plan_frame *frame, oc_error *error) {
    oc_status status = oc_device_enter(plan->device, error);
    for (int i = 0; i < frame->arriving.count && status == OC_OK; i++) {
        const frame_parcel *parcel = frame->arriving.items[i];
        status = oc_write_placed(plan, parcel->storage, parcel->copy, parcel->bytes, error);
    }
    if (status == OC_OK)
        status = oc_run_callers_steps(plan, error);
    if (status == OC_OK)
        status = oc_fill_parcels(plan, frame, error);
    oc_device_leave(plan->device);
    return status;
}

static void *work(void *context) {
    plan_worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    while (worker->done < worker->given || !worker->stops) {
        if (worker->done == worker->given) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        plan_frame *frame = worker->queue[worker->done % OC_FRAMES_IN_FLIGHT];
        pthread_mutex_unlock(&worker->lock);
        frame->outcome.status = run_frame(worker->plan, frame, &frame->outcome);
        pthread_mutex_lock(&worker->lock);
        frame->is_done = true;
        worker->done++;
        pthread_cond_broadcast(&worker->changed);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

plan_worker *oc_start_worker(oc_scope *scope, const oc_plan *plan) {
    plan_worker *worker = OC_NEW(scope, plan_worker, 1);
    *worker = (plan_worker){
        .plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    int code = pthread_create(&worker->thread, NULL, work, worker);
    if (code != 0)
        oc_throw(scope, OC_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(code));
    return worker;
}

void oc_stop_worker(plan_worker *worker) {
    pthread_mutex_lock(&worker->lock);
    worker->stops = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);
}

void oc_give_to_worker(plan_worker *worker, plan_frame *frame) {
    pthread_mutex_lock(&worker->lock);
    frame->is_done = false;
    worker->queue[worker->given++ % OC_FRAMES_IN_FLIGHT] = frame;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

bool oc_worker_has_done(plan_worker *worker, const plan_frame *frame, bool waits) {
    pthread_mutex_lock(&worker->lock);
    while (waits && !frame->is_done)
        pthread_cond_wait(&worker->changed, &worker->lock);
    bool is_done = frame->is_done;
    pthread_mutex_unlock(&worker->lock);
    return is_done;
}
