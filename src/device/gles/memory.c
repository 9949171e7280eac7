// The buffers of compute shaders, and their way to and from the host.
#include "base/numbers.h"
#include "device/gles/gles.h"

enum {
    WAIT_NANOSECONDS = 1000000000,
    MOST_DIRECT_BYTES = 16 << 10, // of an output that shaders write straight to the host's memory
    PIECE_BYTES = 4 << 20 // read at a time outside a run, so that weights are not held three times
};

// Leaves it bound to GL_COPY_WRITE_BUFFER. A driver goes by `flags` if it has immutable storage.
static GLuint create_buffer(gles_device *device, size_t bytes, GLbitfield flags, GLenum usage) {
    GLuint name = 0;
    GL_CALL(device, glGenBuffers, 1, &name);
    GL_CALL(device, glBindBuffer, GL_COPY_WRITE_BUFFER, name);
    if (device->gl.glBufferStorageEXT)
        GL_CALL(device, glBufferStorageEXT, GL_COPY_WRITE_BUFFER, (GLsizeiptr)bytes, NULL, flags);
    else
        GL_CALL(device, glBufferData, GL_COPY_WRITE_BUFFER, (GLsizeiptr)bytes, NULL, usage);
    return name;
}

void *oc_gles_map_buffer(gles_device *device, GLuint name, size_t bytes, GLbitfield access) {
    GL_CALL(device, glBindBuffer, GL_COPY_WRITE_BUFFER, name);
    if (device->failed_call)
        return NULL;
    void *mapped = device->gl.glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)bytes, access);
    oc_gles_check(device, "glMapBufferRange");
    if (!mapped)
        oc_gles_note_failure(device, "glMapBufferRange", GL_NO_ERROR);
    return mapped;
}

static GLuint create_readable_buffer(gles_device *device, size_t bytes) {
    return create_buffer(device, bytes, GL_MAP_READ_BIT | GL_CLIENT_STORAGE_BIT_EXT,
                         GL_STREAM_READ);
}

void oc_gles_unmap_buffer(gles_device *device) {
    if (!device->gl.glUnmapBuffer(GL_COPY_WRITE_BUFFER))
        oc_gles_note_failure(device, "glUnmapBuffer", oc_gles_take_error(device));
}

GLuint oc_gles_create_staging(gles_device *device, size_t bytes, bool is_output, void **mapped) {
    if (!device->gl.glBufferStorageEXT)
        return create_buffer(device, bytes, 0, is_output ? GL_STREAM_READ : GL_STREAM_DRAW);
    GLbitfield access = (is_output ? GL_MAP_READ_BIT : GL_MAP_WRITE_BIT) |
                        GL_MAP_PERSISTENT_BIT_EXT | GL_MAP_COHERENT_BIT_EXT;
    GLuint name = create_buffer(
        device, bytes, access | GL_CLIENT_STORAGE_BIT_EXT | GL_DYNAMIC_STORAGE_BIT_EXT, GL_NONE);
    *mapped = oc_gles_map_buffer(device, name, bytes, access);
    return name;
}

oc_status oc_gles_create_buffer(oc_memory *base, oc_error *error) {
    gles_memory *memory = (gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    size_t bytes = base->shape.bytes;
    bool input = base->use == OC_MEMORY_INPUT;
    bool output = base->use == OC_MEMORY_OUTPUT;
    if (output || (input && device->gl.glBufferStorageEXT))
        memory->staging = oc_gles_create_staging(device, bytes, output, &memory->mapped);
    if (output && memory->mapped && bytes <= MOST_DIRECT_BYTES)
        memory->name = memory->staging;
    else
        memory->name = create_buffer(device, bytes, GL_DYNAMIC_STORAGE_BIT_EXT,
                                     input ? GL_DYNAMIC_DRAW : GL_STATIC_DRAW);
    return oc_gles_report(device, error);
}

void oc_gles_destroy_buffer(oc_memory *base) {
    gles_memory *memory = (gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    if (!oc_gles_is_current(device))
        return;
    device->gl.glDeleteSync(memory->copied);
    device->gl.glDeleteBuffers(2, (GLuint[]){memory->name, memory->staging});
}

// This is part of every run, so the caller checks for errors, once.
static void copy_buffer(const gles_device *device, GLuint from, size_t offset, GLuint to,
                        size_t bytes) {
    const gles_api *gl = &device->gl;
    oc_gles_barrier(device, GL_BUFFER_UPDATE_BARRIER_BIT);
    gl->glBindBuffer(GL_COPY_READ_BUFFER, from);
    gl->glBindBuffer(GL_COPY_WRITE_BUFFER, to);
    gl->glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)offset, 0,
                            (GLsizeiptr)bytes);
}

