// An application with a GPU context and buffers of its own. An ordinary device provides those, and
// the device under test is opened inside its context.
#pragma once

#include "base/numbers.h"
#include "device/gles/api.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <ocellus/interop.h>
#include <ocellus/vision.h>

typedef struct application {
    oc_scope *scope;
    oc_device *owner;
    oc_device *device; // on a host device, the owner itself
    oc_device *reference;
    oc_error error;
} application;

// Opens one more device as the application's was.
oc_device *open_inside(oc_device *owner, oc_device_params params, oc_error *error);
// A throw in its scope fails the test.
void run_application(const char *device_name, void (*body)(application *));

// Defines the test `body`_test, for ON_DEVICE.
#define APPLICATION_TEST(body)                                                                     \
    static void body(application *app);                                                            \
    static void body##_test(void **state) {                                                        \
        run_application(*state, body);                                                             \
    }                                                                                              \
    static void body(application *app)

#define ON_GL(body) ON_DEVICE(body, "gles"), ON_DEVICE(body, "gles-fragment")

// These two expect `app`.
#define must(status) assert_ok(status, app->error)
#define assert_refused(call, wanted, words)                                                        \
    do {                                                                                           \
        assert_int_equal(call, wanted);                                                            \
        assert_mentions(app->error.message, words);                                                \
    } while (0)

// What these return goes with the application's scope.

uint8_t *random_bytes(application *app, size_t count);
float *random_floats(application *app, size_t count);
// Takes over the graph.
const oc_graph *keep_graph(application *app, oc_graph *graph);
oc_plan *keep_plan(application *app, oc_device *device, const oc_graph *graph);

enum {
    NETWORK_WIDTH = 7,
    NETWORK_HEIGHT = 5,
    NETWORK_VALUES = 3 * NETWORK_WIDTH * NETWORK_HEIGHT,
    NETWORK_BYTES = NETWORK_VALUES * sizeof(float),
};

// A convolution from [1, 3, height, width] to the same shape.
const oc_graph *small_network(application *app);
// Mirrors an image of that description; YUV comes out as RGB.
const oc_graph *mirroring(application *app, oc_image image);
// The first output on the reference device, from an image or else from a tensor.
const void *expected_from(application *app, const oc_graph *graph, const oc_image *image,
                          const void *values);
void assert_near(const float *actual, const float *expected, int count);

// Moves the steps whose bit is set to the CPU, as the check does with those that it finds wrong.
void move_to_cpu(oc_plan *plan, unsigned steps);
// For the small network's three steps: none, the ends, the middle and all.
static const unsigned cpu_choices[] = {0, 5, 2, 7};

typedef struct own_buffer {
    oc_resource resource;
    oc_memory *memory;
} own_buffer;

own_buffer create_buffer(application *app, const void *data, size_t bytes);
const uint8_t *read_buffer_back(application *app, own_buffer buffer);

// With the default filter, so it is incomplete. `format` is GL_RGBA8 or GL_RGBA32F.
oc_resource create_texture(GLenum format, int width, int height, const void *pixels);
const void *read_texture_back(application *app, oc_resource texture, GLenum type);
// Which a compute shader can write.
oc_resource create_immutable_texture(GLenum format, int width, int height);
EGLImage as_egl_image(oc_resource texture);
// The same pixels as a camera would give them.
oc_resource as_external(oc_resource texture);

// Runs the tests whose names match the program's argument, or all.
#define RUN_TESTS(tests)                                                                           \
    (cmocka_set_test_filter(argc > 1 ? argv[1] : NULL), cmocka_run_group_tests(tests, NULL, NULL))
