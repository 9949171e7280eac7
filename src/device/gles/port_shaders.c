// The shaders of ports, which mostly move pixels between an application's texture and a memory's
// words. Kernels know nothing of such textures, so these few are GLSL; sizes are literals here too.
#include "base/numbers.h"
#include "device/gles/ports.h"

#define FRAGMENT "#version 300 es\n"
#define COMPUTE "#version 310 es\n"
#define EXTERNAL "#extension GL_OES_EGL_image_external_essl3 : require\n"
#define PRECISIONS "precision highp float;\nprecision highp int;\n"

// A vertex shader must have its fragment shader's version.
static const char corner_300[] = FRAGMENT "in vec2 corner;\n"
                                          "void main() { gl_Position = vec4(corner, 0.0, 1.0); }\n";

// Many drivers have external textures only in version 1.00, where gl_FragCoord is too coarse.
static const char corner_100[] =
    "attribute vec2 corner;\n"
    "uniform mat4 transform;\n"
    "varying vec2 place;\n"
    "void main() {\n"
    "    place = (transform * vec4(corner * 0.5 + 0.5, 0.0, 1.0)).xy;\n"
    "    gl_Position = vec4(corner, 0.0, 1.0);\n"
    "}\n";

static const char external_copy[] = "#extension GL_OES_EGL_image_external : require\n" PRECISIONS
                                    "uniform mediump samplerExternalOES picture;\n"
                                    "varying vec2 place;\n"
                                    "void main() { gl_FragColor = texture2D(picture, place); }\n";

static const char packing[] =
    "uniform mat4 transform;\n"
    "vec4 pixel_at(int pixel) {\n"
    "    vec2 centre = vec2(float(pixel % WIDTH) + 0.5, float(pixel / WIDTH) + 0.5);\n"
    "    vec2 place = centre / vec2(float(WIDTH), float(HEIGHT));\n"
    "    return texture(picture, (transform * vec4(place, 0.0, 1.0)).xy).ORDER;\n"
    "}\n"
    "uint encode(float value) {\n"
    "    if (LEVELS > 0) return uint(clamp(value, 0.0, 1.0) * float(LEVELS) + 0.5) ^ SIGN;\n"
    "    return BITS == 16 ? packHalf2x16(vec2(value, 0.0)) : floatBitsToUint(value);\n"
    "}\n"
    "uint element_at(int stored) {\n"
    "    int column = stored % STORED_ROW;\n"
    "    int index = stored / STORED_ROW * ROW + column;\n"
    "    int channel = index / CHANNEL_STEP % CHANNELS;\n"
    "    vec4 colour = pixel_at(index / PIXEL_STEP % (WIDTH * HEIGHT));\n"
    "    float value = channel < 2 ? (channel == 0 ? colour.x : colour.y)\n"
    "                              : (channel == 2 ? colour.z : colour.w);\n"
    "    return column < ROW ? encode(value) : 0u;\n"
    "}\n"
    "uint word_at(int word) {\n"
    "    if (BITS == 32) return element_at(word);\n"
    "    if (BITS == 16) return element_at(2 * word) | element_at(2 * word + 1) << 16u;\n"
    "    if (PIXEL_STEP == 4 && ROW == STORED_ROW) {\n"
    "        vec4 colour = pixel_at(word);\n"
    "        return encode(colour.x) | encode(colour.y) << 8u | encode(colour.z) << 16u |\n"
    "               encode(colour.w) << 24u;\n"
    "    }\n"
    "    return element_at(4 * word) | element_at(4 * word + 1) << 8u |\n"
    "           element_at(4 * word + 2) << 16u | element_at(4 * word + 3) << 24u;\n"
    "}\n";

static const char packing_to_buffer[] =
    "layout(local_size_x = THREADS) in;\n"
    "layout(std430, binding = 0) writeonly buffer Words { uint words[]; };\n"
    "void main() {\n"
    "    int word = THREAD;\n"
    "    if (word < WORDS) words[word] = word_at(word);\n"
    "}\n";

static const char packing_to_texture[] =
    "layout(location = 0) out uvec4 words;\n"
    "void main() {\n"
    "    int row = setting * TEXELS_DOWN + int(gl_FragCoord.y);\n"
    "    int word = (row * TEXELS_ACROSS + int(gl_FragCoord.x)) * TEXEL_WORDS;\n"
    "    words = uvec4(word_at(word), TEXEL_WORDS > 1 ? word_at(word + 1) : 0u,\n"
    "                  TEXEL_WORDS > 2 ? word_at(word + 2) : 0u,\n"
    "                  TEXEL_WORDS > 2 ? word_at(word + 3) : 0u);\n"
    "}\n";

