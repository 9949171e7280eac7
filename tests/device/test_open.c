// Finding devices, saying why one is missing, and sharing a process with other users of a driver.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/gles/gles.h"
#include "support/driver_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_refused(const char *name, oc_status status, const char *reason) {
    oc_error error = {0};
    assert_null(oc_device_open(&(oc_device_params){.name = name}, &error));
    assert_int_equal(error.status, status);
    assert_mentions(error.message, reason);
    assert_null(oc_device_open(&(oc_device_params){.name = name}, NULL));
}

static void unknown_names_and_numbers_are_refused(void **state) {
    (void)state;
    static const char *const unknown[] = {"",        "metal", "gles:",       "gles:x",
                                          "gles:-1", "gle",   "opencl:99999"};
    for (int i = 0; i < OC_COUNT(unknown); i++)
        check_refused(unknown[i], OC_INVALID, "vulkan, opencl, gles, gles-fragment");
    static const char *const absent[] = {"vulkan:99", "opencl:99", "gles:99", "gles-fragment:99",
                                         "reference:1"};
    for (int i = 0; i < OC_COUNT(absent); i++)
        check_refused(absent[i], OC_NO_DEVICE, "only");
}

static int clear_settings(void **state) {
    (void)state;
    return unsetenv("OCELLUS_VULKAN_LIBRARY") | unsetenv("OCELLUS_OPENCL_LIBRARY") |
           unsetenv("OCELLUS_EGL_LIBRARY") | unsetenv("OCELLUS_GLES_LIBRARY");
}

static void a_missing_driver_is_explained(void **state) {
    (void)state;
    setenv("OCELLUS_GLES_LIBRARY", "/no/such/gles.so", 1);
    check_refused("gles", OC_NO_DEVICE,
                  "OCELLUS_GLES_LIBRARY does not name a usable OpenGL ES library");
    setenv("OCELLUS_EGL_LIBRARY", "/no/such/egl.so", 1);
    check_refused("gles-fragment", OC_NO_DEVICE, "/no/such/egl.so");
    setenv("OCELLUS_OPENCL_LIBRARY", "libm.so.6", 1);
    check_refused("opencl", OC_NO_DEVICE, "libm.so.6 has no clGetPlatformIDs");
    setenv("OCELLUS_VULKAN_LIBRARY", "libm.so.6", 1);
    check_refused("vulkan", OC_NO_DEVICE, "libm.so.6 has no vkGetInstanceProcAddr");
    check_refused("gpu", OC_NO_DEVICE, "OCELLUS_OPENCL_LIBRARY");

    oc_device *fallback = open_test_device("auto");
    assert_false(oc_device_describe(fallback)->is_gpu);
    oc_device_close(fallback);
}

static void library_names_are_tried_in_turn(void **state) {
    (void)state;
    const char *names[] = {"libabsent.so.1", "libc.so.6", "libm.so.6", NULL};
    oc_library library = {"maths", "OCELLUS_MATHS_LIBRARY", names, "cbrt", "install one"};
    oc_error error;
    assert_non_null(oc_library_open(&library, &error));
    names[2] = NULL;
    assert_null(oc_library_open(&library, &error));
    assert_mentions(error.message, "no maths library was found (libabsent.so.1");
    assert_mentions(error.message, "install one, or give its path in OCELLUS_MATHS_LIBRARY");
}

static void entry_points_may_come_from_a_named_library(void **state) {
    (void)state;
    setenv("OCELLUS_GLES_LIBRARY", "libGLESv2.so.2", 1);
    run_fixture_on("gles", check_short_chain);
}

