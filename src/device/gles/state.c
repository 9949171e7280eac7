// Depth, stencil and multisampling do nothing without such attachments, so they are left alone.
#include "device/gles/state.h"

#include "base/numbers.h"

enum {
    TEXTURE_UNITS = OC_MAX_BINDINGS - 1
};

static const GLenum switches[GLES_SAVED_SWITCHES] = {GL_CULL_FACE, GL_DITHER, GL_RASTERIZER_DISCARD,
                                                     GL_SCISSOR_TEST};

static const struct {
    GLenum target;
    GLenum query;
    bool is_cleared; // it would change the meaning of a pointer
} buffers[GLES_SAVED_BUFFERS] = {
    {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING, false},
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING, false},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING, false},
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING, true},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING, true},
};

static const struct {
    GLenum name;
    GLint initial;
} pixel_stores[GLES_SAVED_PIXEL_STORES] = {
    {GL_PACK_ALIGNMENT, 4},      {GL_PACK_ROW_LENGTH, 0},    {GL_PACK_SKIP_PIXELS, 0},
    {GL_PACK_SKIP_ROWS, 0},      {GL_UNPACK_ALIGNMENT, 4},   {GL_UNPACK_ROW_LENGTH, 0},
    {GL_UNPACK_IMAGE_HEIGHT, 0}, {GL_UNPACK_SKIP_PIXELS, 0}, {GL_UNPACK_SKIP_ROWS, 0},
    {GL_UNPACK_SKIP_IMAGES, 0},
};

static GLint integer(const gles_api *gl, GLenum name) {
    GLint value = 0;
    gl->glGetIntegerv(name, &value);
    return value;
}

void oc_gles_size_state(const gles_api *gl, gles_state *state, int ranges) {
    state->range_count = (int)oc_min(ranges, OC_MAX_BINDINGS);
    state->target_count =
        gl->glColorMaski ? (int)oc_min(integer(gl, GL_MAX_DRAW_BUFFERS), GLES_SAVED_TARGETS) : 0;
    state->has_external = oc_lists_extension((const char *)gl->glGetString(GL_EXTENSIONS),
                                             "GL_OES_EGL_image_external");
}

// ---- Errors

static void take_errors(const gles_api *gl, GLenum *errors) {
    for (int i = 0; i < GLES_SAVED_ERRORS; i++)
        errors[i] = i > 0 && !errors[i - 1] ? GL_NO_ERROR : gl->glGetError();
}

// Only a mistake sets a flag. Those that no harmless one gives come back as GL_INVALID_OPERATION.
static void raise_errors(const gles_api *gl, const GLenum *errors) {
    for (int i = 0; i < GLES_SAVED_ERRORS && errors[i]; i++) {
        if (errors[i] == GL_INVALID_ENUM)
            gl->glActiveTexture(GL_NONE);
        else if (errors[i] == GL_INVALID_VALUE)
            gl->glViewport(0, 0, -1, -1);
        else
            gl->glBindSampler(0, UINT32_MAX);
    }
}

// ---- Drawing

static bool is_unmasked(const GLint *mask) {
    return mask[0] && mask[1] && mask[2] && mask[3];
}

