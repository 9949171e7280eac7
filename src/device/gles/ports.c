// Frames and their copies. A context runs its calls in order, so a frame is only a fence.
#include "device/gles/ports.h"

#include "base/numbers.h"

#include <string.h>

typedef struct gles_frame {
    oc_frame base;
    GLsync end;
    unsigned shortages; // the device's, when it was sent
} gles_frame;

static gles_device *device_of(const oc_port *port) {
    return (gles_device *)port->memory->device;
}

static size_t texel_bytes(const oc_port *port) {
    return port->memory->shape.texel_words * sizeof(uint32_t);
}

// Of the staging buffer. A texture is copied in whole texels, and read as four words each.
static size_t staged_bytes(const oc_port *port) {
    if (device_of(port)->compute)
        return port->memory->shape.bytes;
    return oc_divide_up((int64_t)port->bytes, (int64_t)texel_bytes(port)) *
           (port->is_output ? sizeof(uint32_t[4]) : texel_bytes(port));
}

static oc_status check_buffer(const oc_port *port, oc_error *error) {
    gles_device *device = device_of(port);
    if (!device->gl.glIsBuffer(port->resource.gl))
        return oc_fail(error, OC_INVALID, "%u does not name a buffer in this context",
                       port->resource.gl);
    GLint64 bytes = 0;
    GL_CALL(device, glBindBuffer, GL_COPY_READ_BUFFER, port->resource.gl);
    GL_CALL(device, glGetBufferParameteri64v, GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &bytes);
    oc_status status = oc_gles_report(device, error);
    return status == OC_OK ? oc_check_buffer_size(port, bytes, error) : status;
}

static int words_of_thread(const oc_port *port) {
    return staged_bytes(port) % sizeof(uint32_t[4]) == 0 ? 4 : 1;
}

typedef struct building {
    oc_scope scope;
    gles_port *port;
} building;

static void build_transfer(void *context) {
    building *job = context;
    job->port->transfer =
        oc_gles_build_transfer(&job->scope, job->port, words_of_thread(&job->port->base));
}

static oc_status prepare_port(oc_port *base, oc_error *error) {
    gles_port *port = (gles_port *)base;
    if (!base->leads_to_host)
        return base->resource.kind == OC_GL_BUFFER ? check_buffer(base, error)
                                                   : oc_gles_prepare_picture(port, error);
    port->staging =
        oc_gles_create_staging(device_of(base), staged_bytes(base), base->is_output, &port->mapped);
    oc_status status = oc_gles_report(device_of(base), error);
    building job = {.port = port};
    if (status == OC_OK && device_of(base)->compute)
        status = oc_try(&job.scope, build_transfer, &job, error);
    oc_scope_release(&job.scope);
    return status;
}

static void destroy_port(oc_port *base) {
    gles_port *port = (gles_port *)base;
    gles_device *device = device_of(base);
    if (!oc_gles_is_current(device))
        return;
    device->gl.glDeleteBuffers(1, &port->staging);
    device->gl.glDeleteTextures(1, &port->halfway);
    device->gl.glDeleteProgram(port->convert.program);
    device->gl.glDeleteProgram(port->fill.program);
    device->gl.glDeleteProgram(port->transfer.program);
    device->gl.glDeleteProgram(port->shortcut.program);
}

static char *map_staging(const oc_port *base) {
    const gles_port *port = (const gles_port *)base;
    GLbitfield access = base->is_output ? GL_MAP_READ_BIT
                                        : GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT |
                                              GL_MAP_UNSYNCHRONIZED_BIT;
    return port->mapped
               ? port->mapped
               : oc_gles_map_buffer(device_of(base), port->staging, staged_bytes(base), access);
}

static oc_status unmap_staging(const oc_port *base, const void *mapped, oc_error *error) {
    if (mapped && !((const gles_port *)base)->mapped)
        oc_gles_unmap_buffer(device_of(base));
    return oc_gles_report(device_of(base), error);
}

static oc_status write_port(oc_port *port, const void *data, oc_error *error) {
    char *mapped = map_staging(port);
    if (mapped) {
        oc_copy_mapped(port->memory->device, mapped, data, port->bytes);
        memset(mapped + port->bytes, 0, staged_bytes(port) - port->bytes);
    }
    return unmap_staging(port, mapped, error);
}

static oc_status read_port(oc_port *port, void *data, size_t bytes, oc_error *error) {
    const char *mapped = map_staging(port);
    size_t texel = texel_bytes(port);
    bool has_gaps = !device_of(port)->compute && texel < sizeof(uint32_t[4]);
    if (mapped && !has_gaps)
        oc_copy_mapped(port->memory->device, data, mapped, bytes);
    for (size_t done = 0, from = 0; mapped && has_gaps && done < bytes;
         done += texel, from += sizeof(uint32_t[4]))
        memcpy((char *)data + done, mapped + from, oc_min((int64_t)texel, (int64_t)(bytes - done)));
    return unmap_staging(port, mapped, error);
}

