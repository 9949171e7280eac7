// The ways between a plan's memory and the application's textures and buffers, or the host.
#pragma once

#include "device/gles/gles.h"
#include "device/interop.h"

extern const oc_interop oc_gles_interop;
extern const oc_interop oc_gles_fragment_interop;

// A program, with the locations of the uniforms that it may have besides a sampler.
typedef struct gles_pass {
    GLuint program;
    GLint setting;   // whether to flip y, or the layer that is drawn
    GLint transform; // from the picture's coordinates to the texture's
} gles_pass;

typedef struct gles_port {
    oc_port base;
    // To the host:
    GLuint staging;
    void *mapped;       // where the driver lets it stay so
    gles_pass transfer; // with compute shaders
    // For textures:
    gles_pass convert; // between pixels and the memory's words
    // A texture on the way, and the pass that fills it: for an input a plain copy of an external
    // texture, and for an output the words of a buffer, which fragment shaders cannot read.
    GLuint halfway;
    oc_memory_shape halfway_shape;
    gles_pass fill;
    // One compute shader that does the work of both, where the driver and the texture allow it.
    bool takes_shortcut;
    gles_pass shortcut;
    GLenum stored_format; // that it was built for, if it writes an output
} gles_port;

// ---- pictures.c

// Leaves its vertex array bound.
oc_status oc_gles_prepare_kit(gles_device *device, oc_error *error);
void oc_gles_destroy_kit(gles_device *device);
oc_status oc_gles_prepare_picture(gles_port *port, oc_error *error);
// The caller checks for errors after these two.
void oc_gles_read_picture(const gles_port *port);
void oc_gles_write_picture(const gles_port *port);

// ---- port_shaders.c

enum {
    GLES_PICTURE_THREADS = 64,
    GLES_PICTURE_GROUPS = 1 << 15 // along x; more go on along y
};

// Starts a shader that numbers its threads along both axes.
void oc_gles_dispatch_threads(const gles_api *gl, size_t count);
// Each throws if the driver does not build it.
gles_pass oc_gles_build_packing(oc_scope *scope, const gles_port *port, bool is_external);
// `format` is GLSL's name for that of the texture.
gles_pass oc_gles_build_storing(oc_scope *scope, const gles_port *port, const char *format);
gles_pass oc_gles_build_unpacking(oc_scope *scope, const gles_port *port, oc_memory_shape words);
// From binding 1 to binding 0, with that many words for each thread.
gles_pass oc_gles_build_transfer(oc_scope *scope, const gles_port *port, int words);
gles_pass oc_gles_build_external_copy(oc_scope *scope, const gles_port *port);
gles_pass oc_gles_build_buffer_copy(oc_scope *scope, const gles_port *port);

// ---- dma_buf.c

typedef struct gles_import {
    oc_import base;
    EGLImageKHR image;
} gles_import;

oc_status oc_gles_import(oc_import *base, const oc_dma_buf_params *params, oc_error *error);
void oc_gles_destroy_import(oc_import *base);
