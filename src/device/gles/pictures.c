// Reading and writing an application's textures. Every pass samples from unit 0.
#include "base/numbers.h"
#include "device/gles/ports.h"

#include <string.h>

enum {
    HALFWAY_SIDE = 1024 // of a layer of words
};

typedef struct preparation {
    oc_scope scope;
    gles_port *port;
    gles_device *device;
} preparation;

static gles_device *device_of(const gles_port *port) {
    return (gles_device *)port->base.memory->device;
}

oc_status oc_gles_prepare_kit(gles_device *device, oc_error *error) {
    static const GLfloat corners[] = {-1, -1, 3, -1, -1, 3};
    gles_kit *kit = &device->kit;
    if (kit->vertex_array)
        return OC_OK;
    GL_CALL(device, glGenFramebuffers, 1, &kit->framebuffer);
    GL_CALL(device, glBindFramebuffer, GL_FRAMEBUFFER, kit->framebuffer); // which creates it
    device->gl.glBindFramebuffer(GL_FRAMEBUFFER, 0);
    GL_CALL(device, glGenVertexArrays, 1, &kit->vertex_array);
    GL_CALL(device, glBindVertexArray, kit->vertex_array);
    GL_CALL(device, glGenBuffers, 1, &kit->corners);
    GL_CALL(device, glBindBuffer, GL_ARRAY_BUFFER, kit->corners);
    GL_CALL(device, glBufferData, GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    GL_CALL(device, glVertexAttribPointer, 0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    GL_CALL(device, glEnableVertexAttribArray, 0);
    GL_CALL(device, glDisable, GL_DITHER);
    // The texture's own filter may need mipmaps that it lacks.
    GL_CALL(device, glGenSamplers, 1, &kit->sampler);
    GL_CALL(device, glSamplerParameteri, kit->sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    GL_CALL(device, glSamplerParameteri, kit->sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    oc_status status = oc_gles_report(device, error);
    if (status != OC_OK)
        oc_gles_destroy_kit(device);
    return status;
}

void oc_gles_destroy_kit(gles_device *device) {
    const gles_api *gl = &device->gl;
    gl->glDeleteFramebuffers(1, &device->kit.framebuffer);
    gl->glDeleteVertexArrays(1, &device->kit.vertex_array);
    gl->glDeleteBuffers(1, &device->kit.corners);
    gl->glDeleteSamplers(1, &device->kit.sampler);
    device->kit = (gles_kit){0};
}

static void attach(const gles_device *device, GLuint texture) {
    device->gl.glBindFramebuffer(GL_FRAMEBUFFER, device->kit.framebuffer);
    device->gl.glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture,
                                      0);
}

// An attached texture would outlive its deletion.
static void detach(const gles_device *device) {
    attach(device, 0);
    device->gl.glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

// ---- Binding

static void check_size(preparation *job) {
    const gles_api *gl = &job->device->gl;
    const oc_resource *given = &job->port->base.resource;
    GLint width = 0, height = 0, base_level = 0;
    gl->glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, &base_level);
    if (base_level != 0)
        oc_throw(&job->scope, OC_INVALID, "texture %u has the base level %d, which hides level 0",
                 given->gl, base_level);
    if (!gl->glGetTexLevelParameteriv)
        return;
    gl->glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &width);
    gl->glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &height);
    if (width != given->width || height != given->height)
        oc_throw(&job->scope, OC_INVALID, "texture %u is %dx%d, and is given as %dx%d", given->gl,
                 width, height, given->width, given->height);
}

// Only a framebuffer tells these things in OpenGL ES 3.0.
static void check_format(preparation *job) {
    const gles_api *gl = &job->device->gl;
    const oc_port *port = &job->port->base;
    GLint type = GL_NONE, encoding = GL_LINEAR;
    attach(job->device, port->resource.gl);
    bool is_drawable =
        !port->is_output || gl->glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
    gl->glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
                                              GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE, &type);
    gl->glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
                                              GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING, &encoding);
    detach(job->device);
    const char *fault = type == GL_INT || type == GL_UNSIGNED_INT
                            ? "holds integers, and must be normalised or float"
                        : encoding == GL_SRGB ? "is sRGB, so OpenGL ES would change its values"
                        : !is_drawable        ? "cannot be drawn to here; GL_RGBA8 and GL_R8 can"
                                              : NULL;
    if (fault)
        oc_throw(&job->scope, OC_INVALID, "texture %u %s", port->resource.gl, fault);
}

static void check_texture(preparation *job) {
    const gles_api *gl = &job->device->gl;
    const oc_resource *given = &job->port->base.resource;
    bool is_external = given->kind == OC_GL_EXTERNAL_TEXTURE;
    // Binding any other name would make a texture of it.
    bool exists = gl->glIsTexture(given->gl);
    gl->glActiveTexture(GL_TEXTURE0);
    if (exists)
        gl->glBindTexture(is_external ? GL_TEXTURE_EXTERNAL_OES : GL_TEXTURE_2D, given->gl);
    if (!exists || oc_gles_take_error(job->device) != GL_NO_ERROR)
        oc_throw(&job->scope, OC_INVALID, "%u does not name a %s in this context", given->gl,
                 is_external ? "GL_TEXTURE_EXTERNAL_OES" : "GL_TEXTURE_2D");
    if (!is_external) {
        check_size(job);
        check_format(job);
    }
}