static const char transfer[] =
    "layout(local_size_x = THREADS) in;\n"
    "layout(std430, binding = 0) writeonly buffer To { ITEM to[]; };\n"
    "layout(std430, binding = 1) readonly buffer From { ITEM from[]; };\n"
    "void main() { if (THREAD < WORDS / ITEM_WORDS) to[THREAD] = from[THREAD]; }\n";

static const char words_of_buffer[] =
    "layout(std430, binding = 0) readonly buffer Words { uint words[]; };\n"
    "uint word_at(int word) { return words[word]; }\n";

static const char buffer_copy[] =
    "layout(local_size_x = THREADS) in;\n"
    "layout(r32ui, binding = 0) writeonly uniform highp uimage2DArray texels;\n"
    "void main() {\n"
    "    ivec3 at = ivec3(gl_GlobalInvocationID);\n"
    "    int word = (at.z * TEXELS_DOWN + at.y) * TEXELS_ACROSS + at.x;\n"
    "    imageStore(texels, at, uvec4(word_at(min(word, WORDS - 1)), 0u, 0u, 0u));\n"
    "}\n";

static const char words_of_texture[] =
    "uniform highp usampler2DArray texels;\n"
    "uint word_at(int word) {\n"
    "    int texel = word / TEXEL_WORDS;\n"
    "    int row = texel / TEXELS_ACROSS;\n"
    "    ivec3 at = ivec3(texel % TEXELS_ACROSS, row % TEXELS_DOWN, row / TEXELS_DOWN);\n"
    "    uvec4 words = texelFetch(texels, at, 0);\n"
    "    int part = word % TEXEL_WORDS;\n"
    "    return part < 2 ? (part == 0 ? words.x : words.y) : (part == 2 ? words.z : "
    "words.w);\n"
    "}\n";

static const char unpacking[] =
    "float value_at(int index) {\n"
    "    int stored = index / ROW * STORED_ROW + index % ROW;\n"
    "    uint bits = word_at(stored / (32 / BITS)) >> uint(stored % (32 / BITS) * BITS);\n"
    "    if (BITS == 8) bits = (bits & 255u) ^ SIGN;\n"
    "    if (LEVELS > 0) return float(int(bits)) / float(max(LEVELS, 1));\n"
    "    return BITS == 16 ? unpackHalf2x16(bits).x : uintBitsToFloat(bits);\n"
    "}\n"
    "vec4 colour_at(ivec2 at) {\n"
    "    int first = ((setting != 0 ? HEIGHT - 1 - at.y : at.y) * WIDTH + at.x) * PIXEL_STEP;\n"
    "    float red = value_at(first);\n"
    "    float green = CHANNELS > 1 ? value_at(first + CHANNEL_STEP) : red;\n"
    "    float blue = CHANNELS > 2 ? value_at(first + 2 * CHANNEL_STEP) : CHANNELS > 1 ? 0.0 : "
    "red;\n"
    "    float alpha = CHANNELS > 3 ? value_at(first + 3 * CHANNEL_STEP) : 1.0;\n"
    "    return vec4(red, green, blue, alpha).ORDER;\n"
    "}\n";

static const char unpacking_by_drawing[] =
    "layout(location = 0) out vec4 target;\n"
    "void main() { target = colour_at(ivec2(gl_FragCoord.xy)); }\n";

static const char unpacking_by_storing[] =
    "layout(local_size_x = THREADS) in;\n"
    "layout(FORMAT, binding = 0) writeonly uniform highp image2D target;\n"
    "void main() {\n"
    "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
    "    if (at.x < WIDTH) imageStore(target, at, colour_at(at));\n"
    "}\n";

// `words` is the shape of the texture that holds the memory's words, if one does.
static const char *begin_shader(oc_scope *scope, const gles_port *port, const char *version,
                                oc_memory_shape words) {
    const oc_picture *picture = &port->base.picture;
    const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"WIDTH", picture->width},
        {"HEIGHT", picture->height},
        {"CHANNELS", picture->channels},
        {"PIXEL_STEP", picture->is_planar ? 1 : picture->channels},
        {"CHANNEL_STEP", picture->is_planar ? picture->width * picture->height : 1},
        {"ROW", picture->row_elements},
        {"STORED_ROW", (picture->row_elements + 3) / 4 * 4},
        {"BITS", 8 * oc_format_words(picture->format)},
        {"LEVELS", picture->levels},
        {"WORDS", (int)(port->base.bytes / 4)},
        {"TEXELS_ACROSS", words.width},
        {"TEXELS_DOWN", words.height},
        {"TEXEL_WORDS", words.texel_words},
        {"THREADS", GLES_PICTURE_THREADS},
        {"GROUPS", GLES_PICTURE_GROUPS},
    };
    oc_text text = {0};
    oc_append(scope, &text,
              "%s" PRECISIONS "uniform int setting;\n"
              "#define THREAD (int(gl_GlobalInvocationID.y) * GROUPS * THREADS + "
              "int(gl_GlobalInvocationID.x))\n"
              "#define ORDER %s\n#define SIGN %du\n",
              version, picture->is_bgr ? "zyxw" : "xyzw",
              picture->format == FORMAT_SIGNED_BYTE ? 128 : 0);
    for (int i = 0; i < OC_COUNT(numbers); i++)
        oc_append(scope, &text, "#define %s %d\n", numbers[i].name, numbers[i].value);
    return text.chars;
}