// glFinish would do by the specification, but on zink it returns early after a glFlush.
static void fence_staging(const gles_api *gl, gles_memory *memory) {
    gl->glDeleteSync(memory->copied);
    memory->copied = gl->glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
}

oc_status oc_gles_wait_for_fence(gles_device *device, GLsync *fence, oc_error *error) {
    if (!*fence)
        return OC_OK;
    // If the GPU hangs, the driver resets it and that ends the wait.
    while (device->gl.glClientWaitSync(*fence, GL_SYNC_FLUSH_COMMANDS_BIT, WAIT_NANOSECONDS) ==
           GL_TIMEOUT_EXPIRED)
        continue;
    device->gl.glDeleteSync(*fence);
    *fence = NULL;
    return oc_gles_end_wait(device, "glClientWaitSync", error);
}

static oc_status wait_for_staging(gles_memory *memory, oc_error *error) {
    return oc_gles_wait_for_fence((gles_device *)memory->base.device, &memory->copied, error);
}

oc_status oc_gles_write_buffer(oc_memory *base, const void *data, size_t bytes, oc_error *error) {
    gles_memory *memory = (gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    memory->fetched = false;
    if (base->use == OC_MEMORY_INPUT && memory->mapped) {
        oc_status status = wait_for_staging(memory, error);
        if (status != OC_OK)
            return status;
        oc_copy_mapped(base->device, memory->mapped, data, bytes);
        copy_buffer(device, memory->staging, 0, memory->name, bytes);
        fence_staging(&device->gl, memory);
        device->gl.glFlush(); // the copy runs while the host issues the dispatches
        oc_gles_check(device, "glCopyBufferSubData");
    } else {
        oc_gles_barrier(device, GL_BUFFER_UPDATE_BARRIER_BIT);
        GL_CALL(device, glBindBuffer, GL_COPY_WRITE_BUFFER, memory->name);
        GL_CALL(device, glBufferSubData, GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)bytes, data);
    }
    return oc_gles_report(device, error);
}

void oc_gles_fetch(oc_memory *base) {
    gles_memory *memory = (gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    if (memory->name == memory->staging)
        oc_gles_barrier(device, GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT_EXT);
    else
        copy_buffer(device, memory->name, 0, memory->staging, base->shape.bytes);
    fence_staging(&device->gl, memory);
    memory->fetched = true;
}

static oc_status read_by_mapping(gles_device *device, GLuint name, void *data, size_t bytes,
                                 oc_error *error) {
    const void *mapped = oc_gles_map_buffer(device, name, bytes, GL_MAP_READ_BIT);
    if (mapped) {
        oc_copy_mapped(&device->base, data, mapped, bytes);
        oc_gles_unmap_buffer(device);
    }
    return oc_gles_report(device, error);
}

static oc_status read_through_new_buffer(gles_memory *memory, void *data, size_t bytes,
                                         oc_error *error) {
    gles_device *device = (gles_device *)memory->base.device;
    GLuint copy = create_readable_buffer(device, oc_min((int64_t)bytes, PIECE_BYTES));
    oc_status status = OC_OK;
    for (size_t done = 0; done < bytes && status == OC_OK; done += PIECE_BYTES) {
        size_t part = oc_min((int64_t)(bytes - done), PIECE_BYTES);
        copy_buffer(device, memory->name, done, copy, part);
        oc_gles_check(device, "glCopyBufferSubData");
        status = oc_gles_wait(&device->base, error);
        if (status == OC_OK)
            status = read_by_mapping(device, copy, (char *)data + done, part, error);
    }
    device->gl.glDeleteBuffers(1, &copy);
    return status;
}

oc_status oc_gles_read_buffer(oc_memory *base, void *data, size_t bytes, oc_error *error) {
    gles_memory *memory = (gles_memory *)base;
    if (!memory->fetched)
        return read_through_new_buffer(memory, data, bytes, error);
    oc_status status = wait_for_staging(memory, error);
    if (status != OC_OK)
        return status;
    if (!memory->mapped)
        return read_by_mapping((gles_device *)base->device, memory->staging, data, bytes, error);
    oc_copy_mapped(base->device, data, memory->mapped, bytes);
    return OC_OK;
}
