// The state of an application's context: all that the back ends change, or that would change what
// their calls do.
#pragma once

#include "device/gles/api.h"

enum {
    GLES_SAVED_SWITCHES = 4,
    GLES_SAVED_BUFFERS = 5,
    GLES_SAVED_PIXEL_STORES = 10,
    GLES_SAVED_TARGETS = 32,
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
    int target_count; // 0 where colour masks and blending are the same for all targets
    bool has_external;

    bool is_saved;
    GLenum errors[GLES_SAVED_ERRORS]; // that the application has not asked for yet
    bool pauses_feedback;
    GLboolean switches[GLES_SAVED_SWITCHES];
    GLboolean blends;
    bool flips_y; // by GL_EXT_clip_control
    GLint masks[GLES_SAVED_TARGETS][4];
    GLint buffers[GLES_SAVED_BUFFERS];
    GLint pixel_stores[GLES_SAVED_PIXEL_STORES];
    GLint program;
    GLint vertex_array;
    GLint draw_framebuffer;
    GLint read_framebuffer;
    GLint viewport[4];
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

// Sets the counts. `ranges` is 0 for fragment shaders.
void oc_gles_size_state(const gles_api *gl, gles_state *state, int ranges);
// Afterwards the context behaves as a new one would, but for what is bound.
void oc_gles_save_state(const gles_api *gl, gles_state *state);
void oc_gles_restore_state(const gles_api *gl, gles_state *state);