static void create_halfway(preparation *job) {
    gles_device *device = job->device;
    gles_port *port = job->port;
    GLenum target = port->base.is_output ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
    device->gl.glDeleteTextures(1, &port->halfway); // of an attempt that failed
    port->halfway = 0;
    GL_CALL(device, glGenTextures, 1, &port->halfway);
    GL_CALL(device, glBindTexture, target, port->halfway);
    oc_gles_turn_off_filters(device, target);
    if (port->base.is_output) {
        int64_t rows = oc_divide_up((int64_t)port->base.bytes / 4, HALFWAY_SIDE);
        int layers = (int)oc_divide_up(rows, HALFWAY_SIDE);
        port->halfway_shape = (oc_memory_shape){.width = HALFWAY_SIDE,
                                                .height = (int)oc_divide_up(rows, layers),
                                                .layers = layers,
                                                .texel_words = 1};
        GL_CALL(device, glTexStorage3D, target, 1, GL_R32UI, HALFWAY_SIDE,
                port->halfway_shape.height, layers);
    } else {
        GL_CALL(device, glTexStorage2D, target, 1, GL_RGBA8, port->base.picture.width,
                port->base.picture.height);
    }
    oc_check(&job->scope, oc_gles_report(device, job->scope.error));
}

// An image unit takes only immutable textures, in a few formats, and stores nothing to one that its
// own filters make incomplete. The application may change those at any time. The texture is bound.
static bool prepare_storing(preparation *job) {
    static const struct {
        GLint format;
        const char *name;
    } storable[] = {
        {GL_RGBA8, "rgba8"}, {GL_R32F, "r32f"}, {GL_RGBA16F, "rgba16f"}, {GL_RGBA32F, "rgba32f"}};
    const gles_api *gl = &job->device->gl;
    gles_port *port = job->port;
    GLint is_immutable = GL_FALSE, format = GL_NONE;
    gl->glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_FORMAT, &is_immutable);
    gl->glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_INTERNAL_FORMAT, &format);
    if ((format == GL_R32F || format == GL_RGBA32F) && !job->device->filters_floats)
        return false;
    for (int i = 0; i < OC_COUNT(storable) && is_immutable; i++) {
        if (storable[i].format != format)
            continue;
        if (port->stored_format != (GLenum)format) {
            gles_pass built = oc_gles_build_storing(&job->scope, port, storable[i].name);
            gl->glDeleteProgram(port->shortcut.program);
            port->shortcut = built;
            port->stored_format = format;
        }
        return true;
    }
    return false;
}

static bool prepare_shortcut(preparation *job) {
    gles_port *port = job->port;
    if (port->base.is_output)
        return job->device->compute && !port->base.resource.is_foreign && prepare_storing(job);
    if (port->base.resource.kind != OC_GL_EXTERNAL_TEXTURE || !job->device->computes_from_external)
        return false;
    if (!port->shortcut.program)
        port->shortcut = oc_gles_build_packing(&job->scope, port, true);
    return true;
}

static void prepare(void *context) {
    preparation *job = context;
    oc_scope *scope = &job->scope;
    gles_port *port = job->port;
    bool is_output = port->base.is_output;
    oc_check(scope, oc_gles_prepare_kit(job->device, scope->error));
    check_texture(job);
    port->takes_shortcut = prepare_shortcut(job);
    if (port->takes_shortcut)
        return;
    bool stops_halfway =
        is_output ? job->device->compute : port->base.resource.kind == OC_GL_EXTERNAL_TEXTURE;
    if (stops_halfway && !port->fill.program) {
        create_halfway(job);
        port->fill = is_output ? oc_gles_build_buffer_copy(scope, port)
                               : oc_gles_build_external_copy(scope, port);
    }
    if (port->convert.program)
        return;
    oc_memory_shape words = stops_halfway ? port->halfway_shape : port->base.memory->shape;
    port->convert = is_output ? oc_gles_build_unpacking(scope, port, words)
                              : oc_gles_build_packing(scope, port, false);
}

oc_status oc_gles_prepare_picture(gles_port *port, oc_error *error) {
    preparation job = {.port = port, .device = device_of(port)};
    unsigned shortages = job.device->shortages;
    oc_status status = oc_try(&job.scope, prepare, &job, error);
    oc_scope_release(&job.scope);
    oc_gles_check(job.device, "preparing a texture");
    oc_status reported = oc_gles_report(job.device, status == OC_OK ? error : NULL);
    if (job.device->shortages != shortages) // and so the texture is not to blame
        return oc_gles_fail(GL_OUT_OF_MEMORY, "preparing a texture", error);
    return status == OC_OK ? reported : status;
}

