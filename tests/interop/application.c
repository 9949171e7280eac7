#include "interop/application.h"

#include "device/gles/gles.h"
#include "device/opencl/opencl.h"
#include "device/vulkan/vulkan.h"

#include <math.h>
#include <stdlib.h>

oc_device *open_inside(oc_device *owner, oc_device_params params, oc_error *error) {
    const vulkan_device *vulkan = (vulkan_device *)owner;
    params.name = owner->backend == &oc_gles_fragment_backend ? owner->backend->name : NULL;
    if (owner->backend == &oc_opencl_backend)
        return oc_device_open_in_opencl(((opencl_device *)owner)->queue, &params, error);
    if (owner->backend != &oc_vulkan_backend)
        return owner->backend->interop ? oc_device_open_in_egl(&params, error)
                                       : oc_device_retain(owner);
    const char *const extensions[] = {VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME};
    oc_vulkan_handles handles = {vulkan->instance,     vulkan->gpu,
                                 vulkan->handle,       vulkan->queue,
                                 vulkan->queue_family, VK_API_VERSION_1_1,
                                 extensions,           !!vulkan->api.vkGetMemoryFdPropertiesKHR};
    return oc_device_open_in_vulkan(&handles, &params, error);
}

typedef struct session {
    application app;
    void (*body)(application *);
} session;

static void call_body(void *context) {
    session *current = context;
    current->body(&current->app);
}

void run_application(const char *device_name, void (*body)(application *)) {
    oc_scope scope = {0};
    session current = {
        {&scope, open_test_device(device_name), NULL, open_test_device("reference"), {0}}, body};
    application *app = &current.app;
    // That makes its context current. A host device must stay free for the worker.
    bool enters = app->owner->backend->interop;
    if (enters)
        must(oc_device_enter(app->owner, &app->error));
    app->device = open_inside(app->owner, (oc_device_params){0}, &app->error);
    must(app->error.status);
    seed_random(1);
    must(oc_try(&scope, call_body, &current, &app->error));
    oc_scope_release(&scope);
    oc_device_close(app->device);
    if (enters)
        oc_device_leave(app->owner);
    oc_device_close(app->owner);
    oc_device_close(app->reference);
}