static void a_denied_gpu_file_is_named(void **state) {
    (void)state;
    char path[] = "/tmp/ocellus-node-XXXXXX";
    int file = mkstemp(path);
    const char *patterns[] = {"/no/such/*", path, NULL};
    oc_error allowed = {OC_NO_DEVICE, "no GPU"};
    oc_error denied = allowed;
    oc_hint_at_permissions(patterns, &allowed);
    // The check goes by the real user, so root steps aside for it.
    uid_t user = getuid();
    bool shut_out = fchmod(file, 0) == 0 && (user != 0 || setreuid(65534, -1) == 0);
    oc_hint_at_permissions(patterns, &denied);
    assert_int_equal(setreuid(user, -1) | close(file) | unlink(path), 0);
    assert_string_equal(allowed.message, "no GPU");
    if (!shut_out)
        skip();
    assert_mentions(denied.message, path);
}

static void software_renderers_are_recognised(void **state) {
    (void)state;
    static const struct {
        const char *name;
        bool is_gpu;
        int loop_iterations;
    } cases[] = {
        {"llvmpipe (LLVM 15.0.6, 256 bits)", false, 65535},
        {"zink (llvmpipe (LLVM 15.0.6, 256 bits))", false, 65535},
        {"softpipe", false, 0},
        {"Google SwiftShader", false, 0},
        {"zink (Turnip Adreno (TM) 650)", true, 0},
        {"Mali-T628", true, 0},
    };
    for (int i = 0; i < OC_COUNT(cases); i++) {
        oc_device_info info = {.is_gpu = true};
        snprintf(info.gpu, sizeof info.gpu, "%s", cases[i].name);
        oc_recognise_software(&info);
        assert_int_equal(info.is_gpu, cases[i].is_gpu);
        assert_int_equal(info.limits.loop_iterations, cases[i].loop_iterations);
    }
}

static void check_listed(void *context, const oc_device_info *info, const char *missing) {
    oc_device_info *previous = context;
    if (missing)
        fail_msg("%s: %s", info->name, missing);
    if (strchr(info->name, ':') && !previous->is_gpu) {
        assert_false(info->is_gpu);
        assert_string_not_equal(info->gpu, previous->gpu);
    }
    *previous = *info;
    oc_device *device = open_test_device(info->name);
    assert_string_equal(oc_device_describe(device)->gpu, info->gpu);
    oc_device_close(device);
}

static void listed_devices_open_by_name_and_gpus_come_first(void **state) {
    (void)state;
    oc_device_info previous = {0};
    oc_error error;
    assert_ok(oc_device_list(NULL, check_listed, &previous, &error), error);
    assert_string_equal(previous.name, "reference");
}

// For OpenGL ES the outer device stands for the application's own context, too.
DEVICE_TEST(a_second_device_leaves_the_first_alone) {
    oc_memory *grid = create_grid(f, OC_MEMORY_WORKING);
    write_seeded_grid(f, grid, 4);
    run_fixture_on(f->device->info.name, check_short_chain);
    assert_true(grid_is_stepped(f, grid, 4, 0));
    check_short_chain(f);
}

static void leaving_restores_the_threads_api_and_lack_of_a_context(void **state) {
    (void)state;
    egl_api egl = {0};
    oc_error error;
    assert_ok(oc_egl_load(&egl, &error), error);
    if (!egl.eglBindAPI(EGL_OPENGL_API))
        skip();
    run_fixture_on("gles", check_short_chain);
    assert_int_equal(egl.eglQueryAPI(), EGL_OPENGL_API);
    assert_null(egl.eglGetCurrentContext());
    egl.eglBindAPI(EGL_OPENGL_ES_API);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_names_and_numbers_are_refused),
        cmocka_unit_test(library_names_are_tried_in_turn),
        cmocka_unit_test(a_denied_gpu_file_is_named),
        cmocka_unit_test(software_renderers_are_recognised),
        cmocka_unit_test(listed_devices_open_by_name_and_gpus_come_first),
        ON_DRIVERS(a_second_device_leaves_the_first_alone),
        cmocka_unit_test(leaving_restores_the_threads_api_and_lack_of_a_context),
        cmocka_unit_test_teardown(entry_points_may_come_from_a_named_library, clear_settings),
        cmocka_unit_test_teardown(a_missing_driver_is_explained, clear_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
