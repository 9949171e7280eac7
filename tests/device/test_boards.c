// Drivers as boards ship them: no GLVND, odd names, old EGL, no surfaceless platform.
#include "device/boards/board.h"
#include "support/driver_fixture.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CREATE_CONTEXT "EGL_KHR_create_context "
#define GBM_PLATFORM "EGL_EXT_platform_base EGL_KHR_platform_gbm"

// EGL answers for no core function, and there is only a pbuffer to be current with.
static board unversioned_names = {
    .libraries = {{"libEGL.so", MOCK_EGL}, {"libGLESv2.so", MOCK_GLES}},
    .renderer = "PowerVR Rogue GE8320",
    .display_extensions = CREATE_CONTEXT,
};

static board egl_with_no_extensions = {
    .libraries = {{"libEGL.so.1", MOCK_EGL}, {"libGLESv2.so.2", MOCK_GLES}},
    .renderer = "Vivante GC7000",
};

static board egl_that_finds_all_functions = {
    .libraries = {{"libEGL.so.1", MOCK_EGL}},
    .renderer = "Adreno (TM) 530",
    .display_extensions = CREATE_CONTEXT "EGL_KHR_get_all_proc_addresses",
};

static board one_library_for_all = {
    .libraries = {{"libGLES_mali.so", MOCK_ALL}},
    .node = "mali0",
    .renderer = "Mali-T628",
    .display_extensions = CREATE_CONTEXT,
};

static board gbm_with_no_surface = {
    .libraries = {{"libEGL.so.1", MOCK_EGL},
                  {"libGLESv2.so.2", MOCK_GLES},
                  {"libgbm.so", MOCK_GBM}},
    .node = "renderD128",
    .renderer = "V3D 4.2",
    .client_extensions = GBM_PLATFORM,
    .display_extensions = CREATE_CONTEXT "EGL_KHR_surfaceless_context",
    .needs_gbm = true,
    .no_pbuffer = true,
};

// The system's GBM belongs to another driver; here it is not even GBM.
static board gbm_with_only_windows = {
    .libraries = {{"libmali.so.1", MOCK_ALL}, {"libgbm.so.1", MOCK_GLES}},
    .node = "renderD129",
    .renderer = "Mali-G52",
    .client_extensions = GBM_PLATFORM,
    .display_extensions = CREATE_CONTEXT,
    .needs_gbm = true,
    .no_pbuffer = true,
};

static board gbm_before_platforms_and_render_nodes = {
    .libraries = {{"libMali.so", MOCK_ALL}},
    .node = "card0",
    .renderer = "Mali-T760",
    .display_extensions = CREATE_CONTEXT,
    .needs_gbm = true,
};

static board libraries_elsewhere = {
    .node = "renderD128",
    .renderer = "Mali-G610",
    .client_extensions = GBM_PLATFORM,
    .display_extensions = CREATE_CONTEXT,
    .needs_gbm = true,
};

static board nothing_to_draw_on = {
    .libraries = {{"libmali.so", MOCK_ALL}},
    .renderer = "Mali-T720",
    .no_pbuffer = true,
};

// The first name that is found lacks OpenCL.
static board opencl_with_no_loader = {
    .libraries = {{"libmali.so", MOCK_EGL}, {"libPVROCL.so", MOCK_OPENCL}},
};

static board android_with_mali = {
    .libraries = {{"libEGL.so", MOCK_EGL},
                  {"libGLESv2.so", MOCK_GLES},
                  {sizeof(void *) == 8 ? "/vendor/lib64/egl/libGLES_mali.so"
                                       : "/vendor/lib/egl/libGLES_mali.so",
                   MOCK_OPENCL}},
    .renderer = "Mali-G78",
};

static const char *node;

static int install(void **state) {
    node = install_board(*state);
    return 0;
}

static int uninstall(void **state) {
    (void)state;
    remove_board();
    return unsetenv("OCELLUS_EGL_LIBRARY") | unsetenv("OCELLUS_GLES_LIBRARY") |
           unsetenv("OCELLUS_GBM_LIBRARY") | unsetenv("OCELLUS_OPENCL_LIBRARY");
}

static void check_refused(const char *name, const char *reason) {
    oc_error error;
    assert_null(oc_device_open(&(oc_device_params){.name = name}, &error));
    assert_int_equal(error.status, OC_NO_DEVICE);
    assert_mentions(error.message, reason);
}

static void gles_runs(void **state) {
    oc_device *best = open_test_device("gpu");
    assert_string_equal(best->info.gpu, ((const board *)*state)->renderer);
    assert_string_equal(best->info.name, "gles");
    run_fixture(best, check_short_chain);
    oc_device_close(best);
    run_fixture_on("gles-fragment", check_short_chain);
    check_refused("gles:1", "there is only one");
    assert_int_equal(board_seen.gbm_objects, 0);
}

static int lowest_free_descriptor(void) {
    int fd = dup(STDERR_FILENO);
    assert_int_equal(close(fd), 0);
    return fd;
}

