// The application's context is left as it was found, and its state changes no result.
#include "device/gles/gles.h"
#include "interop/application.h"

#include <GLES3/gl32.h>

#include <string.h>

enum {
    UNITS = 16,
    INDICES = 32,
};

typedef struct query {
    GLenum name;
    int index; // -1 for none
    int unit;  // that is active meanwhile
} query;

typedef OC_LIST(query) query_list;

// These have four values at most.
static void ask(query asked, GLint64 *values) {
    GLint active;
    glGetIntegerv(GL_ACTIVE_TEXTURE, &active);
    if (asked.name != GL_ACTIVE_TEXTURE)
        glActiveTexture(GL_TEXTURE0 + asked.unit);
    if (asked.index < 0)
        glGetInteger64v(asked.name, values);
    else
        glGetInteger64i_v(asked.name, asked.index, values);
    glActiveTexture(active);
}

// All that the driver answers, found by trying each name in the ranges that OpenGL has given out.
// Mesa crashes on some of the later ones, which only identify the device.
static query_list list_queries(application *app) {
    static const GLenum ranges[][2] = {{0x0B00, 0x0E00}, {0x2A00, 0x3008}, {0x8000, 0x9590}};
    static GLint64 values[1024];
    query_list list = {0};
    for (int range = 0; range < OC_COUNT(ranges); range++) {
        for (GLenum name = ranges[range][0]; name < ranges[range][1]; name++) {
            // A clock, and NVIDIA's figures for free memory.
            if (name == GL_TIMESTAMP_EXT || (name >= 0x9047 && name <= 0x904B) ||
                (name >= 0x87FB && name <= 0x87FD))
                continue;
            // Mesa logs each wrong name.
            if (name == GL_DEBUG_LOGGED_MESSAGES || name == GL_DEBUG_NEXT_LOGGED_MESSAGE_LENGTH)
                continue;
            glGetInteger64v(name, values);
            bool is_known = glGetError() == GL_NO_ERROR;
            for (int unit = 0; is_known && unit < UNITS; unit++)
                OC_PUSH(app->scope, list, {name, -1, unit});
            for (int index = 0; index < INDICES; index++) {
                glGetInteger64i_v(name, index, values);
                if (glGetError() != GL_NO_ERROR)
                    break;
                OC_PUSH(app->scope, list, {name, index, 0});
            }
        }
    }
    return list;
}

// Four values for each query, and then one for the first vertex attribute. NVIDIA refuses some
// queries in some states, so an error counts as a part of the answer.
static GLint64 *snapshot(application *app, query_list queries) {
    static const GLenum of_attribute[] = {GL_VERTEX_ATTRIB_ARRAY_ENABLED,
                                          GL_VERTEX_ATTRIB_ARRAY_SIZE,
                                          GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING};
    GLint64 *state = OC_NEW(app->scope, GLint64, 4 * queries.count + 1);
    for (int i = 0; i < queries.count; i++) {
        GLint64 values[1024];
        memset(values, 0, sizeof(GLint64[4]));
        ask(queries.items[i], values);
        values[0] ^= glGetError();
        memcpy(state + 4 * i, values, sizeof(GLint64[4]));
    }
    for (int i = 0; i < OC_COUNT(of_attribute); i++) {
        GLint value = 0;
        glGetVertexAttribiv(0, of_attribute[i], &value);
        state[4 * queries.count] = state[4 * queries.count] * 10000 + value + glGetError();
    }
    return state;
}

static void assert_unchanged(application *app, query_list queries, const GLint64 *before) {
    assert_int_equal(glGetError(), GL_NO_ERROR);
    const GLint64 *after = snapshot(app, queries);
    for (int i = 0; i < 4 * queries.count; i++) {
        query asked = queries.items[i / 4];
        if (before[i] != after[i])
            fail_msg("0x%04x (index %d, unit %d) was %lld and is %lld", asked.name, asked.index,
                     asked.unit, (long long)before[i], (long long)after[i]);
    }
    assert_int_equal(before[4 * queries.count], after[4 * queries.count]);
}

static GLuint generate(void (*generator)(GLsizei, GLuint *)) {
    GLuint name;
    generator(1, &name);
    return name;
}

static GLuint bind_new_buffer(GLenum target) {
    GLuint name = generate(glGenBuffers);
    glBindBuffer(target, name);
    glBufferData(target, 1024, NULL, GL_STATIC_DRAW);
    return name;
}

