// The two OpenGL ES back ends: compute shaders on buffers, and fragment shaders on textures.
#pragma once

#include "device/backend.h"
#include "device/gles/context.h"
#include "device/gles/state.h"

// What the passes over an application's textures share.
typedef struct gles_kit {
    GLuint vertex_array;
    GLuint corners;
    GLuint sampler;
    GLuint framebuffer;
} gles_kit;

typedef struct gles_device {
    oc_device base;
    bool compute;
    bool flushes_barriers;
    bool computes_from_external; // its compute shaders can be trusted to sample such textures
    bool filters_floats;         // textures of 32-bit floats are complete with any filter
    egl_api egl;
    gles_api gl;
    gles_context context; // of a lent one, only the display and the handle
    gles_state state;     // of a lent context, between enter and leave
    gles_kit kit;
    // The first failure since the last report:
    const char *failed_call;
    GLenum failure;
    // How often memory has run out, after which any buffer may have been overwritten.
    unsigned shortages;
    // For reading textures; made with the first one.
    GLuint read_framebuffer;
    uint32_t *read_texels;
} gles_device;

typedef struct gles_memory {
    oc_memory base;
    GLuint name; // of the buffer or the texture
    // A buffer in host memory that an input or an output passes through. Mapping the buffer itself
    // would let the driver move it out of the GPU's memory.
    GLuint staging;
    void *mapped;  // all of `staging`, where the driver lets it stay mapped
    GLsync copied; // while the GPU may be using `staging`
    bool fetched;  // `staging` holds the contents, or will once it is copied
} gles_memory;

typedef struct gles_program {
    oc_program base;
    GLuint name;
    GLuint shader; // while it is being built
    GLint first_block_location;
    int first_block;    // the uniform's present value, unless memory has run out since
    unsigned shortages; // the device's, when that was set
} gles_program;

typedef struct gles_commands {
    oc_commands base;
    GLuint *framebuffers; // for fragment shaders, one a dispatch
} gles_commands;

// A run of these reports once, at its end. Those after a failure are passed over, since they might
// act on what the application had bound.
#define GL_CALL(device, name, ...)                                                                 \
    ((device)->failed_call ? (void)0                                                               \
                           : ((device)->gl.name(__VA_ARGS__), oc_gles_check(device, #name)))
// The first error, if any, of the calls since the last check, for those whose failure is an answer.
GLenum oc_gles_take_error(gles_device *device);
// Notes the error, if any, of the calls since the last check.
void oc_gles_check(gles_device *device, const char *call);
void oc_gles_note_failure(gles_device *device, const char *call, GLenum code);
// Returns the first failure that was noted, and forgets it.
oc_status oc_gles_report(gles_device *device, oc_error *error);
// False after a failed enter, when deleting an object would hit the application's context.
bool oc_gles_is_current(const gles_device *device);

oc_status oc_gles_open(oc_device *base, int index, int *count, oc_error *error);
// Creates the context there and fills in the device's description.
oc_status oc_gles_open_at(gles_device *device, gles_place place, oc_error *error);

oc_status oc_gles_describe(gles_device *device, oc_error *error);
oc_status oc_gles_open_lent(gles_device *device, oc_error *error);
oc_status oc_gles_enter_lent(gles_device *device, oc_error *error);
void oc_gles_close_lent(gles_device *device);

// The caller checks for errors after these three. `*mapped` is set if the buffer can stay mapped.
GLuint oc_gles_create_staging(gles_device *device, size_t bytes, bool is_output, void **mapped);
void *oc_gles_map_buffer(gles_device *device, GLuint name, size_t bytes, GLbitfield access);
void oc_gles_unmap_buffer(gles_device *device); // the one that was just mapped
// Deletes the fence, which may be null.
oc_status oc_gles_wait_for_fence(gles_device *device, GLsync *fence, oc_error *error);
oc_status oc_gles_create_buffer(oc_memory *base, oc_error *error);
void oc_gles_destroy_buffer(oc_memory *base);
oc_status oc_gles_write_buffer(oc_memory *base, const void *data, size_t bytes, oc_error *error);
oc_status oc_gles_read_buffer(oc_memory *base, void *data, size_t bytes, oc_error *error);
// Starts copying an output to the host. The caller checks for errors.
void oc_gles_fetch(oc_memory *base);

// For the bound texture. With the default ones a texture of integers is incomplete, and so can be
// neither fetched from nor stored to.
void oc_gles_turn_off_filters(gles_device *device, GLenum target);
oc_status oc_gles_create_texture(oc_memory *base, oc_error *error);
void oc_gles_destroy_texture(oc_memory *base);
oc_status oc_gles_write_texture(oc_memory *base, const void *data, size_t bytes, oc_error *error);
oc_status oc_gles_read_texture(oc_memory *base, void *data, size_t bytes, oc_error *error);
// Starts copying the texels that hold `bytes` from a buffer, or to it as four words each.
void oc_gles_stage_texture(const oc_memory *base, GLuint buffer, size_t bytes, bool is_output);
// As the output of a compute shader. The caller checks for errors.
void oc_gles_bind_image(const gles_api *gl, const oc_memory *memory);

GLuint oc_gles_start_compiling(const gles_api *gl, GLenum stage, const char *code);
void oc_gles_build_programs(oc_device *base, oc_program *const *programs, int count);
oc_source_build oc_gles_try_source(oc_scope *scope, oc_device *base, oc_source_kind kind,
                                   const char *text);
oc_blob oc_gles_save_program(oc_scope *scope, oc_program *base);
void oc_gles_destroy_program(oc_program *base);

// The caller checks for errors.
void oc_gles_barrier(const gles_device *device, GLbitfield bits);
oc_status oc_gles_record(oc_commands *base, oc_error *error);
void oc_gles_destroy_commands(oc_commands *base);
oc_status oc_gles_submit_dispatches(oc_commands *base, oc_error *error);
oc_status oc_gles_submit_draws(oc_commands *base, oc_error *error);
oc_status oc_gles_wait(oc_device *base, oc_error *error);
// Reports how the work that `call` waited for went.
oc_status oc_gles_end_wait(gles_device *device, const char *call, oc_error *error);