static void each_request_for_a_context_may_fail(void **state) {
    (void)state;
    oc_device_close(open_test_device("gles"));
    int requests = board_seen.requests, descriptor = lowest_free_descriptor(), errors = 0;
    for (failing_request = 1; failing_request <= requests; failing_request++) {
        board_seen.requests = 0;
        oc_error error;
        oc_device *device = oc_device_open(&(oc_device_params){.name = "gles"}, &error);
        if (device)
            run_fixture(device, check_short_chain);
        else
            assert_mentions(error.message, "EGL has no usable display");
        errors += !device;
        oc_device_close(device);
        assert_int_equal(board_seen.gbm_objects, 0);
        assert_int_equal(lowest_free_descriptor(), descriptor);
    }
    assert_in_range(errors, 1, requests - 1);
}

static void opencl_runs(void **state) {
    (void)state;
    run_fixture_on("opencl", check_short_chain);
}

static void each_error_names_the_setting_that_mends_it(void **state) {
    check_refused("gles", "give its path in OCELLUS_EGL_LIBRARY");
    setenv("OCELLUS_EGL_LIBRARY", MOCK_EGL, 1);
    check_refused("gles", "give its path in OCELLUS_GBM_LIBRARY");
    setenv("OCELLUS_GBM_LIBRARY", MOCK_GBM, 1);
    check_refused("gles", "give its path in OCELLUS_GLES_LIBRARY");
    setenv("OCELLUS_GLES_LIBRARY", MOCK_GLES, 1);
    gles_runs(state);
    check_refused("opencl", "give its path in OCELLUS_OPENCL_LIBRARY");
    setenv("OCELLUS_OPENCL_LIBRARY", MOCK_OPENCL, 1);
    opencl_runs(state);
}

static void the_missing_surface_is_named(void **state) {
    (void)state;
    check_refused("gles", "no pbuffer");
}

static void a_node_that_the_user_may_not_open_is_named(void **state) {
    static const char *const names[] = {"gles", "gles-fragment", "gpu", "opencl"};
    int count = *state == &one_library_for_all ? 4 : 3;
    oc_error errors[4] = {0};
    // Access goes by the real user, so root steps aside.
    uid_t user = getuid();
    if (chmod(node, 0) != 0 || (user == 0 && setreuid(65534, -1) != 0))
        skip();
    for (int i = 0; i < count; i++)
        oc_device_close(oc_device_open(&(oc_device_params){.name = names[i]}, &errors[i]));
    assert_int_equal(setreuid(user, -1), 0);
    for (int i = 0; i < count; i++) {
        assert_mentions(errors[i].message, "this user may not open");
        assert_mentions(errors[i].message, node);
    }
    assert_int_equal(board_seen.gbm_objects, 0);
}

static void only_adreno_is_flushed_after_each_barrier(void **state) {
    run_fixture_on("gles", check_short_chain);
    assert_true(board_seen.barriers >= 2);
    if (*state == &egl_that_finds_all_functions)
        assert_int_equal(board_seen.unflushed_barriers, 0);
    else
        assert_true(board_seen.unflushed_barriers >= 2);
}

#define ON_BOARD(body, chosen)                                                                     \
    { #body " with " #chosen, body, install, uninstall, &(chosen) }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOARD(gles_runs, unversioned_names),
        ON_BOARD(gles_runs, android_with_mali),
        ON_BOARD(opencl_runs, android_with_mali),
        ON_BOARD(gles_runs, egl_with_no_extensions),
        ON_BOARD(gles_runs, egl_that_finds_all_functions),
        ON_BOARD(gles_runs, one_library_for_all),
        ON_BOARD(gles_runs, gbm_with_no_surface),
        ON_BOARD(gles_runs, gbm_with_only_windows),
        ON_BOARD(gles_runs, gbm_before_platforms_and_render_nodes),
        ON_BOARD(each_request_for_a_context_may_fail, gbm_with_only_windows),
        ON_BOARD(each_request_for_a_context_may_fail, gbm_with_no_surface),
        ON_BOARD(opencl_runs, one_library_for_all),
        ON_BOARD(opencl_runs, opencl_with_no_loader),
        ON_BOARD(each_error_names_the_setting_that_mends_it, libraries_elsewhere),
        ON_BOARD(the_missing_surface_is_named, nothing_to_draw_on),
        ON_BOARD(a_node_that_the_user_may_not_open_is_named, one_library_for_all),
        ON_BOARD(a_node_that_the_user_may_not_open_is_named, gbm_with_no_surface),
        ON_BOARD(a_node_that_the_user_may_not_open_is_named, gbm_before_platforms_and_render_nodes),
        ON_BOARD(only_adreno_is_flushed_after_each_barrier, egl_that_finds_all_functions),
        ON_BOARD(only_adreno_is_flushed_after_each_barrier, one_library_for_all),
    };
    unsetenv("OCELLUS_VULKAN_LIBRARY"); // these boards have no Vulkan
    return cmocka_run_group_tests(tests, NULL, NULL);
}
