// The cpu device's vision micro-kernels against `reference`, in each instruction set, on seeded
// sizes, strides and parameters. Images fill their allocations, so the sanitizers see an overrun.
#include "support/driver_fixture.h"

#include "graph/image.h"
#include "simd/sets.h"

#include <ocellus/filters.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIALS = 36 // of each kind of call
};

static uint64_t seed;

static int draw(int lowest, int highest) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return lowest + (int)((seed >> 33) % (uint64_t)(highest - lowest + 1));
}

static int draw_side(int longest) {
    return draw(0, 3) ? draw(1, longest) : draw(1, 6);
}

static oc_pixel_format draw_format(bool has_bytes) {
    return (oc_pixel_format)draw(0,
                                 has_bytes && draw(0, 1) ? OC_PIXELS_UYVY : OC_PIXELS_GREY_ALPHA);
}

static oc_image draw_image(int trial) {
    oc_depth depth = trial % 4 ? OC_DEPTH_8 : (oc_depth)draw(OC_DEPTH_16, OC_DEPTH_FLOAT);
    int multiple = trial % 3 ? 1 : 4; // with which an image is read where it lies
    oc_image image = oc_without_gaps(
        &(oc_image){.format = trial % 5 ? draw_format(depth == OC_DEPTH_8) : OC_PIXELS_GREY,
                    .width = multiple * draw_side((trial % 2 ? 420 : 90) / multiple),
                    .height = multiple * draw_side((trial % 2 ? 24 : 90) / multiple),
                    .depth = depth,
                    .matrix = (oc_yuv_matrix)draw(1, 2),
                    .range = (oc_yuv_range)draw(1, 2)});
    if (trial % 7 == 0 && !oc_is_yuv(image.format)) {
        size_t gap = (size_t)4 * draw(1, 5);
        image.stride = image.bytes / image.height + gap;
        image.bytes += gap * (image.height - 1);
    }
    uint8_t *bytes = malloc(image.bytes);
    assert_non_null(bytes);
    for (size_t i = 0; i < image.bytes; i++)
        bytes[i] = (uint8_t)(draw(0, 2) ? draw(0, 255) : 255 * draw(0, 1));
    for (size_t i = 0; depth == OC_DEPTH_FLOAT && i < image.bytes / sizeof(float); i++)
        ((float *)bytes)[i] = (float)draw(-100, 1100) / 1000;
    image.data = bytes;
    return image;
}

// One of the two is set.
typedef struct result {
    oc_image *image;
    oc_tensor *tensor;
} result;

// Draws its parameters, and makes a call.
typedef result call_function(oc_device *device, const oc_image *image, oc_error *error);

static result convert(oc_device *device, const oc_image *image, oc_error *error) {
    oc_convert_params params = {draw_format(image->depth == OC_DEPTH_8), draw(1, 2), draw(1, 2)};
    return (result){.image = oc_image_convert(device, image, &params, error)};
}

static result resize(oc_device *device, const oc_image *image, oc_error *error) {
    oc_resize_params params = {draw_side(150), draw_side(40), draw(0, 3)};
    if (draw(0, 3) == 0)
        params = (oc_resize_params){(image->width + 1) / 2, (image->height + 1) / 2, params.filter};
    return (result){.image = oc_image_resize(device, image, &params, error)};
}

static result shrink(oc_device *device, const oc_image *image, oc_error *error) {
    oc_resize_params params = {image->width / draw(2, 40) + 1, image->height / draw(2, 9) + 1,
                               draw(0, 3)};
    return (result){.image = oc_image_resize(device, image, &params, error)};
}

static result letterbox(oc_device *device, const oc_image *image, oc_error *error) {
    oc_letterbox_params params = {draw_side(140), draw_side(60), draw(0, 3), {9, 255, 0, 77}};
    return (result){.image = oc_image_letterbox(device, image, &params, error)};
}

static result crop(oc_device *device, const oc_image *image, oc_error *error) {
    oc_rectangle part = {draw(0, image->width - 1), draw(0, image->height - 1), 0, 0};
    part.width = draw(1, image->width - part.x);
    part.height = draw(1, image->height - part.y);
    return (result){.image = oc_image_crop(device, image, &part, error)};
}

