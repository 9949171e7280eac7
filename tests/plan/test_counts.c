// Outputs whose size depends on the data, from one run to the next.
#include "base/numbers.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

static void fill_non_zero(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "NonZero", FLOAT_INPUT(graph, 2, 3)));
}

static void the_shape_follows_each_run_test(void **state) {
    static const struct {
        float input[6];
        int count;
        int64_t found[12];
    } runs[] = {
        {{0, 5, 0, 0, 0, 7}, 2, {0, 1, 1, 2}},
        {{0}, 0, {0}},
        {{1, 1, 1, 1, 1, 1}, 6, {0, 0, 0, 1, 1, 1, 0, 1, 2, 0, 1, 2}},
        {{0, 0, 0, 3, 0, 0}, 1, {1, 0}},
    };
    oc_graph *graph = compose_graph(fill_non_zero, NULL);
    oc_device *device = open_test_device(*state);
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    const oc_tensor *output = oc_plan_output(plan, 0);
    assert_int_equal(output->shape[1], 6);
    for (int i = 0; i < OC_COUNT(runs); i++) {
        assert_int_equal(oc_plan_bind_input(plan, 0, runs[i].input, sizeof runs[i].input, NULL),
                         OC_OK);
        assert_int_equal(oc_plan_run(plan, NULL), OC_OK);
        assert_int_equal(output->shape[0], 2);
        assert_int_equal(output->shape[1], runs[i].count);
        assert_int_equal(output->bytes, 2 * sizeof(int64_t) * runs[i].count);
        assert_memory_equal(output->data, runs[i].found, output->bytes);
    }
    oc_plan_destroy(plan);
    oc_device_close(device);
    oc_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DRIVERS(the_shape_follows_each_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
