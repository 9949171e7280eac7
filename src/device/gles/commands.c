// Recording, submitting and waiting. glGetError can stall a threaded driver, so a submission asks
// only at its end.
#include "device/gles/gles.h"

#include <stdlib.h>

enum {
    MAX_TARGETS = MAX_TILE_PIXELS * MAX_TILE_GROUPS
};

static GLuint name_of(const oc_memory *memory) {
    return ((const gles_memory *)memory)->name;
}

static void attach_targets(gles_device *device, const oc_dispatch *dispatch) {
    const oc_memory *output = dispatch->bindings[0];
    int targets = dispatch->program->shader.target_count;
    int first_layer = dispatch->first_block / output->shape.height * targets;
    GLenum attachments[MAX_TARGETS];
    for (int i = 0; i < targets; i++) {
        attachments[i] = GL_COLOR_ATTACHMENT0 + i;
        GL_CALL(device, glFramebufferTextureLayer, GL_FRAMEBUFFER, attachments[i], name_of(output),
                0, first_layer + i);
    }
    GL_CALL(device, glDrawBuffers, targets, attachments);
    GLenum state = device->gl.glCheckFramebufferStatus(GL_FRAMEBUFFER);
    oc_gles_check(device, "glCheckFramebufferStatus");
    if (state != GL_FRAMEBUFFER_COMPLETE)
        oc_gles_note_failure(device, "glCheckFramebufferStatus", state);
}

oc_status oc_gles_record(oc_commands *base, oc_error *error) {
    gles_commands *commands = (gles_commands *)base;
    gles_device *device = (gles_device *)base->device;
    if (device->compute || base->count == 0)
        return OC_OK;
    commands->framebuffers = calloc(base->count, sizeof(GLuint));
    if (!commands->framebuffers)
        return oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
    GL_CALL(device, glGenFramebuffers, base->count, commands->framebuffers);
    for (int i = 0; i < base->count && !device->failed_call; i++) {
        GL_CALL(device, glBindFramebuffer, GL_FRAMEBUFFER, commands->framebuffers[i]);
        attach_targets(device, &base->dispatches[i]);
    }
    device->gl.glBindFramebuffer(GL_FRAMEBUFFER, 0);
    oc_gles_check(device, "glBindFramebuffer");
    return oc_gles_report(device, error);
}

void oc_gles_destroy_commands(oc_commands *base) {
    gles_device *device = (gles_device *)base->device;
    GLuint *framebuffers = ((gles_commands *)base)->framebuffers;
    if (framebuffers && oc_gles_is_current(device))
        device->gl.glDeleteFramebuffers(base->count, framebuffers);
    free(framebuffers);
}

static void use_program(const gles_device *device, const oc_dispatch *dispatch, int first_block) {
    gles_program *program = (gles_program *)dispatch->program;
    device->gl.glUseProgram(program->name);
    if (program->first_block != first_block || program->shortages != device->shortages) {
        device->gl.glUniform1i(program->first_block_location, first_block);
        program->first_block = first_block;
        program->shortages = device->shortages;
    }
}

void oc_gles_barrier(const gles_device *device, GLbitfield bits) {
    device->gl.glMemoryBarrier(bits);
    if (device->flushes_barriers)
        device->gl.glFlush();
}

static oc_status end_submission(gles_device *device, const char *call, oc_error *error) {
    device->gl.glFlush();
    oc_gles_check(device, call);
    return oc_gles_report(device, error);
}

// Binding N is read through texture unit N - 1.
static void bind_texture(const gles_api *gl, int slot, const oc_memory *memory) {
    gl->glActiveTexture(GL_TEXTURE0 + slot - 1);
    gl->glBindTexture(GL_TEXTURE_2D_ARRAY, name_of(memory));
}

static void bind_for_dispatch(const gles_api *gl, int slot, const oc_memory *memory) {
    if (!memory->shape.width)
        gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, slot, name_of(memory));
    else if (slot > 0)
        bind_texture(gl, slot, memory);
    else
        oc_gles_bind_image(gl, memory);
}

oc_status oc_gles_submit_dispatches(oc_commands *base, oc_error *error) {
    gles_device *device = (gles_device *)base->device;
    const gles_api *gl = &device->gl;
    const oc_memory *bound[OC_MAX_BINDINGS] = {0};
    GLbitfield barrier = GL_SHADER_STORAGE_BARRIER_BIT;
    if (device->read_texels) // it has made a texture
        barrier |= GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
    for (int i = 0; i < base->count; i++) {
        const oc_dispatch *dispatch = &base->dispatches[i];
        if (i == 0 || dispatch->waits)
            oc_gles_barrier(device, barrier);
        use_program(device, dispatch, dispatch->first_block);
        for (int slot = 0; slot < dispatch->program->shader.binding_count; slot++) {
            if (bound[slot] != dispatch->bindings[slot])
                bind_for_dispatch(gl, slot, dispatch->bindings[slot]);
            bound[slot] = dispatch->bindings[slot];
        }
        gl->glDispatchCompute(dispatch->block_count, 1, 1);
        if (dispatch->flushes)
            gl->glFlush();
    }
    for (int i = 0; i < base->output_count; i++)
        oc_gles_fetch(base->outputs[i]);
    return end_submission(device, "a submission of glDispatchCompute calls", error);
}

// OpenGL ES itself orders a draw after those whose targets it reads.
oc_status oc_gles_submit_draws(oc_commands *base, oc_error *error) {
    gles_device *device = (gles_device *)base->device;
    const gles_api *gl = &device->gl;
    for (int i = 0; i < base->count; i++) {
        const oc_dispatch *dispatch = &base->dispatches[i];
        oc_memory_shape target = dispatch->bindings[0]->shape;
        int first_row = dispatch->first_block % target.height;
        gl->glBindFramebuffer(GL_FRAMEBUFFER, ((gles_commands *)base)->framebuffers[i]);
        oc_gles_set_viewport(gl, (GLfloat[]){0, (GLfloat)first_row, (GLfloat)target.width,
                                             (GLfloat)dispatch->block_count});
        // A fragment's y counts from the page's first row, not the viewport's.
        use_program(device, dispatch, dispatch->first_block - first_row);
        for (int slot = 1; slot < dispatch->program->shader.binding_count; slot++)
            bind_texture(gl, slot, dispatch->bindings[slot]);
        gl->glDrawArrays(GL_TRIANGLES, 0, 3);
        if (dispatch->flushes)
            gl->glFlush();
    }
    // PowerVR drivers have had trouble switching contexts with a framebuffer bound.
    gl->glBindFramebuffer(GL_FRAMEBUFFER, 0);
    return end_submission(device, "a submission of glDrawArrays calls", error);
}

oc_status oc_gles_wait(oc_device *base, oc_error *error) {
    gles_device *device = (gles_device *)base;
    device->gl.glFinish();
    return oc_gles_end_wait(device, "glFinish", error);
}

oc_status oc_gles_end_wait(gles_device *device, const char *call, oc_error *error) {
    oc_gles_check(device, call);
    if (device->gl.glGetGraphicsResetStatusEXT &&
        device->gl.glGetGraphicsResetStatusEXT() != GL_NO_ERROR)
        oc_gles_note_failure(device, "work on the device", GL_CONTEXT_LOST_KHR);
    return oc_gles_report(device, error);
}
