// The textures of tensors. They hold integers, because many GPUs cannot render floats.
#include "base/numbers.h"
#include "device/gles/gles.h"

#include <stdlib.h>
#include <string.h>

enum {
    // OpenGL ES promises to read an unsigned surface only as four words a texel.
    READ_TEXEL_WORDS = 4,
    READ_TEXEL_BYTES = READ_TEXEL_WORDS * sizeof(uint32_t),
    READ_TEXELS = 1 << 16, // at a time
};

typedef struct texel_format {
    GLenum storage;
    GLenum transfer;
    GLenum lane;
} texel_format;

// A compute shader cannot store to a format of two lanes.
static texel_format format_of(oc_memory_shape shape) {
    static const texel_format of_words[] = {[1] = {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT},
                                            [2] = {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT},
                                            [4] = {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT}};
    static const texel_format of_lanes[] = {[1] = {GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE},
                                            [2] = {GL_RGBA16UI, GL_RGBA_INTEGER, GL_UNSIGNED_SHORT},
                                            [4] = {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT}};
    return (shape.has_lanes ? of_lanes : of_words)[shape.texel_words];
}

void oc_gles_bind_image(const gles_api *gl, const oc_memory *memory) {
    gl->glBindImageTexture(0, ((const gles_memory *)memory)->name, 0, GL_TRUE, 0, GL_WRITE_ONLY,
                           format_of(memory->shape).storage);
}

typedef struct rectangle {
    int x;
    int y;
    int layer;
    int width;
    int height;
} rectangle;

// The largest rectangle that holds a run of at most `count` texels from number `first` on.
static rectangle next_rectangle(oc_memory_shape shape, int64_t first, int64_t count) {
    int64_t row = first / shape.width;
    rectangle part = {.x = (int)(first % shape.width),
                      .y = (int)(row % shape.height),
                      .layer = (int)(row / shape.height)};
    part.width = (int)oc_min(count, shape.width - part.x);
    part.height =
        part.width < shape.width ? 1 : (int)oc_min(count / shape.width, shape.height - part.y);
    return part;
}

