// Importing dma-bufs. The drivers of a machine without a GPU cannot, so a memfd stands in for one,
// with sharing_driver before each of them.
#include "device/strict_vulkan.h"
#include "device/vulkan/vulkan.h"
#include "interop/application.h"
#include "interop/sharing_driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FILE_BYTES = 4096,
    WIDTH = 14,
    HEIGHT = 6,
};

static vulkan_imports *seen;

typedef struct shared_file {
    int fd;
    uint8_t *bytes;
} shared_file;

static shared_file create_file(application *app) {
    int fd = memfd_create("frame", MFD_CLOEXEC);
    assert_int_equal(write(fd, random_bytes(app, FILE_BYTES), FILE_BYTES), FILE_BYTES);
    return (shared_file){fd, map_file(fd)};
}

static void release(void *buffer) {
    oc_dma_buf_release(buffer);
}

static const oc_dma_buf *import(application *app, oc_device *device, oc_dma_buf_params params) {
    oc_dma_buf *buffer = oc_dma_buf_import(device, &params, &app->error);
    must(buffer ? OC_OK : app->error.status);
    oc_defer(app->scope, release, buffer);
    assert_int_equal(close(params.planes[0].fd), 0); // it is still ours
    return buffer;
}

// Mirrors the import, and compares its colours with those of `image`, mirrored on the host.
static void assert_imported_as(application *app, oc_device *device, oc_dma_buf_params params,
                               const oc_image *image, int levels) {
    const oc_dma_buf *buffer = import(app, device, params);
    oc_plan *plan = keep_plan(app, device, mirroring(app, buffer->image));
    must(oc_plan_bind_input_resource(plan, 0, &buffer->resource, &app->error));
    must(oc_plan_run(plan, &app->error));
    const uint8_t *expected = expected_from(app, mirroring(app, *image), image, NULL);
    const oc_image *result = oc_plan_output_image(plan, 0);
    int given = oc_pixel_channels(result->format);
    int channels = image->format == OC_PIXELS_BGRA ? 4 : 3;
    for (int i = 0; i < WIDTH * HEIGHT * channels; i++)
        assert_in_range(
            abs(((const uint8_t *)result->data)[i / channels * given + i % channels] - expected[i]),
            0, levels);
}

static const oc_image nv12 = {OC_PIXELS_NV12, WIDTH, HEIGHT, .matrix = OC_MATRIX_BT709,
                              .range = OC_RANGE_FULL};

APPLICATION_TEST(planes_keep_their_offsets_and_strides) {
    shared_file file = create_file(app);
    oc_image image = nv12;
    image.data = file.bytes + 64;
    image.bytes = FILE_BYTES - 64;
    image.stride = 32;
    image.chroma[0] = (oc_plane){1000 - 64, 48};
    bool driver_converts = !strncmp(app->device->info.name, "gles", 4);
    assert_imported_as(
        app, app->device,
        (oc_dma_buf_params){nv12, .planes = {{file.fd, 64, 32}, {dup(file.fd), 1000, 48}}}, &image,
        driver_converts);

    file = create_file(app);
    image = (oc_image){OC_PIXELS_BGRA, WIDTH, HEIGHT, 64, file.bytes + 8, .bytes = FILE_BYTES - 8};
    assert_imported_as(app, app->owner, (oc_dma_buf_params){image, .planes = {{file.fd, 8, 64}}},
                       &image, 0);
}

APPLICATION_TEST(a_modifier_and_separate_planes_reach_the_driver) {
    shared_file luma = create_file(app), chroma = create_file(app);
    uint8_t upright[HEIGHT + HEIGHT / 2][WIDTH];
    for (int y = 0; y < HEIGHT; y++) {
        memcpy(upright[y], luma.bytes + (HEIGHT - 1 - y) * WIDTH, WIDTH);
        memcpy(upright[HEIGHT + y / 2], chroma.bytes + (HEIGHT - 1 - y) / 2 * WIDTH, WIDTH);
    }
    oc_image image = nv12;
    image.data = upright;
    image.bytes = sizeof upright;
    oc_dma_buf_params params = {nv12, {{.fd = luma.fd}, {.fd = chroma.fd}}, .modifier = 5};
    assert_null(oc_dma_buf_import(app->device, &params, &app->error));
    assert_mentions(app->error.message, "for format NV12, modifier 0x5 and stride 14");
    params.modifier = UPSIDE_DOWN_MODIFIER;
    assert_imported_as(app, app->device, params, &image, 1);
}

APPLICATION_TEST(releasing_deletes_a_texture_that_is_bound) {
    oc_dma_buf_params params = {{.format = OC_PIXELS_BGRA, WIDTH, HEIGHT},
                                .planes = {{.fd = create_file(app).fd}}};
    oc_dma_buf *buffer = oc_dma_buf_import(app->device, &params, &app->error);
    GLuint texture = buffer->resource.gl;
    glBindTexture(GL_TEXTURE_2D, texture);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    oc_dma_buf_release(buffer);
    assert_false(glIsTexture(texture));
}

APPLICATION_TEST(tensors_are_shared_and_not_copied) {
    shared_file files[] = {create_file(app), create_file(app)};
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    for (int i = 0; i < 2; i++) {
        oc_dma_buf_params params = {.image.bytes = NETWORK_BYTES, .planes = {{files[i].fd, 16, 0}}};
        must((i ? oc_plan_bind_output_resource : oc_plan_bind_input_resource)(
            plan, 0, &import(app, app->device, params)->resource, &app->error));
    }
    seen->hand_overs = 0;
    for (int round = 0; round < 2; round++) {
        const void *values =
            memcpy(files[0].bytes + 16, random_floats(app, NETWORK_VALUES), NETWORK_BYTES);
        must(oc_plan_run(plan, &app->error));
        assert_near((const float *)(files[1].bytes + 16), expected_from(app, graph, NULL, values),
                    NETWORK_VALUES);
    }
    assert_int_equal(seen->hand_overs, app->device->backend == &oc_vulkan_backend ? 8 : 0);
}

