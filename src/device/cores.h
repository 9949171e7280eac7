// Which of the processor's cores a device's threads run on.
#pragma once

#include <pthreadpool.h>
#include <sched.h>
#include <stdbool.h>

typedef struct oc_cores {
    int threads;
    bool shuns_little; // the threads keep to `big`
    cpu_set_t big;
} oc_cores;

// `sys` is where sysfs is mounted. With `threads` 0 there is one for each big core that is
// `allowed`, but no more than the container's quota keeps running.
oc_cores oc_choose_cores(const char *sys, const cpu_set_t *allowed, int threads);
oc_cores oc_own_cores(int threads); // for the calling thread

// Null if out of memory.
pthreadpool_t oc_start_threads(const oc_cores *cores);
// Moves the calling thread, which takes a share of the work, off a little core. Its affinity stays.
void oc_leave_little_core(const oc_cores *cores);