// Clears or restores what differs from a new context. Integer targets are never blended, so that
// matters only for the first.
static void set_drawing(const gles_api *gl, const gles_state *state, bool is_restoring) {
    static const GLint all[4] = {GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE};
    for (int i = 0; i < GLES_SAVED_SWITCHES; i++)
        if (state->switches[i])
            (is_restoring ? gl->glEnable : gl->glDisable)(switches[i]);
    if (state->blends && state->target_count)
        (is_restoring ? gl->glEnablei : gl->glDisablei)(GL_BLEND, 0);
    else if (state->blends)
        (is_restoring ? gl->glEnable : gl->glDisable)(GL_BLEND);
    if (state->flips_y)
        gl->glClipControlEXT(is_restoring ? GL_UPPER_LEFT_EXT : GL_LOWER_LEFT_EXT,
                             integer(gl, GL_CLIP_DEPTH_MODE_EXT));
    for (int i = 0; i < oc_max(state->target_count, 1); i++) {
        const GLint *mask = is_restoring ? state->masks[i] : all;
        if (is_unmasked(state->masks[i]))
            continue;
        if (state->target_count)
            gl->glColorMaski(i, mask[0], mask[1], mask[2], mask[3]);
        else
            gl->glColorMask(mask[0], mask[1], mask[2], mask[3]);
    }
    for (int i = 0; i < GLES_SAVED_PIXEL_STORES; i++)
        if (state->pixel_stores[i] != pixel_stores[i].initial)
            gl->glPixelStorei(pixel_stores[i].name,
                              is_restoring ? state->pixel_stores[i] : pixel_stores[i].initial);
}

static void save_drawing(const gles_api *gl, gles_state *state) {
    for (int i = 0; i < GLES_SAVED_SWITCHES; i++)
        state->switches[i] = gl->glIsEnabled(switches[i]);
    state->blends = gl->glIsEnabled(GL_BLEND);
    state->flips_y = gl->glClipControlEXT && integer(gl, GL_CLIP_ORIGIN_EXT) == GL_UPPER_LEFT_EXT;
    gl->glGetIntegerv(GL_COLOR_WRITEMASK, state->masks[0]);
    for (int i = 1; i < state->target_count; i++)
        gl->glGetIntegeri_v(GL_COLOR_WRITEMASK, i, state->masks[i]);
    for (int i = 0; i < GLES_SAVED_PIXEL_STORES; i++)
        state->pixel_stores[i] = integer(gl, pixel_stores[i].name);
    set_drawing(gl, state, false);
}

// ---- Textures and buffers

static void save_units(const gles_api *gl, gles_state *state) {
    state->active_unit = integer(gl, GL_ACTIVE_TEXTURE);
    for (int unit = TEXTURE_UNITS - 1; unit >= 0; unit--) {
        gl->glActiveTexture(GL_TEXTURE0 + unit);
        state->array_textures[unit] = integer(gl, GL_TEXTURE_BINDING_2D_ARRAY);
        state->samplers[unit] = integer(gl, GL_SAMPLER_BINDING);
        if (state->samplers[unit])
            gl->glBindSampler(unit, 0);
    }
    state->plain_texture = integer(gl, GL_TEXTURE_BINDING_2D);
    if (state->has_external)
        state->external_texture = integer(gl, GL_TEXTURE_BINDING_EXTERNAL_OES);
}

// It may be that of an import which has just been released, and binding would create it again.
static void bind_if_alive(const gles_api *gl, GLenum target, GLuint texture) {
    gl->glBindTexture(target, texture && gl->glIsTexture(texture) ? texture : 0);
}

static void restore_units(const gles_api *gl, const gles_state *state) {
    for (int unit = TEXTURE_UNITS - 1; unit >= 0; unit--) {
        gl->glActiveTexture(GL_TEXTURE0 + unit);
        gl->glBindTexture(GL_TEXTURE_2D_ARRAY, state->array_textures[unit]);
        if (state->samplers[unit])
            gl->glBindSampler(unit, state->samplers[unit]);
    }
    bind_if_alive(gl, GL_TEXTURE_2D, state->plain_texture);
    if (state->has_external)
        bind_if_alive(gl, GL_TEXTURE_EXTERNAL_OES, state->external_texture);
    gl->glActiveTexture(state->active_unit);
}