static void begin_feedback(void) {
    const char *const codes[] = {"#version 300 es\nvoid main() { gl_Position = vec4(0.0); }",
                                 "#version 300 es\nvoid main() {}"};
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &codes[i], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glTransformFeedbackVaryings(program, 1, &(const char *){"gl_Position"}, GL_INTERLEAVED_ATTRIBS);
    glLinkProgram(program);
    glUseProgram(program);
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0,
                     bind_new_buffer(GL_TRANSFORM_FEEDBACK_BUFFER));
    glBeginTransformFeedback(GL_POINTS);
}

static void disturb_later_versions(GLint minor) {
    if (minor < 1)
        return;
    for (int i = 0; i < 4; i++) {
        GLuint buffer = bind_new_buffer(GL_SHADER_STORAGE_BUFFER);
        if (i % 2)
            glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, buffer);
        else
            glBindBufferRange(GL_SHADER_STORAGE_BUFFER, i, buffer, 256, 64);
    }
    bind_new_buffer(GL_SHADER_STORAGE_BUFFER);
    GLuint texture = generate(glGenTextures);
    glBindTexture(GL_TEXTURE_2D_ARRAY, texture);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_RGBA8, 4, 4, 3);
    glBindImageTexture(0, texture, 1, GL_FALSE, 2, GL_READ_WRITE, GL_RGBA8);
    if (minor < 2)
        return;
    glColorMaski(2, GL_TRUE, GL_FALSE, GL_TRUE, GL_FALSE);
    glDisablei(GL_BLEND, 1);
    glBlendEquation(GL_MULTIPLY);
    glPrimitiveBoundingBox(0, 0, 0, 1, 0.125f, 0.25f, 0.5f, 1);
}

static bool has(const char *extension) {
    return oc_lists_extension((const char *)glGetString(GL_EXTENSIONS), extension);
}

#define EXTENSION(name, type) ((type)eglGetProcAddress(#name))

static void disturb_extensions(void) {
    if (has("GL_ANGLE_pack_reverse_row_order"))
        glPixelStorei(GL_PACK_REVERSE_ROW_ORDER_ANGLE, GL_TRUE);
    if (has("GL_EXT_blend_func_extended"))
        glBlendFunc(GL_ZERO, GL_SRC1_COLOR_EXT);
    if (has("GL_EXT_clip_control"))
        EXTENSION(glClipControlEXT, PFNGLCLIPCONTROLEXTPROC)(GL_UPPER_LEFT_EXT, GL_ZERO_TO_ONE_EXT);
    for (int i = 0; i < 8 && has("GL_EXT_clip_cull_distance"); i += 7)
        glEnable(GL_CLIP_DISTANCE0_EXT + i);
    if (has("GL_OES_viewport_array")) {
        EXTENSION(glViewportIndexedfOES, PFNGLVIEWPORTINDEXEDFOESPROC)(1, 7, 8, 9, 10);
        glDisablei(GL_SCISSOR_TEST, 2);
    }
}

