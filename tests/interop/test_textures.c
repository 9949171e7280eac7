// Inputs and outputs in the application's textures.
#include "device/gles/gles.h"
#include "graph/image.h"
#include "interop/application.h"

#include <string.h>

enum {
    WIDTH = 13, // so that rows of three bytes end inside a word
    HEIGHT = 6,
    PIXELS = WIDTH * HEIGHT,
};

static void run_between(application *app, oc_plan *plan, oc_resource input, oc_resource output) {
    must(oc_plan_bind_input_resource(plan, 0, &input, &app->error));
    must(oc_plan_bind_output_resource(plan, 0, &output, &app->error));
    must(oc_plan_submit(plan, NULL, &app->error)); // the application's next call sees the result
}

static oc_plan *plan_mirroring(application *app, oc_pixel_format format) {
    return keep_plan(app, app->device,
                     mirroring(app, (oc_image){format, .width = WIDTH, .height = HEIGHT}));
}

// Each half is checked against the host, so that two mistakes cannot cancel.
APPLICATION_TEST(images_of_each_format_pass_both_ways) {
    static const struct {
        oc_pixel_format format;
        oc_depth depth;
    } cases[] = {{OC_PIXELS_RGBA, OC_DEPTH_8},
                 {OC_PIXELS_BGR, OC_DEPTH_8},
                 {OC_PIXELS_GREY, OC_DEPTH_8},
                 {OC_PIXELS_GREY_ALPHA, OC_DEPTH_16},
                 {OC_PIXELS_BGRA, OC_DEPTH_FLOAT}};
    const uint8_t *rgba = random_bytes(app, PIXELS * 4);
    oc_resource input = create_texture(GL_RGBA8, WIDTH, HEIGHT, rgba);
    oc_resource output = create_texture(GL_RGBA8, WIDTH, HEIGHT, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        oc_image image = {cases[i].format, WIDTH, HEIGHT, .depth = cases[i].depth};
        int channels = oc_pixel_channels(image.format);
        double scale = image.depth == OC_DEPTH_8 ? 1 : image.depth == OC_DEPTH_16 ? 257 : 1. / 255;
        oc_plan *plan = keep_plan(app, app->device, mirroring(app, image));
        must(oc_plan_bind_input_resource(plan, 0, &input, &app->error));
        must(oc_plan_run(plan, &app->error));
        oc_tensor on_host = *oc_plan_output(plan, 0);
        run_between(app, plan, input, output);
        const uint8_t *drawn = read_texture_back(app, output, GL_UNSIGNED_BYTE);
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            const uint8_t *source = rgba + 4 * (pixel + WIDTH - 1 - 2 * (pixel % WIDTH));
            for (int c = 0; c < channels; c++)
                assert_float_equal(oc_tensor_element(&on_host, pixel * channels + c),
                                   source[oc_is_bgr(image.format) && c < 3 ? 2 - c : c] * scale,
                                   1e-6);
            uint8_t wanted[] = {source[0], source[channels > 1],
                                channels == 2 ? 0 : source[channels > 2 ? 2 : 0],
                                channels == 4 ? source[3] : UINT8_MAX};
            assert_memory_equal(drawn + 4 * pixel, wanted, 4);
        }
    }
}

static void assert_mirrored(application *app, oc_resource output, const uint8_t *rgba, bool across,
                            bool down) {
    const uint8_t *drawn = read_texture_back(app, output, GL_UNSIGNED_BYTE);
    for (int y = 0; y < output.height; y++)
        for (int x = 0; x < output.width; x++)
            assert_memory_equal(drawn + 4 * (y * output.width + x),
                                rgba + 4 * ((down ? output.height - 1 - y : y) * output.width +
                                            (across ? output.width - 1 - x : x)),
                                4);
}

static void follow_flips(application *app, oc_resource output) {
    const uint8_t *rgba = random_bytes(app, PIXELS * 4);
    oc_resource plain = create_texture(GL_RGBA8, WIDTH, HEIGHT, rgba);
    oc_resource external = as_external(create_texture(GL_RGBA8, WIDTH, HEIGHT, rgba));
    oc_plan *plan = plan_mirroring(app, OC_PIXELS_RGBA);
    for (int flags = 0; flags < 8; flags++) {
        oc_resource input = flags & 1 ? external : plain;
        input.is_bottom_up = flags & 2;
        output.is_bottom_up = flags & 4;
        run_between(app, plan, input, output);
        assert_mirrored(app, output, rgba, true, input.is_bottom_up != output.is_bottom_up);
    }
    // What Android gives for an upright buffer, and then for a mirrored one.
    memcpy(external.transform, (float[]){1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1},
           sizeof external.transform);
    output.is_bottom_up = false;
    run_between(app, plan, external, output);
    assert_mirrored(app, output, rgba, true, false);
    external.transform[0] = -1;
    external.transform[12] = 1;
    run_between(app, plan, external, output);
    assert_mirrored(app, output, rgba, false, false);
}

