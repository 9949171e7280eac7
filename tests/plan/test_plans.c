// What plans promise beyond the right numbers.
#include "device/host/host.h"
#include "diagnose/seeded.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <string.h>

static void fill_two_convolutions(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 2, 5, 21, 19);
    x = OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 14, 5, 3, 3));
    OC_INTS(graph, "pads", 1, 1, 1, 1);
    x = OC_NODE(graph, "Relu", x);
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 9, 14, 3, 3)));
}

static oc_plan *run_on(const char *name, const oc_graph *graph, void (*lower)(oc_limits *limits)) {
    oc_device *device = open_test_device(name);
    if (lower)
        lower(&device->info.limits);
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    oc_device_close(device); // the plan keeps it
    run_poisoned(plan);
    return plan;
}

static oc_plan *run_two_convolutions(const char *name, void (*lower)(oc_limits *limits)) {
    oc_graph *graph = compose_graph(fill_two_convolutions, NULL);
    oc_plan *expected = run_on("reference", graph, NULL);
    oc_plan *plan = run_on(name, graph, lower);
    oc_graph_destroy(graph);
    assert_same_outputs(plan, expected);
    oc_plan_destroy(expected);
    return plan;
}

static void one_convolution_feeds_another_as_fragment_shaders(void **state) {
    (void)state;
    oc_plan *plan = run_two_convolutions("gles-fragment", NULL);
    assert_string_equal(oc_plan_step(plan, 1)->kernel, "conv+maximum");
    assert_string_equal(oc_plan_step(plan, 2)->kernel, "conv");
    for (int i = 1; i <= 2; i++) {
        assert_mentions(oc_plan_step(plan, i)->source, "#version 300 es");
        assert_true(plan->steps[i].program->shader.target_count > 1);
    }
    oc_plan_destroy(plan);
}

static void fill_three_convolutions(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 2, 6, 9, 7);
    x = OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 55, 6, 1, 1));
    x = OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 19, 55, 2, 1));
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 3, 19, 1, 1)));
}

static int choose_at_random(void *context, const oc_step *step, const kernel_variant *variants,
                            int count) {
    (void)context, (void)step, (void)variants;
    return random_int(0, count - 1);
}

// With the largest texture at 12, rows wrap and go on in further layers.
static void halves_share_texels_in_any_tile(void **state) {
    (void)state;
    oc_graph *graph = compose_graph(fill_three_convolutions, NULL);
    oc_plan *expected = run_on("reference", graph, NULL);
    oc_plan_params params = {.strict = true, .precision = OC_PRECISION_FP16};
    int shared = 0;
    seed_random(1);
    for (int round = 0; round < 8; round++) {
        oc_error error = {0};
        oc_device *device = open_test_device("gles-fragment");
        if (round % 2)
            device->info.limits.texture_size = 12;
        oc_plan *plan = oc_plan_create_advised(device, graph, &params,
                                               (plan_advice){.choose = choose_at_random}, &error);
        assert_ok(error.status, error);
        run_poisoned(plan);
        assert_ok(oc_compare_outputs(plan, expected, 2e-3, 0, &error), error);
        oc_storage *const *bindings = plan->steps[2].step->bindings;
        assert_int_equal(placement_of(plan, bindings[2])->texture.texel_inners, 2);
        shared += placement_of(plan, bindings[1])->texture.texel_groups == 2;
        oc_plan_destroy(plan);
        oc_device_close(device);
    }
    assert_true(shared >= 2);
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
}

static void shrink(oc_limits *limits) {
    limits->groups = limits->groups ? 3 : 0;
    limits->group_threads = limits->group_threads ? 8 : 0;
    limits->texture_size = limits->texture_size ? 20 : 0;
}

static void steps_are_cut_to_small_limits_test(void **state) {
    oc_plan *plan = run_two_convolutions(*state, shrink);
    for (int i = 0; i < plan->info.steps && !oc_uses_textures(plan->device); i++)
        assert_in_range(plan->steps[i].program->shader.threads, 1, 8);
    if (plan->device->info.limits.groups || oc_uses_textures(plan->device))
        assert_true(plan->steps[0].commands->count > 2 * plan->info.steps);
    oc_plan_destroy(plan);
}

static void build_for_four_threads(oc_device *device, oc_program *const *programs, int count) {
    const oc_backend *real = *(const oc_backend *const *)(device->backend + 1);
    real->build_programs(device, programs, count);
    for (int i = 0; i < count; i++)
        programs[i]->thread_limit = 4;
}

