#include "device/openacc/module/queue.h"

#include <pthread.h>

// Devices that were opened apart share these, and the queue.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const openacc_job *current_job;
#pragma acc declare create(current_job)

// A region that named the variable would take it as an argument.
const openacc_job *oc_current_job(void) {
    return current_job;
}

#pragma acc routine seq
static void go_to(const openacc_job *job) {
    current_job = job;
}

void oc_queue_jobs(const openacc_job *jobs, const openacc_start *starts, int count) {
    pthread_mutex_lock(&lock);
#pragma acc parallel num_gangs(1) deviceptr(jobs) async(OPENACC_QUEUE)
    go_to(jobs);
    for (int i = 0; i < count; i++) {
        starts[i].kernel(starts[i].block_count);
#pragma acc parallel num_gangs(1) async(OPENACC_QUEUE)
        go_to((const openacc_job *)((const char *)oc_current_job() + oc_current_job()->bytes));
    }
    pthread_mutex_unlock(&lock);
}
