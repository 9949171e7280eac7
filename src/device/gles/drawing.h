// The settings of an application's context that would change what a draw or a transfer does. Depth,
// stencil and multisampling do nothing without such attachments, so they are not among them.
#pragma once

#include "device/gles/api.h"

enum {
    GLES_SAVED_SWITCHES = 14,
    GLES_SAVED_PIXEL_STORES = 11,
    GLES_SAVED_TARGETS = 32,
    // Older headers lack these.
    SHADING_RATE_QCOM = 0x96a4,
    SHADING_RATE_1X1 = 0x96a6,
    SHADING_RATE_EXT = 0x96d0,
};

typedef struct gles_target {
    GLint mask[4];
    GLint factors[4];
    GLint equation;
} gles_target;

typedef struct gles_drawing {
    // What the context has:
    unsigned known_switches;
    int pixel_store_count;
    int target_count;
    bool has_second_colours; // to blend with
    GLenum rate_query;

    // How the application has set it:
    unsigned switches; // a bit for each that is on
    GLint pixel_stores[GLES_SAVED_PIXEL_STORES];
    gles_target targets[GLES_SAVED_TARGETS];
    bool flips_y;
    GLint shading_rate;
    GLfloat bounding_box[8];
} gles_drawing;

// With compute shaders only the first target is ever drawn to.
void oc_gles_size_drawing(const gles_api *gl, gles_drawing *drawing, bool compute);
// Notes the settings and makes them harmless.
void oc_gles_set_drawing_aside(const gles_api *gl, gles_drawing *drawing);
void oc_gles_restore_drawing(const gles_api *gl, const gles_drawing *drawing);