APPLICATION_TEST(flips_and_transforms_are_followed) {
    gles_device *device = (gles_device *)app->device;
    device->computes_from_external = false;
    follow_flips(app, create_texture(GL_RGBA8, WIDTH, HEIGHT, NULL));
    device->computes_from_external = device->compute;
    follow_flips(app, create_immutable_texture(GL_RGBA8, WIDTH, HEIGHT));
}

// Mesa stores to an incomplete texture, but the specification says that this has no effect.
static void bind_complete_image(GLuint unit, GLuint texture, GLint level, GLboolean is_layered,
                                GLint layer, GLenum access, GLenum format) {
    if (texture && format != GL_RGBA8 && format != GL_RGBA16F) {
        GLenum target = is_layered ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
        GLint shrinking, growing;
        glBindTexture(target, texture);
        glGetTexParameteriv(target, GL_TEXTURE_MIN_FILTER, &shrinking);
        glGetTexParameteriv(target, GL_TEXTURE_MAG_FILTER, &growing);
        assert_int_equal(shrinking, GL_NEAREST);
        assert_int_equal(growing, GL_NEAREST);
    }
    glBindImageTexture(unit, texture, level, is_layered, layer, access, format);
}

static void write_each_format(application *app) {
    static const GLenum formats[] = {GL_R32F, GL_R8, GL_RGBA16F, GL_RGBA8, GL_RGBA32F};
    const uint8_t *rgba = random_bytes(app, PIXELS * 4);
    oc_resource input = create_texture(GL_RGBA8, WIDTH, HEIGHT, rgba);
    oc_plan *plan = plan_mirroring(app, OC_PIXELS_GREY);
    for (int i = 0; i < OC_COUNT(formats); i++) {
        oc_resource output = create_immutable_texture(formats[i], WIDTH, HEIGHT);
        run_between(app, plan, input, output);
        bool has_bytes = formats[i] == GL_R8 || formats[i] == GL_RGBA8;
        oc_tensor drawn = {
            .type = has_bytes ? OC_UINT8 : OC_FLOAT32,
            .data = read_texture_back(app, output, has_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT)};
        for (int pixel = 0; pixel < PIXELS; pixel++)
            assert_float_equal((oc_tensor_element(&drawn, 4 * pixel) * (has_bytes ? 1 : 255)),
                               rgba[4 * (pixel + WIDTH - 1 - 2 * (pixel % WIDTH))], 0.13);
    }
}

APPLICATION_TEST(one_output_takes_each_format_in_turn) {
    write_each_format(app);
    gles_device *device = (gles_device *)app->device;
    device->filters_floats = false;
    device->gl.glBindImageTexture = bind_complete_image;
    write_each_format(app);
}

// More words than one row of work-groups packs, or one layer holds.
APPLICATION_TEST(a_large_picture_is_exact) {
    oc_image image = {OC_PIXELS_RGBA, .width = 2047, .height = 1031};
    const uint8_t *rgba = random_bytes(app, (size_t)image.width * image.height * 4);
    oc_resource output = create_texture(GL_RGBA8, image.width, image.height, NULL);
    run_between(app, keep_plan(app, app->device, mirroring(app, image)),
                as_external(create_texture(GL_RGBA8, image.width, image.height, rgba)), output);
    assert_mirrored(app, output, rgba, true, false);
}

APPLICATION_TEST(planes_of_floats_pass_with_any_steps_on_the_cpu) {
    enum {
        AREA = NETWORK_WIDTH * NETWORK_HEIGHT
    };
    const oc_graph *graph = small_network(app);
    for (int choice = 0; choice < OC_COUNT(cpu_choices); choice++) {
        const float *planes = random_floats(app, NETWORK_VALUES);
        float rgba[AREA * 4] = {0}, drawn_planes[NETWORK_VALUES];
        for (int i = 0; i < NETWORK_VALUES; i++)
            rgba[i % AREA * 4 + i / AREA] = planes[i];
        oc_plan *plan = keep_plan(app, app->device, graph);
        move_to_cpu(plan, cpu_choices[choice]);
        oc_resource output = create_texture(GL_RGBA32F, NETWORK_WIDTH, NETWORK_HEIGHT, NULL);
        run_between(app, plan, create_texture(GL_RGBA32F, NETWORK_WIDTH, NETWORK_HEIGHT, rgba),
                    output);
        const float *drawn = read_texture_back(app, output, GL_FLOAT);
        for (int i = 0; i < NETWORK_VALUES; i++)
            drawn_planes[i] = drawn[i % AREA * 4 + i / AREA];
        assert_near(drawn_planes, expected_from(app, graph, NULL, planes), NETWORK_VALUES);
    }
}