static void copy_strips(const oc_port *port) {
    GLuint outside = port->resource.gl;
    const oc_strip *strips = port->strips;
    const gles_device *device = device_of(port);
    const gles_api *gl = &device->gl;
    GLuint inside = ((const gles_memory *)port->memory)->name;
    oc_gles_barrier(device, GL_BUFFER_UPDATE_BARRIER_BIT);
    gl->glBindBuffer(GL_COPY_READ_BUFFER, port->is_output ? inside : outside);
    gl->glBindBuffer(GL_COPY_WRITE_BUFFER, port->is_output ? outside : inside);
    for (int i = 0; i < port->strip_count; i++) {
        for (int row = 0; row < strips[i].rows; row++) {
            oc_row_copy copy = oc_row_of(port, &strips[i], row);
            gl->glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)copy.from,
                                    (GLintptr)copy.to, (GLsizeiptr)strips[i].row_bytes);
        }
    }
}

// By a shader, since with glCopyBufferSubData NVIDIA's driver waits for the frame before.
static void transfer(const gles_port *port) {
    const oc_port *base = &port->base;
    const gles_device *device = device_of(base);
    const gles_api *gl = &device->gl;
    oc_gles_barrier(device, GL_SHADER_STORAGE_BARRIER_BIT);
    gl->glUseProgram(port->transfer.program);
    gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, !base->is_output, port->staging);
    gl->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, base->is_output,
                         ((const gles_memory *)base->memory)->name);
    oc_gles_dispatch_threads(gl, staged_bytes(base) / 4 / words_of_thread(base));
    if (base->is_output)
        oc_gles_barrier(device, port->mapped ? GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT_EXT
                                             : GL_BUFFER_UPDATE_BARRIER_BIT);
}

static void move(const oc_port *base) {
    const gles_port *port = (const gles_port *)base;
    if (base->leads_to_host && device_of(base)->compute)
        transfer(port);
    else if (base->leads_to_host)
        oc_gles_stage_texture(base->memory, port->staging, base->bytes, base->is_output);
    else if (base->resource.kind == OC_GL_BUFFER)
        copy_strips(base);
    else if (base->is_output)
        oc_gles_write_picture(port);
    else
        oc_gles_read_picture(port);
}

static oc_status move_all(gles_device *device, oc_port *const *ports, int count, const char *what,
                          oc_error *error) {
    for (int i = 0; i < count; i++)
        move(ports[i]);
    oc_gles_check(device, what);
    return oc_gles_report(device, error);
}

static oc_status bring_in(oc_frame *frame, oc_port *const *ports, int count, oc_error *error) {
    gles_device *device = (gles_device *)frame->device;
    oc_status status = move_all(device, ports, count, "copying the inputs", error);
    device->gl.glFlush(); // the copies run while the host issues the steps
    return status;
}

static oc_status send_out(oc_frame *base, oc_port *const *ports, int count, oc_error *error) {
    gles_frame *frame = (gles_frame *)base;
    gles_device *device = (gles_device *)base->device;
    oc_status status = move_all(device, ports, count, "copying the outputs", error);
    if (status != OC_OK)
        return status;
    frame->shortages = device->shortages;
    device->gl.glDeleteSync(frame->end);
    frame->end = device->gl.glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    device->gl.glFlush();
    oc_gles_check(device, "glFenceSync");
    return oc_gles_report(device, error);
}

static bool is_done(oc_frame *frame) {
    gles_device *device = (gles_device *)frame->device;
    GLenum outcome = device->gl.glClientWaitSync(((gles_frame *)frame)->end, 0, 0);
    if (outcome == GL_WAIT_FAILED)
        oc_gles_take_error(device); // waiting meets it again, or finds the frame spoilt
    return outcome != GL_TIMEOUT_EXPIRED;
}

static oc_status wait_for_frame(oc_frame *base, oc_error *error) {
    gles_frame *frame = (gles_frame *)base;
    gles_device *device = (gles_device *)base->device;
    bool is_spoilt = frame->end && frame->shortages != device->shortages;
    oc_status status = oc_gles_wait_for_fence(device, &frame->end, error);
    return status == OC_OK && is_spoilt
               ? oc_gles_fail(GL_OUT_OF_MEMORY, "a call during the frame", error)
               : status;
}

static void destroy_frame(oc_frame *frame) {
    gles_device *device = (gles_device *)frame->device;
    if (oc_gles_is_current(device))
        device->gl.glDeleteSync(((gles_frame *)frame)->end);
}

#define TEXTURES (1u << OC_GL_TEXTURE | 1u << OC_GL_EXTERNAL_TEXTURE)
#define SHARED_ENTRIES                                                                             \
    .port_bytes = sizeof(gles_port), .frame_bytes = sizeof(gles_frame),                            \
    .import_bytes = sizeof(gles_import), .prepare_port = prepare_port,                             \
    .destroy_port = destroy_port, .write_port = write_port, .read_port = read_port,                \
    .destroy_frame = destroy_frame, .bring_in = bring_in, .send_out = send_out,                    \
    .is_done = is_done, .wait = wait_for_frame, .import = oc_gles_import,                          \
    .destroy_import = oc_gles_destroy_import

const oc_interop oc_gles_interop = {
    .kinds = TEXTURES | 1u << OC_GL_BUFFER, .enqueue = oc_gles_submit_dispatches, SHARED_ENTRIES};

const oc_interop oc_gles_fragment_interop = {
    .kinds = TEXTURES, .enqueue = oc_gles_submit_draws, SHARED_ENTRIES};
