// Building programs from GLSL. Asking for a status blocks, so all are started before any is asked.
#include "device/gles/gles.h"

#include <stdio.h>
#include <string.h>

enum {
    LOG_BYTES = 8192,
    SMALLEST_REFIT = 32 // threads; a link failure at this size has another cause
};

// One triangle that covers the viewport. Points and varyings both go wrong on some GPUs.
static const char vertex_code[] = "#version 300 es\n"
                                  "void main() {\n"
                                  "    float x = gl_VertexID == 1 ? 3.0 : -1.0;\n"
                                  "    float y = gl_VertexID == 2 ? 3.0 : -1.0;\n"
                                  "    gl_Position = vec4(x, y, 0.0, 1.0);\n"
                                  "}\n";

GLuint oc_gles_start_compiling(const gles_api *gl, GLenum stage, const char *code) {
    GLuint shader = gl->glCreateShader(stage);
    gl->glShaderSource(shader, 1, &code, NULL);
    gl->glCompileShader(shader);
    return shader;
}

static void start_linking(const gles_api *gl, gles_program *program, GLuint vertex_shader) {
    program->name = gl->glCreateProgram();
    gl->glAttachShader(program->name, program->shader);
    if (vertex_shader)
        gl->glAttachShader(program->name, vertex_shader);
    gl->glProgramParameteri(program->name, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    gl->glLinkProgram(program->name);
}

static void explain_failure(gles_device *device, gles_program *program) {
    oc_program *base = &program->base;
    char log[sizeof(oc_error)] = "";
    GLint compiled = GL_FALSE;
    GL_CALL(device, glGetShaderiv, program->shader, GL_COMPILE_STATUS, &compiled);
    if (!compiled) {
        GL_CALL(device, glGetShaderInfoLog, program->shader, sizeof log, NULL, log);
        oc_program_fail(base, OC_DEVICE_FAILED, "glCompileShader failed; the driver's log:\n%s",
                        log);
        return;
    }
    // OpenGL ES has no query for a program's own limit: too large a work-group just fails to link.
    if (device->compute && base->shader.threads > SMALLEST_REFIT)
        base->thread_limit = base->shader.threads / 2;
    GL_CALL(device, glGetProgramInfoLog, program->name, sizeof log, NULL, log);
    oc_program_fail(base, OC_DEVICE_FAILED, "glLinkProgram failed; the driver's log:\n%s", log);
}

static GLint find_uniform(gles_device *device, const gles_program *program, const char *name) {
    GLint location = device->gl.glGetUniformLocation(program->name, name);
    oc_gles_check(device, "glGetUniformLocation");
    return location;
}

// Binding N is read through texture unit N - 1.
static void assign_texture_units(gles_device *device, const gles_program *program) {
    GL_CALL(device, glUseProgram, program->name);
    for (int slot = 1; slot < program->base.shader.binding_count; slot++) {
        char name[32];
        snprintf(name, sizeof name, "binding%d", slot);
        GL_CALL(device, glUniform1i, find_uniform(device, program, name), slot - 1);
    }
}

static void finish_building(gles_device *device, gles_program *program) {
    GLint linked = GL_FALSE;
    GL_CALL(device, glGetProgramiv, program->name, GL_LINK_STATUS, &linked);
    if (!linked) {
        explain_failure(device, program);
        return;
    }
    program->first_block_location = find_uniform(device, program, "first_block");
    if (!device->compute)
        assign_texture_units(device, program);
}

// A binary is its format and then the driver's bytes. A driver may refuse any, at any time.
static bool load_binary(gles_device *device, gles_program *program) {
    const gles_api *gl = &device->gl;
    oc_blob binary = program->base.binary;
    GLenum format;
    if (binary.bytes <= sizeof format)
        return false;
    memcpy(&format, binary.data, sizeof format);
    GLint linked = GL_FALSE;
    program->name = gl->glCreateProgram();
    gl->glProgramBinary(program->name, format, (const char *)binary.data + sizeof format,
                        (GLsizei)(binary.bytes - sizeof format));
    gl->glGetProgramiv(program->name, GL_LINK_STATUS, &linked);
    if (oc_gles_take_error(device) == GL_NO_ERROR && linked)
        return true;
    gl->glDeleteProgram(program->name);
    return false;
}

oc_blob oc_gles_save_program(oc_scope *scope, oc_program *base) {
    gles_device *device = (gles_device *)base->device;
    const gles_api *gl = &device->gl;
    GLuint name = ((gles_program *)base)->name;
    GLint length = 0;
    gl->glGetProgramiv(name, GL_PROGRAM_BINARY_LENGTH, &length);
    if (oc_gles_take_error(device) != GL_NO_ERROR || length <= 0)
        return (oc_blob){0};
    GLenum *format = oc_allocate(scope, sizeof *format + length, 1);
    gl->glGetProgramBinary(name, length, &length, format, format + 1);
    return oc_gles_take_error(device) == GL_NO_ERROR ? (oc_blob){format, sizeof *format + length}
                                                     : (oc_blob){0};
}

void oc_gles_build_programs(oc_device *base, oc_program *const *programs, int count) {
    gles_device *device = (gles_device *)base;
    const gles_api *gl = &device->gl;
    GLenum stage = device->compute ? GL_COMPUTE_SHADER : GL_FRAGMENT_SHADER;
    GLuint vertex_shader = 0;
    for (int i = 0; i < count; i++)
        programs[i]->is_from_binary = load_binary(device, (gles_program *)programs[i]);
    for (int i = 0; i < count; i++) {
        if (programs[i]->is_from_binary)
            continue;
        if (!device->compute && !vertex_shader)
            vertex_shader = oc_gles_start_compiling(gl, GL_VERTEX_SHADER, vertex_code);
        ((gles_program *)programs[i])->shader =
            oc_gles_start_compiling(gl, stage, programs[i]->shader.code);
    }
    oc_gles_check(device, "glCompileShader");
    for (int i = 0; i < count; i++)
        if (!programs[i]->is_from_binary)
            start_linking(gl, (gles_program *)programs[i], vertex_shader);
    oc_gles_check(device, "glLinkProgram");

    for (int i = 0; i < count; i++) {
        gles_program *program = (gles_program *)programs[i];
        finish_building(device, program);
        device->gl.glDeleteShader(program->shader);
    }
    device->gl.glDeleteShader(vertex_shader);
    // An error of the API, unlike one in a shader, leaves none of the batch to be trusted.
    oc_error why;
    if (oc_gles_report(device, &why) != OC_OK)
        for (int i = 0; i < count; i++)
            oc_program_fail(programs[i], why.status, "%s", why.message);
}

static void link_alone(gles_device *device, GLuint shader, char *log, oc_source_build *build) {
    gles_program program = {.shader = shader};
    GLint linked = GL_FALSE;
    GLint group[3] = {0};
    size_t used = strlen(log);
    start_linking(&device->gl, &program, 0);
    GL_CALL(device, glGetProgramiv, program.name, GL_LINK_STATUS, &linked);
    GL_CALL(device, glGetProgramInfoLog, program.name, (GLsizei)(LOG_BYTES - used), NULL,
            log + used);
    if (linked)
        GL_CALL(device, glGetProgramiv, program.name, GL_COMPUTE_WORK_GROUP_SIZE, group);
    device->gl.glDeleteProgram(program.name);
    build->is_built = linked;
    for (int axis = 0; axis < 3; axis++)
        build->group[axis] = group[axis];
}

// A vertex or a fragment shader cannot be linked without its partner.
oc_source_build oc_gles_try_source(oc_scope *scope, oc_device *base, oc_source_kind kind,
                                   const char *text) {
    static const GLenum stages[] = {[OC_SOURCE_COMPUTE] = GL_COMPUTE_SHADER,
                                    [OC_SOURCE_FRAGMENT] = GL_FRAGMENT_SHADER,
                                    [OC_SOURCE_VERTEX] = GL_VERTEX_SHADER};
    gles_device *device = (gles_device *)base;
    char *log = OC_NEW(scope, char, LOG_BYTES);
    oc_source_build build = {.log = log,
                             .extensions = (const char *)device->gl.glGetString(GL_EXTENSIONS)};
    if (kind == OC_SOURCE_COMPUTE && !device->compute)
        return build;
    for (int axis = 0; axis < 3 && device->compute; axis++) {
        GLint limit = 0;
        GL_CALL(device, glGetIntegeri_v, GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis, &limit);
        build.axis_limits[axis] = limit;
    }
    GLuint shader = oc_gles_start_compiling(&device->gl, stages[kind], text);
    GLint compiled = GL_FALSE;
    GL_CALL(device, glGetShaderiv, shader, GL_COMPILE_STATUS, &compiled);
    GL_CALL(device, glGetShaderInfoLog, shader, LOG_BYTES, NULL, log);
    build.is_built = compiled;
    if (compiled && kind == OC_SOURCE_COMPUTE)
        link_alone(device, shader, log, &build);
    device->gl.glDeleteShader(shader);
    oc_check(scope, oc_gles_report(device, scope->error));
    return build;
}

void oc_gles_destroy_program(oc_program *base) {
    gles_device *device = (gles_device *)base->device;
    if (oc_gles_is_current(device))
        device->gl.glDeleteProgram(((gles_program *)base)->name);
}
