// Images' descriptions, pipelines and single calls.
#include "base/numbers.h"
#include "graph/image.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <ocellus/vision.h>

#include <string.h>

static uint8_t noise[1 << 16];

static int fill_noise(void **state) {
    (void)state;
    seed_random(6);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = random_int(0, 255);
    return 0;
}

static oc_image noisy(oc_pixel_format format, int width, int height) {
    return (oc_image){.format = format,
                      .width = width,
                      .height = height,
                      .data = noise,
                      .bytes = sizeof noise,
                      .matrix = OC_MATRIX_BT709,
                      .range = OC_RANGE_LIMITED};
}

static void assert_says(const oc_error *error, const char *words) {
    if (!strstr(error->message, words))
        fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static void assert_same_image(const oc_image *actual, const oc_image *expected) {
    assert_int_equal(actual->width, expected->width);
    assert_int_equal(actual->bytes, expected->bytes);
    assert_memory_equal(actual->data, expected->data, expected->bytes);
}

static oc_plan *run_graph(oc_device *device, oc_graph *graph, const oc_photo_params *photo,
                          const oc_image *image) {
    oc_error error = {0};
    assert_non_null(graph);
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = photo}, .input_count = 1};
    oc_plan *plan = oc_plan_create(device, graph, &params, &error);
    assert_ok(error.status, error);
    assert_ok(oc_plan_bind_image(plan, 0, image, &error), error);
    assert_ok(oc_plan_run(plan, &error), error);
    return plan;
}

static void a_small_buffer_names_the_likely_cause(void **state) {
    (void)state;
    static const struct {
        oc_image image;
        const char *words;
    } mistakes[] = {
        {{OC_PIXELS_RGBA, 10, 6, .bytes = 180}, "has 180, 60 too few; it fits RGB, so is RGB"},
        {{OC_PIXELS_RGBA, 10, 6, 40, .bytes = 180}, "is RGB declared as RGBA"},
        {{OC_PIXELS_RGBA, 10, 6, 30, .bytes = 180}, "is 30, 10 too few; it fits RGB"},
        {{OC_PIXELS_RGB, 6, 10, 32, .bytes = 192}, "width and height swapped"},
        {{OC_PIXELS_RGB, 10, 6, 18, .bytes = 180}, "width and height swapped"},
        {{OC_PIXELS_RGBA, 10, 6, 12, .bytes = 288}, "stride in pixels"},
        {{OC_PIXELS_RGB, 10, 6, .bytes = 90}, "is NV12 declared as RGB"},
        {{OC_PIXELS_GREY, 10, 6, .bytes = 60, .depth = OC_DEPTH_16}, "are the samples 8-bit"},
        {{OC_PIXELS_GREY, 10, 6, SIZE_MAX, .bytes = 60}, "too few"},
        {{OC_PIXELS_NV12, 10, 6, .bytes = 90}, "needs its matrix and its range"},
        {{OC_PIXELS_NV12, 10, 6, .bytes = 90, .matrix = 1, .range = 1, .chroma = {{64, 0}}},
         "needs 94 bytes"},
    };
    for (int i = 0; i < OC_COUNT(mistakes); i++) {
        oc_image image = mistakes[i].image;
        image.data = noise;
        oc_error error;
        assert_int_equal(oc_image_check(&image, &error), OC_INVALID);
        assert_says(&error, mistakes[i].words);
    }
}

static void planes_may_lie_anywhere_test(void **state) {
    oc_device *device = open_test_device(*state);
    for (oc_pixel_format format = 0; oc_pixel_format_name(format); format++) {
        oc_image spread = noisy(format, 7, 5);
        spread.depth = oc_is_yuv(format) ? OC_DEPTH_8 : format % 2;
        spread.stride = 71;
        spread.chroma[0] = (oc_plane){1001, 13};
        spread.chroma[1] = (oc_plane){500, 9};
        oc_image tight = oc_without_gaps(&spread);
        uint8_t bytes[512];
        oc_planes from = oc_planes_of(&spread);
        uint8_t *next = bytes;
        for (int i = 0; i < from.count; i++)
            for (int y = 0; y < from.at[i].rows; y++)
                next = mempcpy(next, noise + from.at[i].offset + y * from.at[i].stride,
                               from.at[i].row_bytes);
        tight.data = bytes;
        oc_error error = {0};
        oc_image *copy =
            oc_image_convert(device, &spread, &(oc_convert_params){.format = format}, &error);
        assert_ok(error.status, error);
        assert_same_image(copy, &tight);
        oc_image_destroy(copy);
    }
    oc_device_close(device);
}

