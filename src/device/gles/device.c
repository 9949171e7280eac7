// Describing and entering an OpenGL ES device, and keeping track of its errors.
#include "base/numbers.h"
#include "device/driver.h"
#include "device/gles/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ERROR_FLAGS = 8, // a lost context may never stop reporting
    SM_COUNT_NV = 0x933b // the headers of OpenGL ES lack it
};

void oc_gles_note_failure(gles_device *device, const char *call, GLenum code) {
    if (!device->failed_call) {
        device->failed_call = call;
        device->failure = code;
    }
}

GLenum oc_gles_take_error(gles_device *device) {
    GLenum first = GL_NO_ERROR;
    for (int i = 0; i < MAX_ERROR_FLAGS; i++) {
        GLenum code = device->gl.glGetError();
        if (code == GL_NO_ERROR)
            break;
        device->shortages += code == GL_OUT_OF_MEMORY;
        first = first ? first : code;
    }
    return first;
}

void oc_gles_check(gles_device *device, const char *call) {
    GLenum code = oc_gles_take_error(device);
    if (code != GL_NO_ERROR)
        oc_gles_note_failure(device, call, code);
}

oc_status oc_gles_report(gles_device *device, oc_error *error) {
    const char *call = device->failed_call;
    device->failed_call = NULL;
    return call ? oc_gles_fail(device->failure, call, error) : OC_OK;
}

bool oc_gles_is_current(const gles_device *device) {
    return device->egl.eglGetCurrentContext() == device->context.handle;
}

static int limit(gles_device *device, GLenum name) {
    GLint values[2] = {0, INT32_MAX}; // a limit for two axes gives the smaller
    GL_CALL(device, glGetIntegerv, name, values);
    return (int)oc_min(values[0], values[1]);
}

static int limit_along_x(gles_device *device, GLenum name) {
    GLint value = 0;
    GL_CALL(device, glGetIntegeri_v, name, 0, &value);
    return value;
}

