// The cpu device against `reference`, in each instruction set that the processor has. An argument
// names the set that must be found best, and tests only that. scripts/test runs this under QEMU.
#include "base/numbers.h"
#include "simd/sets.h"
#include "support/graphs.h"

#include <stdlib.h>

static const char *expected_set;

static const oc_value *convolve(oc_graph *graph, const oc_value *x, const oc_value *weights,
                                int groups, int stride) {
    int64_t pad = weights->tensor.shape[2] / 2;
    x = OC_NODE(graph, "Conv", x, weights, RANDOM_CONSTANT(graph, weights->tensor.shape[0]));
    OC_INTS(graph, "pads", pad, pad, pad, pad);
    OC_INTS(graph, "strides", stride, stride);
    OC_INTS(graph, "group", groups);
    return x;
}

// Large enough to run a band of rows at a time.
static void chain(oc_graph *graph) {
    const oc_value *x = FLOAT_INPUT(graph, 1, 3, 101, 83);
    x = convolve(graph, x, RANDOM_CONSTANT(graph, 12, 3, 1, 1), 1, 1);
    x = convolve(graph, OC_NODE(graph, "Relu", x), RANDOM_CONSTANT(graph, 12, 1, 3, 3), 12, 2);
    OC_NODE(graph, "Mul", x, OC_NODE(graph, "Sigmoid", x));
}

static void windows(oc_graph *graph) {
    const oc_value *x = FLOAT_INPUT(graph, 1, 6, 13, 70);
    for (int side = 3; side <= 7; side += 2)
        for (int stride = 1; stride <= 2; stride++)
            convolve(graph, x, RANDOM_CONSTANT(graph, 6, 1, side, side), 6, stride);
    convolve(graph, x, RANDOM_CONSTANT(graph, 3, 6, 5, 5), 1, 1);
}

static const oc_value *byte_of(oc_graph *graph, oc_type type, uint8_t value) {
    return oc_compose_constant(graph, (oc_tensor){.type = type, .data = &value});
}

// Every pairing of signed and unsigned bytes, with zero points on both sides.
static void bytes(oc_graph *graph) {
    for (int kind = 0; kind < 4; kind++) {
        oc_type type = kind & 1 ? OC_INT8 : OC_UINT8;
        oc_type weight_type = kind & 2 ? OC_INT8 : OC_UINT8;
        const oc_value *zero = byte_of(graph, type, type == OC_INT8 ? 250 : 122);
        const oc_value *weight_zero = byte_of(graph, weight_type, kind & 2 ? kind - 2 : 130);
        const oc_value *scale = OC_FLOAT_LIST(graph, 0.02f);
        const oc_value *x = OC_INPUT(graph, type, 1, 7, 9, 37);
        for (int groups = 1; groups <= 7; groups += 6) {
            x = OC_NODE(graph, "QLinearConv", x, scale, zero,
                        OC_SEEDED(graph, weight_type, 7, 7 / groups, 3, 3),
                        OC_FLOAT_LIST(graph, 0.002f), weight_zero, scale, zero);
            OC_INTS(graph, "pads", 1, 1, 1, 1);
            OC_INTS(graph, "group", groups);
        }
    }
}

static void check_in_each_set(const oc_case *chosen) {
    int best;
    oc_error error;
    assert_ok(oc_choose_set(&best, &error), error);
    for (int set = expected_set ? best : 0; set <= best; set++) {
        setenv("OCELLUS_CPU_SET", oc_set_name(set), true);
        oc_device *device =
            oc_device_open(&(oc_device_params){.name = "cpu", .threads = 2}, &error);
        unsetenv("OCELLUS_CPU_SET");
        assert_non_null(device);
        if (expected_set)
            assert_string_equal(oc_device_describe(device)->api, expected_set);
        if (oc_case_check(chosen, device, NULL, &error) != OC_OK)
            fail_msg("%s: %s", oc_set_name(set), error.message);
        oc_device_close(device);
    }
}

static void every_operator_case_agrees(void **state) {
    (void)state;
    for (int i = 0; oc_case_at(i); i++)
        check_in_each_set(oc_case_at(i));
}

static void what_only_the_cpu_does_agrees(void **state) {
    (void)state;
    const oc_case cases[] = {{.name = "chain", .compose = chain},
                             {.name = "windows", .compose = windows},
                             {.name = "bytes", .compose = bytes}};
    for (int i = 0; i < OC_COUNT(cases); i++)
        check_in_each_set(&cases[i]);
}

static void compose_turn(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "Transpose", FLOAT_INPUT(graph, 6, 6)));
}

// It is read where it lies, unless the run would write there.
static void an_input_may_move_or_be_the_last_output(void **state) {
    (void)state;
    oc_error error;
    oc_device *device = oc_device_open(&(oc_device_params){.name = "cpu"}, &error);
    oc_graph *graph = compose_graph(compose_turn, NULL);
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    float values[37];
    for (int i = 0; i < OC_COUNT(values); i++)
        values[i] = (float)i;
    for (int turn = 0; turn < 3; turn++) {
        const void *input = turn < 2 ? values + turn : oc_plan_output(plan, 0)->data;
        assert_ok(oc_plan_bind_input(plan, 0, input, sizeof(float[36]), &error), error);
        assert_ok(oc_plan_run(plan, &error), error);
        for (int i = 0; i < 36; i++)
            assert_int_equal((int)oc_tensor_element(oc_plan_output(plan, 0), i),
                             turn < 2 ? turn + i % 6 * 6 + i / 6 : 1 + i);
    }
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

int main(int count, char **arguments) {
    expected_set = count > 1 ? arguments[1] : NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operator_case_agrees),
        cmocka_unit_test(what_only_the_cpu_does_agrees),
        cmocka_unit_test(an_input_may_move_or_be_the_last_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
