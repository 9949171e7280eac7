// Plans with no device. Mesa passes for a GPU, and the library's clock is the test's: it moves
// only at a submission, by what the device that was last planned on is set to take.
#include "io/folder.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(dlopen) __real_dlopen, __wrap_dlopen;
__typeof__(glob) __wrap_glob;
__typeof__(oc_commands_submit) __real_oc_commands_submit, __wrap_oc_commands_submit;

static struct {
    int cpu_ms;
    int gles_ms;
    int fragment_ms;
    int tick;
    int64_t now;
    int libraries_opened;
    char planned_on[256];
} world;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){world.now / 1000, world.now % 1000 * 1000000};
    return 0;
}

oc_status __wrap_oc_commands_submit(oc_commands *commands, oc_error *error) {
    world.now += world.tick;
    return __real_oc_commands_submit(commands, error);
}

void *__wrap_dlopen(const char *path, int flags) {
    world.libraries_opened++;
    return __real_dlopen(path, flags);
}

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
    (void)pattern, (void)flags, (void)on_error, (void)found;
    return GLOB_NOMATCH;
}
// NOLINTEND(bugprone-reserved-identifier)

static void watch(void *context, oc_device *device) {
    (void)context;
    if (!device)
        return;
    const char *name = device->info.name;
    world.tick = !strcmp(name, "cpu")    ? world.cpu_ms
                 : !strcmp(name, "gles") ? world.gles_ms
                                         : world.fragment_ms;
    size_t length = strlen(world.planned_on);
    snprintf(world.planned_on + length, sizeof world.planned_on - length, "%s ", name);
}

static int set_up(void **state) {
    memset(&world, 0, sizeof world);
    world.cpu_ms = 40, world.gles_ms = 30, world.fragment_ms = 35;
    setenv("OCELLUS_EGL_LIBRARY", FAULTY_GPU, true);
    setenv("OCELLUS_OPENCL_LIBRARY", "/no/such/file", true);
    setenv("OCELLUS_VULKAN_LIBRARY", "/no/such/file", true);
    setenv("FAULTY_GPU_NAME", "Impostor", true);
    unsetenv("FAULTY_GPU_FAULT");
    return enter_folder(state);
}

static void compose_convolution(oc_graph *graph, void *side) {
    oc_compose_output(graph, OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 1, 8, *(int *)side, 9),
                                     RANDOM_CONSTANT(graph, 8, 8, 3, 3)));
}

typedef struct request {
    int side;
    int threads;
    oc_precision precision;
    bool strict;
} request;

static void check_race(request asked, const char *winner, const char *reason) {
    oc_error error = {0};
    oc_graph *graph = compose_graph(compose_convolution, &(int){asked.side ? asked.side : 9});
    oc_device_params devices = {.threads = asked.threads ? asked.threads : 1, .cache_folder = "."};
    world.planned_on[0] = '\0';
    world.libraries_opened = 0;
    oc_plan_params params = {
        .precision = asked.precision, .strict = asked.strict, .devices = &devices, .watch = watch};
    oc_plan *plan = oc_plan_create(NULL, graph, &params, &error);
    assert_ok(plan ? OC_OK : error.status, error);
    assert_mentions(oc_plan_describe(plan)->choice, reason);
    assert_string_equal(oc_plan_describe(plan)->device->name, winner);
    assert_null(oc_plan_output(plan, 0)->data);

    oc_device *reference = open_test_device("reference");
    oc_plan *expected = plan_graph(reference, graph, (plan_advice){0});
    assert_null(oc_plan_describe(expected)->choice);
    run_poisoned(plan);
    run_poisoned(expected);
    assert_true(oc_tensor_error(oc_plan_output(plan, 0), oc_plan_output(expected, 0)) <
                oc_plan_describe(plan)->tolerance);
    oc_plan_destroy(expected);
    oc_plan_destroy(plan);
    oc_device_close(reference);
    oc_graph_destroy(graph);
}

static const request usual;

static void the_fastest_wins_and_alone_is_opened_next_time(void **state) {
    (void)state;
    check_race(usual, "gles", "measured: cpu 40 ms; gles 30 ms; gles-fragment 35 ms");
    check_race(usual, "gles", "remembered: cpu 40 ms; gles 30 ms");
    assert_string_equal(world.planned_on, "gles ");
    world.fragment_ms = 20;
    check_race((request){.side = 10}, "gles-fragment", "measured");
    world.cpu_ms = 10;
    check_race((request){.threads = 2}, "cpu", "measured: cpu 10 ms");
    check_race((request){.threads = 2}, "cpu", "remembered");
    assert_int_equal(world.libraries_opened, 0);
    check_race((request){.precision = OC_PRECISION_FP16}, "cpu", "measured");
    check_race(usual, "gles", "remembered");
}