// YUV that is converted as it is loaded, too.
static void a_pipeline_gives_what_single_calls_give_test(void **state) {
    oc_device *device = open_test_device(*state);
    oc_image frame = noisy(OC_PIXELS_I420, 41, 27);
    oc_rectangle part = {3, 5, 31, 20};
    oc_resize_params size = {9, 7, OC_AREA};
    oc_stage stages[2] = {oc_then_crop(oc_pipeline_begin(&frame), &part)};
    stages[1] = oc_then_resize(stages[0], &size);
    assert_int_equal(oc_stage_image(stages[1])->format, OC_PIXELS_RGB);
    oc_graph *graph = oc_pipeline_finish(stages, 2, NULL);
    oc_plan *plan = run_graph(device, graph, NULL, &frame);
    assert_int_equal(oc_plan_describe(plan)->steps, 2);

    oc_image *rgb = oc_image_convert(device, &frame, NULL, NULL);
    oc_image *cut = oc_image_crop(device, rgb, &part, NULL);
    oc_image *small = oc_image_resize(device, cut, &size, NULL);
    assert_same_image(oc_plan_output_image(plan, 0), cut);
    assert_same_image(oc_plan_output_image(plan, 1), small);

    oc_error error;
    frame = noisy(OC_PIXELS_I420, 27, 41);
    assert_int_equal(oc_plan_bind_image(plan, 0, &frame, &error), OC_INVALID);
    assert_says(&error, "swapped");
    oc_device_close(device); // before the plan, with kept ones
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_image_destroy(rgb);
    oc_image_destroy(cut);
    oc_image_destroy(small);
}

static void the_first_mistake_is_reported_at_the_end(void **state) {
    (void)state;
    oc_image frame = noisy(OC_PIXELS_RGB, 8, 8);
    oc_error error;
    oc_stage stage = oc_then_resize(oc_then_crop(oc_pipeline_begin(&frame), NULL), NULL);
    assert_null(oc_pipeline_finish(&stage, 1, &error));
    assert_says(&error, "Crop: 0x0");
    stage = oc_then_turn(oc_then_normalise(oc_pipeline_begin(&frame), NULL), NULL);
    assert_null(oc_pipeline_finish(&stage, 1, &error));
    assert_says(&error, "it takes an image");
    assert_null(oc_pipeline_finish_in_network(oc_pipeline_begin(&frame), NULL, NULL, &error));
    assert_says(&error, "needs a model");
    assert_null(oc_image_turn(NULL, &frame, NULL, &error));
    assert_says(&error, "open device");
    assert_null(oc_image_turn(NULL, NULL, NULL, &error));
    assert_says(&error, "null");
}

static const oc_backend *real_backend;
static int builds;

static void count_builds(oc_device *device, oc_program *const *programs, int count) {
    builds += count;
    real_backend->build_programs(device, programs, count);
}

static void a_repeated_call_builds_nothing(void **state) {
    (void)state;
    oc_device *device = open_test_device("gles");
    real_backend = device->backend;
    oc_backend counting = *real_backend;
    counting.build_programs = count_builds;
    device->backend = &counting;
    oc_image frame = noisy(OC_PIXELS_GREY, 30, 20);
    for (int x = 0; x < 4; x++) {
        oc_image *cut = oc_image_crop(device, &frame, &(oc_rectangle){x, 2, 5, 3}, NULL);
        oc_image *moved = oc_image_warp_affine(
            device, &frame,
            &(oc_warp_params){.matrix = {{1, 0, -x}, {0, 1, -2}}, .width = 5, .height = 3}, NULL);
        assert_memory_equal(cut->data, noise + 60 + x, 5);
        assert_same_image(moved, cut);
        assert_int_equal(builds, 2);
        oc_image_destroy(cut);
        oc_image_destroy(moved);
    }
    device->backend = real_backend;
    oc_device_close(device);
}

static void more_kinds_of_call_than_are_kept(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_image frame = noisy(OC_PIXELS_GREY, 40, 2);
    for (int i = 0; i < 3 * OC_KEPT_PLANS; i++) {
        int width = random_int(1, 2 * OC_KEPT_PLANS);
        oc_image *cut = oc_image_crop(device, &frame, &(oc_rectangle){0, 1, width, 1}, NULL);
        assert_int_equal(cut->width, width);
        assert_memory_equal(cut->data, noise + 40, width);
        oc_image_destroy(cut);
    }
    assert_int_equal(device->references, 1);
    oc_device_close(device);
}

static void small_network(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 1, 3, 9, 8),
                                     RANDOM_CONSTANT(graph, 4, 3, 3, 3)));
}

