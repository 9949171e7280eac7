#include "device/gles/drawing.h"

#include "base/numbers.h"

#include <string.h>

// The first five are in every context, and then come the clip distances.
static const uint16_t switches[GLES_SAVED_SWITCHES] = {
    GL_BLEND,
    GL_SCISSOR_TEST,
    GL_CULL_FACE,
    GL_DITHER,
    GL_RASTERIZER_DISCARD,
    GL_CLIP_DISTANCE0_EXT,
    GL_CLIP_DISTANCE1_EXT,
    GL_CLIP_DISTANCE2_EXT,
    GL_CLIP_DISTANCE3_EXT,
    GL_CLIP_DISTANCE4_EXT,
    GL_CLIP_DISTANCE5_EXT,
    GL_CLIP_DISTANCE6_EXT,
    GL_CLIP_DISTANCE7_EXT,
    GL_ALPHA_TEST_QCOM,
};

enum {
    CORE_SWITCHES = 0x1f,
    CLIP_SWITCHES = 0xff << 5,
    ALPHA_SWITCH = 1 << 13,
};

// The last is an extension's.
static const struct {
    uint16_t name;
    uint16_t initial;
} pixel_stores[GLES_SAVED_PIXEL_STORES] = {
    {GL_PACK_ALIGNMENT, 4},
    {GL_PACK_ROW_LENGTH, 0},
    {GL_PACK_SKIP_PIXELS, 0},
    {GL_PACK_SKIP_ROWS, 0},
    {GL_UNPACK_ALIGNMENT, 4},
    {GL_UNPACK_ROW_LENGTH, 0},
    {GL_UNPACK_IMAGE_HEIGHT, 0},
    {GL_UNPACK_SKIP_PIXELS, 0},
    {GL_UNPACK_SKIP_ROWS, 0},
    {GL_UNPACK_SKIP_IMAGES, 0},
    {GL_PACK_REVERSE_ROW_ORDER_ANGLE, 0},
};

static const gles_target plain_target = {
    {GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE}, {GL_ONE, GL_ZERO, GL_ONE, GL_ZERO}, GL_FUNC_ADD};
static const GLfloat whole_box[8] = {-1, -1, -1, 1, 1, 1, 1, 1};

void oc_gles_size_drawing(const gles_api *gl, gles_drawing *drawing, bool compute) {
    bool clips =
        oc_gles_has(gl, "GL_EXT_clip_cull_distance") || oc_gles_has(gl, "GL_APPLE_clip_distance");
    drawing->known_switches = CORE_SWITCHES | (clips ? CLIP_SWITCHES : 0) |
                              (oc_gles_has(gl, "GL_QCOM_alpha_test") ? ALPHA_SWITCH : 0);
    drawing->pixel_store_count =
        GLES_SAVED_PIXEL_STORES - !oc_gles_has(gl, "GL_ANGLE_pack_reverse_row_order");
    drawing->target_count =
        gl->glColorMaski && !compute
            ? (int)oc_min(oc_gles_integer(gl, GL_MAX_DRAW_BUFFERS), GLES_SAVED_TARGETS)
            : 1;
    drawing->has_second_colours = !compute && oc_gles_has(gl, "GL_EXT_blend_func_extended");
    drawing->rate_query =
        oc_gles_has(gl, "GL_EXT_fragment_shading_rate") ? SHADING_RATE_EXT : SHADING_RATE_QCOM;
}

static void ask_target(const gles_api *gl, GLenum name, int index, GLint *values) {
    if (index == 0)
        gl->glGetIntegerv(name, values);
    else
        gl->glGetIntegeri_v(name, index, values);
}

// A second colour or an advanced equation may make a draw fail even where nothing is blended.
static gles_target read_target(const gles_api *gl, const gles_drawing *drawing, int index) {
    static const GLenum factors[] = {GL_BLEND_SRC_RGB, GL_BLEND_DST_RGB, GL_BLEND_SRC_ALPHA,
                                     GL_BLEND_DST_ALPHA};
    gles_target target = plain_target;
    ask_target(gl, GL_COLOR_WRITEMASK, index, target.mask);
    for (int i = 0; i < OC_COUNT(factors) && drawing->has_second_colours; i++)
        ask_target(gl, factors[i], index, &target.factors[i]);
    ask_target(gl, GL_BLEND_EQUATION_RGB, index, &target.equation);
    if (target.equation < GL_MULTIPLY_KHR)
        target.equation = GL_FUNC_ADD;
    return target;
}

