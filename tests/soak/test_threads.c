// Threads that keep to the headers' rules get the results of one thread alone.
// `scripts/test --threads` runs this under the thread sanitizer.
#include "soak/workloads.h"
#include "support/test.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 3
};

// The sanitizer does not see inside the system's thread pool. These show it the order that a pool
// gives, and no more: a task comes after the call that hands it out, and before that call returns.
typedef struct handover {
    pthreadpool_task_1d_t task;
    pthreadpool_task_1d_tile_1d_t tiled_task;
    void *context;
} handover;

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_acquire(address) ((void)0) // NOLINT(bugprone-reserved-identifier)
#define __tsan_release(address) ((void)0) // NOLINT(bugprone-reserved-identifier)
#endif

static void run_tile(void *context, size_t first, size_t count) {
    handover *job = context;
    __tsan_acquire(&job->task);
    if (job->task)
        job->task(job->context, first);
    else
        job->tiled_task(job->context, first, count);
    __tsan_release(&job->context);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(pthreadpool_parallelize_1d) __wrap_pthreadpool_parallelize_1d;
__typeof__(pthreadpool_parallelize_1d_tile_1d) __real_pthreadpool_parallelize_1d_tile_1d,
    __wrap_pthreadpool_parallelize_1d_tile_1d;

static void hand_out(pthreadpool_t pool, handover *job, size_t count, size_t tile, uint32_t flags) {
    __tsan_release(&job->task);
    __real_pthreadpool_parallelize_1d_tile_1d(pool, run_tile, job, count, tile, flags);
    __tsan_acquire(&job->context);
}

void __wrap_pthreadpool_parallelize_1d(pthreadpool_t pool, pthreadpool_task_1d_t task,
                                       void *context, size_t count, uint32_t flags) {
    hand_out(pool, &(handover){.task = task, .context = context}, count, 1, flags);
}

void __wrap_pthreadpool_parallelize_1d_tile_1d(pthreadpool_t pool,
                                               pthreadpool_task_1d_tile_1d_t task, void *context,
                                               size_t count, size_t tile, uint32_t flags) {
    hand_out(pool, &(handover){.tiled_task = task, .context = context}, count, tile, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct caller {
    session work;
    workload *run;
    oc_device *device; // with `graph`, where they are shared
    const oc_graph *graph;
} caller;

static void *call(void *context) {
    caller *self = context;
    for (int round = 0; round < (is_thorough() ? 3 : 1); round++) {
        if (self->run) {
            self->run(&self->work);
        } else {
            use_network(&self->work, self->device, self->graph);
            use_single_calls(&self->work, self->device);
        }
    }
    return NULL;
}

// The threads go first, so that they meet whatever the library sets up only once.
static void call_at_once(caller model) {
    caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = model;
        assert_int_equal(pthread_create(&threads[i], NULL, call, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    call(&model);
    for (int i = 0; i < THREADS; i++) {
        assert_ok(callers[i].work.first_failure.status, callers[i].work.first_failure);
        assert_true(callers[i].work.has_result[0]);
        assert_int_equal(wrong_part(&callers[i].work, &model.work), -1);
    }
}

static const oc_device_params cpu = {.name = "cpu", .threads = 2, .cache_folder = ""};

static void threads_have_their_own_devices(void **state) {
    (void)state;
    call_at_once((caller){.work.device = cpu, .run = network});
    call_at_once((caller){.work.device = cpu, .run = detector});
    call_at_once((caller){.work.device = cpu, .run = features});
}

static void threads_share_a_device_and_a_graph(void **state) {
    (void)state;
    session work = {0};
    oc_graph *graph = build_network(&work);
    oc_device *device = oc_device_open(&cpu, NULL);
    assert_true(graph && device);
    call_at_once((caller){.device = device, .graph = graph});
    oc_device_close(device);
    oc_graph_destroy(graph);
}

// These are large enough for a device's own threads to share the steps.
static void threads_run_published_models(void **state) {
    (void)state;
    static const char *const names[] = {"mnist_8.onnx", "mobilenet_v1_0.25_128_uint8.tflite"};
    const char *data = getenv("OCELLUS_TEST_DATA");
    if (!data)
        skip();
    static char path[4096];
    model_path = path;
    for (int i = 0; i < 2; i++) {
        snprintf(path, sizeof path, "%s/models/%s", data, names[i]);
        call_at_once((caller){.work.device = cpu, .run = published_model});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_have_their_own_devices),
        cmocka_unit_test(threads_share_a_device_and_a_graph),
        cmocka_unit_test(threads_run_published_models),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