static oc_photo_params way_in(const oc_image *image) {
    return (oc_photo_params){image->format, image->width,   image->height, OC_FIT_LETTERBOX,
                             OC_ORDER_BGR,  {120, 110, 90}, {60, 50, 70},  114,
                             image->matrix, image->range};
}

static void a_frame_enters_a_network_in_one_step_test(void **state) {
    oc_device *device = open_test_device(*state);
    oc_device *reference = open_test_device("reference");
    oc_graph *model = compose_graph(small_network, NULL);
    bool takes_all = !strcmp(*state, "reference");
    for (oc_pixel_format format = takes_all ? 0 : OC_PIXELS_UYVY; oc_pixel_format_name(format);
         format++) {
        oc_image frame = noisy(format, 45, 31);
        oc_image *rgb = oc_image_convert(reference, &frame, NULL, NULL);
        oc_photo_params direct = way_in(&frame);
        oc_photo_params converted = way_in(rgb);
        oc_plan *actual = run_graph(device, model, &direct, &frame);
        oc_plan *expected = run_graph(reference, model, &converted, rgb);
        assert_string_equal(oc_plan_step(actual, 0)->kernel, "photo");
        assert_string_equal(oc_plan_step(actual, 1)->name, "Conv_0");
        assert_same_outputs(actual, expected);
        oc_plan_destroy(actual);
        oc_plan_destroy(expected);
        oc_image_destroy(rgb);
    }
    oc_graph_destroy(model);
    oc_device_close(reference);
    oc_device_close(device);
}

// Too many taps for one step. A flat frame must give the same at any size.
static void a_huge_frame_takes_more_steps(void **state) {
    (void)state;
    static uint8_t flat[400 * 600];
    memset(flat, 90, sizeof flat);
    oc_device *device = open_test_device("reference");
    oc_graph *model = compose_graph(small_network, NULL);
    oc_plan *plans[2];
    for (int i = 0; i < 2; i++) {
        oc_image frame = noisy(OC_PIXELS_NV21, i ? 400 : 20, i ? 400 : 20);
        frame.data = flat;
        frame.bytes = sizeof flat;
        oc_photo_params photo = way_in(&frame);
        plans[i] = run_graph(device, model, &photo, &frame);
    }
    assert_true(oc_plan_describe(plans[1])->steps > oc_plan_describe(plans[0])->steps);
    assert_same_outputs(plans[1], plans[0]);
    oc_plan_destroy(plans[0]);
    oc_plan_destroy(plans[1]);
    oc_graph_destroy(model);
    oc_device_close(device);
}

static void a_pipeline_ends_in_a_network(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_graph *model = compose_graph(small_network, NULL);
    oc_image frame = noisy(OC_PIXELS_NV12, 45, 31);
    oc_rectangle part = {7, 2, 20, 27};
    oc_image *cut = oc_image_crop(device, &frame, &part, NULL);
    oc_photo_params photo = way_in(cut);
    oc_graph *graph = oc_pipeline_finish_in_network(oc_then_crop(oc_pipeline_begin(&frame), &part),
                                                    model, &photo, NULL);
    oc_plan *actual = run_graph(device, graph, NULL, &frame);
    oc_plan *expected = run_graph(device, model, &photo, cut);
    assert_same_outputs(actual, expected);
    assert_int_equal(oc_plan_photo(actual, 0)->width, part.width);
    assert_memory_equal(oc_plan_photo_frame(actual, 0), oc_plan_photo_frame(expected, 0),
                        sizeof(oc_photo_frame));
    oc_plan_destroy(actual);
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
    oc_graph_destroy(model);
    oc_image_destroy(cut);
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_buffer_names_the_likely_cause),
        ON_DEVICE(planes_may_lie_anywhere, "reference"),
        ON_DEVICE(planes_may_lie_anywhere, "gles-fragment"),
        ON_DRIVERS(a_pipeline_gives_what_single_calls_give),
        cmocka_unit_test(the_first_mistake_is_reported_at_the_end),
        cmocka_unit_test(a_repeated_call_builds_nothing),
        cmocka_unit_test(more_kinds_of_call_than_are_kept),
        ON_DEVICE(a_frame_enters_a_network_in_one_step, "reference"),
        ON_DRIVERS(a_frame_enters_a_network_in_one_step),
        cmocka_unit_test(a_huge_frame_takes_more_steps),
        cmocka_unit_test(a_pipeline_ends_in_a_network),
    };
    return cmocka_run_group_tests(tests, fill_noise, NULL);
}
