// Networks built by calls.
#include "base/numbers.h"
#include "support/driver_fixture.h"

#include <ocellus/builder.h>

#include <string.h>

#define FLOATS(...)                                                                                \
    .data = (const float[]){__VA_ARGS__}, .bytes = sizeof((const float[]){__VA_ARGS__})

static oc_plan *plan_of(oc_graph *graph, const oc_plan_params *params, oc_error *error) {
    assert_ok(error->status, *error);
    oc_device *device = open_test_device("reference");
    oc_plan *plan = oc_plan_create(device, graph, params, error);
    oc_device_close(device);
    return plan;
}

static void every_kind_of_attribute_input_and_output(void **state) {
    (void)state;
    oc_stage x = oc_build_begin(&(oc_tensor){.name = "x", .rank = 2, .shape = {1, -1}});
    float highest = 4;
    oc_stage bounds[] = {{0}, oc_build_constant(x, &(oc_tensor){.data = &highest, .bytes = 4})};
    highest = 0; // it has been copied
    oc_stage y = oc_then_operator(x, "Clip", bounds, 2);
    y = oc_then_operator(y, "LeakyRelu", NULL, 0);
    oc_build_float(y, "alpha", 9);
    oc_build_float(y, "alpha", 0.5F);
    oc_stage sevens =
        oc_then_operator(oc_then_operator(x, "Shape", NULL, 0), "ConstantOfShape", NULL, 0);
    oc_build_tensor(sevens, "value", &(oc_tensor){.rank = 1, .shape = {1}, FLOATS(7)});
    y = oc_then_operator(y, "Einsum", &sevens, 1);
    oc_build_text(y, "equation", "ij,ij->j");
    oc_stage halves[2] = {oc_then_operator(y, "Split", NULL, 0)};
    halves[1] = oc_build_next_output(halves[0]);
    oc_build_int(halves[1], "num_outputs", 2);
    oc_build_name(halves[1], "right");

    oc_error error = {0};
    oc_graph *graph = oc_pipeline_finish(halves, 2, &error);
    oc_input_params sized = {.tensor = {.name = "x", .rank = 2, .shape = {1, 4}}};
    oc_plan *plan = plan_of(graph, &(oc_plan_params){.inputs = &sized, .input_count = 1}, &error);
    assert_ok(error.status, error);
    assert_string_equal(oc_graph_operator(graph, 0)->name, "Clip");
    const float values[] = {-2, 1, 3, 8};
    assert_ok(oc_plan_bind_input(plan, 0, values, sizeof values, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    assert_memory_equal(oc_plan_output(plan, 0)->data, ((float[]){-7, 7}), 8);
    assert_memory_equal(oc_plan_output(plan, 1)->data, ((float[]){21, 28}), 8);
    assert_string_equal(oc_plan_output(plan, 1)->name, "right");
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
}

// The pipeline's values are numbered anew there, and this constant has two readers.
static void a_pipeline_with_operators_goes_into_a_built_network(void **state) {
    (void)state;
    oc_error error = {0};
    oc_stage x = oc_build_begin(&(oc_tensor){.rank = 4, .shape = {1, 1, 1, 2}});
    x = oc_then_operator(x, "Neg", NULL, 0);
    oc_graph *model = oc_pipeline_finish(&x, 1, &error);

    oc_image grey = {OC_PIXELS_GREY, 2, 1, .data = (uint8_t[]){3, 5}, .bytes = 2};
    oc_stage image = oc_pipeline_begin(&grey);
    oc_stage one =
        oc_build_constant(image, &(oc_tensor){.type = OC_UINT8, .data = &(uint8_t){1}, .bytes = 1});
    oc_then_operator(oc_then_operator(image, "Add", &one, 1), "Add", &one, 1);
    oc_graph *graph =
        oc_pipeline_finish_in_network(image, model, &(oc_photo_params){.std = {1, 1, 1}}, &error);
    oc_plan *plan = plan_of(graph, NULL, &error);
    assert_ok(error.status, error);
    assert_ok(oc_plan_bind_image(plan, 0, &grey, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    assert_memory_equal(oc_plan_output(plan, 0)->data, ((float[]){-3, -5}), 8);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_graph_destroy(model);
}

static void make_mistake(int which, oc_stage x, oc_stage foreign) {
    oc_stage y = oc_then_operator(x, "Relu", NULL, 0);
    switch (which) {
    case 0:
        oc_then_operator(x, "Convolution", NULL, 0);
        break;
    case 1:
        oc_then_operator(x, "Add", &foreign, 1);
        break;
    case 2:
        oc_build_constant(x, &(oc_tensor){.name = "w", .rank = 1, .shape = {3}, FLOATS(1, 2)});
        break;
    case 3:
        oc_build_input(x, &(oc_tensor){.name = "input_0"});
        break;
    case 4:
        oc_build_int(x, "axis", 1);
        break;
    case 5:
        oc_build_ints(y, "axes", NULL, 2);
        break;
    case 6:
        oc_build_input(x, &(oc_tensor){.rank = 7});
        break;
    case 7:
        oc_build_int(oc_then_operator(x, "Conv", NULL, 0), "stride", 2);
        break;
    case 8:
        oc_build_int(oc_then_operator(x, "ReduceMean", NULL, 0), "axes", 1);
        break;
    case 9:
        oc_build_float(y, "alpha", 0.1F);
        break;
    default:
        oc_build_name(y, NULL);
    }
}

static void the_first_mistake_is_reported_at_the_end(void **state) {
    (void)state;
    static const char *const messages[] = {
        "Convolution is not among the supported operators",
        "Add: a stage belongs to another pipeline",
        "constant \"w\": a tensor of 3 float32 elements takes 12 bytes, not 8",
        "there is an input \"input_0\" already",
        "an input or a constant has no attributes",
        "Relu_0: its attribute axes is null",
        "input 1: a tensor's type or rank is out of range",
        "it has no attribute stride; Conv has auto_pad, dilations, group,",
        "it has no attribute axes; ReduceMean has keepdims, noop_with_empty_axes",
        "Relu_0: it has no attribute alpha; Relu has none",
        "a name is null or empty",
    };
    oc_stage foreign = oc_build_begin(&(oc_tensor){0});
    for (int i = 0; i < OC_COUNT(messages); i++) {
        oc_error error;
        oc_stage x = oc_build_begin(&(oc_tensor){0});
        make_mistake(i, x, foreign);
        x = oc_then_operator(x, "Nonsense", NULL, 0);
        assert_null(oc_pipeline_finish(&x, 1, &error));
        assert_mentions(error.message, messages[i]);
    }
    oc_graph_destroy(oc_pipeline_finish(&foreign, 1, NULL));
}

// A caller may give any operator too few inputs, as a file may.
static void planning_names_a_node_that_does_not_fit(void **state) {
    (void)state;
    for (int i = 0; oc_supported_operator(i); i++) {
        const char *name = oc_supported_operator(i);
        if (!strncmp(name, "tflite.", strlen("tflite.")))
            continue;
        oc_error error = {0};
        oc_stage x = oc_build_begin(&(oc_tensor){.rank = 2, .shape = {2, 3}});
        x = oc_then_operator(x, name, NULL, 0);
        oc_build_name(x, "mine");
        oc_graph *graph = oc_pipeline_finish(&x, 1, &error);
        oc_plan *plan = plan_of(graph, NULL, &error);
        if (!plan || !strcmp(name, "Conv"))
            assert_mentions(error.message, "node \"mine\"");
        oc_plan_destroy(plan);
        oc_graph_destroy(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_attribute_input_and_output),
        cmocka_unit_test(a_pipeline_with_operators_goes_into_a_built_network),
        cmocka_unit_test(the_first_mistake_is_reported_at_the_end),
        cmocka_unit_test(planning_names_a_node_that_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