uint8_t *random_bytes(application *app, size_t count) {
    uint8_t *bytes = OC_NEW(app->scope, uint8_t, count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = random_int(0, UINT8_MAX);
    return bytes;
}

float *random_floats(application *app, size_t count) {
    float *values = OC_NEW(app->scope, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_int(-1000, 1000) / 512;
    return values;
}

static void destroy_graph(void *graph) {
    oc_graph_destroy(graph);
}

const oc_graph *keep_graph(application *app, oc_graph *graph) {
    must(graph ? OC_OK : app->error.status);
    oc_defer(app->scope, destroy_graph, graph);
    return graph;
}

static void destroy_plan(void *plan) {
    oc_plan_destroy(plan);
}

oc_plan *keep_plan(application *app, oc_device *device, const oc_graph *graph) {
    oc_plan *plan = plan_graph(device, graph, (plan_advice){0});
    oc_defer(app->scope, destroy_plan, plan);
    return plan;
}

static void compose_network(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *result =
        OC_NODE(graph, "Conv", FLOAT_INPUT(graph, 1, 3, NETWORK_HEIGHT, NETWORK_WIDTH),
                RANDOM_CONSTANT(graph, 3, 3, 1, 1));
    oc_compose_output(graph, result);
}

const oc_graph *small_network(application *app) {
    return keep_graph(app, compose_graph(compose_network, NULL));
}

const oc_graph *mirroring(application *app, oc_image image) {
    oc_stage stage =
        oc_then_turn(oc_pipeline_begin(&image), &(oc_turn_params){.flip = OC_FLIP_LEFT_RIGHT});
    return keep_graph(app, oc_pipeline_finish(&stage, 1, &app->error));
}

const void *expected_from(application *app, const oc_graph *graph, const oc_image *image,
                          const void *values) {
    oc_plan *plan = keep_plan(app, app->reference, graph);
    must(image ? oc_plan_bind_image(plan, 0, image, &app->error)
               : oc_plan_bind_input(plan, 0, values, oc_plan_input(plan, 0)->bytes, &app->error));
    must(oc_plan_run(plan, &app->error));
    return oc_plan_output(plan, 0)->data;
}

void assert_near(const float *actual, const float *expected, int count) {
    assert_non_null(actual);
    for (int i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= 1e-5f))
            fail_msg("element %d is %g instead of %g", i, actual[i], expected[i]);
}

static void arrange_again(void *plan) {
    oc_choose_variants(plan);
    oc_arrange_plan(plan);
}

void move_to_cpu(oc_plan *plan, unsigned steps) {
    oc_error error;
    for (int i = 0; i < plan->info.steps; i++)
        if (steps >> i & 1)
            plan->steps[i].retreat = RETREAT_TO_CPU;
    assert_ok(oc_device_enter(plan->device, &error), error);
    assert_ok(oc_try(&plan->scope, arrange_again, plan, &error), error);
    oc_device_leave(plan->device);
    assert_int_equal(plan->info.cpu_steps, __builtin_popcount(steps));
}

own_buffer create_buffer(application *app, const void *data, size_t bytes) {
    // The memory's size must be whole words.
    oc_memory *memory = oc_memory_create(
        app->scope, app->owner, (oc_memory_shape){.bytes = (bytes + 3) / 4 * 4}, OC_MEMORY_WORKING);
    must(oc_memory_write(memory, data, bytes, &app->error));
    oc_resource resource = {OC_GL_BUFFER, .bytes = bytes};
    if (app->owner->backend == &oc_opencl_backend) {
        resource.kind = OC_OPENCL_BUFFER;
        resource.opencl = ((opencl_memory *)memory)->buffer;
    } else if (app->owner->backend == &oc_vulkan_backend) {
        resource.kind = OC_VULKAN_BUFFER;
        resource.vulkan = (uint64_t)((vulkan_memory *)memory)->buffer.handle;
    } else {
        resource.gl = ((gles_memory *)memory)->name;
    }
    return (own_buffer){resource, memory};
}

const uint8_t *read_buffer_back(application *app, own_buffer buffer) {
    uint8_t *bytes = OC_NEW(app->scope, uint8_t, buffer.memory->shape.bytes);
    must(oc_memory_read(buffer.memory, bytes, buffer.memory->shape.bytes, &app->error));
    return bytes;
}

oc_resource create_texture(GLenum format, int width, int height, const void *pixels) {
    oc_resource texture = {OC_GL_TEXTURE, .width = width, .height = height};
    glGenTextures(1, &texture.gl);
    glBindTexture(GL_TEXTURE_2D, texture.gl);
    glTexImage2D(GL_TEXTURE_2D, 0, (GLint)format, width, height, 0, GL_RGBA,
                 format == GL_RGBA32F ? GL_FLOAT : GL_UNSIGNED_BYTE, pixels);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    return texture;
}

oc_resource create_immutable_texture(GLenum format, int width, int height) {
    oc_resource texture = create_texture(GL_RGBA8, width, height, NULL);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
    return texture;
}

const void *read_texture_back(application *app, oc_resource texture, GLenum type) {
    void *pixels = OC_NEW(app->scope, float, 4 * texture.width * texture.height);
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.gl, 0);
    glReadPixels(0, 0, texture.width, texture.height, GL_RGBA, type, pixels);
    glDeleteFramebuffers(1, &framebuffer);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    return pixels;
}

EGLImage as_egl_image(oc_resource texture) {
    glBindTexture(GL_TEXTURE_2D, texture.gl);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    EGLImage image =
        eglCreateImage(eglGetCurrentDisplay(), eglGetCurrentContext(), EGL_GL_TEXTURE_2D,
                       (EGLClientBuffer)(uintptr_t)texture.gl, // NOLINT(performance-no-int-to-ptr)
                       (EGLAttrib[]){EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE});
    assert_non_null(image);
    return image;
}

oc_resource as_external(oc_resource texture) {
    EGLImage image = as_egl_image(texture);
    texture.kind = OC_GL_EXTERNAL_TEXTURE;
    glGenTextures(1, &texture.gl);
    glBindTexture(GL_TEXTURE_EXTERNAL_OES, texture.gl);
    ((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)eglGetProcAddress("glEGLImageTargetTexture2DOES"))(
        GL_TEXTURE_EXTERNAL_OES, image);
    eglDestroyImage(eglGetCurrentDisplay(), image);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    return texture;
}
