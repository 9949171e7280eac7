#include "device/gles/state.h"

#include "base/numbers.h"

enum {
    TEXTURE_UNITS = OC_MAX_BINDINGS - 1
};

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

void oc_gles_size_state(const gles_api *gl, gles_state *state, bool compute) {
    int ranges = compute ? oc_gles_integer(gl, GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS) : 0;
    state->range_count = (int)oc_min(ranges, OC_MAX_BINDINGS);
    state->has_external = oc_gles_has(gl, "GL_OES_EGL_image_external");
    oc_gles_size_drawing(gl, &state->drawing, compute);
}

// ---- Errors

// Returns whether memory has run out.
static bool take_errors(const gles_api *gl, GLenum *errors) {
    bool is_short = false;
    for (int i = 0; i < GLES_SAVED_ERRORS; i++) {
        errors[i] = i > 0 && !errors[i - 1] ? GL_NO_ERROR : gl->glGetError();
        is_short |= errors[i] == GL_OUT_OF_MEMORY;
    }
    return is_short;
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

// ---- Textures and buffers

static void save_units(const gles_api *gl, gles_state *state) {
    state->active_unit = oc_gles_integer(gl, GL_ACTIVE_TEXTURE);
    for (int unit = TEXTURE_UNITS - 1; unit >= 0; unit--) {
        gl->glActiveTexture(GL_TEXTURE0 + unit);
        state->array_textures[unit] = oc_gles_integer(gl, GL_TEXTURE_BINDING_2D_ARRAY);
        state->samplers[unit] = oc_gles_integer(gl, GL_SAMPLER_BINDING);
        if (state->samplers[unit])
            gl->glBindSampler(unit, 0);
    }
    state->plain_texture = oc_gles_integer(gl, GL_TEXTURE_BINDING_2D);
    if (state->has_external)
        state->external_texture = oc_gles_integer(gl, GL_TEXTURE_BINDING_EXTERNAL_OES);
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
    state->storage_buffer = oc_gles_integer(gl, GL_SHADER_STORAGE_BUFFER_BINDING);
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

bool oc_gles_save_state(const gles_api *gl, gles_state *state) {
    bool is_short = take_errors(gl, state->errors);
    // A program cannot be changed while it feeds back.
    state->pauses_feedback = oc_gles_integer(gl, GL_TRANSFORM_FEEDBACK_ACTIVE) &&
                             !oc_gles_integer(gl, GL_TRANSFORM_FEEDBACK_PAUSED);
    if (state->pauses_feedback)
        gl->glPauseTransformFeedback();
    state->program = oc_gles_integer(gl, GL_CURRENT_PROGRAM);
    state->vertex_array = oc_gles_integer(gl, GL_VERTEX_ARRAY_BINDING);
    state->draw_framebuffer = oc_gles_integer(gl, GL_DRAW_FRAMEBUFFER_BINDING);
    state->read_framebuffer = oc_gles_integer(gl, GL_READ_FRAMEBUFFER_BINDING);
    gl->glGetFloatv(GL_VIEWPORT, state->viewport);
    for (int i = 0; i < GLES_SAVED_BUFFERS; i++) {
        state->buffers[i] = oc_gles_integer(gl, buffers[i].query);
        if (state->buffers[i] && buffers[i].is_cleared)
            gl->glBindBuffer(buffers[i].target, 0);
    }
    oc_gles_set_drawing_aside(gl, &state->drawing);
    save_units(gl, state);
    if (state->range_count)
        save_compute(gl, state);
    state->is_saved = true;
    return is_short;
}

bool oc_gles_restore_state(const gles_api *gl, gles_state *state) {
    if (!state->is_saved)
        return false;
    state->is_saved = false;
    if (state->range_count)
        restore_compute(gl, state);
    restore_units(gl, state);
    oc_gles_restore_drawing(gl, &state->drawing);
    for (int i = 0; i < GLES_SAVED_BUFFERS; i++)
        gl->glBindBuffer(buffers[i].target, state->buffers[i]);
    oc_gles_set_viewport(gl, state->viewport);
    gl->glBindFramebuffer(GL_DRAW_FRAMEBUFFER, state->draw_framebuffer);
    gl->glBindFramebuffer(GL_READ_FRAMEBUFFER, state->read_framebuffer);
    gl->glBindVertexArray(state->vertex_array);
    // One that was deleted while in use has gone by now.
    gl->glUseProgram(gl->glIsProgram(state->program) ? state->program : 0);
    if (state->pauses_feedback)
        gl->glResumeTransformFeedback();
    GLenum own_errors[GLES_SAVED_ERRORS];
    bool is_short = take_errors(gl, own_errors);
    raise_errors(gl, state->errors);
    return is_short;
}
