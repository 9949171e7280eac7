// The filters as single calls. tests/python/test_filters.py compares their results with OpenCV's.
#include "support/driver_fixture.h"

#include <ocellus/filters.h>

// Rows of three pixels, with a gap after each.
static const uint8_t pixels[] = {10, 20, 200, 99, 99, 10, 220, 200};
static const oc_image image = {.format = OC_PIXELS_GREY,
                               .width = 3,
                               .height = 2,
                               .stride = 5,
                               .data = pixels,
                               .bytes = sizeof pixels};

static void assert_image(oc_image *result, const oc_error *error, const uint8_t expected[6]) {
    assert_ok(result ? OC_OK : error->status, *error);
    assert_int_equal(result->bytes, 6);
    assert_memory_equal(result->data, expected, 6);
    oc_image_destroy(result);
}

static void assert_last(oc_tensor *result, const oc_error *error, oc_type type, int expected) {
    assert_ok(result ? OC_OK : error->status, *error);
    assert_int_equal(result->type, type);
    assert_int_equal((int)oc_tensor_element(result, oc_tensor_count(result) - 1), expected);
    oc_tensor_destroy(result);
}

static void defaults_need_no_parameters(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_error error = {0};
    assert_last(oc_image_integral(device, &image, NULL, &error), &error, OC_UINT32, 660);
    assert_image(oc_image_erode(device, &image, NULL, &error), &error,
                 (uint8_t[]){10, 10, 20, 10, 10, 20});
    assert_image(oc_image_equalise(device, &image, &error), &error,
                 (uint8_t[]){0, 64, 191, 0, 255, 191});
    assert_last(oc_image_threshold_level(device, &image,
                                         &(oc_threshold_params){.method = OC_LEVEL_OTSU}, &error),
                &error, OC_INT32, 20);
    assert_null(oc_image_gaussian_blur(device, &image, NULL, &error));
    assert_mentions(error.message, "a size or a sigma");
    oc_device_close(device);
}

// The device keeps plans by their parameters, which hold neither of these.
static void another_level_or_element_gives_another_result(void **state) {
    (void)state;
    oc_device *device = open_test_device("reference");
    oc_error error = {0};
    assert_image(oc_image_threshold(device, &image, &(oc_threshold_params){.level = 15}, &error),
                 &error, (uint8_t[]){0, 255, 255, 0, 255, 255});
    assert_image(oc_image_threshold(device, &image, &(oc_threshold_params){.level = 200}, &error),
                 &error, (uint8_t[]){0, 0, 0, 0, 255, 0});
    uint8_t element[] = {1, 0, 0};
    oc_morphology_params params = {.width = 3, .height = 1, .element = element};
    assert_image(oc_image_dilate(device, &image, &params, &error), &error,
                 (uint8_t[]){0, 10, 20, 0, 10, 220});
    element[2] = 1;
    assert_image(oc_image_dilate(device, &image, &params, &error), &error,
                 (uint8_t[]){20, 200, 20, 220, 200, 220});
    element[0] = element[2] = 0;
    assert_null(oc_image_dilate(device, &image, &params, &error));
    assert_mentions(error.message, "all zeros");
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_need_no_parameters),
        cmocka_unit_test(another_level_or_element_gives_another_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
