// A device in the application's own context.
#include "device/gles/ports.h"

#include <string.h>

oc_status oc_gles_open_lent(gles_device *device, oc_error *error) {
    const egl_api *egl = &device->egl;
    gles_api *gl = &device->gl;
    EGLContext current = egl->eglGetCurrentContext();
    if (!current)
        return oc_fail(error, OC_NO_DEVICE, "no EGL context is current on this thread");
    device->context.display = egl->eglGetCurrentDisplay();
    oc_status status = oc_gles_load(gl, egl, device->context.display, device->compute, error);
    if (status != OC_OK)
        return status;
    const char *version = (const char *)gl->glGetString(GL_VERSION);
    if (strncmp(version, "OpenGL ES 3", strlen("OpenGL ES 3")) != 0)
        return oc_fail(error, OC_NO_DEVICE,
                       "the current context is \"%.200s\", and OpenGL ES 3 is needed", version);
    status = oc_gles_load_for_lent(gl, egl, device->context.display, error);
    if (status != OC_OK)
        return status;
    device->context.handle = current;
    oc_gles_size_state(gl, &device->state, device->compute);
    oc_gles_save_state(gl, &device->state);
    status = oc_gles_prepare_kit(device, error);
    if (status == OC_OK)
        status = oc_gles_describe(device, error);
    oc_gles_restore_state(gl, &device->state);
    return status;
}

oc_status oc_gles_enter_lent(gles_device *device, oc_error *error) {
    if (!oc_gles_is_current(device))
        return oc_fail(error, OC_INVALID,
                       "the EGL context that the device was opened in is not current on this "
                       "thread");
    device->shortages += oc_gles_save_state(&device->gl, &device->state);
    device->gl.glBindVertexArray(device->kit.vertex_array);
    return OC_OK;
}

void oc_gles_close_lent(gles_device *device) {
    if (!device->context.handle || !oc_gles_is_current(device))
        return;
    device->gl.glDeleteFramebuffers(1, &device->read_framebuffer);
    oc_gles_destroy_kit(device);
}