static void compose_negation(oc_graph *graph, void *context) {
    oc_compose_output(
        graph, OC_NODE(graph, "Neg", OC_INPUT(graph, *(oc_type *)context, 1, HEIGHT, WIDTH, 3)));
}

APPLICATION_TEST(halves_and_signed_bytes_keep_their_meaning) {
    uint8_t *rgba = random_bytes(app, PIXELS * 4);
    for (int i = 0; i < PIXELS * 4; i++)
        rgba[i] |= !rgba[i]; // -128 has no negative
    oc_resource input = create_texture(GL_RGBA8, WIDTH, HEIGHT, rgba);
    oc_resource output = create_texture(GL_RGBA32F, WIDTH, HEIGHT, NULL);
    for (int is_half = 0; is_half < 2; is_half++) {
        oc_type type = is_half ? OC_FLOAT16 : OC_INT8;
        const oc_graph *graph = keep_graph(app, compose_graph(compose_negation, &type));
        run_between(app, keep_plan(app, app->device, graph), input, output);
        const float *drawn = read_texture_back(app, output, GL_FLOAT);
        for (int i = 0; i < PIXELS * 4; i++)
            assert_float_equal(drawn[i], (i % 4 == 3 ? 1 : ((is_half ? 0 : 256) - rgba[i]) / 255.f),
                               (is_half ? 1. / 2048 : 1e-6));
    }
}

APPLICATION_TEST(mistakes_are_named) {
    oc_plan *plan = plan_mirroring(app, OC_PIXELS_RGBA);
    oc_resource right = create_texture(GL_RGBA8, WIDTH, HEIGHT, NULL);
#define BIND(side, ...) oc_plan_bind_##side##_resource(plan, 0, __VA_ARGS__, &app->error)
#define SIZED(kind, name) &(oc_resource){kind, .gl = (name), .width = WIDTH, .height = HEIGHT}
    oc_resource swapped = create_texture(GL_RGBA8, HEIGHT, WIDTH, NULL);
    assert_refused(BIND(input, &swapped), OC_INVALID, "are width and height swapped?");
    if (app->device->backend == &oc_gles_backend)
        assert_refused(BIND(output, SIZED(OC_GL_TEXTURE, swapped.gl)), OC_INVALID, "is 6x13");
    else
        assert_refused(BIND(input, SIZED(OC_GL_BUFFER, 1)), OC_UNSUPPORTED, "use a GL buffer");
    assert_refused(BIND(input, SIZED(OC_GL_TEXTURE, 9999)), OC_INVALID, "9999 does not name");
    assert_false(glIsTexture(9999));
    assert_refused(BIND(input, SIZED(OC_GL_EXTERNAL_TEXTURE, right.gl)), OC_INVALID,
                   "does not name a GL_TEXTURE_EXTERNAL_OES");
    assert_refused(BIND(output, SIZED(OC_GL_EXTERNAL_TEXTURE, 1)), OC_INVALID, "cannot be written");
    assert_refused(BIND(input, SIZED(OC_VULKAN_BUFFER, 1)), OC_UNSUPPORTED, "a Vulkan buffer");
    assert_refused(BIND(input, NULL), OC_INVALID, "kind is unset");
    oc_resource other = create_texture(GL_SRGB8_ALPHA8, WIDTH, HEIGHT, NULL);
    assert_refused(BIND(input, &other), OC_INVALID, "is sRGB");
    glBindTexture(GL_TEXTURE_2D, other.gl);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8UI, WIDTH, HEIGHT);
    assert_refused(BIND(output, &other), OC_INVALID, "holds integers");
    other = create_texture(GL_RGBA8, WIDTH, HEIGHT, NULL);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
    assert_refused(BIND(input, &other), OC_INVALID, "has the base level 1");
    assert_refused(oc_plan_run(plan, &app->error), OC_INVALID, "nothing is bound");

    plan = keep_plan(app, app->device,
                     mirroring(app, (oc_image){OC_PIXELS_NV12, WIDTH, HEIGHT,
                                               .matrix = OC_MATRIX_BT601, .range = OC_RANGE_FULL}));
    assert_refused(BIND(input, &right), OC_INVALID, "plan for RGBA");
    plan = keep_plan(app, app->owner,
                     mirroring(app, (oc_image){OC_PIXELS_RGBA, .width = WIDTH, .height = HEIGHT}));
    assert_refused(BIND(input, &right), OC_INVALID, "a context of its own");
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_GL(images_of_each_format_pass_both_ways),
        ON_GL(flips_and_transforms_are_followed),
        ON_DEVICE(one_output_takes_each_format_in_turn, "gles"),
        ON_DEVICE(a_large_picture_is_exact, "gles"),
        ON_GL(planes_of_floats_pass_with_any_steps_on_the_cpu),
        ON_GL(halves_and_signed_bytes_keep_their_meaning),
        ON_GL(mistakes_are_named),
    };
    return RUN_TESTS(tests);
}