static void groups_follow_each_programs_own_limit(void **state) {
    (void)state;
    oc_device *device = open_test_device("gles");
    struct {
        oc_backend changed;
        const oc_backend *real;
    } strict = {*device->backend, device->backend};
    strict.changed.build_programs = build_for_four_threads;
    device->backend = &strict.changed;
    oc_graph *graph = compose_graph(fill_two_convolutions, NULL);
    oc_plan *expected = run_on("reference", graph, NULL);
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    run_poisoned(plan);
    assert_same_outputs(plan, expected);
    for (int i = 0; i < plan->info.steps; i++)
        assert_in_range(plan->steps[i].program->shader.threads, 1, 4);
    oc_plan_destroy(plan);
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

static void fill_open_size(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 1, 4, -1);
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 8, 4, 3)));
}

static const oc_memory *weights_of(const oc_plan *plan) {
    return placement_of(plan, plan->steps[1].step->bindings[2])->memory;
}

static void plans_share_packed_weights_and_check_what_is_bound(void **state) {
    (void)state;
    oc_error error;
    oc_device *device = open_test_device("reference");
    oc_graph *graph = compose_graph(fill_open_size, NULL);
    assert_null(oc_plan_create(device, graph, NULL, &error));
    assert_mentions(error.message, "input \"x\": its shape [1, 4, ?] has open sizes");
    oc_plan *plans[2];
    for (int i = 0; i < 2; i++) {
        oc_input_params input = {.tensor = {.rank = 3, .shape = {1, 4, 10 + i}}};
        plans[i] = oc_plan_create(device, graph,
                                  &(oc_plan_params){.inputs = &input, .input_count = 1}, &error);
        assert_non_null(plans[i]);
    }
    assert_ptr_equal(weights_of(plans[0]), weights_of(plans[1]));
    oc_plan_destroy(plans[0]);
    oc_graph_destroy(graph);
    oc_device_close(device);

    oc_plan *plan = plans[1];
    assert_null(oc_plan_output(plan, 0)->data);
    run_poisoned(plan);
    assert_non_null(oc_plan_output(plan, 0)->data);
    assert_int_equal(oc_plan_bind_input(plan, 0, (float[3]){0}, 12, &error), OC_INVALID);
    assert_mentions(error.message, "takes 176 bytes of float32, not 12");
    assert_int_equal(oc_plan_run(plan, &error), OC_INVALID);
    assert_null(oc_plan_output(plan, 0)->data);
    oc_plan_destroy(plan);
}

static void fill_large_weights(oc_graph *graph, void *context) {
    const oc_value **weights = context;
    *weights = RANDOM_CONSTANT(graph, 128, 128, 3);
    oc_compose_output(graph, OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 1, 128, -1), *weights));
}

// The model's weights are spoilt after the first plan, which a second look at them would show.
static void a_new_size_does_not_read_the_weights_to_find_their_range(void **state) {
    (void)state;
    oc_error error = {0};
    oc_device *device = open_test_device("gles");
    const oc_value *weights;
    oc_graph *graph = compose_graph(fill_large_weights, &weights);
    oc_plan *plans[2];
    for (int i = 0; i < 2; i++) {
        oc_input_params input = {.tensor = {.rank = 3, .shape = {1, 128, 10 + i}}};
        oc_plan_params params = {
            .inputs = &input, .input_count = 1, .precision = OC_PRECISION_FP16};
        plans[i] = oc_plan_create(device, graph, &params, &error);
        assert_ok(error.status, error);
        assert_int_equal(plans[i]->info.weight_bytes, 128 * 128 * 3 * 2);
        memset((void *)weights->tensor.data, 0x7e, 128 * 128 * 3 * sizeof(float));
    }
    assert_ptr_equal(weights_of(plans[0]), weights_of(plans[1]));
    oc_plan_destroy(plans[0]);
    oc_plan_destroy(plans[1]);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

static oc_status create_full_of_nan(oc_memory *memory, oc_error *error) {
    void *nans = memset(test_malloc(memory->shape.bytes), 0xff, memory->shape.bytes);
    assert_ok(oc_reference_backend.create_memory(memory, error), *error);
    oc_status status = oc_memory_write(memory, nans, memory->shape.bytes, error);
    test_free(nans);
    return status;
}

static void fill_odd_product(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 1, 7);
    oc_compose_output(graph, OC_NODE(graph, "MatMul", x, RANDOM_CONSTANT(graph, 7, 5)));
}

