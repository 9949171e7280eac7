// Runs, plans and devices, many times over, leave the library holding what it held before.
#include "soak/ledger.h"
#include "soak/workloads.h"
#include "support/test.h"

#include <malloc.h>
#include <string.h>

typedef struct long_run {
    session work;
    session right;
    oc_graph *graph;
    oc_device *device;
    oc_plan *plan;
} long_run;

// Of the whole process, and so with the driver's own.
static double heap_kib(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / 1024;
}

static void repeat(long_run *job, void (*once)(long_run *job, int number), int times,
                   const char *what) {
    // Drivers fill their caches at first.
    for (int i = 0; i <= times / 20; i++)
        once(job, i);
    holdings before = count_holdings();
    double heap_before = heap_kib();
    for (int i = 0; i < times; i++) {
        once(job, i);
        assert_ok(job->work.first_failure.status, job->work.first_failure);
        assert_int_equal(wrong_part(&job->work, &job->right), -1);
    }
    const char *changed = changed_since(&before);
    if (changed)
        fail_msg("%d %s changed the count of %s", times, what, changed);
    print_message("%d %s: the process's heap grew by %.0f KiB\n", times, what,
                  heap_kib() - heap_before);
}

static void open_plan_and_close(long_run *job, int number) {
    (void)number;
    network(&job->work);
}

static void plan_again(long_run *job, int number) {
    (void)number;
    use_network(&job->work, job->device, job->graph);
}

static void run_again(long_run *job, int number) {
    watch_requests(ALLOCATIONS, 0);
    run_frame(&job->work, job->plan, number % 2);
    assert_int_equal(stop_watching(), 0);
}

static void stays_flat(void **state) {
    long_run job = {.work.device = {.name = *state, .threads = 1, .cache_folder = ""},
                    .right.device = {.name = "reference", .threads = 1}};
    // Its module opens in a process of its own first, which takes long.
    if (!is_thorough() && !strcmp(*state, "openacc"))
        skip();
    int cycles = is_thorough() ? 1000 : 2;
    network(&job.right);
    repeat(&job, open_plan_and_close, cycles, "cycles");

    job.graph = build_network(&job.work);
    job.device = oc_device_open(&job.work.device, NULL);
    assert_non_null(job.device);
    repeat(&job, plan_again, 1 + cycles / 10, "plans");

    job.plan = oc_plan_create(job.device, job.graph, NULL, NULL);
    assert_non_null(job.plan);
    repeat(&job, run_again, 100 * cycles, "runs");
    oc_plan_destroy(job.plan);
    oc_device_close(job.device);
    oc_graph_destroy(job.graph);
}

#define ON(device)                                                                                 \
    { device, stays_flat, NULL, NULL, device }

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        ON("reference"), ON("cpu"),           ON("openacc"), ON("gles"),
        ON("vulkan"),    ON("gles-fragment"), ON("opencl"),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