static void another_driver_is_measured_again(void **state) {
    (void)state;
    check_race(usual, "gles", "measured");
    setenv("FAULTY_GPU_NAME", "Impostor II", true);
    world.cpu_ms = 10;
    check_race(usual, "cpu", "measured");
    check_race(usual, "cpu", "remembered");

    // The drivers that lost are not opened, so only their files can tell.
    assert_int_equal(system("cp " FAULTY_GPU " driver.so"), 0); // NOLINT(cert-env33-c)
    char path[PATH_MAX];
    setenv("OCELLUS_EGL_LIBRARY", realpath("driver.so", path), true);
    check_race(usual, "cpu", "measured");
    check_race(usual, "cpu", "remembered");
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    check_race(usual, "cpu", "measured");
}

// With no device, the tuner takes the GPU and the cache that the race would.
static void a_new_tuning_is_measured_again(void **state) {
    (void)state;
    world.cpu_ms = 10;
    check_race(usual, "cpu", "measured");
    oc_plan_params params = {.devices = &(oc_device_params){.name = "cpu", .cache_folder = "."}};
    oc_graph *graph = compose_graph(compose_convolution, &(int){9});
    oc_tuning tuning;
    oc_error error;
    assert_ok(oc_tune(NULL, graph, &params, &(oc_tune_params){.seconds = 0.01}, &tuning, &error),
              error);
    oc_tuning_release(&tuning);
    oc_graph_destroy(graph);
    check_race(usual, "cpu", "measured");
}

static void a_gpu_that_fails_its_check_loses(void **state) {
    (void)state;
    check_race(usual, "gles", "measured");
    setenv("FAULTY_GPU_FAULT", "drop", true);
    check_race(usual, "cpu", "measured: cpu 40 ms; gles failed (");
    check_race((request){.strict = true}, "cpu", "gles-fragment failed (");
    setenv("FAULTY_GPU_FAULT", "lost", true);
    check_race((request){.side = 10}, "cpu", "gles failed (");
}

static void a_lack_of_memory_is_not_remembered(void **state) {
    (void)state;
    setenv("FAULTY_GPU_FAULT", "allocation", true);
    check_race(usual, "cpu", "gles failed (");
    unsetenv("FAULTY_GPU_FAULT");
    check_race(usual, "gles", "measured");
}

static void a_slow_gpu_never_sees_the_model(void **state) {
    (void)state;
    world.cpu_ms = 1, world.gles_ms = world.fragment_ms = 5000;
    check_race(usual, "cpu", "by one matrix product");
    assert_string_equal(world.planned_on, "cpu gles gles-fragment ");
}

static void a_long_race_ends_with_the_first_gpu(void **state) {
    (void)state;
    world.cpu_ms = 4000, world.gles_ms = 3000;
    check_race(usual, "gles", "no time for others");
    assert_string_equal(world.planned_on, "cpu gles gles ");
}

static void a_software_renderer_is_not_tried(void **state) {
    (void)state;
    setenv("FAULTY_GPU_NAME", "llvmpipe (LLVM)", true);
    check_race(usual, "cpu", "no real GPU was found");
    assert_string_equal(world.planned_on, "cpu ");
    check_race(usual, "cpu", "remembered");
    assert_int_equal(world.libraries_opened, 0);
}

static void with_no_gpu_no_driver_is_loaded(void **state) {
    (void)state;
    unsetenv("OCELLUS_EGL_LIBRARY");
    unsetenv("OCELLUS_OPENCL_LIBRARY");
    unsetenv("OCELLUS_VULKAN_LIBRARY");
    check_race(usual, "cpu", "this machine has no GPU");
    oc_device_close(open_test_device("auto"));
    assert_int_equal(world.libraries_opened, 0);
}

#define RACE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, leave_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        RACE_TEST(the_fastest_wins_and_alone_is_opened_next_time),
        RACE_TEST(another_driver_is_measured_again),
        RACE_TEST(a_new_tuning_is_measured_again),
        RACE_TEST(a_gpu_that_fails_its_check_loses),
        RACE_TEST(a_lack_of_memory_is_not_remembered),
        RACE_TEST(a_slow_gpu_never_sees_the_model),
        RACE_TEST(a_long_race_ends_with_the_first_gpu),
        RACE_TEST(a_software_renderer_is_not_tried),
        RACE_TEST(with_no_gpu_no_driver_is_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
