// Users' kernels on every device, built for the host and interpreted.
#include "base/numbers.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <ocellus/diagnose.h>
#include <ocellus/kernel.h>

#include <math.h>
#include <string.h>

extern const oc_user_kernel modes, mixed, shift;

enum {
    WIDTH = 7,
    HEIGHT = 5,
    MODES = 16,
    POINTS = 40,
};

static uint8_t pixels[HEIGHT][WIDTH][3];
static const oc_image photo = {
    .width = WIDTH, .height = HEIGHT, .data = pixels, .bytes = sizeof pixels};

static int fill_photo(void **state) {
    (void)state;
    seed_random(9);
    for (size_t i = 0; i < sizeof pixels; i++)
        ((uint8_t *)pixels)[i] = random_int(1, 255);
    return 0;
}

static oc_user_kernel text_of(const oc_user_kernel *kernel) {
    return (oc_user_kernel){.path = kernel->path, .text = kernel->text};
}

// The plan outlives its graph and its device.
static oc_plan *plan_stage(const char *device_name, oc_stage result) {
    oc_error error = {0};
    oc_graph *graph = oc_pipeline_finish(&result, 1, &error);
    assert_ok(error.status, error);
    oc_device *device = open_test_device(device_name);
    bool is_left_to_cpu = !strcmp(device_name, "openacc");
    oc_plan *plan =
        oc_plan_create(device, graph, &(oc_plan_params){.strict = !is_left_to_cpu}, &error);
    assert_ok(error.status, error);
    assert_int_equal(oc_plan_describe(plan)->cpu_steps, is_left_to_cpu);
    oc_graph_destroy(graph);
    oc_device_close(device);
    return plan;
}

// -1 for the border.
static int address(int addressing, int index, int size) {
    if (addressing == 0)
        return (int)oc_clamp(index, 0, size - 1);
    while (addressing >= 2 && (index < 0 || index >= size)) {
        if (addressing == 2)
            index += index < 0 ? size : -size;
        else
            index = index < 0 ? -1 - index : 2 * size - 1 - index;
    }
    return index >= 0 && index < size ? index : -1;
}

static double texel(int mode, double x, double y, int channel) {
    int column = address(mode >> 2, (int)floor(x), WIDTH);
    int row = address(mode >> 2, (int)floor(y), HEIGHT);
    return column < 0 || row < 0 ? 0 : pixels[row][column][channel];
}

// As OpenCL's specification has it.
static double expected_sample(int mode, const float where[2], int channel) {
    double x = (isnan(where[0]) ? 0.0 : where[0]) * (mode & 1 ? WIDTH : 1);
    double y = (double)where[1] * (mode & 1 ? HEIGHT : 1);
    if (!(mode & 2))
        return texel(mode, x + 1e-6, y + 1e-6, channel);
    double a = x - 0.5 - floor(x - 0.5);
    double b = y - 0.5 - floor(y - 0.5);
    return (1 - a) * (1 - b) * texel(mode, x - 0.5, y - 0.5, channel) +
           a * (1 - b) * texel(mode, x + 0.5, y - 0.5, channel) +
           (1 - a) * b * texel(mode, x - 0.5, y + 0.5, channel) +
           a * b * texel(mode, x + 0.5, y + 0.5, channel);
}

