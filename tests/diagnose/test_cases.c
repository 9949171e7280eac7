// The library's operator cases.
#include "diagnose/cases.h"
#include "kernel/sources.h"
#include "plan/plan.h"
#include "support/driver_fixture.h"

#include <stdlib.h>
#include <string.h>

static void every_case_agrees_with_the_reference_test(void **state) {
    oc_device *device = open_test_device(*state);
    int failures = 0;
    for (int i = 0; oc_case_at(i); i++) {
        oc_error error;
        if (oc_case_check(oc_case_at(i), device, NULL, &error) != OC_OK) {
            print_error("%s\n", error.message);
            failures++;
        }
    }
    oc_device_close(device);
    assert_int_equal(failures, 0);
}

static oc_plan *run_on_reference(const oc_case *chosen) {
    oc_error error = {0};
    oc_device *device = open_test_device("reference");
    oc_plan *plan = oc_case_run(chosen, device, NULL, &error);
    assert_ok(error.status, error);
    oc_device_close(device);
    return plan;
}

// A device that wrote only zeros, or nothing, would otherwise pass.
static void every_output_has_a_number_other_than_zero(void **state) {
    (void)state;
    for (int i = 0; oc_case_at(i); i++) {
        oc_plan *plan = run_on_reference(oc_case_at(i));
        assert_true(plan->output_count > 0);
        for (int index = 0; index < plan->output_count; index++) {
            const oc_tensor *output = oc_plan_output(plan, index);
            bool has_number = false;
            for (int64_t k = 0; k < oc_tensor_count(output); k++)
                has_number |= oc_tensor_element(output, k) > 0 || oc_tensor_element(output, k) < 0;
            if (!has_number)
                fail_msg("%s of case %s is blank", output->name, oc_case_at(i)->name);
        }
        oc_plan_destroy(plan);
    }
}

static void every_kernel_of_the_library_is_used_by_some_case(void **state) {
    (void)state;
    char used[1 << 16] = "";
    // Some steps are only in the plans of a GPU.
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = "gles", .limits = "mali-g610"}, NULL);
    assert_non_null(device);
    for (int i = 0; oc_case_at(i); i++) {
        oc_error error = {0};
        oc_plan *plan =
            oc_case_run(oc_case_at(i), device, &(oc_plan_params){.unchecked = true}, &error);
        assert_ok(error.status, error);
        for (int step = 0; step < plan->info.steps; step++) {
            const char *path = plan->steps[step].step->call.kernel->path;
            if (path && !strstr(used, path))
                strncat(used, path, sizeof used - strlen(used) - 1);
        }
        oc_plan_destroy(plan);
    }
    oc_device_close(device);
    int unused = 0;
    for (const oc_embedded_file *source = oc_kernel_sources.files; source->path; source++) {
        bool is_operators = !strncmp(source->path, "ops/", strlen("ops/"));
        if (is_operators && strstr(source->path, ".kernel.c") && !strstr(used, source->path)) {
            print_error("no case uses %s; add one as src/diagnose/cases.h says\n", source->path);
            unused++;
        }
    }
    assert_int_equal(unused, 0);
}

static oc_status submit_nothing(oc_commands *commands, oc_error *error) {
    (void)commands;
    (void)error;
    return OC_OK;
}

static void a_device_that_does_nothing_fails_every_case(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_backend idle = *device->backend;
    idle.submit = submit_nothing;
    device->backend = &idle;
    for (int i = 0; oc_case_at(i); i++) {
        oc_error error;
        assert_int_equal(oc_case_check(oc_case_at(i), device, NULL, &error), OC_WRONG_RESULT);
        assert_mentions(error.message, oc_case_at(i)->name);
    }
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_ALL_DEVICES(every_case_agrees_with_the_reference),
        cmocka_unit_test(every_output_has_a_number_other_than_zero),
        cmocka_unit_test(every_kernel_of_the_library_is_used_by_some_case),
        cmocka_unit_test(a_device_that_does_nothing_fails_every_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
