// A dma-buf becomes an EGL image, and that a texture. The driver undoes any tiling as it samples.
#include "device/gles/ports.h"

// DRM names the bytes of a little-endian word from the highest down.
static const char fourccs[][5] = {
    [OC_PIXELS_RGB] = "BG24",  [OC_PIXELS_BGR] = "RG24",  [OC_PIXELS_RGBA] = "AB24",
    [OC_PIXELS_BGRA] = "AR24", [OC_PIXELS_GREY] = "R8  ", [OC_PIXELS_GREY_ALPHA] = "GR88",
    [OC_PIXELS_NV12] = "NV12", [OC_PIXELS_NV21] = "NV21", [OC_PIXELS_I420] = "YU12",
    [OC_PIXELS_YUYV] = "YUYV", [OC_PIXELS_UYVY] = "UYVY",
};

#define PLANE(n)                                                                                   \
    {                                                                                              \
        EGL_DMA_BUF_PLANE##n##_FD_EXT, EGL_DMA_BUF_PLANE##n##_OFFSET_EXT,                          \
            EGL_DMA_BUF_PLANE##n##_PITCH_EXT, EGL_DMA_BUF_PLANE##n##_MODIFIER_LO_EXT,              \
            EGL_DMA_BUF_PLANE##n##_MODIFIER_HI_EXT                                                 \
    }
static const EGLint plane_keys[4][5] = {PLANE(0), PLANE(1), PLANE(2), PLANE(3)};

typedef struct attribute_list {
    EGLint items[2 * (6 + 4 * 5) + 1];
    int count;
} attribute_list;

static void add(attribute_list *list, EGLint key, uint32_t value) {
    list->items[list->count++] = key;
    list->items[list->count++] = (EGLint)value;
    list->items[list->count] = EGL_NONE;
}

static attribute_list describe(const oc_dma_buf_params *params, bool has_modifiers) {
    const oc_image *image = &params->image;
    const char *code = fourccs[image->format];
    attribute_list list = {0};
    add(&list, EGL_IMAGE_PRESERVED_KHR, EGL_TRUE); // else its pixels become undefined
    add(&list, EGL_WIDTH, image->width);
    add(&list, EGL_HEIGHT, image->height);
    add(&list, EGL_LINUX_DRM_FOURCC_EXT, code[0] | code[1] << 8 | code[2] << 16 | code[3] << 24);
    if (oc_pixel_channels(image->format) == 0) {
        add(&list, EGL_YUV_COLOR_SPACE_HINT_EXT,
            image->matrix == OC_MATRIX_BT709 ? EGL_ITU_REC709_EXT : EGL_ITU_REC601_EXT);
        add(&list, EGL_SAMPLE_RANGE_HINT_EXT,
            image->range == OC_RANGE_FULL ? EGL_YUV_FULL_RANGE_EXT : EGL_YUV_NARROW_RANGE_EXT);
    }
    for (int i = 0; i < params->plane_count; i++) {
        const oc_dma_buf_plane *plane = &params->planes[i];
        const uint32_t values[] = {plane->fd, plane->offset, plane->stride, params->modifier,
                                   params->modifier >> 32};
        for (int key = 0; key < (has_modifiers ? 5 : 3); key++)
            add(&list, plane_keys[i][key], values[key]);
    }
    return list;
}

// Gives an error if the driver does not take the image as that kind of texture.
static GLenum wrap(gles_import *import, oc_resource_kind kind) {
    gles_device *device = (gles_device *)import->base.device;
    const gles_api *gl = &device->gl;
    oc_resource *resource = &import->base.result.resource;
    GLenum target = kind == OC_GL_TEXTURE ? GL_TEXTURE_2D : GL_TEXTURE_EXTERNAL_OES;
    PFNGLEGLIMAGETARGETTEXTURE2DOESPROC take_image =
        (PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)device->egl.eglGetProcAddress(
            "glEGLImageTargetTexture2DOES");
    gl->glDeleteTextures(1, &resource->gl);
    resource->gl = 0;
    gl->glGenTextures(1, &resource->gl);
    gl->glActiveTexture(GL_TEXTURE0);
    gl->glBindTexture(target, resource->gl);
    resource->kind = kind;
    GLenum code = oc_gles_take_error(device);
    if (code != GL_NO_ERROR || !take_image)
        return code ? code : GL_INVALID_OPERATION;
    take_image(target, import->image);
    return oc_gles_take_error(device);
}

oc_status oc_gles_import(oc_import *base, const oc_dma_buf_params *params, oc_error *error) {
    gles_import *import = (gles_import *)base;
    const gles_device *device = (gles_device *)base->device;
    const egl_api *egl = &device->egl;
    const oc_image *image = &params->image;
    const char *offered = egl->eglQueryString(device->context.display, EGL_EXTENSIONS);
    bool has_modifiers = oc_lists_extension(offered, "EGL_EXT_image_dma_buf_import_modifiers");
    if (!oc_lists_extension(offered, "EGL_EXT_image_dma_buf_import"))
        return oc_fail(error, OC_UNSUPPORTED, "the driver lacks EGL_EXT_image_dma_buf_import");
    if (!has_modifiers && (params->modifier || params->plane_count > 3))
        return oc_fail(error, OC_UNSUPPORTED,
                       "the driver lacks EGL_EXT_image_dma_buf_import_modifiers");
    if (image->width == 0 || image->depth != OC_DEPTH_8)
        return oc_fail(error, OC_UNSUPPORTED, "OpenGL ES imports only 8-bit images");
    attribute_list attributes = describe(params, has_modifiers);
    import->image = ((PFNEGLCREATEIMAGEKHRPROC)egl->eglGetProcAddress("eglCreateImageKHR"))(
        device->context.display, EGL_NO_CONTEXT, EGL_LINUX_DMA_BUF_EXT, NULL, attributes.items);
    if (!import->image) {
        oc_error why;
        oc_egl_fail(egl, "eglCreateImageKHR", &why);
        return oc_fail(error, why.status, "%s, for format %s, modifier 0x%llx and stride %zu",
                       why.message, fourccs[image->format], (unsigned long long)params->modifier,
                       params->planes[0].stride);
    }
    bool is_yuv = oc_pixel_channels(image->format) == 0;
    if (is_yuv)
        base->result.image =
            (oc_image){.format = OC_PIXELS_RGBA, .width = image->width, .height = image->height};
    base->result.resource.width = image->width;
    base->result.resource.height = image->height;
    // Only a plain texture can be an output, and some layouts exist only as external ones.
    GLenum code = is_yuv ? GL_INVALID_OPERATION : wrap(import, OC_GL_TEXTURE);
    if (code != GL_NO_ERROR && code != GL_OUT_OF_MEMORY)
        code = wrap(import, OC_GL_EXTERNAL_TEXTURE);
    if (code == GL_NO_ERROR)
        return OC_OK;
    if (code == GL_OUT_OF_MEMORY)
        return oc_gles_fail(code, "making a texture of it", error);
    return oc_fail(error, OC_UNSUPPORTED, "the driver imports it, but makes no texture of it");
}

void oc_gles_destroy_import(oc_import *base) {
    gles_device *device = (gles_device *)base->device;
    EGLImageKHR image = ((gles_import *)base)->image;
    if (oc_gles_is_current(device))
        device->gl.glDeleteTextures(1, &base->result.resource.gl);
    if (image)
        ((PFNEGLDESTROYIMAGEKHRPROC)device->egl.eglGetProcAddress("eglDestroyImageKHR"))(
            device->context.display, image);
}