// ---- Running

static void draw(const gles_api *gl, int width, int height) {
    oc_gles_set_viewport(gl, (GLfloat[]){0, 0, (GLfloat)width, (GLfloat)height});
    gl->glDrawArrays(GL_TRIANGLES, 0, 3);
}

// The picture's top row is at y = 0, so for a texture that is bottom-up t is 1 - y.
static void use_with_transform(const gles_api *gl, gles_pass pass, const oc_resource *given) {
    bool has_transform = false;
    for (int i = 0; i < 16; i++)
        has_transform |= given->transform[i] != 0;
    GLfloat matrix[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    if (has_transform)
        memcpy(matrix, given->transform, sizeof matrix);
    for (int row = 0; row < 4 && (has_transform || given->is_bottom_up); row++) {
        matrix[12 + row] += matrix[4 + row];
        matrix[4 + row] = -matrix[4 + row];
    }
    gl->glUseProgram(pass.program);
    gl->glUniformMatrix4fv(pass.transform, 1, GL_FALSE, matrix);
}

// Leaves the program that packs in use, and its texture bound.
static void begin_packing(const gles_port *port) {
    const gles_device *device = device_of(port);
    const gles_api *gl = &device->gl;
    const oc_resource *given = &port->base.resource;
    bool is_external = given->kind == OC_GL_EXTERNAL_TEXTURE;
    gl->glActiveTexture(GL_TEXTURE0);
    if (is_external) {
        gl->glBindTexture(GL_TEXTURE_EXTERNAL_OES, given->gl);
        use_with_transform(gl, port->takes_shortcut ? port->shortcut : port->fill, given);
        if (port->takes_shortcut)
            return;
        attach(device, port->halfway);
        draw(gl, given->width, given->height);
        detach(device);
    }
    gl->glBindTexture(GL_TEXTURE_2D, is_external ? port->halfway : given->gl);
    gl->glBindSampler(0, device->kit.sampler);
    use_with_transform(gl, port->convert, is_external ? &(oc_resource){0} : given);
}

void oc_gles_read_picture(const gles_port *port) {
    const gles_device *device = device_of(port);
    const gles_api *gl = &device->gl;
    const gles_memory *memory = (const gles_memory *)port->base.memory;
    if (gl->glMemoryBarrier)
        oc_gles_barrier(device, GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_STORAGE_BARRIER_BIT);
    begin_packing(port);
    if (device->compute) {
        gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, memory->name);
        oc_gles_dispatch_threads(gl, port->base.bytes / 4);
    } else {
        gl->glBindFramebuffer(GL_FRAMEBUFFER, device->kit.framebuffer);
        for (int layer = 0; layer < memory->base.shape.layers; layer++) {
            gl->glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, memory->name, 0,
                                          layer);
            gl->glUniform1i(port->convert.setting, layer);
            draw(gl, memory->base.shape.width, memory->base.shape.height);
        }
        detach(device);
    }
    gl->glBindSampler(0, 0);
}

// Runs a pass from the memory's buffer to a texture, with a thread for each texel of `size`.
static void store(const gles_port *port, gles_pass pass, GLuint texture, GLenum format,
                  oc_memory_shape size) {
    const gles_device *device = device_of(port);
    const gles_api *gl = &device->gl;
    oc_gles_barrier(device, GL_SHADER_STORAGE_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    gl->glUseProgram(pass.program);
    gl->glUniform1i(pass.setting, port->base.resource.is_bottom_up);
    gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0,
                         ((const gles_memory *)port->base.memory)->name);
    gl->glBindImageTexture(0, texture, 0, texture == port->halfway, 0, GL_WRITE_ONLY, format);
    gl->glDispatchCompute(oc_divide_up(size.width, GLES_PICTURE_THREADS), size.height, size.layers);
}

void oc_gles_write_picture(const gles_port *port) {
    const gles_device *device = device_of(port);
    const gles_api *gl = &device->gl;
    const oc_resource *given = &port->base.resource;
    if (port->takes_shortcut) {
        store(port, port->shortcut, given->gl, port->stored_format,
              (oc_memory_shape){.width = given->width, .height = given->height, .layers = 1});
        oc_gles_barrier(device, GL_ALL_BARRIER_BITS); // for whatever the application does with it
        return;
    }
    if (device->compute)
        store(port, port->fill, port->halfway, GL_R32UI, port->halfway_shape);
    if (gl->glMemoryBarrier)
        oc_gles_barrier(device, GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
    attach(device, given->gl);
    gl->glActiveTexture(GL_TEXTURE0);
    gl->glBindTexture(GL_TEXTURE_2D_ARRAY, device->compute
                                               ? port->halfway
                                               : ((const gles_memory *)port->base.memory)->name);
    gl->glBindSampler(0, device->kit.sampler);
    gl->glUseProgram(port->convert.program);
    gl->glUniform1i(port->convert.setting, given->is_bottom_up);
    draw(gl, given->width, given->height);
    gl->glBindSampler(0, 0);
    detach(device);
}