static void change_target(const gles_api *gl, int index, const gles_target *from,
                          const gles_target *to) {
#define SET(name, ...) (gl->name##i ? gl->name##i(index, __VA_ARGS__) : gl->name(__VA_ARGS__))
    if (memcmp(from->mask, to->mask, sizeof to->mask) != 0)
        SET(glColorMask, to->mask[0], to->mask[1], to->mask[2], to->mask[3]);
    if (memcmp(from->factors, to->factors, sizeof to->factors) != 0)
        SET(glBlendFuncSeparate, to->factors[0], to->factors[1], to->factors[2], to->factors[3]);
    if (from->equation != to->equation)
        SET(glBlendEquation, to->equation);
#undef SET
}

// Where each target or viewport has its own, only the first's is touched: integer targets are never
// blended, and no other viewport is used.
static void turn(const gles_api *gl, GLenum name, bool is_on) {
    if (gl->glEnablei && (name == GL_BLEND || (name == GL_SCISSOR_TEST && gl->glViewportIndexedf)))
        (is_on ? gl->glEnablei : gl->glDisablei)(name, 0);
    else
        (is_on ? gl->glEnable : gl->glDisable)(name);
}

// Clears or restores what differs from the harmless settings.
static void change(const gles_api *gl, const gles_drawing *drawing, bool is_restoring) {
    for (int i = 0; i < GLES_SAVED_SWITCHES; i++)
        if (drawing->switches >> i & 1)
            turn(gl, switches[i], is_restoring);
    for (int i = 0; i < drawing->pixel_store_count; i++)
        if (drawing->pixel_stores[i] != pixel_stores[i].initial)
            gl->glPixelStorei(pixel_stores[i].name,
                              is_restoring ? drawing->pixel_stores[i] : pixel_stores[i].initial);
    for (int i = 0; i < drawing->target_count; i++)
        change_target(gl, i, is_restoring ? &plain_target : &drawing->targets[i],
                      is_restoring ? &drawing->targets[i] : &plain_target);
    if (drawing->flips_y)
        gl->glClipControlEXT(is_restoring ? GL_UPPER_LEFT_EXT : GL_LOWER_LEFT_EXT,
                             oc_gles_integer(gl, GL_CLIP_DEPTH_MODE_EXT));
    if (gl->glShadingRate && drawing->shading_rate != SHADING_RATE_1X1)
        gl->glShadingRate(is_restoring ? drawing->shading_rate : SHADING_RATE_1X1);
    bool is_boxed = false;
    for (int i = 0; gl->glPrimitiveBoundingBox && i < OC_COUNT(whole_box); i++)
        is_boxed |= drawing->bounding_box[i] != whole_box[i];
    const GLfloat *box = is_restoring ? drawing->bounding_box : whole_box;
    if (is_boxed)
        gl->glPrimitiveBoundingBox(box[0], box[1], box[2], box[3], box[4], box[5], box[6], box[7]);
}

void oc_gles_set_drawing_aside(const gles_api *gl, gles_drawing *drawing) {
    drawing->switches = 0;
    for (int i = 0; i < GLES_SAVED_SWITCHES; i++)
        if (drawing->known_switches >> i & 1 && gl->glIsEnabled(switches[i]))
            drawing->switches |= 1u << i;
    for (int i = 0; i < drawing->pixel_store_count; i++)
        drawing->pixel_stores[i] = oc_gles_integer(gl, pixel_stores[i].name);
    for (int i = 0; i < drawing->target_count; i++)
        drawing->targets[i] = read_target(gl, drawing, i);
    drawing->flips_y =
        gl->glClipControlEXT && oc_gles_integer(gl, GL_CLIP_ORIGIN_EXT) == GL_UPPER_LEFT_EXT;
    if (gl->glShadingRate)
        drawing->shading_rate = oc_gles_integer(gl, drawing->rate_query);
    if (gl->glPrimitiveBoundingBox)
        gl->glGetFloatv(GL_PRIMITIVE_BOUNDING_BOX_EXT, drawing->bounding_box);
    change(gl, drawing, false);
}

void oc_gles_restore_drawing(const gles_api *gl, const gles_drawing *drawing) {
    change(gl, drawing, true);
}