static void what_lies_past_an_input_does_not_count(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_backend dirty = oc_reference_backend;
    dirty.create_memory = create_full_of_nan;
    device->backend = &dirty;
    oc_graph *graph = compose_graph(fill_odd_product, NULL);
    oc_plan *plans[] = {oc_plan_create(device, graph, &(oc_plan_params){.unchecked = true}, NULL),
                        run_on("gles-fragment", graph, NULL)};
    run_poisoned(plans[0]);
    assert_same_outputs(plans[0], plans[1]);
    oc_plan_destroy(plans[0]);
    oc_plan_destroy(plans[1]);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

static void fill_branches(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 1, 4, 6, 5);
    for (int branch = 0; branch < 3; branch++) {
        const oc_value *y = OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 8, 4, 3, 3));
        y = OC_NODE(graph, "Conv", y, RANDOM_CONSTANT(graph, 8, 1, 3, 3));
        OC_INTS(graph, "group", 8);
        oc_compose_output(graph, OC_NODE(graph, "Conv", y, RANDOM_CONSTANT(graph, 4, 8, 1, 1)));
    }
}

static void branches_share_barriers_and_separable_pairs_are_joined(void **state) {
    (void)state;
    oc_graph *graph = compose_graph(fill_branches, NULL);
    oc_plan *expected = run_on("reference", graph, NULL);
    oc_plan *plan = run_on("gles", graph, NULL);
    assert_same_outputs(plan, expected);
    assert_int_equal(plan->info.steps, 1 + 3 * 3);
    assert_string_equal(oc_plan_step(plan, 4)->kernel, "pointwise");
    int barriers = 0;
    for (int i = 0; i < plan->steps[0].commands->count; i++)
        barriers += plan->steps[0].commands->dispatches[i].waits;
    assert_int_equal(barriers, 3);
    oc_plan_destroy(plan);
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
}

static void fill_wide(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 2, 66, 15, 20),
                                RANDOM_CONSTANT(graph, 126, 66, 3, 3));
    OC_INTS(graph, "pads", 2, 0, 0, 1);
    oc_compose_output(graph, OC_NODE(graph, "Add", x, RANDOM_CONSTANT(graph, 126, 1, 1)));
}

static void a_small_gpu_takes_winograds_method(void **state) {
    (void)state;
    oc_graph *graph = compose_graph(fill_wide, NULL);
    oc_plan *expected = run_on("reference", graph, NULL);
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = "gles", .limits = "mali-g71"}, NULL);
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    run_poisoned(plan);
    assert_string_equal(oc_plan_step(plan, 3)->kernel, "winograd+add");
    assert_same_outputs(plan, expected);
    oc_plan_destroy(plan);
    oc_plan_destroy(expected);
    oc_device_close(device);
    oc_graph_destroy(graph);
}

enum {
    LINKS = 120
};

// Each link of a chain of large constants is used on the device.
static void fill_chain_of_constants(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, OC_SMALL_BYTES);
    const oc_value *link = oc_case_list(
        graph, OC_FLOAT32, OC_NEW(&graph->scope, float, OC_SMALL_BYTES), OC_SMALL_BYTES);
    for (int i = 0; i < LINKS; i++) {
        link = OC_NODE(graph, "Add", link, OC_FLOAT_LIST(graph, 1));
        x = OC_NODE(graph, "Max", x, link);
    }
    oc_compose_output(graph, x);
}

static void a_chain_of_large_constants_takes_linear_time(void **state) {
    (void)state;
    oc_graph *graph = compose_graph(fill_chain_of_constants, NULL);
    oc_plan *plan = run_on("reference", graph, NULL);
    assert_true(oc_tensor_element(oc_plan_output(plan, 0), OC_SMALL_BYTES - 1) == LINKS);
    const oc_storage *first = plan->steps[0].step->bindings[2];
    assert_in_range(first->evaluations, 1, LINKS / 3);
    assert_null(first->data);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_lies_past_an_input_does_not_count),
        cmocka_unit_test(one_convolution_feeds_another_as_fragment_shaders),
        cmocka_unit_test(halves_share_texels_in_any_tile),
        ON_DRIVERS(steps_are_cut_to_small_limits),
        cmocka_unit_test(branches_share_barriers_and_separable_pairs_are_joined),
        cmocka_unit_test(a_small_gpu_takes_winograds_method),
        cmocka_unit_test(a_chain_of_large_constants_takes_linear_time),
        cmocka_unit_test(groups_follow_each_programs_own_limit),
        cmocka_unit_test(a_new_size_does_not_read_the_weights_to_find_their_range),
        cmocka_unit_test(plans_share_packed_weights_and_check_what_is_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