static void compose_three_outputs(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *value = FLOAT_INPUT(graph, 4);
    for (int i = 0; i < 3; i++) {
        value = OC_NODE(graph, "Add", value, value);
        oc_compose_output(graph, value);
    }
}

APPLICATION_TEST(a_buffer_that_outputs_share_changes_hands_once) {
    const float values[] = {1, 2, 3, 4};
    shared_file files[] = {create_file(app), create_file(app)};
    oc_resource halves[2];
    for (int i = 0; i < 2; i++) {
        oc_dma_buf_params params = {.image.bytes = 2 * sizeof values,
                                    .planes = {{.fd = files[i].fd}}};
        halves[i] = import(app, app->device, params)->resource;
        halves[i].bytes = sizeof values;
    }
    oc_plan *plan =
        keep_plan(app, app->device, keep_graph(app, compose_graph(compose_three_outputs, NULL)));
    must(oc_plan_bind_input(plan, 0, values, sizeof values, &app->error));
    for (int i = 0; i < 3; i++) {
        halves[i % 2].offset = i / 2 * sizeof values;
        must(oc_plan_bind_output_resource(plan, i, &halves[i % 2], &app->error));
    }
    seen->hand_overs = 0;
    must(oc_plan_run(plan, &app->error));
    assert_int_equal(seen->hand_overs, 4);
    assert_near((const float *)files[0].bytes, (const float[]){2, 4, 6, 8, 8, 16, 24, 32}, 8);
    assert_near((const float *)files[1].bytes, (const float[]){4, 8, 12, 16}, 4);
}

static void assert_not_imported(oc_device *device, oc_dma_buf_params params, const char *words) {
    oc_error error;
    assert_null(oc_dma_buf_import(device, &params, &error));
    assert_mentions(error.message, words);
}

APPLICATION_TEST(mistakes_are_named) {
    int fd = create_file(app).fd;
#define REFUSES(words, ...)                                                                        \
    assert_not_imported(app->device, (oc_dma_buf_params){nv12, __VA_ARGS__}, words)
    REFUSES("file -1 of plane 0 is not a dma-buf", .planes = {{.fd = -1}});
    REFUSES("do not fit a stride of 13", .planes = {{fd, 0, 13}, {fd, 100, 0}});
    REFUSES("in a dma-buf of 4096 bytes", .planes = {{.fd = fd}, {fd, 4090, 0}});
    REFUSES("above 2 GiB", .planes = {{fd, SIZE_MAX, 0}});
    REFUSES("begin at the same place", .planes = {{.fd = fd}, {.fd = fd}});
    REFUSES("5 planes are given", .plane_count = 5, .modifier = 1);
    REFUSES("only OpenGL ES imports modifier", .planes = {{.fd = fd}, {fd, 100, 0}}, .modifier = 1);
    REFUSES("only OpenGL ES imports planes", .planes = {{.fd = fd}, {create_file(app).fd, 100, 0}});
    assert_not_imported(app->device, (oc_dma_buf_params){.image = {.format = OC_PIXELS_NV12, 2, 2}},
                        "needs its matrix");
    assert_not_imported(app->reference, (oc_dma_buf_params){.image = nv12},
                        "bind it as host memory");
}

APPLICATION_TEST(the_drivers_terms_of_import_are_kept) {
    VkExternalMemoryFeatureFlags *terms = &((vulkan_device *)app->device)->dma_buf_features;
    oc_dma_buf_params params = {.image.bytes = 64, .planes = {{.fd = create_file(app).fd}}};
    *terms = VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT;
    assert_not_imported(app->device, params, "imports no dma-buf");
    *terms =
        VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
    assert_int_equal(seen->dedications, 0);
    import(app, app->device, params);
    assert_int_equal(seen->dedications, 1);
}

int main(int argc, char **argv) {
    const char *strict = getenv("OCELLUS_VULKAN_LIBRARY");
    strict_vulkan_hooks *hooks = strict ? dlsym(dlopen(strict, RTLD_LAZY), "strict_vulkan") : NULL;
    if (!hooks)
        return 77;
    void *sharing = dlopen(SHARING_DRIVER, RTLD_LAZY);
    hooks->replace = dlsym(sharing, "shim_replace");
    seen = dlsym(sharing, "vulkan_seen");
    setenv("OCELLUS_EGL_LIBRARY", SHARING_DRIVER, 1);
    setenv("OCELLUS_OPENCL_LIBRARY", SHARING_DRIVER, 1);
    const struct CMUnitTest tests[] = {
        ON_DRIVERS(planes_keep_their_offsets_and_strides),
        ON_DEVICE(a_modifier_and_separate_planes_reach_the_driver, "gles"),
        ON_DEVICE(releasing_deletes_a_texture_that_is_bound, "gles"),
        ON_DEVICE(tensors_are_shared_and_not_copied, "opencl"),
        ON_DEVICE(tensors_are_shared_and_not_copied, "vulkan"),
        ON_DEVICE(a_buffer_that_outputs_share_changes_hands_once, "vulkan"),
        ON_DEVICE(mistakes_are_named, "vulkan"),
        ON_DEVICE(the_drivers_terms_of_import_are_kept, "vulkan"),
    };
    return RUN_TESTS(tests);
}