static oc_limits compute_limits(gles_device *device) {
    GLint64 buffer_bytes = 0;
    GL_CALL(device, glGetInteger64v, GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &buffer_bytes);
    // Even a buffer that is only read counts as an output.
    int64_t bindings = oc_min(oc_min(limit(device, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                     limit(device, GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)),
                              limit(device, GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES));
    return (oc_limits){
        .group_threads = (int)oc_min(limit(device, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                                     limit_along_x(device, GL_MAX_COMPUTE_WORK_GROUP_SIZE)),
        .groups = limit_along_x(device, GL_MAX_COMPUTE_WORK_GROUP_COUNT),
        .shared_bytes = limit(device, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
        .bindings = (int)bindings,
        .buffer_bytes = buffer_bytes,
        .texture_size = limit(device, GL_MAX_TEXTURE_SIZE),
        .texture_layers = 1,
    };
}

static oc_limits fragment_limits(gles_device *device) {
    return (oc_limits){
        .bindings = limit(device, GL_MAX_TEXTURE_IMAGE_UNITS) + 1,
        .texture_size =
            (int)oc_min(limit(device, GL_MAX_TEXTURE_SIZE), limit(device, GL_MAX_VIEWPORT_DIMS)),
        .texture_layers = limit(device, GL_MAX_ARRAY_TEXTURE_LAYERS),
        .render_targets = (int)oc_min(limit(device, GL_MAX_DRAW_BUFFERS),
                                      limit(device, GL_MAX_COLOR_ATTACHMENTS)),
    };
}

oc_status oc_gles_describe(gles_device *device, oc_error *error) {
    oc_device_info *info = &device->base.info;
    *info = (oc_device_info){
        .is_gpu = true,
        .limits = device->compute ? compute_limits(device) : fragment_limits(device),
    };
    // "OpenGL ES 3.2", then the vendor's own words.
    const char *version = (const char *)device->gl.glGetString(GL_VERSION);
    snprintf(info->api, sizeof info->api, "%.13s", version);
    snprintf(info->gpu, sizeof info->gpu, "%s", (const char *)device->gl.glGetString(GL_RENDERER));
    snprintf(info->driver, sizeof info->driver, "%s", version);
    oc_recognise_software(info);
    if (oc_gles_has(&device->gl, "GL_NV_shader_thread_group"))
        info->compute_units = limit(device, SM_COUNT_NV);
    device->base.has_compute_textures = device->compute;
    // Older Adreno drivers let a dispatch see stale data unless its barrier is flushed.
    device->flushes_barriers = strstr(info->gpu, "Adreno");
    // Mali drivers have misread them there, and Mesa converts YUV only for fragment shaders.
    device->computes_from_external = device->compute && !strstr(version, "Mesa") &&
                                     (strstr(info->gpu, "Adreno") || strstr(info->gpu, "NVIDIA")) &&
                                     oc_gles_has(&device->gl, "GL_OES_EGL_image_external_essl3");
    device->filters_floats = oc_gles_has(&device->gl, "GL_OES_texture_float_linear");
    oc_gles_load_extensions(&device->gl, &device->egl, &device->base);
    if (device->gl.glMaxShaderCompilerThreadsKHR && !device->base.lent)
        GL_CALL(device, glMaxShaderCompilerThreadsKHR,
                pthreadpool_get_threads_count(device->base.threads));
    return oc_gles_report(device, error);
}

static oc_status enter(oc_device *base, oc_error *error) {
    gles_device *device = (gles_device *)base;
    return base->lent ? oc_gles_enter_lent(device, error)
                      : oc_gles_context_enter(&device->context, &device->egl, error);
}

static void leave(oc_device *base) {
    gles_device *device = (gles_device *)base;
    if (base->lent)
        device->shortages += oc_gles_restore_state(&device->gl, &device->state);
    else
        oc_gles_context_leave(&device->context, &device->egl);
}

oc_status oc_gles_open_at(gles_device *device, gles_place place, oc_error *error) {
    oc_status status = oc_gles_context_create(&device->context, &device->egl, place,
                                              device->compute ? 1 : 0, error);
    if (status != OC_OK)
        return status;
    status = enter(&device->base, error);
    if (status == OC_OK)
        status = oc_gles_load(&device->gl, &device->egl, device->context.display, device->compute,
                              error);
    if (status == OC_OK)
        status = oc_gles_describe(device, error);
    leave(&device->base);
    return status;
}

static void close_device(oc_device *base) {
    gles_device *device = (gles_device *)base;
    if (base->lent)
        oc_gles_close_lent(device);
    else
        oc_gles_context_destroy(&device->context, &device->egl);
    free(device->read_texels);
}

static oc_status create_memory(oc_memory *memory, oc_error *error) {
    return (memory->shape.width ? oc_gles_create_texture : oc_gles_create_buffer)(memory, error);
}

static void destroy_memory(oc_memory *memory) {
    (memory->shape.width ? oc_gles_destroy_texture : oc_gles_destroy_buffer)(memory);
}

static oc_status write_memory(oc_memory *memory, const void *data, size_t bytes, oc_error *error) {
    return (memory->shape.width ? oc_gles_write_texture : oc_gles_write_buffer)(memory, data, bytes,
                                                                                error);
}

static oc_status read_memory(oc_memory *memory, void *data, size_t bytes, oc_error *error) {
    return (memory->shape.width ? oc_gles_read_texture : oc_gles_read_buffer)(memory, data, bytes,
                                                                              error);
}

#define SHARED_ENTRIES                                                                             \
    .device_bytes = sizeof(gles_device), .memory_bytes = sizeof(gles_memory),                      \
    .program_bytes = sizeof(gles_program), .commands_bytes = sizeof(gles_commands),                \
    .open = oc_gles_open, .close = close_device, .enter = enter, .leave = leave,                   \
    .build_programs = oc_gles_build_programs, .save_program = oc_gles_save_program,                \
    .destroy_program = oc_gles_destroy_program, .record = oc_gles_record,                          \
    .destroy_commands = oc_gles_destroy_commands, .wait = oc_gles_wait,                            \
    .try_source = oc_gles_try_source

const oc_backend oc_gles_backend = {
    .name = "gles",
    .language = OC_LANGUAGE_GLSL_COMPUTE,
    .overlaps_dispatches = true,
    .create_memory = create_memory,
    .destroy_memory = destroy_memory,
    .write_memory = write_memory,
    .read_memory = read_memory,
    .submit = oc_gles_submit_dispatches,
    .interop = &oc_gles_interop,
    SHARED_ENTRIES,
};

const oc_backend oc_gles_fragment_backend = {
    .name = "gles-fragment",
    .language = OC_LANGUAGE_GLSL_FRAGMENT,
    .create_memory = oc_gles_create_texture,
    .destroy_memory = oc_gles_destroy_texture,
    .write_memory = oc_gles_write_texture,
    .read_memory = oc_gles_read_texture,
    .submit = oc_gles_submit_draws,
    .interop = &oc_gles_fragment_interop,
    SHARED_ENTRIES,
};
