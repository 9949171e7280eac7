// A driver with only OpenGL ES 3.0. Mesa reads its setting once, so this is a program of its own.
#include "support/driver_fixture.h"

#include <stdlib.h>
#include <string.h>

static void fragment_shaders_run_and_compute_says_why_not(void **state) {
    (void)state;
    setenv("MESA_GLES_VERSION_OVERRIDE", "3.0", 1);
    oc_device *device = open_test_device("gles-fragment");
    bool lowered = !strcmp(oc_device_describe(device)->api, "OpenGL ES 3.0");
    run_fixture(device, check_short_chain);
    oc_device_close(device);
    if (!lowered)
        skip();
    oc_error error;
    assert_null(oc_device_open(&(oc_device_params){.name = "gles"}, &error));
    assert_int_equal(error.status, OC_NO_DEVICE);
    assert_mentions(error.message, "compute shaders need 3.1; gles-fragment runs on 3.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragment_shaders_run_and_compute_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