static result turn(oc_device *device, const oc_image *image, oc_error *error) {
    oc_turn_params params = {draw(0, 3), 90 * draw(0, 3)};
    return (result){.image = oc_image_turn(device, image, &params, error)};
}

static result warp(oc_device *device, const oc_image *image, oc_error *error) {
    oc_warp_params params = {.is_inverse = true,
                             .width = draw_side(150),
                             .height = draw_side(24),
                             .filter = draw(0, 3),
                             .repeats_edge = draw(0, 1),
                             .fill = {200, 3, 255, 40}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            params.matrix[row][column] = (row == column) + draw(-300, 300) / 1024.0 *
                                                               (column == 2 ? 20 : 1) /
                                                               (row == 2 ? 32 : 1);
    return (result){.image = (draw(0, 1) ? oc_image_warp_affine : oc_image_warp_perspective)(
                        device, image, &params, error)};
}

static result normalise(oc_device *device, const oc_image *image, oc_error *error) {
    oc_normalise_params params = {{120, 110, 100}, {50, 60, 70}, draw(1, 2), draw(0, 1)};
    return (result){.tensor = oc_image_normalise(device, image, &params, error)};
}

static result integral(oc_device *device, const oc_image *image, oc_error *error) {
    return (result){.tensor =
                        oc_image_integral(device, image, &(oc_integral_params){draw(0, 2)}, error)};
}

static int draw_taps(void) {
    return draw(0, 3) ? draw(1, 11) : draw(12, 19);
}

static result morphology(oc_device *device, const oc_image *image, oc_error *error) {
    oc_morphology_params params = {draw_taps(), draw_taps(), draw(0, 2), 1, NULL};
    return (result){
        .image = (draw(0, 1) ? oc_image_erode : oc_image_dilate)(device, image, &params, error)};
}

static result blur(oc_device *device, const oc_image *image, oc_error *error) {
    oc_gaussian_params params = {draw_taps() | 1, draw_taps() | 1, (float)draw(0, 2), 0};
    return (result){.image = oc_image_gaussian_blur(device, image, &params, error)};
}

static result box(oc_device *device, const oc_image *image, oc_error *error) {
    oc_box_blur_params params = {draw_taps(), draw_taps()};
    return (result){.image = oc_image_box_blur(device, image, &params, error)};
}

static result sobel(oc_device *device, const oc_image *image, oc_error *error) {
    int dx = draw(0, 1);
    oc_sobel_params params = {dx, 1 - dx, 2 * draw(0, 4) - 1};
    return (result){.image = oc_image_sobel(device, image, &params, error)};
}

static result threshold(oc_device *device, const oc_image *image, oc_error *error) {
    float top = image->depth == OC_DEPTH_8 ? 255 : image->depth == OC_DEPTH_16 ? 65535 : 1;
    oc_threshold_params params = {top * (float)draw(-1, 8) / 7, top / 3, draw(0, 4), 0};
    return (result){.image = oc_image_threshold(device, image, &params, error)};
}

static result histogram(oc_device *device, const oc_image *image, oc_error *error) {
    float top = image->depth == OC_DEPTH_8 ? 256 : image->depth == OC_DEPTH_16 ? 65536 : 1;
    oc_histogram_params params = {draw(1, 700), top * (float)draw(-2, 3) / 11,
                                  top * (float)draw(4, 13) / 11};
    return (result){.tensor = oc_image_histogram(device, image, &params, error)};
}

static result equalise(oc_device *device, const oc_image *image, oc_error *error) {
    if (image->depth != OC_DEPTH_8)
        return threshold(device, image, error);
    oc_clahe_params params = {(float)draw(1, 9), draw(1, 2), draw(1, 2)};
    return (result){.image = draw(0, 3) ? oc_image_equalise(device, image, error)
                                        : oc_image_clahe(device, image, &params, error)};
}

static call_function *const calls[] = {convert, resize,    shrink,    letterbox, crop,       turn,
                                       warp,    normalise, integral,  blur,      morphology, box,
                                       sobel,   threshold, histogram, equalise};

static result make_call(oc_device *device, int number) {
    seed = (uint64_t)number * 0x9e3779b97f4a7c15u;
    oc_image image = draw_image(number % TRIALS);
    oc_error error = {0};
    result made = calls[number / TRIALS](device, &image, &error);
    free((void *)image.data);
    assert_ok(made.image || made.tensor ? OC_OK : error.status, error);
    return made;
}

static oc_tensor values_of(result made) {
    if (!made.image)
        return *made.tensor;
    oc_tensor values = oc_image_tensor(made.image);
    values.data = made.image->data;
    values.bytes = made.image->bytes;
    return values;
}

static void destroy_result(result made) {
    oc_image_destroy(made.image);
    oc_tensor_destroy(made.tensor);
}

// Floats may be summed in another order, or with other roundings; so may what a 16-bit image is
// rounded from.
static void compare(int number, const char *set, result made, result expected, bool is_exact) {
    oc_tensor actual = values_of(made);
    oc_tensor wanted = values_of(expected);
    assert_int_equal(actual.bytes, wanted.bytes);
    if (!memcmp(actual.data, wanted.data, actual.bytes))
        return;
    double error = oc_tensor_error(&actual, &wanted);
    if (is_exact || !(actual.type == OC_FLOAT32 || actual.type == OC_UINT16) || !(error < 3e-5))
        fail_msg("trial %d of call %d is off by %g with %s", number % TRIALS, number / TRIALS,
                 error, set);
}

static oc_device *open_cpu(const char *set, int threads) {
    setenv("OCELLUS_CPU_SET", set, true);
    oc_error error = {0};
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = "cpu", .threads = threads}, &error);
    unsetenv("OCELLUS_CPU_SET");
    assert_ok(device ? OC_OK : error.status, error);
    return device;
}