static void save_compute(const gles_api *gl, gles_state *state) {
    static const GLenum image[] = {GL_IMAGE_BINDING_NAME,    GL_IMAGE_BINDING_LEVEL,
                                   GL_IMAGE_BINDING_LAYERED, GL_IMAGE_BINDING_LAYER,
                                   GL_IMAGE_BINDING_ACCESS,  GL_IMAGE_BINDING_FORMAT};
    state->storage_buffer = integer(gl, GL_SHADER_STORAGE_BUFFER_BINDING);
    for (int i = 0; i < state->range_count; i++) {
        gles_buffer_range *range = &state->ranges[i];
        *range = (gles_buffer_range){0};
        gl->glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, i, &range->name);
        if (range->name) {
            gl->glGetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, i, &range->start);
            gl->glGetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, i, &range->size);
        }
    }
    for (int i = 0; i < OC_COUNT(image); i++)
        gl->glGetIntegeri_v(image[i], 0, &state->image[i]);
}

static void restore_compute(const gles_api *gl, const gles_state *state) {
    for (int i = 0; i < state->range_count; i++) {
        gles_buffer_range range = state->ranges[i];
        if (range.size)
            gl->glBindBufferRange(GL_SHADER_STORAGE_BUFFER, i, range.name, range.start, range.size);
        else
            gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, range.name);
    }
    gl->glBindBuffer(GL_SHADER_STORAGE_BUFFER, state->storage_buffer);
    // An unused unit may report desktop GL's first format, which OpenGL ES cannot set.
    const GLint *image = state->image;
    gl->glBindImageTexture(0, image[0], image[1], image[2], image[3], image[4],
                           image[0] || image[5] != GL_R8 ? image[5] : GL_R32UI);
}

void oc_gles_save_state(const gles_api *gl, gles_state *state) {
    take_errors(gl, state->errors);
    // A program cannot be changed while it feeds back.
    state->pauses_feedback =
        integer(gl, GL_TRANSFORM_FEEDBACK_ACTIVE) && !integer(gl, GL_TRANSFORM_FEEDBACK_PAUSED);
    if (state->pauses_feedback)
        gl->glPauseTransformFeedback();
    state->program = integer(gl, GL_CURRENT_PROGRAM);
    state->vertex_array = integer(gl, GL_VERTEX_ARRAY_BINDING);
    state->draw_framebuffer = integer(gl, GL_DRAW_FRAMEBUFFER_BINDING);
    state->read_framebuffer = integer(gl, GL_READ_FRAMEBUFFER_BINDING);
    gl->glGetIntegerv(GL_VIEWPORT, state->viewport);
    for (int i = 0; i < GLES_SAVED_BUFFERS; i++) {
        state->buffers[i] = integer(gl, buffers[i].query);
        if (state->buffers[i] && buffers[i].is_cleared)
            gl->glBindBuffer(buffers[i].target, 0);
    }
    save_drawing(gl, state);
    save_units(gl, state);
    if (state->range_count)
        save_compute(gl, state);
    state->is_saved = true;
}

void oc_gles_restore_state(const gles_api *gl, gles_state *state) {
    if (!state->is_saved)
        return;
    state->is_saved = false;
    if (state->range_count)
        restore_compute(gl, state);
    restore_units(gl, state);
    set_drawing(gl, state, true);
    for (int i = 0; i < GLES_SAVED_BUFFERS; i++)
        gl->glBindBuffer(buffers[i].target, state->buffers[i]);
    gl->glViewport(state->viewport[0], state->viewport[1], state->viewport[2], state->viewport[3]);
    gl->glBindFramebuffer(GL_DRAW_FRAMEBUFFER, state->draw_framebuffer);
    gl->glBindFramebuffer(GL_READ_FRAMEBUFFER, state->read_framebuffer);
    gl->glBindVertexArray(state->vertex_array);
    // One that was deleted while in use has gone by now.
    gl->glUseProgram(gl->glIsProgram(state->program) ? state->program : 0);
    if (state->pauses_feedback)
        gl->glResumeTransformFeedback();
    GLenum own_errors[GLES_SAVED_ERRORS];
    take_errors(gl, own_errors);
    raise_errors(gl, state->errors);
}