static void check_modes(const char *device, const oc_user_kernel *kernel) {
    float where[MODES][POINTS][2];
    for (int mode = 0; mode < MODES; mode++) {
        for (int i = 0; i < 2 * POINTS; i++) {
            int size = i % 2 ? HEIGHT : WIDTH;
            int reach = i < POINTS ? 1 : 3; // eighths, and so pixels' edges too
            float at = (float)random_int(-8 * (reach - 1) * size - 6, 8 * reach * size + 6) / 8;
            where[mode][i / 2][i % 2] = mode & 1 ? at / (float)size : at;
        }
        where[mode][0][0] = NAN;
    }
    oc_stage image = oc_pipeline_begin(&photo);
    oc_stage points = oc_build_input(image, &(oc_tensor){.rank = 3, .shape = {MODES, POINTS, 2}});
    oc_image result = {.width = POINTS, .height = MODES, .depth = OC_DEPTH_FLOAT};
    oc_plan *plan = plan_stage(
        device, oc_then_kernel(image, kernel, &points, 1, &(oc_kernel_params){.image = &result}));
    oc_error error;
    assert_ok(oc_plan_bind_image(plan, 0, &photo, &error), error);
    assert_ok(oc_plan_bind_input(plan, 1, where, sizeof where, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    const float *values = oc_plan_output_image(plan, 0)->data;
    for (int i = 0; i < MODES * POINTS * 3; i++) {
        const float *point = where[i / 3 / POINTS][i / 3 % POINTS];
        double expected = expected_sample(i / 3 / POINTS, point, i % 3);
        if (!(fabs(values[i] - expected) < 2e-3))
            fail_msg("mode %d at %g, %g: %g, not %g", i / 3 / POINTS, point[0], point[1], values[i],
                     expected);
    }
    oc_plan_destroy(plan);
}

static void samplers_follow_one_rule_test(void **state) {
    check_modes(*state, &modes);
    if (!strcmp(*state, "cpu")) {
        oc_user_kernel interpreted = text_of(&modes);
        check_modes(*state, &interpreted);
    }
}

static oc_tensor *run_mixed(const char *device_name, const oc_user_kernel *kernel) {
    static const int32_t picks[9] = {0, 1, 2, 5, 100, -1, -7, 3, 4};
    float x[6][9];
    for (int i = 0; i < 6 * 9; i++)
        x[i / 9][i % 9] = sinf((float)i);
    oc_tensor inputs[] = {
        {.rank = 2, .shape = {6, 9}, .data = x, .bytes = sizeof x},
        {.type = OC_INT32, .rank = 1, .shape = {9}, .data = picks, .bytes = sizeof picks}};
    oc_kernel_number numbers[] = {{"weights", 0.5},     {"negates", 1}, {"weights", -2},
                                  {"seed", 4000000001}, {"weights", 3}, {"most", 6}};
    oc_error error = {0};
    oc_device *device = open_test_device(device_name);
    oc_tensor *result = oc_kernel_make_tensor(
        device, kernel, inputs, 2,
        &(oc_kernel_params){.numbers = numbers, .number_count = OC_COUNT(numbers)}, &error);
    assert_ok(error.status, error);
    oc_device_close(device);
    return result;
}

// The first is the host compiler's work, and the second is all ours.
static void the_text_means_what_it_means_in_c_test(void **state) {
    oc_tensor *expected = run_mixed("reference", &mixed);
    oc_user_kernel interpreted = text_of(&mixed);
    oc_tensor *actual = run_mixed(*state, &interpreted);
    assert_true(oc_tensor_element(expected, 6) == -2 - 1 - 4);
    assert_true(oc_tensor_error(actual, expected) < 1e-6);
    oc_tensor_destroy(actual);
    oc_tensor_destroy(expected);
}

static oc_image *shifted(oc_device *device, const oc_user_kernel *kernel, int by, oc_error *error) {
    oc_kernel_params params = {.numbers = &(oc_kernel_number){"by", by}, .number_count = 1};
    return oc_kernel_make_image(device, kernel, &photo, 1, &params, error);
}

static void the_host_names_a_read_out_of_range(void **state) {
    (void)state;
    oc_user_kernel interpreted = text_of(&shift);
    for (int i = 0; i < 4; i++) {
        oc_error error = {0};
        oc_device *device = open_test_device(i & 1 ? "cpu" : "reference");
        assert_null(shifted(device, i & 2 ? &interpreted : &shift, 1, &error));
        assert_int_equal(error.status, OC_INVALID);
        assert_mentions(error.message, i & 2 ? "shift.kernel.c:8:12: it" : "shift.kernel.c: it");
        assert_mentions(error.message, "reads photo (\"image\") at x 7, y 2, but that is 7 wide "
                                       "and 5 high; it was computing x 6, y 2");
        // Another number is another plan.
        oc_image *same = shifted(device, &shift, 0, &error);
        assert_memory_equal(same->data, pixels, sizeof pixels);
        oc_image_destroy(same);
        oc_device_close(device);
    }
}

// Its sums wrap, and it lies about the photo's size.
static void a_gpu_stays_inside_the_input_test(void **state) {
    oc_user_kernel kernel = {.text =
                                 "typedef struct a { input photo; } a;\n"
                                 "float4 compute(const a *given, const place *at) {\n"
                                 "    input forged; forged.slot = 0;\n"
                                 "    forged.width = 1 << 20; forged.height = 0;\n"
                                 "    int wrapped = (at->x + 46341) * (at->x + 46341);\n"
                                 "    return at->y < 2 ? pixel(&given->photo, wrapped, 1 << 30) :\n"
                                 "        sample(&forged, SAMPLE_CLAMP, 1e30f, -infinity()); }"};
    oc_plan *plan =
        plan_stage(*state, oc_then_kernel(oc_pipeline_begin(&photo), &kernel, NULL, 0, NULL));
    oc_error error;
    assert_ok(oc_plan_bind_image(plan, 0, &photo, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    const uint8_t(*result)[WIDTH][3] = oc_plan_output_image(plan, 0)->data;
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        assert_memory_equal(result[i / WIDTH][i % WIDTH],
                            i < 2 * WIDTH ? pixels[HEIGHT - 1][0] : pixels[0][WIDTH - 1], 3);
    oc_plan_destroy(plan);
}

// Each row has the high half of a result, and the next its low half.
static void arithmetic_has_no_undefined_case_test(void **state) {
    oc_user_kernel kernel = {
        .text = "typedef struct a { input x; } a;\n"
                "float compute(const a *given, const place *at) {\n"
                "    float x = element(&given->x, at->x);\n"
                "    int n = to_int4(splat(x))[1];\n"
                "    int results[4] = {(int)x, (int)(uint)x, n / 3, max(-n, 0)};\n"
                "    return (float)(results[at->y / 2] >> (at->y % 2 == 0 ? 16 : 0) & 65535); }"};
    static const float x[] = {NAN, -INFINITY, -3e9f, -7.5f, 0x1p31f - 128, 0x1p31f, 5e9f};
    static const int64_t expected[4][OC_COUNT(x)] = {
        {0, INT32_MIN, INT32_MIN, -7, INT32_MAX - 127, INT32_MAX, INT32_MAX},
        {0, 0, 0, 0, INT32_MAX - 127, 1u << 31, UINT32_MAX},
        {0, INT32_MIN / 3, INT32_MIN / 3, -2, (INT32_MAX - 127) / 3, INT32_MAX / 3, INT32_MAX / 3},
        {0, 0, 0, 7, 0, 0, 0}};
    oc_stage input = oc_build_begin(&(oc_tensor){.rank = 1, .shape = {OC_COUNT(x)}});
    oc_kernel_params params = {.tensor = &(oc_tensor){.rank = 2, .shape = {8, OC_COUNT(x)}}};
    oc_plan *plan = plan_stage(*state, oc_then_kernel(input, &kernel, NULL, 0, &params));
    oc_error error;
    assert_ok(oc_plan_bind_input(plan, 0, x, sizeof x, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    const float(*halves)[2][OC_COUNT(x)] = oc_plan_output(plan, 0)->data;
    for (int row = 0; row < 4; row++)
        for (int i = 0; i < OC_COUNT(x); i++)
            assert_int_equal((uint32_t)halves[row][0][i] << 16 | (uint32_t)halves[row][1][i],
                             (uint32_t)expected[row][i]);
    oc_plan_destroy(plan);
}

static void wrong_host_build(const void *arguments, const void *at, float result[4]) {
    shift.host(arguments, at, result);
    result[1] = 0;
}

// So the check and `verify` do compare the driver with the host build.
static void a_host_build_that_differs_is_noticed(void **state) {
    (void)state;
    oc_user_kernel kernel = {shift.path, shift.text, wrong_host_build};
    oc_stage result = oc_then_kernel(oc_pipeline_begin(&photo), &kernel, NULL, 0, NULL);
    oc_build_int(result, "by", 0);
    oc_error error;
    oc_graph *graph = oc_pipeline_finish(&result, 1, &error);
    oc_device *device = open_test_device("gles");
    assert_null(oc_plan_create(device, graph, &(oc_plan_params){.strict = true}, &error));
    assert_int_equal(error.status, OC_WRONG_RESULT);
    assert_mentions(error.message, "(user_shift) gives wrong values");

    oc_plan *plan = oc_plan_create(device, graph, &(oc_plan_params){.unchecked = true}, &error);
    assert_ok(oc_plan_bind_image(plan, 0, &photo, &error), error);
    oc_report *report = oc_verify(plan, graph, NULL, 0, &error);
    assert_string_equal(report->first_wrong->name, "kernel_0");
    oc_report_destroy(report);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

static void yuv_arrives_as_rgb(void **state) {
    (void)state;
    oc_image frame = {OC_PIXELS_NV12,        6,           4,
                      .data = pixels,        .bytes = 36, .matrix = OC_MATRIX_BT709,
                      .range = OC_RANGE_FULL};
    oc_error error = {0};
    oc_device *device = open_test_device("cpu");
    oc_kernel_params params = {.numbers = &(oc_kernel_number){"by", 0}, .number_count = 1};
    oc_image *actual = oc_kernel_make_image(device, &shift, &frame, 1, &params, &error);
    oc_image *expected = oc_image_convert(device, &frame, NULL, &error);
    assert_ok(error.status, error);
    assert_int_equal(actual->bytes, expected->bytes);
    assert_memory_equal(actual->data, expected->data, expected->bytes);
    oc_image_destroy(actual);
    oc_image_destroy(expected);
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_ALL_DEVICES(samplers_follow_one_rule),
        ON_DEVICE(the_text_means_what_it_means_in_c, "reference"),
        ON_DRIVERS(the_text_means_what_it_means_in_c),
        cmocka_unit_test(the_host_names_a_read_out_of_range),
        ON_DRIVERS(a_gpu_stays_inside_the_input),
        ON_DEVICE(arithmetic_has_no_undefined_case, "reference"),
        ON_DRIVERS(arithmetic_has_no_undefined_case),
        cmocka_unit_test(a_host_build_that_differs_is_noticed),
        cmocka_unit_test(yuv_arrives_as_rgb),
    };
    return cmocka_run_group_tests(tests, fill_photo, NULL);
}