void oc_gles_turn_off_filters(gles_device *device, GLenum target) {
    GL_CALL(device, glTexParameteri, target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    GL_CALL(device, glTexParameteri, target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

oc_status oc_gles_create_texture(oc_memory *base, oc_error *error) {
    gles_memory *memory = (gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    oc_memory_shape shape = base->shape;
    if (shape.width == 0)
        return oc_fail(error, OC_UNSUPPORTED, "fragment shaders cannot use a buffer");
    if (!device->read_texels)
        device->read_texels = malloc((size_t)READ_TEXELS * READ_TEXEL_BYTES);
    if (!device->read_texels)
        return oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
    if (!device->read_framebuffer)
        GL_CALL(device, glGenFramebuffers, 1, &device->read_framebuffer);
    GL_CALL(device, glGenTextures, 1, &memory->name);
    GL_CALL(device, glBindTexture, GL_TEXTURE_2D_ARRAY, memory->name);
    oc_gles_turn_off_filters(device, GL_TEXTURE_2D_ARRAY);
    GL_CALL(device, glTexStorage3D, GL_TEXTURE_2D_ARRAY, 1, format_of(shape).storage, shape.width,
            shape.height, shape.layers);
    return oc_gles_report(device, error);
}

void oc_gles_destroy_texture(oc_memory *base) {
    gles_device *device = (gles_device *)base->device;
    if (oc_gles_is_current(device))
        device->gl.glDeleteTextures(1, &((gles_memory *)base)->name);
}

static void write_rectangle(const oc_memory *memory, rectangle part, const void *texels) {
    GL_CALL((gles_device *)memory->device, glTexSubImage3D, GL_TEXTURE_2D_ARRAY, 0, part.x, part.y,
            part.layer, part.width, part.height, 1, format_of(memory->shape).transfer,
            format_of(memory->shape).lane, texels);
}

oc_status oc_gles_write_texture(oc_memory *base, const void *data, size_t bytes, oc_error *error) {
    gles_device *device = (gles_device *)base->device;
    size_t texel_bytes = base->shape.texel_words * sizeof(uint32_t);
    int64_t whole_texels = (int64_t)(bytes / texel_bytes);
    if (device->compute)
        oc_gles_barrier(device, GL_TEXTURE_UPDATE_BARRIER_BIT);
    GL_CALL(device, glBindTexture, GL_TEXTURE_2D_ARRAY, ((gles_memory *)base)->name);
    for (int64_t done = 0; done < whole_texels;) {
        rectangle part = next_rectangle(base->shape, done, whole_texels - done);
        write_rectangle(base, part, (const char *)data + done * texel_bytes);
        done += (int64_t)part.width * part.height;
    }
    if (bytes % texel_bytes) {
        uint32_t last[4] = {0};
        memcpy(last, (const char *)data + whole_texels * texel_bytes, bytes % texel_bytes);
        write_rectangle(base, next_rectangle(base->shape, whole_texels, 1), last);
    }
    return oc_gles_report(device, error);
}

static void read_whole_texels(const gles_memory *memory, rectangle part, void *words) {
    gles_device *device = (gles_device *)memory->base.device;
    GL_CALL(device, glBindFramebuffer, GL_FRAMEBUFFER, device->read_framebuffer);
    GL_CALL(device, glFramebufferTextureLayer, GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, memory->name,
            0, part.layer);
    GL_CALL(device, glReadPixels, part.x, part.y, part.width, part.height, GL_RGBA_INTEGER,
            GL_UNSIGNED_INT, words);
}

// An attached texture would outlive its deletion.
static void end_reading(gles_device *device) {
    GL_CALL(device, glBindFramebuffer, GL_FRAMEBUFFER, device->read_framebuffer);
    GL_CALL(device, glFramebufferTextureLayer, GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, 0, 0, 0);
    device->gl.glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

// Leaves the texels in the device's `read_texels`, with no gaps.
static void read_rectangle(const gles_memory *memory, rectangle part) {
    uint32_t *words = ((gles_device *)memory->base.device)->read_texels;
    read_whole_texels(memory, part, words);
    oc_memory_shape shape = memory->base.shape;
    int lanes = shape.has_lanes ? READ_TEXEL_WORDS : shape.texel_words;
    size_t lane_bytes = shape.has_lanes ? (size_t)shape.texel_words : sizeof *words;
    char *next = (char *)words;
    for (int texel = 0; shape.texel_words < READ_TEXEL_WORDS && texel < part.width * part.height;
         texel++)
        for (int lane = 0; lane < lanes; lane++, next += lane_bytes)
            memmove(next, &words[texel * READ_TEXEL_WORDS + lane], lane_bytes); // its low end
}

oc_status oc_gles_read_texture(oc_memory *base, void *data, size_t bytes, oc_error *error) {
    gles_device *device = (gles_device *)base->device;
    int64_t texel_bytes = base->shape.texel_words * (int64_t)sizeof(uint32_t);
    if (device->compute)
        oc_gles_barrier(device, GL_FRAMEBUFFER_BARRIER_BIT);
    for (int64_t done = 0, left = (int64_t)bytes; left > 0 && !device->failed_call;) {
        rectangle part = next_rectangle(base->shape, done / texel_bytes,
                                        oc_min(oc_divide_up(left, texel_bytes), READ_TEXELS));
        read_rectangle((gles_memory *)base, part);
        int64_t part_bytes = oc_min(texel_bytes * part.width * part.height, left);
        memcpy((char *)data + done, device->read_texels, part_bytes);
        done += part_bytes;
        left -= part_bytes;
    }
    end_reading(device);
    return oc_gles_wait(base->device, error);
}

void oc_gles_stage_texture(const oc_memory *base, GLuint buffer, size_t bytes, bool is_output) {
    const gles_memory *memory = (const gles_memory *)base;
    gles_device *device = (gles_device *)base->device;
    GLenum target = is_output ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER;
    int64_t texel_bytes = base->shape.texel_words * (int64_t)sizeof(uint32_t);
    int64_t texels = oc_divide_up((int64_t)bytes, texel_bytes);
    GL_CALL(device, glBindBuffer, target, buffer);
    GL_CALL(device, glBindTexture, GL_TEXTURE_2D_ARRAY, memory->name);
    for (int64_t done = 0; done < texels;) {
        rectangle part = next_rectangle(base->shape, done, texels - done);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an offset in the bound buffer
        void *offset = (void *)(uintptr_t)(done * (is_output ? READ_TEXEL_BYTES : texel_bytes));
        if (is_output)
            read_whole_texels(memory, part, offset);
        else
            write_rectangle(base, part, offset);
        done += (int64_t)part.width * part.height;
    }
    device->gl.glBindBuffer(target, 0);
    if (is_output)
        end_reading(device);
}
