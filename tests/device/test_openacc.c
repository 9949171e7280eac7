// What is particular to the openacc device: its runtime must never end the process.
#include "device/openacc/openacc.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

static void the_runtime_is_loaded_only_once_it_has_passed_its_trial(void **state) {
    (void)state;
    oc_device *best = open_test_device("auto");
    assert_ptr_not_equal(best->backend, &oc_openacc_backend);
    oc_device_close(best);

    oc_error error;
    setenv("ACC_DEVICE_TYPE", "abacus", 1);
    assert_null(oc_device_open(&(oc_device_params){.name = "openacc"}, &error));
    unsetenv("ACC_DEVICE_TYPE");
    assert_int_equal(error.status, OC_NO_DEVICE);
    assert_mentions(error.message, "failed in a trial process: libgomp: device type abacus");
    assert_null(dlopen("libocellus-openacc.so", RTLD_LAZY | RTLD_NOLOAD));

    oc_device_close(open_test_device("openacc"));
    assert_non_null(dlopen("libocellus-openacc.so", RTLD_LAZY | RTLD_NOLOAD));
}

static void it_opens_in_a_process_that_ignores_its_children(void **state) {
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    oc_device_close(open_test_device("openacc"));
    signal(SIGCHLD, SIG_DFL);
}

DEVICE_TEST(it_says_where_it_runs) {
    assert_mentions(f->device->info.api, "OpenACC");
    assert_mentions(f->device->info.gpu, f->device->info.is_gpu ? "NVIDIA" : "the host");
}

static void allocate_too_much(void *context) {
    fixture *f = context;
    oc_memory_create(&f->scope, f->device, (oc_memory_shape){.bytes = SIZE_MAX / 4 * 2 + 2},
                     OC_MEMORY_WORKING);
}

DEVICE_TEST(memory_that_does_not_fit_is_an_error) {
    assert_int_equal(oc_try(&f->scope, allocate_too_much, f, &f->error), OC_OUT_OF_MEMORY);
    assert_mentions(f->error.message, "has no room for");
    oc_memory *grid = create_grid(f, OC_MEMORY_WORKING);
    write_seeded_grid(f, grid, 2);
    assert_true(grid_is_stepped(f, grid, 2, 0));
}

DEVICE_TEST(a_kernel_from_outside_the_module_is_refused) {
    oc_kernel namesake = {.name = "conv", .path = "mine.kernel.c", .text = "// another conv"};
    oc_kernel_call call = {.kernel = &namesake,
                           .launch.variant = oc_openacc_variant((tensor_layout){1, 1, 1}),
                           .params = f};
    oc_program *program = oc_program_create(&f->scope, f->device, &call);
    oc_programs_build(&f->scope, f->device, &program, 1);
    assert_int_equal(program->status, OC_UNSUPPORTED);
    assert_mentions(program->log, "built into its module");
}

// Returns the device if a case was wrong.
static void *check_cases(void *device) {
    for (int i = 0; i < 40; i++)
        if (oc_case_check(oc_case_at(i % 4), device, NULL, NULL) != OC_OK)
            return device;
    return NULL;
}

static void two_devices_work_at_once_on_threads_that_did_not_open_them(void **state) {
    (void)state;
    oc_device *devices[2] = {open_test_device("openacc"), open_test_device("openacc")};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, check_cases, devices[i]), 0);
    for (int i = 0; i < 2; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
        oc_device_close(devices[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_runtime_is_loaded_only_once_it_has_passed_its_trial),
        cmocka_unit_test(it_opens_in_a_process_that_ignores_its_children),
        ON_DEVICE(it_says_where_it_runs, "openacc"),
        ON_DEVICE(memory_that_does_not_fit_is_an_error, "openacc"),
        ON_DEVICE(a_kernel_from_outside_the_module_is_refused, "openacc"),
        cmocka_unit_test(two_devices_work_at_once_on_threads_that_did_not_open_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
