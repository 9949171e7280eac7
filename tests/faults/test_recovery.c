// After a lost device or a failed allocation, the same process opens a device again and is right.
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <stdlib.h>

static void compose_convolution(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 1, 4, 5, 5),
                                     RANDOM_CONSTANT(graph, 4, 4, 3, 3)));
}

static oc_plan *plan_on(const char *name, const oc_graph *graph, oc_error *error) {
    oc_device *device = open_test_device(name);
    oc_plan *plan = oc_plan_create(device, graph, NULL, error);
    oc_device_close(device);
    return plan;
}

static void a_device_opens_again(void **state) {
    oc_error error;
    oc_graph *graph = compose_graph(compose_convolution, NULL);
    setenv("FAULTY_GPU_FAULT", "allocation", 1);
    assert_null(plan_on(*state, graph, &error));
    assert_int_equal(error.status, OC_OUT_OF_MEMORY);
    setenv("FAULTY_GPU_FAULT", "lost", 1);
    assert_null(plan_on(*state, graph, &error));
    assert_int_equal(error.status, OC_DEVICE_FAILED);

    unsetenv("FAULTY_GPU_FAULT");
    oc_plan *expected = plan_on("reference", graph, &error);
    oc_plan *plan = plan_on(*state, graph, &error);
    assert_ok(plan ? OC_OK : error.status, error);
    assert_null(oc_plan_describe(plan)->notice);
    run_poisoned(expected);
    run_poisoned(plan);
    assert_same_outputs(plan, expected);
    oc_plan_destroy(plan);
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
}

// Not on Vulkan, where the faulty driver sees a launch only as it is recorded.
static void a_run_that_loses_its_device_has_no_outputs(void **state) {
    oc_error error;
    oc_graph *graph = compose_graph(compose_convolution, NULL);
    oc_plan *plan = plan_on(*state, graph, &error);
    float input[100] = {1};
    assert_ok(oc_plan_bind_input(plan, 0, input, sizeof input, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    setenv("FAULTY_GPU_FAULT", "lost", 1);
    assert_int_equal(oc_plan_run(plan, &error), OC_DEVICE_FAILED);
    assert_null(oc_plan_output(plan, 0)->data);
    unsetenv("FAULTY_GPU_FAULT");
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
}

#define ON(test, device)                                                                           \
    { #test " on " device, test, NULL, NULL, device }

int main(void) {
    setenv("OCELLUS_EGL_LIBRARY", FAULTY_GPU, 1);
    setenv("OCELLUS_OPENCL_LIBRARY", FAULTY_GPU, 1);
    setenv("OCELLUS_VULKAN_LIBRARY", FAULTY_GPU, 1);
    const struct CMUnitTest tests[] = {
        ON(a_run_that_loses_its_device_has_no_outputs, "gles"),
        ON(a_run_that_loses_its_device_has_no_outputs, "opencl"),
        ON(a_device_opens_again, "gles"),
        ON(a_device_opens_again, "gles-fragment"),
        ON(a_device_opens_again, "opencl"),
        ON(a_device_opens_again, "vulkan"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