// Without a vertex shader it is a compute program.
static gles_pass build(oc_scope *scope, const gles_port *port, const char *vertex,
                       const char *code) {
    gles_device *device = (gles_device *)port->base.memory->device;
    const gles_api *gl = &device->gl;
    GLuint program = gl->glCreateProgram();
    GLuint shader =
        oc_gles_start_compiling(gl, vertex ? GL_FRAGMENT_SHADER : GL_COMPUTE_SHADER, code);
    GLuint partner = vertex ? oc_gles_start_compiling(gl, GL_VERTEX_SHADER, vertex) : 0;
    gl->glAttachShader(program, shader);
    if (vertex) {
        gl->glAttachShader(program, partner);
        gl->glBindAttribLocation(program, 0, "corner");
    }
    gl->glLinkProgram(program);
    GLint linked = GL_FALSE;
    char logs[2][1024] = {"", ""};
    gl->glGetProgramiv(program, GL_LINK_STATUS, &linked);
    gl->glGetShaderInfoLog(shader, sizeof logs[0], NULL, logs[0]);
    gl->glGetProgramInfoLog(program, sizeof logs[1], NULL, logs[1]);
    gl->glDeleteShader(shader);
    gl->glDeleteShader(partner);
    oc_gles_check(device, "building a shader");
    oc_status status = oc_gles_report(device, scope->error);
    if (linked && status == OC_OK)
        return (gles_pass){program, gl->glGetUniformLocation(program, "setting"),
                           gl->glGetUniformLocation(program, "transform")};
    gl->glDeleteProgram(program);
    oc_check(scope, status);
    oc_throw(scope, OC_DEVICE_FAILED,
             "the shader that copies the texture does not build; the driver's log:\n%s%s", logs[0],
             logs[1]);
}

void oc_gles_dispatch_threads(const gles_api *gl, size_t count) {
    int64_t groups = oc_divide_up((int64_t)count, GLES_PICTURE_THREADS);
    gl->glDispatchCompute(oc_min(groups, GLES_PICTURE_GROUPS),
                          oc_divide_up(groups, GLES_PICTURE_GROUPS), 1);
}

gles_pass oc_gles_build_packing(oc_scope *scope, const gles_port *port, bool is_external) {
    oc_memory_shape shape = port->base.memory->shape;
    bool is_compute = shape.width == 0;
    const char *version = is_external ? COMPUTE EXTERNAL : is_compute ? COMPUTE : FRAGMENT;
    return build(scope, port, is_compute ? NULL : corner_300,
                 oc_format(scope, "%suniform highp sampler%s picture;\n%s%s",
                           begin_shader(scope, port, version, shape),
                           is_external ? "ExternalOES" : "2D", packing,
                           is_compute ? packing_to_buffer : packing_to_texture));
}

gles_pass oc_gles_build_storing(oc_scope *scope, const gles_port *port, const char *format) {
    return build(scope, port, NULL,
                 oc_format(scope, "%s#define FORMAT %s\n%s%s%s",
                           begin_shader(scope, port, COMPUTE, (oc_memory_shape){0}), format,
                           words_of_buffer, unpacking, unpacking_by_storing));
}

gles_pass oc_gles_build_unpacking(oc_scope *scope, const gles_port *port, oc_memory_shape words) {
    return build(scope, port, corner_300,
                 oc_format(scope, "%s%s%s%s", begin_shader(scope, port, FRAGMENT, words),
                           words_of_texture, unpacking, unpacking_by_drawing));
}

gles_pass oc_gles_build_transfer(oc_scope *scope, const gles_port *port, int words) {
    return build(scope, port, NULL,
                 oc_format(scope, "%s#define ITEM %s\n#define ITEM_WORDS %d\n%s",
                           begin_shader(scope, port, COMPUTE, (oc_memory_shape){0}),
                           words == 4 ? "uvec4" : "uint", words, transfer));
}

gles_pass oc_gles_build_external_copy(oc_scope *scope, const gles_port *port) {
    return build(scope, port, corner_100, external_copy);
}

gles_pass oc_gles_build_buffer_copy(oc_scope *scope, const gles_port *port) {
    return build(scope, port, NULL,
                 oc_format(scope, "%s%s%s", begin_shader(scope, port, COMPUTE, port->halfway_shape),
                           words_of_buffer, buffer_copy));
}