static void results_are_those_of_the_reference_on_any_threads(void **state) {
    (void)state;
    int best;
    assert_int_equal(oc_choose_set(&best, NULL), OC_OK);
    oc_device *reference =
        oc_device_open(&(oc_device_params){.name = "reference", .threads = 1}, NULL);
    oc_device *shared = open_cpu(oc_set_name(best), 2);
    oc_device *alone[4];
    for (int set = 0; set <= best; set++)
        alone[set] = open_cpu(oc_set_name(set), 1);
    for (int number = 0; number < TRIALS * (int)(sizeof calls / sizeof *calls); number++) {
        result expected = make_call(reference, number);
        for (int set = 0; set <= best; set++) {
            result made = make_call(alone[set], number);
            compare(number, oc_set_name(set), made, expected, false);
            destroy_result(set == best ? expected : made);
            expected = set == best ? made : expected;
        }
        result made = make_call(shared, number);
        compare(number, "two threads", made, expected, true);
        destroy_result(made);
        destroy_result(expected);
    }
    for (int set = 0; set <= best; set++)
        oc_device_close(alone[set]);
    oc_device_close(shared);
    oc_device_close(reference);
}

// The cpu device reads an image where it lies, which it must not do while it writes there.
static void a_result_can_be_fed_back(void **state) {
    (void)state;
    uint8_t pixels[64][64];
    for (int i = 0; i < 64 * 64; i++)
        pixels[i / 64][i % 64] = (uint8_t)(i / 64 + 3 * i);
    oc_image image = {.format = OC_PIXELS_GREY,
                      .width = 64,
                      .height = 64,
                      .data = pixels,
                      .bytes = sizeof pixels};
    oc_error error = {0};
    oc_stage stage = oc_then_turn(oc_pipeline_begin(&image), &(oc_turn_params){.degrees = 90});
    oc_graph *graph = oc_pipeline_finish(&stage, 1, &error);
    oc_device *device = open_test_device("cpu");
    oc_plan *plan = oc_plan_create(device, graph, NULL, &error);
    assert_ok(error.status, error);
    for (int turns = 0; turns < 4; turns++) {
        assert_ok(oc_plan_bind_image(plan, 0, &image, &error), error);
        assert_ok(oc_plan_run(plan, &error), error);
        image = *oc_plan_output_image(plan, 0);
    }
    assert_memory_equal(image.data, pixels, sizeof pixels);
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_those_of_the_reference_on_any_threads),
        cmocka_unit_test(a_result_can_be_fed_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
