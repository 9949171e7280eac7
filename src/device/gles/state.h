// The state of an application's context: all that the back ends change, or that would change what
// their calls do.
#pragma once

#include "device/gles/drawing.h"

enum {
    GLES_SAVED_BUFFERS = 5,
    GLES_SAVED_ERRORS = 4,
};

typedef struct gles_buffer_range {
    GLint name;
    GLint64 start;
    GLint64 size; // 0 for all of it
} gles_buffer_range;

typedef struct gles_state {
    // How much of each kind there is to save:
    int range_count;
    bool has_external;

    bool is_saved;
    GLenum errors[GLES_SAVED_ERRORS]; // that the application has not asked for yet
    bool pauses_feedback;
    gles_drawing drawing;
    GLint buffers[GLES_SAVED_BUFFERS];
    GLint program;
    GLint vertex_array;
    GLint draw_framebuffer;
    GLint read_framebuffer;
    GLfloat viewport[4];
    GLint active_unit;
    GLint plain_texture; // these two of unit 0
    GLint external_texture;
    GLint array_textures[OC_MAX_BINDINGS];
    GLint samplers[OC_MAX_BINDINGS];
    // With compute shaders:
    GLint storage_buffer;
    gles_buffer_range ranges[OC_MAX_BINDINGS];
    GLint image[6]; // the arguments of glBindImageTexture for unit 0
} gles_state;

// Sets the counts.
void oc_gles_size_state(const gles_api *gl, gles_state *state, bool compute);
// Afterwards the context behaves as a new one would, but for what is bound. Both return whether
// they found that memory had run out.
bool oc_gles_save_state(const gles_api *gl, gles_state *state);
bool oc_gles_restore_state(const gles_api *gl, gles_state *state);