// Each setting would spoil a result, or be lost, if Ocellus did not see to it.
static void disturb(void) {
    static const GLenum switches[] = {GL_BLEND,
                                      GL_CULL_FACE,
                                      GL_DEPTH_TEST,
                                      GL_DITHER,
                                      GL_SCISSOR_TEST,
                                      GL_STENCIL_TEST,
                                      GL_SAMPLE_COVERAGE,
                                      GL_SAMPLE_ALPHA_TO_COVERAGE,
                                      GL_RASTERIZER_DISCARD};
    static const GLenum stores[] = {
        GL_PACK_ALIGNMENT,     GL_PACK_ROW_LENGTH,   GL_PACK_SKIP_PIXELS, GL_PACK_SKIP_ROWS,
        GL_UNPACK_ALIGNMENT,   GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_IMAGE_HEIGHT,
        GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES};
    static const GLenum buffers[] = {GL_ARRAY_BUFFER,        GL_COPY_READ_BUFFER,
                                     GL_COPY_WRITE_BUFFER,   GL_PIXEL_PACK_BUFFER,
                                     GL_PIXEL_UNPACK_BUFFER, GL_ELEMENT_ARRAY_BUFFER};
    glBindVertexArray(generate(glGenVertexArrays));
    for (int i = 0; i < OC_COUNT(switches); i++)
        glEnable(switches[i]);
    for (int i = 0; i < OC_COUNT(stores); i++)
        glPixelStorei(stores[i], 8);
    for (int i = 0; i < OC_COUNT(buffers); i++)
        bind_new_buffer(buffers[i]);
    glVertexAttribPointer(0, 3, GL_BYTE, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glBlendFunc(GL_ZERO, GL_ZERO);
    glCullFace(GL_FRONT_AND_BACK);
    glDepthFunc(GL_NEVER);
    glStencilFunc(GL_NEVER, 0, 0);
    glSampleCoverage(0, GL_FALSE);
    glScissor(1, 1, 1, 1);
    glViewport(3, 4, 5, 6);
    glColorMask(GL_FALSE, GL_FALSE, GL_FALSE, GL_TRUE);
    for (int unit = 0; unit < UNITS; unit++) {
        glActiveTexture(GL_TEXTURE0 + unit);
        glBindTexture(GL_TEXTURE_2D, generate(glGenTextures));
        glBindTexture(GL_TEXTURE_2D_ARRAY, generate(glGenTextures));
        glBindTexture(GL_TEXTURE_EXTERNAL_OES, generate(glGenTextures));
        glBindSampler(unit, generate(glGenSamplers)); // whose filter needs mipmaps
    }
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, generate(glGenFramebuffers));
    glBindFramebuffer(GL_READ_FRAMEBUFFER, generate(glGenFramebuffers));
    GLint minor;
    glGetIntegerv(GL_MINOR_VERSION, &minor);
    disturb_later_versions(minor);
    disturb_extensions();
    begin_feedback();
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

// Mesa holds on to the last program for a while after its deletion.
static int count_objects(void) {
    int count = 0;
    for (GLuint name = 1; name < 1000; name++) {
        GLint is_deleted = GL_TRUE;
        if (glIsProgram(name))
            glGetProgramiv(name, GL_DELETE_STATUS, &is_deleted);
        if (glIsShader(name))
            glGetShaderiv(name, GL_DELETE_STATUS, &is_deleted);
        count += !is_deleted + glIsBuffer(name) + glIsTexture(name) + glIsFramebuffer(name) +
                 glIsSampler(name) + glIsVertexArray(name);
    }
    return count;
}

enum {
    WIDTH = 13,
    HEIGHT = 6
};

// It has a tensor between two steps, which some GPUs keep in a texture.
static const oc_graph *mirroring_twice(application *app, const oc_image *image) {
    oc_stage stage =
        oc_then_turn(oc_pipeline_begin(image), &(oc_turn_params){.flip = OC_FLIP_LEFT_RIGHT});
    stage = oc_then_turn(stage, &(oc_turn_params){.flip = OC_FLIP_TOP_BOTTOM});
    return keep_graph(app, oc_pipeline_finish(&stage, 1, &app->error));
}

static bool has_texture(const oc_plan *plan) {
    bool found = false;
    for (int i = 0; i < plan->storage_count; i++)
        found |= plan->placements[i].texture.has_lanes;
    return found;
}

// Mesa ignores these, or lacks them. The value that clears stencils stands in for a shading rate.
static void draw_if_unhindered(GLenum mode, GLint first, GLsizei count) {
    GLfloat box[8] = {-1};
    GLint minor, rate;
    glGetIntegerv(GL_MINOR_VERSION, &minor);
    if (minor >= 2)
        glGetFloatv(GL_PRIMITIVE_BOUNDING_BOX, box);
    assert_true(box[0] == -1);
    if (has("GL_EXT_clip_cull_distance"))
        assert_false(glIsEnabled(GL_CLIP_DISTANCE0_EXT) || glIsEnabled(GL_CLIP_DISTANCE7_EXT));
    glGetIntegerv(GL_STENCIL_CLEAR_VALUE, &rate);
    assert_int_equal(rate & 0xff, SHADING_RATE_1X1 & 0xff);
    glDrawArrays(mode, first, count);
}

static void set_shading_rate(GLenum rate) {
    glClearStencil((GLint)rate);
}

static void watch_draws(gles_device *device) {
    device->gl.glDrawArrays = draw_if_unhindered;
    device->gl.glShadingRate = set_shading_rate;
    device->state.drawing.rate_query = GL_STENCIL_CLEAR_VALUE;
}

// Its whole life: opening, planning with the check, each kind of run, a failure and closing.
static void live(application *app, bool disturbs, const char *limits) {
    oc_image image = {OC_PIXELS_RGBA, WIDTH, HEIGHT, .bytes = sizeof(char[HEIGHT][WIDTH][4])};
    image.data = random_bytes(app, image.bytes);
    const oc_graph *graph = mirroring_twice(app, &image);
    const void *expected = expected_from(app, graph, &image, NULL);
    oc_resource input = as_external(create_texture(GL_RGBA8, WIDTH, HEIGHT, image.data));
    oc_resource output = disturbs ? create_texture(GL_RGBA8, WIDTH, HEIGHT, NULL)
                                  : create_immutable_texture(GL_RGBA8, WIDTH, HEIGHT);
    if (disturbs)
        disturb();
    query_list queries = list_queries(app);
    assert_true(queries.count > 150 * UNITS);
    const GLint64 *before = snapshot(app, queries);
    int objects = count_objects();
#define KEEPS_STATE(call)                                                                          \
    do {                                                                                           \
        call;                                                                                      \
        assert_unchanged(app, queries, before);                                                    \
    } while (0)
    oc_device *device;
    oc_plan *plan;
    KEEPS_STATE(device = oc_device_open_in_egl(
                    &(oc_device_params){.name = app->device->info.name, .limits = limits}, NULL));
    watch_draws((gles_device *)device);
    KEEPS_STATE(plan = plan_graph(device, graph, (plan_advice){0}));
    assert_int_equal(has_texture(plan), limits != NULL);
    must(oc_plan_bind_image(plan, 0, &image, &app->error));
    KEEPS_STATE(must(oc_plan_run(plan, &app->error)));
    assert_memory_equal(oc_plan_output(plan, 0)->data, expected, image.bytes);
    KEEPS_STATE(must(oc_plan_submit(plan, NULL, &app->error)));
    KEEPS_STATE(oc_plan_is_done(plan, 1));
    KEEPS_STATE(must(oc_plan_wait(plan, 1, &app->error)));
    assert_memory_equal(oc_plan_output(plan, 0)->data, expected, image.bytes);
    oc_resource wrong = output;
    wrong.gl = input.gl;
    KEEPS_STATE(assert_int_equal(oc_plan_bind_input_resource(plan, 0, &wrong, NULL), OC_INVALID));
    KEEPS_STATE(must(oc_plan_bind_input_resource(plan, 0, &input, &app->error)));
    KEEPS_STATE(must(oc_plan_bind_output_resource(plan, 0, &output, &app->error)));
    KEEPS_STATE(must(oc_plan_submit(plan, NULL, &app->error)));
    KEEPS_STATE(oc_plan_destroy(plan));
    KEEPS_STATE(oc_device_close(device));
    assert_int_equal(count_objects(), objects);

    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    glPixelStorei(GL_PACK_ALIGNMENT, 4);
    glPixelStorei(GL_PACK_ROW_LENGTH, 0);
    glPixelStorei(GL_PACK_SKIP_PIXELS, 0);
    glPixelStorei(GL_PACK_SKIP_ROWS, 0);
    if (has("GL_ANGLE_pack_reverse_row_order"))
        glPixelStorei(GL_PACK_REVERSE_ROW_ORDER_ANGLE, GL_FALSE);
    assert_memory_equal(read_texture_back(app, output, GL_UNSIGNED_BYTE), expected, image.bytes);
    if (disturbs)
        glEndTransformFeedback();
}

APPLICATION_TEST(a_new_context_is_left_as_it_was) {
    live(app, false, NULL);
}

APPLICATION_TEST(a_busy_context_is_left_as_it_was) {
    live(app, true, NULL);
}

APPLICATION_TEST(tensors_in_textures_leave_it_so_too) {
    live(app, true, "adreno-640");
}

APPLICATION_TEST(a_pending_error_stays_the_applications) {
    const oc_graph *graph = small_network(app);
    glEnable(GL_NONE);
    keep_plan(app, app->device, graph);
    assert_int_equal(glGetError(), GL_INVALID_ENUM);
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

APPLICATION_TEST(the_context_must_be_current) {
    oc_plan *plan = keep_plan(app, app->device, small_network(app));
    oc_device *unnamed = oc_device_open_in_egl(NULL, &app->error);
    GLint minor;
    glGetIntegerv(GL_MINOR_VERSION, &minor);
    assert_string_equal(oc_device_describe(unnamed)->name, minor ? "gles" : "gles-fragment");
    oc_device_close(unnamed);
    oc_device_leave(app->owner);
    assert_refused(oc_plan_submit(plan, NULL, &app->error), OC_INVALID, "is not current");
    assert_null(oc_device_open_in_egl(NULL, &app->error));
    assert_mentions(app->error.message, "no EGL context is current");
    must(oc_device_enter(app->owner, &app->error));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_GL(a_new_context_is_left_as_it_was),
        ON_GL(a_busy_context_is_left_as_it_was),
        ON_DEVICE(tensors_in_textures_leave_it_so_too, "gles"),
        ON_GL(a_pending_error_stays_the_applications),
        ON_GL(the_context_must_be_current),
    };
    return RUN_TESTS(tests);
}
